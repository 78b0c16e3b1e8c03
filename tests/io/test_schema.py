"""Flags win over detection, and the flags that `inspect` prints reproduce a reading."""

import dataclasses
import io
import json
import shlex
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxcrowd
from jaxcrowd import InputError
from jaxcrowd.cli import _parse, flags, main
from jaxcrowd.kinds import read_job

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
TAGS = {"kind": "tags"}
HIT = (
    "HITId,WorkerId,AssignmentStatus,Input.url1,Input.url2,Answer.kind1,Answer.kind2\n"
    "H,a,Approved,u,v,x,y\nH,b,Rejected,u,v,y,y\n"
)
SURVEY = "rater,q1,q2,q3\nann,x,y,x\nbo,x,y,y\n"


def contents(job):
    arrays = [np.asarray(part).tolist() for part in dataclasses.astuple(job.annotations)]
    found = [part.to_list() for part in (job.items, job.annotators, job.classes)]
    gold = None if job.gold is None else job.gold.tolist()
    return arrays, found, gold, job.item_data.to_dict(as_series=False), job.question.name


def assert_reproduced(source, job=None, **options):
    """Runs the last line that `inspect` prints through a shell's splitting and the real parser."""
    job = job or read_job(source, **options)
    words = shlex.split(str(jaxcrowd.inspect(source, **options)).splitlines()[-1])
    args = _parse(words[1:])
    again = read_job(args.annotations, **flags.read_options(args))
    assert contents(again) == contents(job), words
    assert [str(schema) for schema in again.schemas] == [str(schema) for schema in job.schemas]


def assert_all_reproduced(folder):
    num_read = 0
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        for kind in ("choice", "tags"):
            try:
                job = read_job(path, kind=kind)
            except InputError:
                continue
            assert_reproduced(path, job, kind=kind)
            num_read += 1
    assert num_read >= 6


def test_flags_reproduce_the_small_files(inputs):
    assert_all_reproduced(inputs)


def test_flags_reproduce_real_files(data_dir):
    assert_all_reproduced(data_dir / "exports")


@pytest.mark.parametrize(
    "titles",
    [
        ["", "Lee, A.", "Wu, B."],
        ["-id", "-a", "--b"],
        ["it's", 'a "b"', "$HOME c"],
        ["--", "a\nb", "\x1b[2J"],
        ["a,b", "a", "b"],
        ["[1]", "A", "a"],
    ],
)
def test_any_column_name_is_reproduced(tmp_path, titles):
    path = tmp_path / "my answers.parquet"
    cells = [["i", "j", "k"], ["x", "y", "x"], ["x", "y", "y"]]
    pl.DataFrame(dict(zip(titles, cells, strict=True))).write_parquet(path)
    assert set(read_job(path).annotators) == set(titles[1:])
    assert_reproduced(path)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (HIT, {}),
        (SURVEY, {}),
        ("text,a,b\nsame,x,x\nsame,y,y\n", {"annotator": "a,b"}),
        (
            "id,worker,label\ni,a,P\nj,a,p\ni,b,-1\nj,b,?\n",
            {"missing": [-1, "?"], "exact_labels": True},
        ),
        ("item,worker,label,truth\ni,a,x,y\nj,a,y,\n", {"gold": "truth"}),
        ("item,worker,label,value\ni,a,x,1\ni,a,y,0\n", TAGS | {"untagged": "no"}),
        ("item,worker,label,value\ni,a,x,0.9\ni,a,y,0.7\n", TAGS | {"value": "[]"}),
        ("item,worker,sea,sky\ni,a,1,0\nj,a,1,1\n", TAGS),
        ("item,worker,label\ni,a,żółć\n".encode("cp1250"), {"encoding": "cp1250"}),
    ],
)
def test_options_are_reproduced(file, text, options):
    assert_reproduced(file(text), **options)


