"""The same crowd in every layout; and tables whose names mislead are mended or refused."""

import io
import json
import random
import shlex
import tarfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd import InputError
from jaxcrowd.io.notices import Caution
from jaxcrowd.kinds import read_job
from tests.io.crowd import (
    CLASSES,
    ITEMS,
    PEOPLE,
    PET,
    ROWS,
    SIZE,
    STARS,
    TEXTS,
    VOTE,
    VOTES,
    answers_of,
    as_csv,
    as_lines,
    as_zip,
    jobs_of,
    sorted_votes,
    votes_of,
)
from tests.io.test_formats import workbook
from tests.io.test_real_layouts import FOLDER
from tests.io.test_schema import assert_reproduced

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
BY_PERSON = {who: {item: PET[item][who] for item in ITEMS} for who in PEOPLE}


def records(cells_fn):
    return [{"id": item, "text": TEXTS[item], **cells_fn(item)} for item in ITEMS]


def long(**more):
    return [
        {"item": i, "annotator": w, "label": s} | {k: fn(i, w) for k, fn in more.items()}
        for i, w, s in ROWS
    ]


def wide(**more):
    return records(lambda i: PET[i] | {name: fn(i) for name, fn in more.items()})


def listed(item):
    return [{"worker": who, "label": said} for who, said in PET[item].items()]


def parallel(write_fn):
    return records(lambda i: {"annotators": write_fn(PEOPLE), "labels": write_fn(VOTES[i])})


def slots(item):
    pairs = enumerate(random.Random(item).sample(list(PET[item].items()), 3), 1)
    return {k: v for n, (w, s) in pairs for k, v in ((f"worker_{n}", w), (f"label_{n}", s))}


def own_file(who):
    return [{"id": item, "text": TEXTS[item], "label": PET[item][who]} for item in ITEMS]


