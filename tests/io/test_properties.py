"""What is written is read back, and any bytes are either read or refused with an InputError."""

import bz2
import contextlib
import io
import json
import lzma
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxcrowd import InputError
from jaxcrowd.features.tables import attach, read_features, usable
from jaxcrowd.io.writing import write_table
from jaxcrowd.kinds import read_job

TEXT = [".csv", ".tsv", ".json", ".jsonl"]
WRITTEN = [*TEXT, *(f"{suffix}.gz" for suffix in TEXT), ".parquet", ".xlsx"]
AWKWARD = [
    *("007", "7", "-1", "1.0", "1e3", "+5", "12345678901234567890", "NA", "null", "true"),
    *("=1+1", "'=1+1", "@a", "{=A1}", "http://a.b", "_x000D_", "2024-01-02", "#", "```", "{", "[]"),
    *("a,b", "a;b", "a\tb", "a|b", "a\nb", '"', '5"', '"a"', "'", "\\", "é", "😀", "sep=;"),
]
# Readers trim names, turn every line end into a newline, and take a NUL for damage.
LETTERS = st.characters(codec="utf-8", exclude_characters="\0\r")
NAMES = (st.sampled_from(AWKWARD) | st.text(LETTERS, max_size=5).map(str.strip)).filter(bool)
LABELS = NAMES.filter(lambda name: name != "[]")  # An empty list is no answer.
ANSWERS = st.dictionaries(st.tuples(NAMES, NAMES), LABELS, min_size=1, max_size=8)


@pytest.mark.parametrize("suffix", WRITTEN)
@settings(max_examples=10)
@given(answers=ANSWERS)
def test_written_answers_are_read_back(triples, tmp_path, suffix, answers):
    rows = [(*pair, label) for pair, label in answers.items()]
    path = tmp_path / f"answers{suffix}"
    write_table(pl.DataFrame(rows, ["item", "annotator", "label"], orient="row"), path)
    assert sorted(triples(path, exact_labels=True)) == sorted(rows)


@pytest.mark.parametrize("suffix", WRITTEN)
@settings(max_examples=4)
@given(answers=st.dictionaries(st.tuples(NAMES, NAMES), st.sets(NAMES, min_size=1), min_size=1))
def test_written_tags_give_the_same_job(tmp_path, suffix, answers):
    rows = [(*pair, json.dumps(sorted(tags))) for pair, tags in answers.items()]
    frame = pl.DataFrame(rows, ["item", "annotator", "labels"], orient="row")
    write_table(frame, tmp_path / f"answers{suffix}")

    job = read_job(tmp_path / f"answers{suffix}", kind="tags", exact_labels=True)
    read = job.annotations
    codes = read.item[read.pair], read.annotator[read.pair], read.label
    found = job.items, job.annotators, job.classes
    ticks = zip(*(map(str, n.gather(c)) for n, c in zip(found, codes, strict=True)), strict=True)
    assert set(ticks) == {(*pair, tag) for pair, tags in answers.items() for tag in tags}


LONG = pl.DataFrame(
    {"item": [0, 0, 1, 1, 2], "annotator": list("ababb"), "label": ["né", "y", "y", "y", "n|y"]}
)
KEYED = pl.DataFrame({"item": [0, 1, 2], "label": ["y", "né", "y"], "x": [0.5, None, 2]})
READERS = {
    "choice": (LONG, read_job),
    "tags": (LONG, lambda source: read_job(source, kind="tags")),
    "gold": (KEYED, lambda source: read_job(LONG, gold=source)),
    "gold tags": (KEYED, lambda source: read_job(LONG, gold=source, kind="tags")),
    "features": (KEYED, lambda source: attach(read_job(LONG), usable(read_features(source)))),
}


def saved(save_fn):
    buffer = io.BytesIO()
    save_fn(buffer)
    return buffer.getvalue()


def zipped(members):
    def save(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content)

    return saved(save)


def valid_files(frame, folder):
    files = {}
    for suffix in [*TEXT, ".csv.gz", ".parquet", ".xlsx"]:
        write_table(frame, folder / f"valid{suffix}")
        files[suffix] = (folder / f"valid{suffix}").read_bytes()
    return files | {
        ".utf16": files[".csv"].decode().encode("utf-16"),
        ".bz2": bz2.compress(files[".csv"]),
        ".xz": lzma.compress(files[".csv"]),
        ".zip": zipped({"a.csv": files[".csv"]}),
        ".arrow": saved(frame.write_ipc),
        ".npy": saved(lambda buffer: np.save(buffer, np.eye(3))),
    }


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        new = draw(st.binary(max_size=4) | st.sampled_from(AWKWARD).map(str.encode))
        lost = draw(st.sampled_from([len(new), len(new), 0, 7, len(content)]))
        content = content[:start] + new + content[start + lost :]
    return content


CELLS = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(AWKWARD)
KEYS = st.sampled_from(["item", "annotator", "label", "id", "data", "columns", "answers", "a", ""])
DOCUMENTS = st.recursive(CELLS, lambda part: st.lists(part) | st.dictionaries(KEYS, part))
GRIDS = st.lists(st.lists(KEYS | CELLS.map(str), max_size=5).map(",".join)).map("\n".join)
LINES = st.lists(DOCUMENTS.map(json.dumps), max_size=4).map("\n".join)


@pytest.mark.parametrize("reader", READERS)
def test_any_bytes_are_read_or_refused(tmp_path, reader):
    frame, read_fn = READERS[reader]
    files = valid_files(frame, tmp_path)

    @settings(max_examples=50)
    @given(
        st.binary()
        | (GRIDS | LINES).map(str.encode)
        | st.one_of([damaged(content) for content in files.values()])
    )
    def check(content):
        with contextlib.suppress(InputError):
            assert read_fn(io.BytesIO(content)) is not None

    check()


def test_names_that_polars_cannot_hold(triples):
    assert triples(io.StringIO("item,^a$,b\n0,y,n\n1,n,n\n"))[0] == ("0", "^a$ (2)", "y")
    half = b'[{"item": 0, "annotator": "a", "label": ["\\ud800"], "\\ud800": 1}]'
    assert triples(io.BytesIO(half)) == [("0", "a", "\\ud800")]


def test_a_sheet_that_aborts_fastexcel_is_refused(tmp_path):
    book = zipfile.ZipFile(io.BytesIO(valid_files(LONG, tmp_path)[".xlsx"]))
    # The grid up to this cell is larger than any address space.
    far = {name: book.read(name).replace(b'"C6"', b'"XFD4000000000"') for name in book.namelist()}
    with pytest.raises(InputError, match="too much memory"):
        read_job(io.BytesIO(zipped(far)))


def test_a_parquet_file_that_aborts_polars_is_refused(inputs, capfd):
    with pytest.raises(InputError, match="damaged"):
        read_job(inputs / "damaged.parquet")
    assert not capfd.readouterr().err
