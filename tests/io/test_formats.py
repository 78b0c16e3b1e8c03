"""The same answers in every format and layout, and the files that must be refused."""

import bz2
import csv
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import zipfile

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from jaxcrowd import InputError
from jaxcrowd.io import names
from jaxcrowd.io.formats.sources import read_table
from jaxcrowd.io.notices import Caution
from jaxcrowd.kinds import read_job

ROWS = [("t1", "a", "né"), ("t1", "b", "y"), ("t2", "a", "y"), ("t2", "b", "y"), ("t3", "b", "né")]
RECORDS = [dict(zip(("item", "annotator", "label"), row, strict=True)) for row in ROWS]
BODY = "".join(",".join(row) + "\n" for row in ROWS)
LONG = "task,worker,label\n" + BODY
WIDE = "id,a,b\nt1,né,y\nt2,y,y\nt3,,né\n"
BY_ITEM = {"t1": {"a": "né", "b": "y"}, "t2": {"a": "y", "b": "y"}, "t3": {"b": "né"}}
NESTED = [
    {"id": item, "annotations": [{"worker": who, "label": said} for who, said in answers.items()]}
    for item, answers in BY_ITEM.items()
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("answers.csv", text)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return buffer.getvalue()


def parquet():
    buffer = io.BytesIO()
    pl.DataFrame(RECORDS).cast({"label": pl.Categorical}).write_parquet(buffer)
    return buffer.getvalue()


SHEET = [["Batch 3"], [], ["Item", "Rater", "Answer"], *ROWS]
SAME = {
    "tabs": LONG.replace(",", "\t"),
    "bars": LONG.replace(",", "|"),
    "spaces": LONG.replace(",", "  "),
    "spaces after commas": LONG.replace(",", ", ").replace(" y", ' "y"'),
    "declared separator": "sep=;\n" + LONG.replace(",", ";"),
    "bare CR": LONG.replace("\n", "\r"),
    "no last newline": LONG.strip(),
    "trailing separators": LONG.replace("\n", ",,\n"),
    "blank lines": "\n \n" + LONG.replace("\n", "\n\n"),
    "title rows": "Export, 3 May\n# by hand\n\n" + LONG,
    "joined files": LONG.replace("t2,a", "task,worker,label\nt2,a"),
    "index column": pd.DataFrame(RECORDS).to_csv(),
    "all quoted": pd.DataFrame(RECORDS).to_csv(index=False, quoting=csv.QUOTE_ALL),
    "other names": "Question ID,judgeName,Verdict\n" + BODY,
    "one unknown name": "task,worker,emotion\n" + BODY,
    "fence": f"```csv\n{LONG}```\n",
    "utf-8 mark": LONG.encode("utf-8-sig"),
    "utf-16 without mark": LONG.encode("utf-16-be"),
    "utf-32": LONG.encode("utf-32"),
    "cp1252": LONG.encode("cp1252"),
    "mac": LONG.encode("mac-roman"),
    "gzip": gzip.compress(LONG.encode()),
    "bzip2": bz2.compress(LONG.encode()),
    "xz": lzma.compress(LONG.encode()),
    "gzip in a zip": zipped(gzip.compress(LONG.encode())),
    "zip": zipped(LONG),
    "parquet": parquet(),
    "xlsx": workbook(notes=[["Read me"]], answers=SHEET),
    "records": json.dumps(RECORDS, indent=1),
    "wrapped records": json.dumps({"version": 2, "rows": RECORDS}),
    "columns": pd.DataFrame(RECORDS).to_json(),
    "split": pd.DataFrame(RECORDS).to_json(orient="split"),
    "by item": json.dumps(BY_ITEM),
    "nested": json.dumps(NESTED),
    "lines": LINES,
    "indented values": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "lines with gaps": "// judged\n" + LINES.replace("\n", "\n\n"),
    "wide": WIDE,
    "wide under a title": "Round 2\n" + WIDE,
    "wide with a prompt": "id,answer,a,b\nt1,it is on the left,né,y\nt2,it is not at all,y,y\n"
    "t3,who can say for sure,,né\n",
    "wide with reasons": "id,a,a_reason,b,b_reason\nt1,né,ok,y,ok\nt2,y,ok,y,ok\nt3,,,né,ok\n",
    "survey form": "rater,t1,t2,t3\na,né,y,\nb,y,y,né\n",
}


@pytest.mark.parametrize("kind", SAME)
def test_same_answers(triples, file, kind):
    assert triples(file(SAME[kind], "answers")) == ROWS


class ArrowStream:
    def __init__(self, frame):
        self.__arrow_c_stream__ = frame.__arrow_c_stream__


FRAMES = {
    "pandas": lambda: pd.DataFrame(RECORDS),
    "objects": lambda: pd.DataFrame(RECORDS, dtype=object),
    "categories": lambda: pd.DataFrame(RECORDS).astype("category"),
    "indexed": lambda: pd.DataFrame(RECORDS).set_index(["item", "annotator"]),
    "series": lambda: pd.DataFrame(RECORDS).set_index(["item", "annotator"])["label"],
    "shuffled": lambda: pd.DataFrame(RECORDS).iloc[::-1],
    "pivot": lambda: pd.DataFrame(RECORDS).pivot(index="item", columns="annotator", values="label"),
    "unnamed index": lambda: pd.DataFrame(BY_ITEM).T,
    "polars": lambda: pl.DataFrame(RECORDS),
    "lazy": lambda: pl.LazyFrame(RECORDS),
    "narwhals": lambda: nw.from_native(pl.LazyFrame(RECORDS)),
    "arrow stream": lambda: ArrowStream(pl.DataFrame(RECORDS)),
    "records": lambda: RECORDS,
    "mapping": lambda: BY_ITEM,
    "open file": lambda: io.StringIO(LONG),
    "two frames": lambda: [pl.DataFrame(RECORDS[:2]), pd.DataFrame(RECORDS[2:])],
}


@pytest.mark.parametrize("kind", FRAMES)
def test_same_answers_from_python(triples, kind):
    assert triples(FRAMES[kind]()) == ROWS


def test_a_pyarrow_table(triples):
    assert triples(pytest.importorskip("pyarrow").Table.from_pylist(RECORDS)) == ROWS


def test_pandas_in_and_out_needs_no_pyarrow():
    script = f"""
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from jaxcrowd.io.formats import frames
source = pd.DataFrame({RECORDS!a}).astype({{"label": "category"}})
source["number"] = pd.array([1, None, 3, 4, 5], "Int64")
result = frames.to_pandas(frames.from_frame(source, "source").frame)
pd.testing.assert_frame_equal(result, source.astype({{"label": result["label"].dtype}}))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


REFUSED = {
    "": "is empty",
    " \n,,\n": "is empty",
    "[]": "is empty",
    "task,worker,label\n": "no rows",
    "task,worker\nt1,a\nt1,b\n": "--label",
    "task,label\nt1,x\nt1,y\n": "--annotator",
    "id,text,label\n1,u,x\n2,v,y\n": "--annotator",
    "task,worker,label\nt1,a,\n": "no answers",
    "task,worker,label\nt1,a,x\nt2,x\n": "line 3",
    'task,worker,label\nt1,a,"x\ny"\n\nt2,a,x,y\n': "line 5",
    "task,worker,label,\nt1,a,x,\nt2,a,x,y\n": "line 3",
    'task,worker,label\nt1,a,x\nt2,a,"x\nt3,a,y\n': "line 3",
    'task,worker,label\nt1,a,"x\nt2,a,"y"\n': "line 2",
    "task,worker,label\nt1,a,x\0\n": "line 2",
    "task,worker,rating,sentiment\nt1,a,1,x\n": "'rating', 'sentiment'",
    "task,worker,label,label\nt1,a,x,y\n": "--label",
    "id,label,a,b\nt1,x,x,y\nt2,y,y,y\n": "--annotator A,B,C",
    "id,text,worker,label\n1,u,a,x\n2,u,b,x\n3,v,a,y\n4,v,b,y\n": "'id', 'text'",
    "0,0,1\n0,1,1\n1,0,0\n1,1,1\n": "--item",
    "task,worker,label\nt1,,x\nt2,,y\n": "without an annotator",
    LINES + '{"item": "t4",\n': "line 6",
    '{"item": "t0"\n' + LINES: "line 1",
    LINES + "3\n": "line 6",
    '[{"item": 1,\n "label" 2}]': "line 2",
    "a,b\nc,é".encode()[:-1] + b"\0" * 9: "line 2",
    gzip.compress(LONG.encode())[:-9]: "truncated",
    parquet()[:-20]: "truncated",
    workbook(one=SHEET)[:-30]: "truncated",
    workbook(one=SHEET, two=SHEET): "--sheet",
    workbook(one=[*SHEET, ["t4", "a", "y", "oops"]]): "row 10",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=range(len(REFUSED)))
def test_refused_with_the_cause(file, content, message):
    with pytest.raises(InputError, match=message):
        read_job(file(content))


def test_flags_override_names(triples, file):
    assert (
        triples(file("label,task,worker\n" + BODY), item="label", annotator="task", label="worker")
        == ROWS
    )
    assert triples(file(BODY), item=1, annotator=2, label=3) == ROWS
    assert triples(file("id,label,a,b\nt1,x,x,y\n"), annotator="a,b") == [
        ("t1", "a", "x"),
        ("t1", "b", "y"),
    ]
    assert triples(file("q,m,judge,label\n1,u,j,x\n"), item=["q", "m"]) == [("1 | u", "j", "x")]
    assert triples(file(workbook(one=[["x"]], two=SHEET)), sheet="two") == ROWS
    with pytest.raises(InputError, match="Did you mean 'label'"):
        read_job(file(LONG), label="lable")


@pytest.mark.parametrize(
    ("content", "how"),
    [
        (LONG.replace(",", ";").encode("utf-16"), ("text separated by ';'", "utf-16", None)),
        (LINES, ("JSON Lines", "ascii", None)),
        (SAME["records"], ("JSON", "ascii", None)),
        (SAME["parquet"], ("Parquet", None, None)),
        (SAME["xlsx"], ("workbook", None, "answers")),
    ],
    ids=range(5),
)
def test_a_table_tells_how_it_was_read(file, content, how):
    table = read_table(file(content))
    assert (table.format, table.encoding, table.sheet) == how


def test_numbers_in_a_sheet_keep_their_digits(file):
    rows = [["id", "x", "y"], ["007", 1e-12, True], [7, 0.123456789012345, "0.10"]]
    assert read_table(file(workbook(one=rows))).frame.rows() == [
        ("007", "1e-12", "true"),
        ("7", "0.123456789012345", "0.10"),
    ]


def test_several_files(triples, file):
    assert (
        triples([file(WIDE.replace("t3,,né\n", "")), file(json.dumps(RECORDS[4:]), "b.json")])
        == ROWS
    )
    one_each = (
        file("id,label\nt1,né\nt2,y\n", "a.csv"),
        file("id,label\nt1,y\nt2,y\nt3,né\n", "b.csv"),
    )
    assert triples(one_each) == ROWS
    numbers, texts = (
        file("task,worker,label\n7,a,1\n"),
        file("task,worker,label\n7,b,1.0\n07,b,2\n", "b"),
    )
    assert triples([numbers, texts]) == [("7", "a", "1"), ("7", "b", "1"), ("07", "b", "2")]


def test_matrices(triples, file):
    expected = [("0", "0", "1"), ("0", "1", "0"), ("2", "1", "1")]
    gaps = np.array([[1, 0], [-1, -1], [-1, 1]])
    assert triples(np.where(gaps < 0, np.nan, gaps)) == expected
    assert triples(np.ma.masked_less(gaps, 0)) == expected
    assert triples([[1, 0], [None, None], [None, 1.0]]) == expected
    assert triples(gaps, missing=-1) == expected
    assert triples(pd.DataFrame(gaps), missing=-1) == expected
    assert triples(pd.DataFrame(gaps).astype("Int64").replace(-1, pd.NA)) == expected
    assert len(read_job(gaps, missing=-1).items) == 3
    assert any("looks like a gap" in notice for notice in read_job(gaps).notices)
    assert not any("gap" in notice for notice in read_job(np.array([[1, -1], [-1, -1]])).notices)
    headerless = file("1 0 -1 1\n0 0 1 -1\n1 -1 1 1\n")
    assert len(triples(headerless, missing="-1")) == 9


def test_wide_columns_with_other_values(file):
    job = read_job(file("id,lang,a,b,rater 3\nt1,en,x,x,z\nt2,fr,y,y,z\n"))
    assert job.annotators.to_list() == ["a", "b", "rater 3"]
    assert any(isinstance(notice, Caution) and "'lang'" in notice for notice in job.notices)


@pytest.mark.parametrize(
    ("source", "doubt"),
    [
        (io.StringIO("id,a,b,o1 reasoning\n1,x,x,x\n2,y,y,x\n"), "'o1 reasoning'"),
        (ROWS, "item=0, annotator=1, label=2"),
        (np.array([[n // 3, n % 3, n % 2] for n in range(12)]), "item=0, annotator=1, label=2"),
        (io.StringIO('task,worker,label\n1,a,"x, y"\n1,b,x\n2,a,y\n'), "--multilabel"),
        (io.StringIO("id,m,judge,label\n1,u,j,x\n1,v,j,y\n"), "'m' tells items apart"),
        (io.StringIO("task,worker,label\n1,ann,x\n1,Ann,y\n"), "differ only in case"),
        (io.StringIO("task,worker,label\n1,a,x\n1,b,x\n1,,y\n"), "without an annotator"),
    ],
)
def test_doubts_are_voiced(source, doubt):
    assert any(
        isinstance(notice, Caution) and doubt in notice for notice in read_job(source).notices
    )


def test_a_comma_in_a_class_is_no_list(file):
    job = read_job(file('task,worker,label\n1,a,"good, mostly"\n1,b,good\n'))
    assert not any(isinstance(notice, Caution) for notice in job.notices)


def test_a_gold_column_is_no_annotator(file):
    path = file("id,gold,a,b\nt1,x,x,y\nt2,,y,y\n")
    assert read_job(path).annotators.to_list() == ["a", "b"]
    assert read_job(path, gold="gold").gold.tolist() == [0, -1]


def test_ids_keep_their_spelling_and_type(file):
    ids = ["+7", "-0", "0", "007", "7", "7.0", "12345678901234567890", "12345678901234567891"]
    for chosen in (ids, ids[:3], ids[2:5]):
        text = "task,worker,label\n" + "".join(f"{item},a,x\n" for item in chosen)
        assert sorted(read_job(file(text)).items) == sorted(chosen)
    frame = pd.DataFrame({"task": ["10", "9"], "worker": [2**62, -(2**62)], "label": [True, False]})
    job = read_job(frame)
    assert (job.items.to_list(), job.classes.to_list()) == (["9", "10"], [False, True])
    assert job.annotators.to_list() == [-(2**62), 2**62]


def test_long_ids_in_json_are_not_rounded(file):
    ids = [10**22, 10**22 + 1, 7]
    lines = "".join(json.dumps({"id": item, "judge": "a", "label": "x"}) + "\n" for item in ids)
    assert set(read_job(file(lines)).items) == set(map(str, ids))


@pytest.mark.parametrize(
    "text",
    ["pic,1,2,3\nx1,1,2,3\nx2,1,1,2\n", "id,1,2,3\nx1,user,answer,user\nx2,user,user,answer\n"],
)
def test_header_and_answers_are_not_confused(file, text):
    job = read_job(file(text))
    assert (job.items.to_list(), job.annotators.to_list()) == (["x1", "x2"], [1, 2, 3])


def test_free_text_is_refused_but_many_classes_are_not():
    item = np.repeat(np.arange(1000), 3)
    frame = pl.DataFrame({"task": item, "worker": np.arange(3000) % 3, "label": item})
    assert len(read_job(frame).classes) == 1000
    with pytest.raises(InputError, match="free text"):
        read_job(frame.with_columns(label=pl.format("remark {}", pl.int_range(3000))))


@pytest.mark.parametrize("seed", range(5))
def test_random_cells_match_the_csv_module(file, seed):
    rng = random.Random(seed)
    pieces = ["a", "é", ",", ";", "\t", '"', "\n", " ", "|", "7"]
    rows = [["c" + "".join(rng.choices(pieces, k=4)) for _ in range(3)] for _ in range(60)]
    text = io.StringIO()
    csv.writer(text, delimiter=",;\t"[seed % 3]).writerows([["task", "worker", "label"], *rows])
    assert read_table(file(text.getvalue())).frame.rows() == list(map(tuple, rows))


def test_inch_marks_are_text(triples, file):
    assert triples(file('task,worker,label\nt1,a,5" disk\nt2,a,3" disk\n')) == [
        ("t1", "a", '5" disk'),
        ("t2", "a", '3" disk'),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_codes_match_a_literal_reading_in_any_order(triples, seed):
    rng = random.Random(seed)
    rows = [(f"t{rng.randrange(30)}", rng.choice("abcd"), rng.choice("xyz")) for _ in range(150)]
    last = [(*pair, label) for pair, label in {row[:2]: row[2] for row in rows}.items()]
    read = [
        triples(pl.DataFrame(part, ["task", "worker", "label"], orient="row"))
        for part in (rows, rng.sample(last, len(last)))
    ]
    assert read[0] == read[1] == sorted(last, key=lambda row: (int(row[0][1:]), row[1]))


def test_keys_too_large_to_pack():
    assert names.last_of_each(np.array([2**62, 1, 2**62, 0])).tolist() == [3, 1, 2]


def test_a_reader_is_imported_only_for_its_own_inputs(inputs):
    script = f"""
import sys
from jaxcrowd.kinds import read_job
read_job({RECORDS!a})
assert not {{"chardet", "xopen"}} & set(sys.modules)
sys.modules["narwhals"] = None
read_job([{str(inputs / "clean.csv")!a}, {str(inputs / "tie.csv")!a}])
"""
    subprocess.run([sys.executable, "-c", script], check=True)