def sheet(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tape:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            tape.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


OWN_FILES = {f"{who}.csv": as_csv(own_file(who)) for who in PEOPLE}
NAMED = {
    "rows named": as_csv([{"Name": who, **said} for who, said in BY_PERSON.items()]),
    "rows unnamed": pd.DataFrame(PET).to_csv(),
    "rows with an id": as_csv([{"id": w, "coder": w, **said} for w, said in BY_PERSON.items()]),
    "outer keys": json.dumps(BY_PERSON),
    "outer keys, objects": json.dumps(
        {
            w: {i: {"label": s, "reason": "as seen"} for i, s in a.items()}
            for w, a in BY_PERSON.items()
        }
    ),
    "outer keys, lists": json.dumps({who: own_file(who) for who in PEOPLE}),
    "inner keys, objects": json.dumps(
        {i: {w: {"verdict": s, "confidence": 0.5} for w, s in a.items()} for i, a in PET.items()}
    ),
    "a record an annotator": as_lines({"annotator": w, "answers": own_file(w)} for w in PEOPLE),
    "mapping": as_lines(records(lambda i: {"annotations": PET[i], "label": VOTE[i]})),
    "mapping in a cell": as_csv(records(lambda i: {"votes": json.dumps(PET[i])})),
    "mapping printed": as_csv(records(lambda i: {"judges": PET[i]})),
    "records beside their vote": as_lines(records(lambda i: {"label": VOTE[i], "raw": listed(i)})),
    "records in a cell": as_csv(records(lambda i: {"annotations": listed(i)})),
    "lists": as_lines(parallel(list)),
    "lists printed": as_csv(parallel(repr)),
    "arrays printed": as_csv(parallel(lambda names: str(np.array(names)))),
    "lists with bars": as_csv(parallel("|".join)),
    "lists with commas": as_csv(parallel(", ".join)),
    "lists with spaces": as_csv(parallel(" ".join)),
    "lists in an object": as_lines(
        records(lambda i: {"annotators": {"annotator_id": PEOPLE, "label": VOTES[i]}})
    ),
    "slots": as_csv(records(slots)),
    "zip": as_zip({f"job/{n}": text for n, text in OWN_FILES.items()} | {"README.md": "Hello"}),
    "zip with authors": as_zip(
        {f"{w}.csv": as_csv([r | {"user": r["id"][-1]} for r in own_file(w)]) for w in PEOPLE}
    ),
    "zip with gold": as_zip(OWN_FILES | {"gold.csv": as_csv(own_file("ann"))}),
    "zip of folders": as_zip({f"{w}/labels.jsonl": as_lines(own_file(w)) for w in PEOPLE}),
    "zip of mappings": as_zip({f"{who}.json": json.dumps(said) for who, said in BY_PERSON.items()}),
    "zip of items": as_zip({f"{item}.csv": as_csv(listed(item)) for item in ITEMS}),
    "zip of items with ids": as_zip(
        {f"{n}.json": json.dumps({"id": i, "annotations": listed(i)}) for n, i in enumerate(ITEMS)}
    ),
    "zip of items as mappings": as_zip({f"{i}.json": json.dumps(PET[i]) for i in ITEMS}),
    "tar": tarred(OWN_FILES),
    "sheets": workbook(**{who: sheet(own_file(who)) for who in PEOPLE}),
    "sheets with others": workbook(
        Instructions=[["Label each picture"], ["Ask if unsure"]],
        **{who: sheet(own_file(who)) for who in PEOPLE},
        Consensus=sheet(own_file("ann")),
    ),
    "sheets of items": workbook(**{item: sheet(listed(item)) for item in ITEMS}),
    "majority": as_csv(wide(majority=VOTE.get, final_label=VOTE.get)),
    "tallies": as_csv(wide(**{f"n_{c}": lambda i, c=c: VOTES[i].count(c) for c in CLASSES})),
    "bare tallies": as_csv(wide(**{c: lambda i, c=c: VOTES[i].count(c) for c in CLASSES})),
    "gold called label": as_csv(
        [{"item": i, "worker": w, "label": VOTE[i], "response": s} for i, w, s in ROWS]
    ),
    "row key": as_csv(
        [{"choice_id": n, "item": i, "worker": w, "pet": s} for n, (i, w, s) in enumerate(ROWS)]
    ),
    "runs": as_csv(
        [r | {"seed": n} | ({"label": "cat"} if n == 2 else {}) for n in range(3) for r in long()]
    ),
    "runs as columns": as_csv(
        records(
            lambda i: {
                f"{w}_run{n}": s if n else "dog" for w, s in PET[i].items() for n in range(3)
            }
        )
    ),
}
UNNAMED = {
    "list": as_lines(records(lambda i: {"gold_label": VOTE[i], "annotator_labels": VOTES[i]})),
    "list printed": as_csv(records(lambda i: {"label": VOTE[i], "labels": VOTES[i]})),
    "joined": as_csv(records(lambda i: {"votes": ";".join(VOTES[i])})),
    "counts": as_csv(records(lambda i: {c: VOTES[i].count(c) for c in CLASSES})),
    "counts and class": as_csv(
        records(
            lambda i: (
                {"count": 3}
                | {c: VOTES[i].count(c) for c in CLASSES}
                | {"class": CLASSES.index(VOTE[i])}
            )
        )
    ),
    "named counts": as_csv(
        records(lambda i: {f"{c}_votes": VOTES[i].count(c) or "" for c in CLASSES})
    ),
    "counts in an object": as_lines(
        records(lambda i: {"label_counter": {c: VOTES[i].count(c) for c in set(VOTES[i])}})
    ),
    "a row a class": as_csv(
        [{"item": i, "label": c, "count": VOTES[i].count(c)} for i in ITEMS for c in set(VOTES[i])]
    ),
}


@pytest.mark.parametrize("form", NAMED)
def test_named_answers(file, form):
    job = read_job(path := file(NAMED[form], "answers"))
    assert answers_of(job) == PET
    assert_reproduced(path, job)


@pytest.mark.parametrize("form", UNNAMED)
def test_unnamed_answers(file, form):
    job = read_job(path := file(UNNAMED[form]))
    assert votes_of(job) == sorted_votes(PET) and job.question.is_anonymous
    assert_reproduced(path, job)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "cells_fn", [lambda i: {"annotations": listed(i)}, lambda i: {"votes": PET[i]}]
)
def test_packed_answers_in_frames(frame, cells_fn):
    assert answers_of(read_job(frame(records(cells_fn)))) == PET