def test_several_files_are_reproduced(file):
    ann, bo = file("id,label\ni,x\nj,y\n", "ann.csv"), file("id,label\ni,x\nj,x\n", "bo.csv")
    assert_reproduced([ann, bo])
    assert_reproduced([ann, file("ID,cy,di\ni,x,x\nj,y,y\n")], item="id")
    assert_reproduced([ann, file("ID,label\ni,x\n")], item='["id"]')


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (HIT, {"item": ["URL"], "label": ["kind"]}, "u a x, v a y"),
        (HIT, {"item": "url2", "label": "kind2"}, "v a y"),
        (HIT, {"item": "HITId,url"}, "H|u a x, H|v a y"),
        (HIT, {"item": "url,WorkerId"}, "u|a a x, v|a a y"),
        (HIT, {"annotator": "HITId"}, "u H x, v H y"),
        (HIT, {"layout": "long", "item": "HITId", "label": "Answer.kind1"}, "H a x, H b y"),
        ("who,Input.u,Answer.k\na,u,x\n", {"layout": "mturk", "annotator": "who"}, "u a x"),
        ("WorkerId,Input.a,Input.b,Answer.k\nw,u,v,x\n", {"item": "a,b"}, "u|v w x"),
        (
            "_unit_id,_worker_id,name,tone\n1,1,a,x\n1,2,b,y\n",
            {"annotator": "name"},
            "1 a x, 1 b y",
        ),
        (SURVEY, {"layout": "survey", "item": "q2"}, "q2 ann y, q2 bo y"),
        (SURVEY, {"layout": "wide", "item": "rater", "annotator": "q1"}, "ann q1 x, bo q1 x"),
        ("id,q1,q2\nann,x,z\n", {"layout": "survey", "annotator": "id"}, "q1 ann x, q2 ann z"),
        ("id,a\ni,x\n", {"layout": "matrix"}, "0 a x, 0 id i"),
        ("id,label,answer\ni,x,y\n", {"layout": "wide"}, "i answer y, i label x"),
        ("id,team,seat,label\ni,t,1,x\n", {"layout": "long", "annotator": "team,seat"}, "i t|1 x"),
    ],
)
def test_flags_win(triples, file, text, options, expected):
    found = [" ".join(cell.replace(" ", "") for cell in t) for t in triples(file(text), **options)]
    assert ", ".join(found) == expected
    assert_reproduced(file(text), **options)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SURVEY, {"layout": "survey", "label": "q1"}, "leave out --label"),
        (SURVEY, {"layout": "tall"}, "--layout is one of"),
        ("rater,q1,q2,q3\nann,p,p,p\nbo,p,q,q\n", {"gold": "q3"}, "no column is gold"),
        (SURVEY, {"item": "q1", "annotator": "q1,q2"}, "different columns"),
        (HIT, {"item": "HITId"}, "whole columns with --item and --label"),
    ],
)
def test_flags_that_cannot_hold_are_refused(file, text, options, message):
    with pytest.raises(InputError, match=message):
        read_job(file(text), **options)


@pytest.mark.parametrize("layout", jaxcrowd.registry.LAYOUTS)
@pytest.mark.parametrize("text", ["x\n1\n", "id,time\n1,2\n", SURVEY, HIT])
def test_any_layout_gives_a_job_or_one_error(file, layout, text):
    try:
        job = read_job(file(text), layout=layout)
    except InputError as error:
        assert "answers.csv" in str(error)
    else:
        assert job.num_answers.sum() > 0


def test_an_export_with_values_leaves_out_rejected_work(file):
    path = file(
        "WorkerId,AssignmentStatus,Input.url,Input.tag,Answer.seen\n"
        "a,Approved,u,sea,yes\na,Approved,u,sky,no\nb,Rejected,u,sky,yes\n"
    )
    job = read_job(path, item="url", label="Input.tag", value="Answer.seen", **TAGS)
    assert job.annotators.to_list() == ["a"] and job.annotations.value.tolist() == [1, -1]


def test_json_that_only_looks_like_label_studio(triples, file):
    task = {"id": 1, "data": {}, "annotations": [{"worker": "a", "result": "x"}]}
    with pytest.raises(InputError, match="Label Studio"):
        read_job(file(json.dumps([task])))
    assert triples(file(json.dumps([task])), layout="packed") == [("1", "a", "x")]


def test_gold_beside_several_items_is_about_its_own(file):
    path = file("WorkerId,Input.url1,Input.url2,Input.gold2,Answer.k1,Answer.k2\na,u,v,x,x,y\n")
    assert read_job(path, gold="Input.gold2").gold.tolist() == [-1, 0]


def test_the_encoding_holds_for_gold(file):
    answers = file("item,worker,label\ni,a,łą\nj,a,żó\n".encode("mac-latin2"))
    gold = file("item,label\ni,żó\n".encode("mac-latin2"), "gold.csv")
    job = read_job(answers, gold=gold, encoding="mac-latin2")
    assert job.classes.to_list() == ["łą", "żó"] and job.gold.tolist() == [1, -1]


