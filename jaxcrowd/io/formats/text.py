"""Bytes of unknown packing and encoding become UTF-8 with plain line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib

from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import Caution, listing

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BROKEN = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


def unpacked(data: bytes, name: str) -> bytes:
    """The contents of a gzip, bzip2, xz or one-file zip archive; anything else as it is."""
    try:
        if data.startswith(b"\x1f\x8b"):
            return gzip.decompress(data)
        if re.match(rb"BZh\d1AY", data):
            return bz2.decompress(data)
        if data.startswith(b"\xfd7zXZ"):
            return lzma.decompress(data)
        if data.startswith(b"PK\x03\x04"):
            return _unzipped(data, name)
    except InputError:
        raise
    except (*_BROKEN, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is truncated or damaged ({error}); fetch it again") from error
    return data


def _unzipped(data: bytes, name: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [m for m in archive.namelist() if not re.search(r"^__MACOSX/|/$", m)]
        if "[Content_Types].xml" in members or "mimetype" in members:
            return data  # A workbook.
        if len(members) != 1:
            raise InputError(f"{name} holds {listing(members)}; unpack it and name the files")
        return archive.read(members[0])


def as_utf8(data: bytes, name: str, encoding: str | None, notices: list[str]) -> bytes:
    encoding = encoding or _detected(data, name, notices)
    if encoding != "ascii" or not data.isascii():
        try:
            data = data.decode(encoding).encode()
        except LookupError as error:
            raise InputError(f"--encoding {encoding} is not a known text encoding") from error
        except UnicodeDecodeError as error:
            line = data[: error.start].decode(encoding, "replace").count("\n") + 1
            raise InputError(
                f"{name}, line {line}: not valid {encoding}. Save the file as UTF-8, or name its "
                "encoding with --encoding"
            ) from error
    if (position := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, position) + 1
        raise InputError(
            f"{name}, line {line}: a NUL byte, so the file is damaged or is not text. Tables are "
            "read from CSV, TSV, JSON, JSON Lines, Parquet and xlsx"
        )
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _unfenced(data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a"))


def _unfenced(data: bytes) -> bytes:
    """Without the Markdown fence that a chat model puts around a table."""
    fenced = re.fullmatch(rb"(?s)\s*?```\w*(\n.*\n)```\s*", data)
    return fenced[1] if fenced else data


def _detected(data: bytes, name: str, notices: list[str]) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[:512:2].count(0), data[1:512:2].count(0)
    if max(even, odd) > max(len(data[:512]) // 8, 8 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    if data.isascii():
        return "ascii"
    text = data.decode(errors="replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    # Mostly sound UTF-8 is damaged UTF-8, and is refused with its line rather than misread.
    if broken <= 0 or len(text) - len(text.encode("ascii", "ignore")) >= 2 * broken:
        return "utf-8"
    encoding = _legacy_encoding(data)
    notices.append(
        Caution(f"not UTF-8, so read as {encoding}; if names look wrong, pass --encoding")
    )
    return encoding


def _legacy_encoding(data: bytes) -> str:
    """Accents among ASCII letters suggest Western text; runs of high bytes, another script."""
    runs = re.findall(rb"[\x80-\xff]+", data[: 1 << 20])
    if runs and sum(map(len, runs)) > 2 * len(runs):
        import charset_normalizer

        if best := charset_normalizer.from_bytes(data).best():
            return best.encoding
    high = b"".join(runs)
    if (
        sum(byte in b"\x81\x87\x88\x8a\x8d\x8e\x8f\x90\x9a\x9d\x9f" for byte in high)
        > len(high) / 3
    ):
        return "mac-roman"  # Its commonest accents lie where Windows has rare signs or nothing.
    return "latin-1" if re.search(rb"[\x81\x8d\x8f\x90\x9d]", data) else "cp1252"
