"""Sheets as an expert and a spreadsheet leave them."""

import polars as pl
import pytest

import jaxcrowd
from jaxcrowd.io.notices import Caution
from jaxcrowd.kinds import read_job


def read(classes, gold, ids=None, **options):
    """The known labels, and the warnings."""
    ids = ids or list(range(40))
    rows = [(i, who, classes[n % len(classes)]) for n, i in enumerate(ids) for who in "ab"]
    answers = pl.DataFrame(rows, ["item", "annotator", "verdict"], orient="row")
    job = read_job(
        answers, gold=pl.DataFrame({"item": range(len(gold["label"]))} | gold), **options
    )
    known = job.question.known
    if known.labels.ndim == 1:
        labels = job.classes[known.labels].to_list()
    else:
        labels = [job.classes.filter(row > 0).to_list() for row in known.labels]
    warned = " ".join(notice for notice in job.notices if isinstance(notice, Caution))
    return dict(zip(known.items, labels, strict=True)), warned


@pytest.mark.parametrize("typed", ["pas", "failed", "Unsure", "?"])
def test_a_slip_or_a_shrug_is_no_class(typed):
    gold = {"label": ["pass", typed, "fail"]}
    known, warned = read(["pass", "fail"], gold)
    assert known == {0: "pass", 2: "fail"} and "left out 1 row" in warned and typed in warned
    assert read(["pass", "fail"], gold, exact_labels=True)[0][1] == typed


@pytest.mark.parametrize(
    ("classes", "new"),
    [
        (["safe", "spam"], "unsafe"),
        (["level 1", "other"], "level 2"),
        (["grade a", "grade b"], "grade c"),
    ],
)
def test_a_class_that_the_crowd_missed_is_kept(classes, new):
    known, warned = read(classes, {"label": [classes[0], new]})
    assert known[1] == new and f"--missing '{new}'" in warned


def test_an_added_column_does_not_silently_replace_the_expert_s():
    classes, own, other = ["pass", "fail"], ["pass", "pass"], ["pass", "fail"]
    with pytest.raises(jaxcrowd.InputError, match="both hold labels"):
        read(classes, {"label": own, "verdict": other})
    assert "took 'reference'" in read(classes, {"label": own, "reference": other})[1]
    assert read(classes, {"label": own, "gold": other}) == (dict(enumerate(other)), "")
    assert read(classes, {"label": own, "verdict": own}) == (dict(enumerate(own)), "")


def test_ids_find_their_items_without_their_leading_zeros():
    ids = [f"{n:02}" for n in range(40)]
    assert list(read(["pass", "fail"], {"label": ["pass"] * 12}, ids)[0]) == ids[:12]


def test_tags_may_be_joined_in_several_ways():
    labels = ["sea|sky", "sea, sky", "sky; sea"]
    known, warned = read(["sea|sky", "sea"], {"label": labels}, kind="tags")
    assert list(known.values()) == [["sea", "sky"]] * 3 and not warned


def test_a_blank_end_of_a_list_of_tags_is_doubted():
    def warned(labels):
        return read(["sea|sky", "sea"], {"label": labels}, kind="tags")[1]

    assert "last 11 rows are blank" in warned(["sea", "sky", None] * 5 + [None] * 10)
    assert not warned(["sea", None, None] * 8)