@pytest.mark.parametrize(
    ("text", "name", "own"),
    [
        (
            "item,worker,vote,text,time\nj,a,x,J,1\ni,a,x,,2\nj,b,y,J,3\n",
            "vote",
            {"text": [None, "J"]},
        ),
        ("id,text,a,b\nj,J,x,x\ni,I,y,y\n", "label", {"text": ["I", "J"]}),
        ("Title,WorkerId,Input.url,Answer.k\nT,a,u,x\n", "k", {}),
        (
            "HITId,WorkerId,Input.a,Input.b,Answer.k\nH,w,u,v,x\n",
            "k",
            {"a": ["u"], "b": ["v"]},
        ),
        (SURVEY, "label", {}),
    ],
)
def test_the_items_own_columns(file, text, name, own):
    job = read_job(file(text))
    assert job.item_data.to_dict(as_series=False) == own and job.question.name == name


def test_own_columns_of_several_items_in_a_row(file):
    path = file(
        "WorkerId,Input.id1,Input.id2,Input.t1,Input.t2,Answer.k1,Answer.k2\na,2,1,B,A,x,y\n"
    )
    assert read_job(path, item="id").item_data.to_dict(as_series=False) == {"t": ["A", "B"]}


def test_own_columns_follow_their_items(file):
    first = file("item,worker,label,text,day\nd,a,x,D,1\n", "first.csv")
    job = read_job([first, file("item,worker,label,text,day\nb,a,x,B,2\nd,b,x,D,2\n")])
    job, _ = job.extended(items=pl.Series(["c", "a"])).with_sorted_items()
    assert job.items.to_list() == ["a", "b", "c", "d"]
    assert job.item_data.to_dict(as_series=False) == {"text": [None, "B", None, "D"]}


def long(answers, cell):
    return [{"item": i, "annotator": a, "label": cell(tags)} for (i, a), tags in answers.items()]


def crossed(answers, cell, key):
    rows = {}
    for pair, tags in answers.items():
        row, column = pair if key == "item" else pair[::-1]
        rows.setdefault(row, {key: row})[column] = cell(tags)
    return list(rows.values())


def exported(answers, cell, titles, **more):
    return [dict(zip(titles, row.values(), strict=True)) | more for row in long(answers, cell)]


def label_studio(answers, _):
    tasks = {}
    for (item, who), tags in answers.items():
        result = [{"from_name": "tone", "value": {"choices": tags}}]
        task = tasks.setdefault(item, {"id": item, "data": {}, "annotations": []})
        task["annotations"].append({"completed_by": who, "result": result})
    return list(tasks.values())


def boxes(answers, _):
    ticks = {pair: {c: int(c in tags) for c in CLASSES} for pair, tags in answers.items()}
    return [{"item": i, "annotator": a, **ticked} for (i, a), ticked in ticks.items()]


def values(answers, _):
    return [
        {"item": i, "annotator": a, "label": c, "value": int(c in tags)}
        for (i, a), tags in answers.items()
        for c in CLASSES
    ]


def row_a_tag(answers, _):
    return [
        {"item": i, "annotator": a, "label": c} for (i, a), tags in answers.items() for c in tags
    ]


CLASSES = ["sea", "sky", "żółć"]
# How each form is written, and the flags that name it where a few cells cannot show it.
FORMS = {
    "long": (long, {}),
    "wide": (lambda *job: crossed(*job, "item"), {"layout": "wide", "annotator": "a,b,c"}),
    "survey": (lambda *job: crossed(*job, "rater"), {"layout": "survey", "item": "i1,i2,i10"}),
    "mturk": (lambda *job: exported(*job, ["Input.url", "WorkerId", "Answer.kind"]), {}),
    "toloka": (lambda *job: exported(*job, ["INPUT:url", "ASSIGNMENT:worker_id", "OUTPUT:k"]), {}),
    "crowdflower": (lambda *job: exported(*job, ["_unit_id", "_worker_id", "tone"]), {}),
    "label_studio": (label_studio, {}),
    "label_studio_csv": (
        lambda *job: exported(*job, ["id", "annotator", "tone"], annotation_id=1, lead_time=1),
        {},
    ),
    "boxes": (boxes, {}),
    "row_a_tag": (row_a_tag, {}),
    "values": (values, {}),
}


@st.composite
def jobs(draw, most_tags):
    """Answers by item and annotator, in which every item and annotator occurs."""
    items, annotators = ["i1", "i2", "i10"], ["a", "b", "c"]
    pairs = draw(st.sets(st.tuples(st.sampled_from(items), st.sampled_from(annotators))))
    pairs = draw(st.permutations(sorted(pairs | set(zip(items, annotators, strict=True)))))
    tags = st.lists(st.sampled_from(CLASSES), min_size=1, max_size=most_tags, unique=True)
    return {pair: draw(tags) for pair in pairs}


