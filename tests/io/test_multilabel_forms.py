"""Every way of writing multi-label answers gives the same yes, no and not asked."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from jaxcrowd import InputError
from jaxcrowd.kinds import read_job

TAGS = {("i1", "a"): ["sea", "sky"], ("i1", "b"): ["sea"], ("i2", "a"): []}
RECORDS = [{"item": item, "worker": who, "labels": tags} for (item, who), tags in TAGS.items()]
DENSE = [[[1, 1], [1, -1]], [[-1, -1], [0, 0]]]


def dense(source, **options):
    """`[item, annotator, class]` of 1, -1 and 0."""
    a = read_job(source, multilabel=True, **options).annotations
    values = np.zeros((a.num_items, a.num_annotators, a.num_classes), int)
    values[a.item, a.annotator] = -1 if a.untagged_is_no else 0
    values[a.item[a.pair], a.annotator[a.pair], a.label] = a.value
    return values.tolist()


def lists(write):
    return pd.DataFrame(RECORDS).assign(labels=lambda f: f["labels"].map(write)).to_csv(index=False)


def values(yes, no, header="label,value"):
    rows = [
        f"{item},{who},{name},{yes if name in tags else no}\n"
        for (item, who), tags in TAGS.items()
        for name in ("sky", "sea")
    ]
    return f"item,annotator,{header}\n" + "".join(rows)


def boxes(yes, no):
    return f"item,worker,sea,sky\ni1,a,{yes},{yes}\ni1,b,{yes},{no}\ni2,a,{no},{no}\n"


FORMS = [
    *(lists(joint.join) for joint in ("|", " | ", ",", ", ", ";", "\n")),
    lists(json.dumps),
    lists(repr),
    lists(lambda tags: json.dumps({"choices": tags}) if len(tags) > 1 else "".join(tags)),
    *(values(*words) for words in [(1, -1), (1, 0), ("Yes", "no"), (True, False), (1.0, 0.0)]),
    values(1, 0, "emotion,value"),
    values("yes", "no", "tag,answer"),
    *(boxes(*words) for words in [(1, 0), (1, -1), ("TRUE", "FALSE"), ("x", "")]),
    json.dumps([*RECORDS, {"item": "i2", "worker": "b", "labels": None}]),
    "item,worker,label\ni1,a,sea\ni1,a,sky\ni1,b,sea\ni2,a,\n",
    "item,a,b\ni1,sea|sky,sea\ni2,[],\n",
    lists("|".join).replace("labels\n", "labels\ni1,b,sky\n"),
]


@pytest.mark.parametrize("text", FORMS, ids=range(len(FORMS)))
def test_forms(file, text):
    assert dense(file(text)) == DENSE


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_lists_in_frames(frame):
    assert dense(frame(RECORDS)) == DENSE


def test_pandas_reads_an_empty_cell_as_nan(inputs):
    assert dense(pd.read_csv(inputs / "tags.csv")) == dense(inputs / "tags.csv")


def test_commas_beside_bars_belong_to_names(file):
    job = read_job(file('item,worker,tags\n1,a,"red, dark|sky"\n'), multilabel=True)
    assert job.classes.to_list() == ["red, dark", "sky"]


def test_untagged(file):
    path = file("item,worker,label,value\ni1,a,sea,1\ni1,b,sky,-1\ni1,b,sea,\n")
    assert dense(path) == [[[1, 0], [0, -1]]]
    assert dense(path, untagged="no") == [[[1, -1], [-1, -1]]]
    assert any("'unknown'" in notice for notice in read_job(path, multilabel=True).notices)
    assert dense(file("item,worker,sea,sky\ni1,a,1,\ni1,b,,0\n")) == [[[1, 0], [0, -1]]]


def test_zero_beside_minus_one_is_not_asked(file):
    path = file("item,worker,label,value\n1,a,p,1\n1,a,q,0\n1,a,r,-1\n1,b,q,1\n1,b,r,1\n")
    assert dense(path)[0][0] == [1, 0, -1]
    assert dense(path, missing=-1)[0][0] == [1, -1, 0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("item,worker,label,value\n1,a,p,1\n", {}, "nothing can be learned about absence"),
        (lists("|".join), {"untagged": "unknown"}, "--untagged no"),
        (values(1, "maybe"), {}, "line 4: 'value' is 'maybe'"),
        (values(1, 0, "label,ok"), {}, "--value"),
        (values(1, 0, "class,label"), {}, "--value"),
        (values(1, -1), {"multilabel": False}, "--multilabel"),
        (boxes(1, 0), {"multilabel": False}, "--multilabel"),
        (lists(json.dumps), {"multilabel": False}, "--multilabel"),
    ],
)
def test_refused(file, text, options, message):
    with pytest.raises(InputError, match=message):
        read_job(file(text), **{"multilabel": True} | options)


@pytest.mark.parametrize(
    ("gold", "expected"),
    [
        ("item,labels\ni1,sky\ni2,\n", [[-1, 1], [-1, -1]]),
        ("item,label,value\ni1,sky,1\ni2,sea,-1\n", [[0, 1], [-1, 0]]),
        ("item,label,present,probability\ni1,sky,1,0.9\ni1,sea,0,0.1\n", [[-1, 1], [0, 0]]),
        ("item,sea,sky\ni2,1,0\n", [[0, 0], [1, -1]]),
    ],
)
def test_gold(file, gold, expected):
    assert read_job(RECORDS, multilabel=True, gold=file(gold)).gold.tolist() == expected
