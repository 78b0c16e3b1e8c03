"""Each file of `inputs/layouts` and `inputs/more` through the command, with its right result."""

import json
from pathlib import Path

import pytest

from jaxcrowd.kinds import read_job

FOLDER = Path(__file__).parent / "inputs"
EXPECTED = json.loads((FOLDER / "layouts/expected.json").read_text("utf-8"))
PETS = {"cat", "dog", "fox"}


@pytest.fixture
def more(command, monkeypatch):
    monkeypatch.chdir(FOLDER / "more")
    return command


@pytest.mark.parametrize("name", EXPECTED)
def test_layouts(command, monkeypatch, name):
    monkeypatch.chdir(FOLDER / "layouts")
    case = EXPECTED[name]
    outcome = command(name, *case["args"], "--method", "auto")
    assert (outcome.status, outcome.labels) == (0, case["labels"])
    if "num_answers" in case:
        assert {int(row["num_answers"]) for row in outcome.rows} == {case["num_answers"]}


@pytest.mark.parametrize(
    ("words", "num_items", "num_answers", "classes", "notice"),
    [
        ("answer_like_header.csv", 8, 24, {"greeting", "request", "answer"}, ""),
        ("wide_with_covariate.csv", 30, 90, set("12345"), "ignored the columns 'difficulty'"),
        ("judge_resamples.csv", 2, 4, {"pass"}, "pooled 20 answers"),
        ("judge_keyed.json", 12, 36, {"a", "b"}, "12 items from 3 annotators"),
        ("polish.csv --gold polish_gold.csv --encoding cp1250", 4, 8, {"kot", "żółw"}, "2 classes"),
        ("mturk_task_answers_boxes.csv", 12, 36, PETS, "3 classes"),
        ("mturk_task_answers_comment.csv", 12, 36, PETS, "in 'comments'"),
        ("mturk_task_answers_two_items.csv", 24, 72, PETS, ""),
        ("mturk_two_radio_groups.csv --label kind", 12, 36, PETS, "36 answers in 'size'"),
        ("label_studio_notes.csv", 12, 36, PETS, "in 'notes'"),
        ("label_studio_two_questions.json --label sentiment", 12, 36, {"pos", "neg"}, "'quality'"),
        ("argilla_two_questions.json --label sentiment", 12, 36, {"pos", "neg"}, "'quality'"),
        ("prodigy_binary.jsonl", 12, 36, {"accept", "reject"}, "'POSITIVE'"),
        ("sagemaker_responses", 3, 9, {"pos", "neg"}, ""),
    ],
)
def test_choices(more, words, num_items, num_answers, classes, notice):
    outcome = more(*words.split())
    assert (len(outcome.rows), set(outcome.labels.values())) == (num_items, classes)
    assert sum(int(row["num_answers"]) for row in outcome.rows) == num_answers
    assert notice in outcome.err


def present(outcome):
    return [(row["item"], row["label"]) for row in outcome.rows if row["present"] == "1"]


def test_tags(more):
    found = present(more("label_studio_min_tags.json", "--multilabel"))
    assert found == [("1", "sea"), ("1", "sky"), ("2", "sky")]
    for name, classes in (
        ("label_studio_comma_in_tag.csv", {"Arts, culture", "sky"}),
        ("toloka_checkboxes.tsv", {"sea", "sky"}),
    ):
        assert {row["label"] for row in more(name, "--multilabel").rows} == classes


def test_a_second_question_is_no_repeat(more):
    outcome = more("second_question_on_some.csv")
    assert [row["question"] for row in outcome.rows] == ["topic"] * 20 + ["toxic"] * 4
    assert {row["num_answers"] for row in outcome.rows} == {"3"} and "repeat" not in outcome.err


@pytest.mark.parametrize("tool", ["label_studio", "argilla"])
def test_two_questions_in_one_run(more, tool):
    name = f"{tool}_two_questions.json"
    rows = more(name).rows
    assert [row["question"] for row in rows] == ["sentiment"] * 12 + ["quality"] * 12
    assert [row["label"] for row in rows[:12]] == list(
        more(name, "--label", "sentiment").labels.values()
    )
    alone = more(name, "--label", "quality", "--kind", "rating", "--method", "mean").rows
    assert [row["score"] for row in rows[12:]] == [row["score"] for row in alone]


def test_battles(more):
    outcome = more("arena_battles.csv")
    assert [row["item"] for row in outcome.rows] == ["m0", "m1", "m2"]
    assert len(read_job("arena_battles.csv").annotations.left) == 24


@pytest.mark.parametrize("flags", [[], ["--multilabel"], ["--label", "label", "--multilabel"]])
def test_boxes_are_refused(more, flags):
    outcome = more("label_studio_boxes.csv", *flags)
    assert outcome.status == 2 and "not supported" in outcome.err and "--" not in outcome.err
