"""Archives, Parquet, Arrow and NumPy files, each decoded by its own library."""

import contextlib
import io
import re
import zipfile
from collections.abc import Iterator

import numpy as np
import polars as pl
from xopen import xopen

from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import listing

ZIP, NPY = b"PK\x03\x04", b"\x93NUMPY"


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


def unpacked(data: bytes, name: str) -> bytes:
    """The contents of a gzip, bzip2, xz, zstd or one-file zip archive; anything else as it is."""
    with decoding(name, "an archive"):
        if data.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(data))
            members = [m for m in archive.namelist() if not re.search(r"^__MACOSX/|/$", m)]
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


def read_columnar(data: bytes, name: str, form: str) -> pl.DataFrame:
    with decoding(name, f"in the {form} format"):
        frame = (pl.read_parquet if form == "Parquet" else pl.read_ipc)(io.BytesIO(data))
    if "__index_level_0__" in frame.columns:  # pandas puts an unnamed index last.
        return frame.select(pl.col("__index_level_0__").alias(""), pl.exclude("__index_level_0__"))
    return frame