def test_a_folder_and_its_files_read_alike(tmp_path):
    for name, text in (OWN_FILES | {".hidden.csv": "x", "~$ann.csv": "x", "a.jpg": "x"}).items():
        (tmp_path / name).write_text(text)
    job = read_job(tmp_path)
    assert answers_of(job) == answers_of(read_job([tmp_path / n for n in OWN_FILES])) == PET
    assert "left out 1 other file ('a.jpg')" in job.notices
    with pytest.raises(InputError, match="also an input"):
        jaxcrowd.aggregate(tmp_path, method="majority_vote").write(tmp_path / "bo.csv")
    (tmp_path / "bo.csv").write_text(OWN_FILES["bo.csv"] + "k24\n")
    with pytest.raises(InputError, match=r"bo\.csv, line 26"):
        read_job(tmp_path)
    (tmp_path / "bo.csv").write_text("item,x1,x2,x3\nk0,0.1,0.2,0.3\n")
    with pytest.raises(InputError, match="different tables"):
        read_job(tmp_path)


def test_ragged_lists_by_item(file):
    job = read_job(file(json.dumps(VOTES | {"k0": ["cat"] * 5})))
    assert votes_of(job) == sorted_votes(PET) | {"k0": ["cat"] * 5}


def test_lists_that_do_not_pair_up_name_their_line(file):
    rows = parallel(list)
    rows[6]["labels"] = ["cat"]
    with pytest.raises(InputError, match="line 7: the lists pair up by position"):
        read_job(file(as_lines(rows)))


def test_names_with_dots_in_a_mapping(file):
    names = {"ann": "gpt-3.5", "bo": "bo@example.org", "cy": "cy"}
    rows = records(lambda i: {"judges": {names[w]: {"label": s} for w, s in PET[i].items()}})
    assert set(read_job(file(as_lines(rows))).annotators) == set(names.values())


def test_very_many_names_stay_sparse(file):
    keyed = {f"item{n}": {f"w{(n + k) % 1500}": "xy"[n % 2] for k in range(3)} for n in range(1500)}
    for document in (keyed, [{"id": item, "answers": each} for item, each in keyed.items()]):
        assert answers_of(read_job(file(json.dumps(document)))) == keyed


def test_unnamed_votes_count_alike(file):
    result = jaxcrowd.aggregate(path := file(UNNAMED["counts"]))
    table = result.table.with_columns(votes=pl.Series([str(sorted(VOTES[i])) for i in ITEMS]))
    assert table.n_unique(["votes", "label", "confidence"]) == table["votes"].n_unique()
    is_clear = [len(set(VOTES[item])) < 3 for item in ITEMS]
    assert dict(table.filter(is_clear)["item", "label"].rows()).items() <= VOTE.items()
    assert result.model is None
    report = jaxcrowd.report(path)
    assert not report.annotators["flagged"].any() and "does not say who" in report.summary
    asked = jaxcrowd.suggest(path, budget=4)
    assert len(asked) == 4 and asked["annotator"].is_null().all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_unnamed_votes_are_no_copies_of_one_another():
    rng = np.random.default_rng(0)
    votes = [rng.multinomial(9, np.roll([0.9, 0.05, 0.05], n)) for n in range(200)]
    counts = pl.DataFrame(np.array(votes), schema=["cat", "dog", "fox"]).with_row_index("item")
    result = jaxcrowd.aggregate(counts, layout="counts")
    assert result.table["label"].to_list() == [["cat", "dog", "fox"][v.argmax()] for v in votes]


def test_counts_with_varying_totals_are_not_read_as_annotators(file):
    rng = np.random.default_rng(0)
    counts = [rng.multinomial(rng.integers(4, 9), rng.dirichlet([0.2] * 3)) for _ in range(40)]
    path = file(pd.DataFrame(counts, columns=CLASSES).rename_axis("id").to_csv())
    with pytest.raises(InputError, match="--layout counts"):
        read_job(path)
    assert read_job(path, layout="counts").num_answers.tolist() == np.sum(counts, 1).tolist()


def test_ratings_with_a_total_are_not_counts(file):
    rows = [{"id": i, **{w: s - 1 for w, s in STARS[i].items()}} for i in ITEMS]
    rows = [row | {"total": sum(list(row.values())[1:])} for row in rows]
    assert read_job(file(as_csv(rows))).annotators.to_list() == PEOPLE


def test_shares_are_refused(file):
    rows = records(lambda i: {c: round(VOTES[i].count(c) / 3, 2) for c in CLASSES})
    with pytest.raises(InputError, match="shares of the votes"):
        read_job(file(as_csv(rows)))


