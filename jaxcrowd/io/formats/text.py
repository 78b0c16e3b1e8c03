"""Bytes in any encoding become UTF-8 with plain line ends."""

import codecs
import re
from typing import Any

from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import Caution, quoted

# What spreadsheets save. Among all its encodings, chardet takes some plain ASCII for UTF-7 or
# ISO-2022, and any table of numbers with one accent for Thai.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (850, 866, 932, 949, *range(1250, 1259))),
    *("mac-roman", "iso8859-2", "koi8-r", "euc-jp", "gb18030", "big5"),
)
_ODDS = {"cp1252": 2.001, "mac-roman": 2.0}  # Windows wins a tie.
_END_OF_FILE = b"\x1a"


def as_utf8(
    data: bytes,
    name: str,
    encoding: str | None,
    notices: list[str],
    *,
    unless_unicode: bool = False,
) -> tuple[bytes, str]:
    """The text, and the encoding that it was read in: `encoding`, or else chardet's choice.

    With few accents to go on chardet's scores nearly tie, so Western text gets prior odds. Of 83
    generated cp1252 tables, its top choice misread 28, and 8 with the odds.
    """
    import chardet

    # All of the file is examined, since its only accent may be on its last line.
    options: dict[str, Any] = {"include_encodings": _CANDIDATES, "max_bytes": len(data) + 1}
    sample = data.removesuffix(_END_OF_FILE)
    guesses = chardet.detect_all(sample, ignore_threshold=True, compat_names=False, **options)
    best = max(
        guesses, key=lambda guess: guess["confidence"] * _ODDS.get(str(guess["encoding"]), 1)
    )
    # chardet names none for ASCII with control characters, or for a header like "BMI" (a bitmap).
    detected = best["encoding"] or ("ascii" if data.isascii() else "utf-8")
    chosen = encoding or detected
    try:
        # What looks like ASCII may be ISO-2022, but it cannot be UTF-16.
        is_plain = detected == "ascii" and "a".encode(chosen) != b"a"
        if unless_unicode and (is_plain or detected.startswith("utf")):
            chosen = detected
        text = data if chosen == detected == "ascii" else data.decode(chosen).encode()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(chosen, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: not valid {chosen}. Save the file as UTF-8"
            + ("" if unless_unicode and encoding else ", or name its encoding with --encoding")
        ) from error
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding {chosen} is not a known text encoding, such as cp1252"
        ) from error
    if text != data and not codecs.lookup(chosen).name.startswith("utf"):
        read = f"read as {chosen}, which gives {_example(text)}"
        if not encoding:
            notices.append(Caution(f"not UTF-8, so {read}; if that is wrong, pass --encoding"))
        elif str(best["encoding"]).startswith("utf"):
            notices.append(Caution(f"{read}, as --encoding says; but it looks like {detected}"))
        elif unless_unicode and chosen != detected:
            notices.append(f"{read}; if that is wrong, save the file as UTF-8")
    return _plain_lines(text, name), chosen


def _example(text: bytes) -> str:
    """The first word that is not ASCII, by which a reader can judge the encoding."""
    found = re.search(rb"[A-Za-z]{0,20}[\x80-\xff][A-Za-z\x80-\xff]*", text)
    return quoted((found[0] if found else text[:20]).decode())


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
    text = text.removeprefix(codecs.BOM_UTF8).removesuffix(_END_OF_FILE)
    fenced = re.fullmatch(rb"(?s)\s*?```\w*(\n.*\n)```\s*", text)
    return fenced[1] if fenced else text
