"""Bytes in any encoding become UTF-8 with plain line ends."""

import codecs
import re

from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import Caution

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # chardet's names for text with a byte order mark.
# What spreadsheets save. Among all its encodings, chardet takes some plain ASCII for UTF-7 or
# ISO-2022, and more of the small tables for a rare code page.
_CANDIDATES = (
    *("ascii", "utf-8", *_MARKED, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, *range(1250, 1259))),
    *("mac-roman", "iso8859-2", "koi8-r", "euc-jp", "gb18030", "big5"),
)


def as_utf8(data: bytes, name: str, encoding: str | None, notices: list[str]) -> tuple[bytes, str]:
    """The text, and the encoding that it was read in.

    One `--encoding` serves all the files of a job, so a file that states its own keeps it.
    """
    import chardet

    # All of the file is examined, since its only accent may be on its last line.
    window = 4 if encoding else len(data) + 1
    guess = chardet.detect(
        data, max_bytes=window, include_encodings=_CANDIDATES, compat_names=False
    )
    # chardet names none for ASCII with control characters, or for a header like "BMI" (a bitmap).
    detected = guess["encoding"] or "utf-8"
    chosen = encoding if encoding and detected not in _MARKED else detected
    try:
        text = data if chosen == "ascii" and not encoding else data.decode(chosen).encode()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(chosen, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: not valid {chosen}. Save the file as UTF-8, or name its "
            "encoding with --encoding"
        ) from error
    except (LookupError, ValueError) as error:
        raise InputError(f"--encoding {chosen} is not a known text encoding") from error
    if not encoding and not chosen.startswith("utf") and text != data:
        notices.append(
            Caution(f"not UTF-8, so read as {chosen}; if names look wrong, pass --encoding")
        )
    return _plain_lines(text, name), chosen


def _plain_lines(text: bytes, name: str) -> bytes:
    """With newlines as line ends, and without the Markdown fence that a chat model adds."""
    if b"\r" in text:
        text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (position := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, position) + 1
        raise InputError(
            f"{name}, line {line}: a NUL byte, so the file is damaged or is not text. Tables are "
            "read from CSV, TSV, JSON, JSON Lines, Parquet and xlsx"
        )
    text = text.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    fenced = re.fullmatch(rb"(?s)\s*?```\w*(\n.*\n)```\s*", text)
    return fenced[1] if fenced else text