def test_a_vote_under_any_name_is_no_annotator(file):
    rng, rows = random.Random(0), []
    for item in range(60):
        votes = ["xy"[(item + (rng.random() < 0.25)) % 2] for _ in range(5)]
        rows.append({"id": item, **dict(zip("abcde", votes, strict=True)), "z": sorted(votes)[2]})
    assert read_job(file(as_csv(rows))).annotators.to_list() == list("abcde")


def test_tallies_of_numbered_classes_are_no_annotators(file):
    rows = [{"id": i, **{w: s % 2 for w, s in STARS[i].items()}} for i in ITEMS]
    rows = [row | {"yes": sum(list(row.values())[1:])} for row in rows]
    assert read_job(file(as_csv(rows))).annotators.to_list() == PEOPLE


def test_a_column_that_agrees_with_nobody_gets_a_warning(file):
    rows = [{"id": item, "zone": n % 5 + 1, **STARS[item]} for n, item in enumerate(ITEMS)]
    notices = read_job(file(as_csv(rows)), kind="choice").notices
    assert any(isinstance(n, Caution) and "took 'zone' for an annotator" in n for n in notices)


def test_a_time_series_is_no_form(file):
    rows = [{"timestamp": f"2024-05-01 10:{n:02}:00", **PET[i]} for n, i in enumerate(ITEMS)]
    assert read_job(file(as_csv(rows))).annotators.to_list() == PEOPLE


def test_systems_in_the_rows_are_items(file):
    rows = [{"model": f"m{item}", **PET[item]} for item in ITEMS]
    assert read_job(file(as_csv(rows))).annotators.to_list() == PEOPLE


def test_a_transposed_array_gets_a_warning():
    matrix = [list(each.values()) for each in BY_PERSON.values()]
    assert any("transpose" in notice for notice in read_job(matrix).notices)


@pytest.mark.parametrize("start", [0, 1, 5])
def test_answers_named_like_a_header(file, start):
    rows = [
        f"u{n},{w},{c}" for n, c in enumerate(["answer", "hello"] * 3) for w in ("expert", "bo")
    ]
    text = "\n".join(["turn,by,act", *rows[start:], *rows[:start]])
    assert read_job(file(text), item="turn").num_answers.sum() == 12


UNCLEAR = {
    "no names": [{"a": i, "b": w, "c": s} for i, w, s in ROWS],
    "a status": [{"item": i, "worker": w, "answer": "done", "pet": s} for i, w, s in ROWS],
    "the stimulus": [
        {"item": i, "worker": w, "category": "ab"[int(i[1:]) % 2], "pet": s} for i, w, s in ROWS
    ],
    "a row key": [{"id": n, "pic": i, "worker": w, "label": s} for n, (i, w, s) in enumerate(ROWS)],
    "times": [
        {"key": f"2024-05-01 10:{n // 60:02}:{n % 60:02}", "pic": i, "worker": w, "label": s}
        for n, (i, w, s) in enumerate(ROWS)
    ],
    "a label beside people": wide(label=VOTE.get),
}


@pytest.mark.parametrize("form", UNCLEAR)
def test_a_refusal_shows_the_table_and_a_command_that_works(command, file, form):
    outcome = command(file(as_csv(UNCLEAR[form]), "my answers.csv"))
    assert outcome.status == 2 and "columns: " in outcome.err and "--multilabel" not in outcome.err
    advised = [
        shlex.split(line) for line in outcome.err.split("\n") if line.startswith("  jaxcrowd")
    ]
    assert advised
    for words in advised:
        assert command(*words[2:]).labels == VOTE


def test_repeats_are_not_taken_for_tags(file):
    twice = long() + long()
    assert not any("--multilabel" in notice for notice in read_job(file(as_csv(twice))).notices)


@pytest.mark.parametrize("kind", ["choice", "tags"])
@pytest.mark.parametrize(
    "cell",
    [[{"x": 1, "y": 2, "label": "cat"}], [[0, 4, "PER"]], {"pet": "cat", "size": "big"}],
    ids=["box", "span", "fields"],
)
def test_records_never_become_classes(file, cell, kind):
    with pytest.raises(InputError, match=r"not supported|several fields") as refusal:
        read_job(file(as_csv(long(label=lambda *_: json.dumps(cell)))), kind=kind)
    assert "--multilabel" not in str(refusal.value)