def by_name(job):
    a = job.annotations
    pairs = zip(job.items.gather(a.item), job.annotators.gather(a.annotator), strict=True)
    return {pair: job.kind.spelled(a, job.classes, n) for n, pair in enumerate(pairs)}


@pytest.mark.parametrize(
    ("form", "kind"),
    [(f, k) for f in FORMS for k in ("choice", "tags") if (f, k) != ("values", "choice")],
)
@settings(max_examples=6)
@given(data=st.data())
def test_a_job_in_any_form_and_row_order_reads_back(form, kind, data):
    answers = data.draw(jobs(3 if kind == "tags" else 1))
    write, options = FORMS[form]
    rows = write(answers, data.draw(st.sampled_from(["|".join, json.dumps])))
    job = read_job(data.draw(st.permutations(rows)), kind=kind, **options)
    expected = {pair: sorted(tags) if kind == "tags" else tags[0] for pair, tags in answers.items()}
    assert by_name(job) == expected
    assert contents(job) == contents(read_job(rows, kind=kind, **options))


@settings(max_examples=6)
@given(jobs(1))
def test_a_job_as_a_matrix_reads_back(answers):
    items, annotators = ["i1", "i2", "i10"], ["a", "b", "c"]
    matrix = [[answers.get((i, a), [None])[0] for a in annotators] for i in items]
    found = {(items[i], annotators[a]): [c] for (i, a), c in by_name(read_job(matrix)).items()}
    assert found == answers


@pytest.fixture
def inspect(capsys, monkeypatch):
    monkeypatch.setattr("jaxcrowd.cli.enable_compilation_cache", lambda: None)
    return lambda *words: (main(["inspect", *map(str, words)]), *capsys.readouterr())


def test_inspect_prints_what_the_manual_shows(inspect, file, monkeypatch):
    text = "task,worker,label,text,seconds\nt1,ann,pos,Good,3\nt1,bo,pos,Good,4\nt2,ann,neg,Bad,2\n"
    monkeypatch.chdir(file(text).parent)
    status, out, err = inspect("answers.csv")
    manual = (Path(__file__).parents[2] / "docs/inputs.md").read_text("utf-8")
    assert status == 0 and f"$ jaxcrowd inspect answers.csv\n{out}```" in manual
    assert "note: read 3 answers" in err


def test_inspect_shows_a_refused_table_from_a_pipe(inspect, monkeypatch):
    piped = io.BytesIO(b"item,p,q,label\ni,\x1b[2J,b,x\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    status, out, err = inspect()
    assert status == 2 and "'item', 'p', 'q', 'label'" in out and "\\x1b[2J" in out
    assert "\x1b" not in out + err and err.count("\n") == 1 and "--annotator" in err


def test_inspect_is_safe_in_a_terminal(inspect, file):
    status, out, err = inspect(file("id,\x1b[1m,b\n\x1b[2J,\x07,\x07\nj,\u202e,\u202e\n"))
    assert status == 0 and all(line.isprintable() for line in (out + err).split("\n"))


def test_column_numbers_say_that_there_is_no_header(file, triples):
    flags = {"item": "1", "annotator": "2", "label": "3"}
    rows = "aa,zed,fish\nx,ann,cat\nx,bo,cat\ny,ann,dog\n"
    assert triples(file(rows), **flags)[0] == ("aa", "zed", "fish")
    with pytest.raises(jaxcrowd.InputError, match="'1', which is not there"):
        triples(file("task,worker,label\n" + rows), **flags)
    with pytest.warns(jaxcrowd.CrowdWarning, match=r"line 1 \('aa', 'zed', 'fish'\) as data"):
        jaxcrowd.inspect(file(rows), **flags)
    with pytest.raises(jaxcrowd.InputError, match="'aa', 'zed', 'fish'"):
        triples(file(rows), item=0, annotator=1, label=2)
    with pytest.raises(jaxcrowd.InputError, match=r"no column '4'.* 1 to 3"):
        triples(file(rows), item=1, annotator=2, label=4)


def test_the_options_keep_gold_that_is_in_memory():
    rows = [{"task": "t", "worker": name, "label": "cat"} for name in ("ann", "bo")]
    found = jaxcrowd.inspect(rows, gold={"t": "cat"})
    assert read_job(rows, **found.options).gold.tolist() == [0] and "--gold" not in repr(found)


def test_a_named_survey_takes_the_key_of_its_rows_for_the_annotator(file, triples):
    path = file("Name,q1,q2\nann,cat,dog\nbo,cat,dog\ncy,dog,dog\n")
    assert triples(path, layout="survey")[0] == ("q1", "ann", "cat")
