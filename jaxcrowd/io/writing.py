"""Writing a result table: whole or not at all, never over an input, and with text kept as text."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io.atomic import atomic_path
from jaxcrowd.io.notices import count, printable

Target = str | os.PathLike[str]

_SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t"}
_TEXT_FORMATS = (*_SEPARATORS, ".json", ".jsonl", ".ndjson")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384
_CHUNK_CELLS = 1_000_000
_TEXTUAL = (pl.String, pl.Categorical, pl.Enum)
_FORMULA = r"^'*[=+\-@\t\r]"
_HARMLESS = r"^([+-]+|[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?)$"


def is_standard_output(out: Target | None) -> bool:
    return out is None or os.fspath(out) in ("-", "/dev/stdout")


def check_target(out: Target | None, inputs: Iterable[object] = (), *, table: bool = False) -> None:
    """Refuses, before any work is done, a target that is an input or cannot be written."""
    if out is None or is_standard_output(out):
        return
    path = Path(out)
    if table:
        _format(path)
    try:
        if path.is_dir() or os.fspath(out).endswith(os.sep):
            raise InputError(f"cannot write {out}: it is a folder; name a file")
        if any(_same_file(path, source) for source in inputs):
            raise InputError(f"cannot write {out}: it is also an input; choose another name")
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"cannot write {out}: the folder {path.parent} does not exist")
        replaced = path.is_file() or not path.exists()
        if (path.exists() and not os.access(path, os.W_OK)) or (
            replaced and not os.access(folder, os.W_OK | os.X_OK)
        ):
            raise InputError(f"cannot write {out}: permission denied")
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot write {out}: {getattr(error, 'strerror', error)}") from error


def _same_file(path: Path, source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        status = os.fstat(0) if source == "-" else os.stat(os.path.expanduser(source))
        return stat.S_ISREG(status.st_mode) and os.path.samestat(status, path.stat())
    except OSError:
        return False


def _format(path: Path) -> tuple[str, bool]:
    """The extension that decides the format, and whether to compress."""
    packed = path.suffix.lower() == ".gz"
    suffix = (Path(path.stem) if packed else path).suffix.lower()
    if suffix not in _TEXT_FORMATS and (packed or suffix not in (".parquet", ".xlsx")):
        raise InputError(
            f"cannot write {path}: the extension chooses the format, and must be .csv, .tsv, "
            ".json or .jsonl (with .gz or without), .parquet or .xlsx"
        )
    return suffix, packed


def write_table(frame: pl.DataFrame, out: Target | None = None) -> list[str]:
    """Writes CSV to standard output, or the format that the extension of `out` names.

    Gives a notice if cells had to be changed.
    """
    suffix = ".csv" if out is None or is_standard_output(out) else _format(Path(out))[0]
    is_text = suffix in _TEXT_FORMATS
    write_chunks(text_chunks(frame, suffix) if is_text else [_binary(frame, suffix, out)], out)
    if suffix not in _SEPARATORS or not (changed := num_formulas(frame)):
        return []
    return [
        f"put an apostrophe before {count(changed, 'cell')} starting with = + - or @, so that a "
        "spreadsheet shows text. jaxcrowd takes it off again, but other programs do not: for a "
        "join, write .parquet, .jsonl, .json or .xlsx, which keep every cell exact"
    ]


def write_chunks(chunks: Iterable[bytes], out: Target | None) -> None:
    if out is None or is_standard_output(out):
        _print(chunks)
        return
    from xopen import xopen

    packed = Path(out).suffix.lower() == ".gz"
    with atomic_path(out) as scratch, scratch.open("wb") as file:
        stream = xopen(file, "wb", compresslevel=6, threads=0, format="gz") if packed else file
        with stream:
            stream.writelines(chunks)


def _print(chunks: Iterable[bytes]) -> None:
    if sys.stdout is None:
        raise InputError("standard output is closed; name a file with --out")
    try:
        sys.stdout.flush()
        for chunk in chunks:
            if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
                encoding = sys.stdout.encoding or "utf-8"
                shown = printable(chunk.decode()).encode(encoding, "backslashreplace")
                sys.stdout.write(shown.decode(encoding))
            else:
                sys.stdout.buffer.write(chunk)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write to standard output: {error.strerror}") from error


def text_chunks(frame: pl.DataFrame, suffix: str) -> Iterator[bytes]:
    if suffix == ".json":
        yield frame.write_json().encode() + b"\n"
        return
    rows = max(_CHUNK_CELLS // max(frame.width, 1), 1)
    for start in range(0, max(frame.height, 1), rows):
        part, buffer = frame.slice(start, rows), io.BytesIO()
        if suffix in _SEPARATORS:
            _inert(part).write_csv(buffer, separator=_SEPARATORS[suffix], include_header=not start)
        else:
            part.write_ndjson(buffer)
        yield buffer.getvalue()


def _is_formula(text: pl.Series) -> pl.Series:
    runs = text.str.contains(_FORMULA).fill_null(False)
    return (runs & ~text.str.contains(_HARMLESS)).fill_null(False) if runs.any() else runs


def num_formulas(frame: pl.DataFrame) -> int:
    """How many cells, those of the header too, a spreadsheet would run."""
    texts = [pl.Series(frame.columns), *(c.cast(pl.String) for c in frame if c.dtype in _TEXTUAL)]
    return sum(int(_is_formula(text).sum()) for text in texts)


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before text that a spreadsheet would run. Our reader takes it off."""

    def escaped(text: pl.Series) -> pl.Series:
        return ("'" + text).zip_with(runs, text) if (runs := _is_formula(text)).any() else text

    cells = [escaped(c.cast(pl.String)) if c.dtype in _TEXTUAL else c for c in frame.iter_columns()]
    return pl.DataFrame(dict(zip(escaped(pl.Series(frame.columns)), cells, strict=True)))


def _binary(frame: pl.DataFrame, suffix: str, out: Target | None) -> bytes:
    buffer = io.BytesIO()
    if suffix == ".parquet":
        frame.write_parquet(buffer)
        return buffer.getvalue()
    import xlsxwriter

    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
        raise InputError(
            f"cannot write {out}: {frame.height:,} rows of {frame.width:,} columns do not fit in "
            "a sheet; use .csv or .parquet"
        )
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, column in enumerate(frame.iter_columns()):
            for row, cell in enumerate([column.name, *column]):
                # A sheet keeps 15 digits of a number, which is too few for a long id.
                if isinstance(cell, bool | float) or (isinstance(cell, int) and abs(cell) < 1e15):
                    sheet.write(row, number, cell)
                elif cell is not None and sheet.write_string(row, number, str(cell)):
                    raise InputError(f"cannot write {out}: a text is too long for a cell; use .csv")
    return buffer.getvalue()