ASKED = {"pet": PET, "size": SIZE, "score": STARS}
SEVERAL = {
    "columns": as_csv(
        [
            {"item": i, "rater": w} | {q: a[i][w] for q, a in ASKED.items() if q != "score"}
            for i, w, _ in ROWS
        ]
    ),
    "a column names them": as_csv(
        [
            {"item": i, "rater": w, "criterion": q, "answer": a[i][w]}
            for q, a in ASKED.items()
            for i, w, _ in ROWS
            if q != "score"
        ]
    ),
    "any column names them": as_csv(
        [
            {"item": i, "rater": w, "k": q, "answer": a[i][w]}
            for q, a in ASKED.items()
            for i, w, _ in ROWS
            if q != "score"
        ]
    ),
    "wide by question": as_csv(
        [{"id": i, "aspect": q, **a[i]} for q, a in ASKED.items() for i in ITEMS if q != "score"]
    ),
    "wide in sets": as_csv(
        records(
            lambda i: {
                f"{w}_{q}": a[i][w] for w in PEOPLE for q, a in ASKED.items() if q != "score"
            }
        )
    ),
    "a list each": as_lines(
        records(
            lambda i: {
                q: [{"user": w, "value": s} for w, s in ASKED[q][i].items()]
                for q in ("pet", "size")
            }
        )
    ),
    "parallel lists": as_lines(
        records(
            lambda i: {"workers": PEOPLE} | {q: list(ASKED[q][i].values()) for q in ("pet", "size")}
        )
    ),
    "a file each": as_zip(
        {
            f"{w}.csv": as_csv([{"id": i, "pet": PET[i][w], "size": SIZE[i][w]} for i in ITEMS])
            for w in PEOPLE
        }
    ),
}


@pytest.mark.parametrize("form", SEVERAL)
def test_several_questions(file, form):
    path = file(SEVERAL[form])
    assert {q: answers_of(job) for q, job in jobs_of(path).items()} == {"pet": PET, "size": SIZE}
    for flag in ("question", "label"):
        assert answers_of(read_job(path, **{flag: "size"})) == SIZE
    again = jobs_of(path, **jaxcrowd.inspect(path).options)
    assert {q: answers_of(job) for q, job in again.items()} == {"pet": PET, "size": SIZE}
    with pytest.raises(InputError, match="several questions"):
        read_job(path)


def test_each_question_has_its_own_kind(file):
    rows = long(stars=lambda i, w: STARS[i][w], topics=lambda i, w: [PET[i][w], SIZE[i][w]])
    path = file(as_lines(rows))
    assert any("--question label,stars" in notice for notice in read_job(path).notices)
    kinds = {q: job.kind.name for q, job in jobs_of(path, question="label,stars,topics").items()}
    assert kinds == {"label": "choice", "stars": "rating", "topics": "tags"}
    assert jobs_of(path, question=["stars:choice"])["stars"].kind.name == "choice"


def test_runs_are_pooled_for_every_kind(file):
    def pooled(labels, **options):
        rows = [{"item": "i", "judge": "j", "run": n, "label": s} for n, s in enumerate(labels)]
        return answers_of(read_job(file(as_csv(rows[::-1])), **options))["i"]["j"]

    assert pooled(["no", "Yes", "yes.", ""]).lower().rstrip(".") == "yes"
    assert pooled(["b", "a"]) == "b"
    assert pooled(["b", "a"], run="[]") == "b" and pooled(["c", "a", "a"], run="[]") == "c"
    assert pooled([1, 2, 4.5], kind="rating") == 2.5
    assert pooled(["bad", "good", "good"], kind="rating", scale="bad,fair,good") == "good"
    assert pooled(["a|b", "a", "a|c|b", "a|c|b"], kind="tags") == ["a", "b"]
    battles = [
        {"question_id": q, "model_a": "x", "model_b": "y", "judge": "j", "run": n, "winner": won}
        for q, each in enumerate(["xxy", "xy"])
        for n, won in enumerate(each)
    ]
    assert read_job(file(as_csv(battles)), kind="pairs").annotations.outcome.tolist() == [1, 0.5]


def beside(**more):
    return as_lines(wide(**{name: lambda item, cell=cell: cell for name, cell in more.items()}))


def numbered(item):
    return int(item[1:])


