"""Each awkward file through the command, with its right result."""

import math

import pytest

from jaxcrowd.io.formats.sources import read_table
from jaxcrowd.kinds import read_job
from jaxcrowd.registry import CHOICE_METHODS

DRINKS = {"p1": "café", "p2": "thé", "p3": "thé", "p4": "café"}
CASES = {
    "clean.csv": (DRINKS, "11 answers"),
    "excel_semicolons.csv": (DRINKS, "'CAFÉ' as 'café'"),
    "excel_unicode.txt": (DRINKS, "11 answers"),
    "wide.csv": (DRINKS, "wide table"),
    "wide_floats.csv": ({"0": "1", "1": "0", "2": "2"}, "3 classes"),
    "judges.jsonl": ({"q1": "true", "q2": "false"}, "1 row without a label"),
    "names_that_look_special.csv": ({"007": "None", "7": "task", "1e3": "NA"}, "--missing 'NA'"),
    "repeats.csv": ({"t1": "y", "t2": "y"}, "3 repeated answers"),
    "unanswered.csv": ({"t1": "x", "t2": "", "t3": "y"}, "1 item has no answer"),
    "tie.csv": ({"t1": "x"}, "1 item tied"),
    "one_annotator.csv": ({"t1": "x", "t2": "y", "t3": "x"}, "could not be compared"),
    "one_class.csv": ({"t1": "x", "t2": "x"}, "1 class"),
    "no_overlap.csv": ({"t1": "x", "t2": "y", "t3": "z", "t4": "x"}, "could not be compared"),
    "markup.csv": ({"t1": "'=1+1", "t2": "-1", "t3": "$x^$"}, "3 classes"),
    "mturk_two_per_hit.csv": ({"a.jpg": "cat", "b.jpg": "dog"}, "2 rejected"),
    "label_studio_team.json": ({"1": "calm", "2": "angry", "3": ""}, "3 cancelled"),
}


@pytest.mark.parametrize("name", CASES)
def test_result_and_notice(command, inputs, name):
    labels, notice = CASES[name]
    outcome = command(inputs / name)
    assert (outcome.status, outcome.labels) == (0, labels)
    assert notice in outcome.err


@pytest.mark.parametrize("method", CHOICE_METHODS)
def test_every_method_gives_finite_probabilities(command, inputs, method):
    # The files with two classes, which share one compiled program.
    for name in ("clean.csv", "judges.jsonl", "unanswered.csv", "tie.csv", "one_annotator.csv"):
        rows = [row for row in command(inputs / name, "--method", method).rows if row["label"]]
        assert rows
        assert all(math.isfinite(float(row["confidence"])) for row in rows)


@pytest.mark.parametrize("name", ["no_overlap.csv", "one_class.csv", "unanswered.csv"])
def test_default_method_keeps_lone_answers(command, inputs, name):
    assert command(inputs / name, "--method", "auto").labels == CASES[name][0]


def test_tie_is_marked_whatever_the_order(command, inputs, file):
    swapped = command(file("task,worker,label\nt1,b,x\nt1,a,y\n"))
    assert swapped.out == command(inputs / "tie.csv").out
    assert swapped.rows[0]["tied"] == "true"


def test_exact_labels_keeps_spellings_apart(inputs):
    job = read_job(inputs / "excel_semicolons.csv", exact_labels=True)
    assert set(job.classes) == {"café", "CAFÉ", "thé", " thé ", "THÉ"}


def test_missing_makes_a_label_no_answer(command, inputs):
    assert command(inputs / "names_that_look_special.csv", "--missing", "NA").labels["1e3"] == ""


def test_broken_line_is_named_and_nothing_is_written(command, inputs, tmp_path):
    outcome = command(inputs / "stray_comma.csv", "--out", tmp_path / "labels.csv")
    assert outcome.status == 2
    assert "line 4" in outcome.err
    assert len(outcome.err.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_formula_reads_back_unchanged(command, inputs, tmp_path):
    command(inputs / "markup.csv", "--out", tmp_path / "labels.csv")
    assert read_table(tmp_path / "labels.csv").frame["label"].to_list() == ["=1+1", "-1", "$x^$"]


def test_tags(command, inputs):
    rows = command(inputs / "tags.csv", "--multilabel").rows
    assert list(rows[0]) == ["item", "label", "present", "probability"]
    assert len(rows) == 9
    present = [(row["item"], row["label"]) for row in rows if row["present"] == "1"]
    assert present == [("i1", "sea"), ("i1", "sky"), ("i3", "tree")]
    assert "--multilabel" in command(inputs / "tags.csv").err
