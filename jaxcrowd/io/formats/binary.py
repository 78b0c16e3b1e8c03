"""Parquet, Arrow and NumPy files, each decoded by its own library."""

import contextlib
import dataclasses
import io
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io.formats import frames
from jaxcrowd.io.formats.limits import Limits
from jaxcrowd.io.table import Table

ZIP, NPY = b"PK\x03\x04", b"\x93NUMPY"
_INDEX = "__index_level_0__"  # pandas puts an unnamed index last, under this name.
_CELL_BYTES = 8
_TRIAL = (
    "import polars; scan = polars.scan_{reader}(sys.stdin.buffer.read()); "
    "scan.select(polars.len()).collect().item() * len(scan.collect_schema()) > {most} "
    "or scan.collect()"
)


@contextlib.contextmanager
def decoding(name: str, expected: str) -> Iterator[None]:
    """Blames the file for whatever a decoder raises: even a Rust panic, which is no `Exception`."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        message = f"{name} is truncated or damaged, or is not {expected} ({reason})"
        raise InputError(message) from error


def check_in_subprocess(statement: str, data: bytes) -> None:
    """Refuses `data` if `statement`, given it as standard input, panics or aborts.

    An abort cannot be caught in this process. Of 2,438 copies of a Parquet file with a few bytes
    changed, polars 2.2 aborted on one and printed a panic on 56; fastexcel aborts on a sheet with
    a stray cell in its far corner.
    """
    command = [
        sys.executable or "",
        "-P",
        "-c",
        f"try: import sys; {statement}\nexcept Exception: pass",
    ]
    with contextlib.suppress(OSError):  # An embedded Python may have no executable to start.
        if subprocess.run(command, input=data, stderr=subprocess.DEVNULL).returncode:
            raise ValueError("reading it crashes or takes too much memory")


def read_array(data: bytes, name: str) -> np.ndarray:
    with decoding(name, "a plain array"):
        return np.load(io.BytesIO(data), allow_pickle=False)


def read_columnar(data: bytes, name: str, limits: Limits) -> Table:
    form, reader = ("Parquet", "parquet") if data[:4] == b"PAR1" else ("Arrow", "ipc")
    with decoding(name, f"in the {form} format"):
        # A column of one value packs into a few bytes, however long it is.
        most = limits.allowed(len(data)) // _CELL_BYTES
        check_in_subprocess(_TRIAL.format(reader=reader, most=most), data)
        scan = getattr(pl, f"scan_{reader}")(io.BytesIO(data))
        cells = scan.select(pl.len().cast(int)).collect().item() * len(scan.collect_schema())
        limits.check_size(_CELL_BYTES * cells, len(data), name)
        frame = scan.collect()
        if _INDEX in frame.columns:
            frame = frame.select(pl.col(_INDEX).alias(""), pl.exclude(_INDEX))
        return dataclasses.replace(frames.from_frame(frame, name), first=1, format=form)
