"""Small files that would grow beyond memory or patience are refused, and a flag lets them in."""

import bz2
import gzip
import io
import json
import lzma
import tracemalloc

import polars as pl
import pytest

from jaxcrowd import InputError
from jaxcrowd.io.formats import archives
from jaxcrowd.io.formats.limits import Limits
from jaxcrowd.kinds import read_job
from tests.io.crowd import as_lines, as_zip
from tests.io.test_formats import workbook
from tests.io.test_layouts import tarred

TEXT = "item,worker,label\n" + "i,a,x\n" * 20_000


def parquet():
    buffer = io.BytesIO()
    pl.read_csv(TEXT.encode()).write_parquet(buffer)
    return buffer.getvalue()


PACKED = {
    "gzip": lambda: gzip.compress(TEXT.encode()),
    "bzip2": lambda: bz2.compress(TEXT.encode()),
    "xz": lambda: lzma.compress(TEXT.encode()),
    "zip": lambda: as_zip({"a.csv": TEXT}),
    "many in a zip": lambda: as_zip(
        {f"{n}.csv.gz": gzip.compress(TEXT[:30_000].encode()) for n in range(5)}
    ),
    "tar": lambda: tarred({"a.csv": TEXT}),
    "workbook": lambda: workbook(a=[line.split(",") for line in TEXT.split()[:2000]]),
    "parquet": parquet,
}


@pytest.mark.parametrize("form", PACKED)
def test_unpacked_size(file, form):
    path = file(PACKED[form]())
    with pytest.raises(InputError, match=r"limit of 100KB.*--max-size"):
        read_job(path, max_size="100KB")
    assert read_job(path, max_size="1MB").num_answers.tolist() == [1]


def test_the_limit_holds_for_gold(file):
    gold = file(gzip.compress(b"item,label\n" + b"i,x\n" * 50_000), "gold.csv.gz")
    with pytest.raises(InputError, match="--max-size"):
        read_job(file(TEXT), gold=gold, max_size=100_000)


def test_a_stream_is_measured_before_it_is_kept(monkeypatch):
    monkeypatch.setattr(archives, "_KEPT_UNMEASURED", 1 << 20)
    monkeypatch.setattr(archives, "_CHUNK", 1 << 18)
    data = gzip.compress(bytes(1 << 20)) * 64
    tracemalloc.start()
    with pytest.raises(InputError, match="--max-size"):
        archives.decompressed(data, "a.gz", Limits(60 << 20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20
    assert archives.decompressed(data, "a.gz", Limits()) == bytes(64 << 20)


@pytest.mark.parametrize(("start", "end"), [('{"a":', "}"), ("[", "]")])
def test_nesting(file, start, end):
    line = (
        '{"item": 1, "worker": "%s", "label": "x", "more": ' + start * 800 + "1" + end * 800 + "}\n"
    )
    path = file('{"item": 1, "worker": "[[[[", "label": "x"}\n' + line % "a" + line % "b")
    with pytest.raises(InputError, match=r"line 2: .* 32 levels.*--max-depth"):
        read_job(path)
    assert read_job(path, max_depth=900).num_answers.tolist() == [3]


def test_brackets_in_text_are_no_nesting(file):
    rows = [{"item": '\\"' + "[" * 99 + "\\", "worker": who, "label": "{" * 99} for who in "ab"]
    for text in (as_lines(rows), json.dumps(rows)):
        assert read_job(file(text)).num_answers.tolist() == [2]


@pytest.mark.parametrize("options", [{"max_size": "big"}, {"max_size": 0}, {"max_depth": 0}])
def test_bad_limits(file, options):
    with pytest.raises(InputError, match="--max-"):
        read_job(file(TEXT), **options)
