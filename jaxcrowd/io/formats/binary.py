"""Archives, Parquet, Arrow and NumPy files, each decoded by its own library."""

import contextlib
import dataclasses
import io
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io.formats import frames
from jaxcrowd.io.notices import listing
from jaxcrowd.io.table import Table

ZIP, NPY = b"PK\x03\x04", b"\x93NUMPY"
_INDEX = "__index_level_0__"  # pandas puts an unnamed index last, under this name.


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


def unpacked(data: bytes, name: str) -> bytes:
    """The contents of a gzip, bzip2, xz, zstd or one-file zip archive; anything else as it is."""
    from xopen import xopen

    with decoding(name, "an archive"):
        if data.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(data))
            members = [
                m for m in archive.namelist() if not re.search(r"^__MACOSX/|/$|DS_Store$", m)
            ]
            if "[Content_Types].xml" in members or "mimetype" in members:
                return data  # A workbook.
            if len(members) != 1:
                raise InputError(f"{name} holds {listing(members)}; unpack it and name the files")
            data = archive.read(members[0])
        with xopen(io.BytesIO(data), "rb", threads=0) as stream:
            return stream.read()


def read_array(data: bytes, name: str) -> np.ndarray:
    with decoding(name, "a plain array"):
        return np.load(io.BytesIO(data), allow_pickle=False)


def read_columnar(data: bytes, name: str) -> Table:
    form, reader = ("Parquet", "read_parquet") if data[:4] == b"PAR1" else ("Arrow", "read_ipc")
    with decoding(name, f"in the {form} format"):
        check_in_subprocess(f"import polars; polars.{reader}(sys.stdin.buffer.read())", data)
        frame = getattr(pl, reader)(io.BytesIO(data))
        if _INDEX in frame.columns:
            frame = frame.select(pl.col(_INDEX).alias(""), pl.exclude(_INDEX))
        return dataclasses.replace(frames.from_frame(frame, name), first=1, format=form)