BESIDE = {
    "lengths": as_csv(
        wide(word_count=lambda i: numbered(i) % 7, char_count=lambda i: 40 - numbered(i))
    ),
    "probabilities": as_csv(
        wide(p_a=lambda i: numbered(i) / 50, p_b=lambda i: 1 - numbered(i) / 50)
    ),
    "tokens": beside(tokens=["a", "b", "a"]),
    "references": beside(references=["Paris", "Paris", "Lyon"]),
    "an output": beside(prediction={"words": "Paris", "lang": "en"}),
    "turns": as_lines(long(turns=lambda *_: [{"author": "user", "text": "Hi"}])),
    "comments": as_csv(
        [{"id": i, "text": "x", "model": w, "label": s, "Comments": ""} for i, w, s in ROWS]
    ),
    "the label's number": as_csv(long(label_id=lambda i, w: CLASSES.index(PET[i][w]))),
    "the label's name and number": as_csv(
        [
            {"item": i, "annotator": w, "label_id": CLASSES.index(s), "label_name": s}
            for i, w, s in ROWS
        ]
    ),
    "an earlier label": as_csv(wide(original_label=lambda i: PET[i]["bo"])),
    "a team": as_csv(long(team_id=lambda _, who: who == "ann")),
    "a batch": as_csv(
        [{"word": i, "batch_id": numbered(i) // 8, "annotator": w, "label": s} for i, w, s in ROWS]
    ),
    "a topic": as_lines({"word": i, "topic_id": numbered(i) % 3, "votes": PET[i]} for i in ITEMS),
    "the text twice": as_csv(wide(text_y=TEXTS.get)),
    "a footer": as_csv(wide()) + ",,,,\nKappa,,0.61,,\n% agreement,,78%,,\n",
}


@pytest.mark.parametrize("form", BESIDE)
def test_what_stands_beside_the_answers_is_not_taken_for_them(file, form):
    assert answers_of(read_job(file(BESIDE[form]))) == PET


def test_a_total_is_no_class_and_no_item(file):
    rows = records(lambda i: {f"n_{c}": VOTES[i].count(c) for c in CLASSES} | {"n_total": 3})
    totals = {"id": "Total"} | {k: sum(r[k] for r in rows) for k in list(rows[0])[2:]}
    for text in (as_csv([*rows, totals]), as_csv(rows).replace(",", ", ")):
        assert votes_of(read_job(file(text))) == sorted_votes(PET)
    with pytest.raises(InputError, match="votes for one class"):
        read_job(file(as_csv(records(lambda i: {"cat_votes": VOTES[i].count("cat"), "total": 3}))))


def test_an_item_may_be_called_average(file):
    rows = [{"word": item, **each} for item, each in STARS.items()]
    assert "average" in read_job(file(as_csv([*rows, rows[0] | {"word": "average"}]))).items


def test_a_mean_under_any_name_is_no_rater(file):
    rows = [
        {"id": i, **each, "overall": round(np.mean([*each.values()]), 2)}
        for i, each in STARS.items()
    ]
    assert read_job(file(as_csv(rows)), kind="rating").annotators.to_list() == PEOPLE


def test_counts_in_a_list_and_annotators_under_their_class(file):
    counted = records(lambda i: {"votes": [2 * VOTES[i].count(c) for c in CLASSES]})
    expected = {i: sorted(2 * [CLASSES.index(vote) for vote in VOTES[i]]) for i in ITEMS}
    assert votes_of(read_job(file(as_lines(counted)))) == expected
    inverted = records(
        lambda i: {
            "label_distribution": {c: [w for w in PEOPLE if PET[i][w] == c] for c in CLASSES}
        }
    )
    assert answers_of(read_job(file(as_lines(inverted)))) == PET


def by_system(cells_fn):
    return [
        {"id": numbered(i) // 3, "system": "xyz"[numbered(i) % 3], **cells_fn(i)} for i in ITEMS
    ]


SHARED_IDS = {
    "long": [
        row | {"judge": w, "label": s}
        for row, i in zip(by_system(lambda _: {}), ITEMS, strict=True)
        for w, s in PET[i].items()
    ],
    "other judges for each": [
        row | {"judge": w + row["system"], "label": s}
        for row, i in zip(by_system(lambda _: {}), ITEMS, strict=True)
        for w, s in PET[i].items()
    ],
    "wide": by_system(PET.get),
    "packed": by_system(lambda i: {"labels": VOTES[i]}),
    "counts": by_system(lambda i: {c: VOTES[i].count(c) for c in CLASSES}),
}


@pytest.mark.parametrize("form", SHARED_IDS)
def test_systems_under_one_id_are_items_of_their_own(file, form):
    job = read_job(path := file(as_lines(SHARED_IDS[form])))
    expected = {f"{numbered(i) // 3} | {'xyz'[numbered(i) % 3]}": sorted(VOTES[i]) for i in ITEMS}
    assert votes_of(job) == expected
    assert_reproduced(path, job)


def test_samples_that_are_other_outputs_are_not_pooled(file):
    rows = [
        {"question_id": r["id"], "sample": r["system"], "judge": r["judge"], "label": r["label"]}
        for r in SHARED_IDS["long"]
    ]
    assert len(read_job(file(as_csv(rows))).items) == 24


def test_an_annotator_is_never_part_of_the_item(file):
    rows = [{"id": i, "rater_id": w} | {c: int(c == s) for c in CLASSES} for i, w, s in ROWS]
    assert answers_of(read_job(file(as_csv(rows)))) == PET


def test_files_that_number_the_texts_their_own_way(file):
    def shuffled(who):
        rows = random.Random(who).sample(own_file(who), len(ITEMS))
        return as_csv([row | {"id": number} for number, row in enumerate(rows)])

    job = read_job(file(as_zip({f"{who}_batch1.csv": shuffled(who) for who in PEOPLE})))
    assert answers_of(job) == {TEXTS[item]: each for item, each in PET.items()}


def test_a_file_for_each_question_is_refused_with_the_flag(file):
    files = {
        f"{q}.csv": as_csv([{"id": i, **a[i]} for i in ITEMS]) for q, a in (("a", PET), ("b", SIZE))
    }
    with pytest.raises(InputError) as refusal:
        read_job(path := file(as_zip(files)))
    assert any("@file" in note for note in refusal.value.__notes__)
    found = jobs_of(path, question_column="@file")
    assert [answers_of(job) for job in found.values()] == [PET, SIZE]


def test_a_header_of_two_rows(file):
    rows = [[i, *(a[i][w] for w in PEOPLE for a in (PET, SIZE))] for i in ITEMS]
    text = ",ann,,bo,,cy,\nid" + ",pet,size" * 3 + "".join("\n" + ",".join(row) for row in rows)
    assert [answers_of(job) for job in jobs_of(file(text)).values()] == [PET, SIZE]


def test_r_leaves_its_row_names_without_a_title(file):
    rows = (f'"{n + 1}" ' + " ".join(VOTES[item]) for n, item in enumerate(ITEMS))
    job = read_job(file('"ann" "bo" "cy"\n' + "\n".join(rows)))
    assert list(answers_of(job).values()) == list(PET.values())


def test_models_in_the_rows_do_not_turn_a_small_table(file):
    text = "name,ann,bo,cy\ngpt4,x,x,x\nclaude,x,y,x\nllama,x,x,y\nqwen,x,x,x\n"
    assert read_job(file(text)).annotators.to_list() == PEOPLE


def test_spellings_of_a_question_are_merged(file):
    text = SEVERAL["a column names them"].replace("size", "Size ", 5)
    assert answers_of(jobs_of(file(text))["size"]) == SIZE


def test_gold_for_another_question_is_refused(file):
    path = file(SEVERAL["a column names them"])
    for gold in ("item,question,label\nk0,size,cat\n", "item,size\nk0,cat\n"):
        with pytest.raises(InputError, match="another question"):
            read_job(path, question="pet", gold=file(gold, "gold.csv"))


def test_a_model_with_the_names_of_an_earlier_release(file):
    path = file(as_lines(records(lambda i: {"votes": PET[i]})))
    old = jaxcrowd.aggregate(path, annotator="votes.ann,votes.bo,votes.cy", method="majority_vote")
    assert len(jaxcrowd.aggregate(path, model=old.model, update=True).model.annotators) == 3


def test_a_header_that_lacks_its_last_name_is_no_title(file):
    rows = [BY_PERSON[who] | {"": who} for who in PEOPLE]
    with pytest.raises(InputError, match="name the column in the header"):
        read_job(file(as_csv(rows)))


def test_a_cell_of_spaces_is_no_remark(file):
    clean = pl.read_csv(FOLDER / "more/label_studio_notes.csv").write_csv()
    spaced = read_job(file(clean.replace(",", ", "), "spaced.csv"))
    assert answers_of(spaced) == answers_of(read_job(file(clean)))
