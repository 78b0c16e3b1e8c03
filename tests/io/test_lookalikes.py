"""Tables that look like one layout and are another, over several simulated crowds."""

import json
import random
import statistics

import pytest

from jaxcrowd import InputError
from jaxcrowd.io.notices import Caution
from jaxcrowd.kinds import read_job
from tests.io.crowd import ITEMS, PEOPLE, ROWS, SIZE, VOTE, as_csv, as_zip, jobs_of
from tests.io.test_real_layouts import FOLDER

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
NAMES = ["alice", "bob", "carol", "dave", "erin"]
STARS = [1, 2, 3, 4, 5]


def answers(rng, classes, people, accuracy=0.7):
    truth = rng.choice(classes)
    return {who: truth if rng.random() < accuracy else rng.choice(classes) for who in people}


def items(cells_fn):
    return lambda rng: [{"item": f"i{n}", **cells_fn(rng)} for n in range(40)]


def similarity(rng):
    score, texts = rng.randint(10, 90), {n: f"A dog and {rng.random()} cats" for n in "12"}
    scores = {f"rater{n}": score + rng.randint(-9, 9) for n in "12"}
    return {f"sentence{n}": text for n, text in texts.items()} | scores


def by_rows(rng):
    columns = [answers(rng, STARS, [*NAMES, "Max"]) for _ in range(40)]
    return [{"rater": w} | {f"q{n}": c[w] for n, c in enumerate(columns)} for w in columns[0]]


def timed(rng):
    return [
        {"rater": who, "item": n, "label": rng.randint(0, 1), "seconds": rng.randint(3, 22)}
        for who in ("Ann", "Max")
        for n in range(40)
    ]


GROUPS = ["expert_rater1", "expert_rater2", "novice_rater1", "novice_rater2"]
ANNOTATORS = {
    "two of five": (
        items(lambda rng: dict.fromkeys(NAMES) | answers(rng, STARS, rng.sample(NAMES, 2))),
        5,
    ),
    "votes": (items(lambda rng: answers(rng, [0, 1], [f"{n}_vote" for n in NAMES[:3]], 0.5)), 3),
    "two sentences and two raters": (items(similarity), 2),
    "a flag for agreement": (
        items(
            lambda r: (
                (a := answers(r, [0, 1], NAMES[:3])) | {"all_agree": int(len({*a.values()}) < 2)}
            )
        ),
        3,
    ),
    "groups": (items(lambda rng: answers(rng, ["cat", "dog"], GROUPS)), 4),
    "Max in the last row": (by_rows, 6),
    "Max in the last rows": (timed, 2),
    "slots alone": (
        lambda rng: [
            {"worker_1": "ann", "label_1": rng.choice("xy"), "worker_2": "bo", "label_2": "x"}
            for _ in range(40)
        ],
        2,
    ),
}


@pytest.mark.parametrize("form", ANNOTATORS)
def test_annotators_stay_annotators(file, form):
    rows_fn, num_annotators = ANNOTATORS[form]
    for seed in range(5):
        job = read_job(file(as_csv(rows_fn(random.Random(seed)))))
        assert (len(job.items), len(job.annotators)) == (40, num_annotators)


def test_counts_that_are_named_like_votes(file):
    assert read_job(file(two_counts("cat_vote", "dog_vote"))).classes.to_list() == ["cat", "dog"]


def two_counts(*titles):
    rng = random.Random(0)
    votes = [list(answers(rng, titles, range(rng.randint(7, 11)), 0.4).values()) for _ in range(60)]
    return as_csv([{"image": n} | {t: v.count(t) for t in titles} for n, v in enumerate(votes)])


def test_two_classes_with_varying_totals(file):
    assert read_job(file(two_counts("yes", "no"))).classes.to_list() == ["no", "yes"]
    with pytest.raises(InputError, match="--layout counts"):
        read_job(file(two_counts("real", "fake")))


@pytest.mark.parametrize("people", [["gpt-4o", "claude", "llama"], NAMES[:3]])
def test_a_few_rows_that_agree_only_by_column_are_annotators(file, people):
    rng = random.Random(0)
    columns = [answers(rng, [0, 1], people, 0.45) for _ in range(200)]
    by_person = {who: {n: said[who] for n, said in enumerate(columns)} for who in people}
    rows = as_csv([{"": who, **said} for who, said in by_person.items()])
    for job in map(read_job, [file(json.dumps(by_person), "keys.json"), file(rows)]):
        assert set(job.annotators) == set(people) and len(job.items) == 200


def test_a_question_on_some_items_does_not_replace_the_other(file):
    asked = [("pet", i, w, s == "cat") for i, w, s in ROWS]
    asked += [("size", i, w, VOTE[i] != "cat") for i in ITEMS[:6] for w in PEOPLE]
    path = file(as_csv([{"doc": i, "rater": w, "check": q, "answer": s} for q, i, w, s in asked]))
    with pytest.raises(InputError, match="--question-column"):
        read_job(path)
    assert [len(job.items) for job in jobs_of(path, question_column="check").values()] == [24, 6]


def cautions(job):
    return " ".join(notice for notice in job.notices if isinstance(notice, Caution))


def test_a_file_of_votes_under_any_name_gets_a_warning(file):
    rng = random.Random(0)
    said = [answers(rng, ["cat", "dog"], PEOPLE, 0.6) for _ in range(100)]
    said = [each | {"z": statistics.mode(each.values())} for each in said]
    files = {
        f"{who}.csv": as_csv([{"id": n, "label": each[who]} for n, each in enumerate(said)])
        for who in said[0]
    }
    assert "--exclude z" in cautions(read_job(file(as_zip(files), "job.zip")))


def test_a_named_label_that_nobody_agrees_on_gets_a_warning(file):
    rng = random.Random(0)
    rows = [
        {"id": i, "rater": w, "size": SIZE[i][w], "result": rng.choice("xy")} for i, w, _ in ROWS
    ]
    assert "--question result,size" in cautions(read_job(file(as_csv(rows))))


def test_a_score_that_nobody_agrees_on_is_refused(file):
    rows = [
        {"id": i, "rater": w, "size": SIZE[i][w], "score": (n // 3 + n) % 3}
        for n, (i, w, _) in enumerate(ROWS)
    ]
    with pytest.raises(InputError, match="how sure") as refusal:
        read_job(file(as_csv(rows)))
    assert refusal.value.readings == [{"label": "size"}]


def test_a_rows_key_beside_a_comments_id_is_refused(file):
    rows = [{"id": n, "comment_id": i, "rater": w, "label": s} for n, (i, w, s) in enumerate(ROWS)]
    with pytest.raises(InputError) as refusal:
        read_job(file(as_csv(rows)))
    assert refusal.value.readings == [{"item": "comment_id"}]


def test_flags_that_do_not_fit_the_table_are_refused(file):
    path = file(as_csv([{"item": i, "annotator": w, "label": s} for i, w, s in ROWS]))
    with pytest.raises(InputError, match="no column holds several answers"):
        read_job(path, layout="packed", annotator="annotator", label="label")
    with pytest.raises(InputError):
        jobs_of(FOLDER / "layouts/paired_strings.json", question="annotators")


def test_gold_for_a_question_that_is_named_like_gold(file):
    rows = [{"item": i, "annotator": w, "expected": s, "size": SIZE[i][w]} for i, w, s in ROWS]
    gold = file("item,expected,size\nk0,cat,big\n", "gold.csv")
    jobs = jobs_of(file(as_csv(rows)), question="expected,size", gold=gold)
    assert [(job.gold >= 0).sum() for job in jobs.values()] == [1, 1]
