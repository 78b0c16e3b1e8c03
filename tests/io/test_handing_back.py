"""What the verbs write can be used as it is: with texts, without spammers, and by the tools."""

import csv
import io
import json
import random
from pathlib import Path

import polars as pl
import pytest

import jaxcrowd
from jaxcrowd import InputError
from jaxcrowd.cli import main
from jaxcrowd.kinds import read_job
from tests.io.crowd import ITEMS, PET, ROWS, SIZE, TEXTS, VOTE, answers_of, as_csv, jobs_of

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
TONES, SPAMMER = ["neg", "neu", "pos"], 5
LONG = [{"item": i, "annotator": w, "label": s, "text": TEXTS[i]} for i, w, s in ROWS]
BY_VOTE = {"method": "majority_vote"}


def annotation(who, tone, stars):
    result = [
        {"from_name": "tone", "to_name": "review", "type": "choices", "value": {"choices": [tone]}},
        {"from_name": "stars", "to_name": "review", "type": "rating", "value": {"rating": stars}},
    ]
    return {"completed_by": who, "result": result}


def simulated_export():
    rng, tasks, truth = random.Random(0), [], {}
    for number in range(1, 61):
        tone, stars = truth[number] = rng.choice(TONES), rng.randint(1, 5)
        annotations = [annotation(SPAMMER, rng.choice(TONES), rng.randint(1, 5))]
        for who in rng.sample(range(1, 5), 3):
            said = tone if rng.random() < 0.9 else rng.choice(TONES)
            annotations.append(
                annotation(who, said, min(max(stars + rng.choice([-1, 0, 0, 0, 1]), 1), 5))
            )
        data = {"body": f"=Review {number}, with “quotes”", "shop": {"name": "North"}}
        tasks.append({"id": number, "data": data, "annotations": annotations})
    return tasks, truth


def rows_of(path, **options):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8")), **options))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("jaxcrowd.cli.enable_compilation_cache", lambda: None)
    monkeypatch.chdir(tmp_path)

    def run_fn(line, status=0):
        code, err = main(line.split()), capsys.readouterr().err
        assert code == status, err
        return err

    return run_fn


def test_the_whole_round_on_a_label_studio_export(run):
    tasks, truth = simulated_export()
    data = {task["id"]: task["data"] for task in tasks}
    Path("export.json").write_text(json.dumps(tasks))

    # Labels with their texts, and the spammer left out.
    err = run("aggregate export.json --keep body --exclude flagged -o labels.jsonl")
    assert "the report flags 1 annotator ('5')" in err
    labels = pl.read_ndjson("labels.jsonl", infer_schema_length=None)
    assert labels["body"].to_list() == [data[item]["body"] for item in labels["item"]]
    assert set(labels["num_answers"]) == {3}
    tones, stars = (labels.filter(question=name) for name in ("tone", "stars"))
    assert sum(truth[item][0] == label for item, label in tones["item", "label"].rows()) >= 58
    assert max(abs(truth[item][1] - score) for item, score in stars["item", "score"].rows()) < 1.1
    run("report export.json --tables tables --keep body")
    flagged = [row for row in rows_of("tables/annotators.csv") if row["flagged"] == "true"]
    assert {row["annotator"] for row in flagged} == {"5"}
    assert "Review 1," in rows_of("tables/items.csv")[0]["body"]

    # A sheet for the expert, which comes back as gold for both questions.
    assert "apostrophe before 20 cells" in run("sample export.json --size 10 -o sheet.csv")
    sheet = rows_of("sheet.csv")
    assert [row["question"] for row in sheet] == ["tone", "stars"] * 10
    assert [row["item"] for row in sheet[::2]] == [row["item"] for row in sheet[1::2]]
    assert all(row["body"] == "'" + data[int(row["item"])]["body"] for row in sheet)
    filled = [r | {"label": truth[int(r["item"])][r["question"] == "stars"]} for r in sheet]
    Path("sheet.csv").write_text(as_csv(filled), "utf-8")
    run("aggregate export.json --exclude 5 --gold sheet.csv -o checked.csv")
    known = [(r["item"], r["question"]) for r in rows_of("checked.csv") if r["source"] == "gold"]
    assert sorted(known) == sorted((row["item"], row["question"]) for row in sheet)
    run("sample export.json --size 12 --top-up sheet.csv -o longer.csv")
    assert [r["label"] for r in rows_of("longer.csv")] == [str(r["label"]) for r in filled] + [
        ""
    ] * 4

    # The next batch as tasks, whose answers find their items under Label Studio's new ids.
    run("suggest export.json --exclude 5 --budget 8 --to label_studio -o next.json")
    batch = json.loads(Path("next.json").read_text("utf-8"))
    asked = [(t["data"].pop("jaxcrowd_annotator"), t["data"]["jaxcrowd_item"]) for t in batch]
    assert len(asked) == 8 and {who for who, _ in asked} <= set("1234")
    for number, (task, (who, item)) in enumerate(zip(batch, asked, strict=True)):
        assert task == {"data": data[item] | {"jaxcrowd_item": item}}
        task |= {"id": 100 + number, "annotations": [annotation(int(who), *truth[item])]}
    Path("again.json").write_text(json.dumps(tasks + batch))
    job = read_job("again.json", question="tone", exclude=SPAMMER)
    assert len(job.items) == 60 and job.num_answers.sum() == 188

    # The labels go back as predictions.
    run("aggregate export.json --exclude 5 --to label_studio -o predictions.json")
    first = json.loads(Path("predictions.json").read_text("utf-8"))[0]
    (prediction,) = first["predictions"]
    assert (
        prediction["result"] == annotation(0, tones["label"][0], round(stars["score"][0]))["result"]
    )
    assert first["data"] == data[1] | {"jaxcrowd_item": 1} and 0 < prediction["score"] <= 1


def test_an_experts_export_serves_as_gold(file):
    tasks, truth = simulated_export()
    path = file(json.dumps(tasks), "export.json")
    done = jaxcrowd.sample(path, size=5, to="label_studio")
    items = [task["data"]["jaxcrowd_item"] for task in done]
    for number, (task, item) in enumerate(zip(done, items, strict=True)):
        task |= {"id": number, "annotations": [annotation(9, *truth[item])]}
    jobs = jobs_of(path, gold=file(json.dumps(done), "expert.json"))
    assert jobs["stars"].gold[[item - 1 for item in items]].tolist() == [truth[i][1] for i in items]
    assert (jobs["tone"].gold >= 0).sum() == 5


def test_gold_for_several_questions(file):
    rows = [{"item": i, "rater": w, "pet": s, "size": SIZE[i][w]} for i, w, s in ROWS]
    jobs = jobs_of(rows, gold=file("item,size,gold_pet\nk0,big,fox\nk1,small,\n"))
    assert jobs["pet"].gold[:3].tolist() == [2, -1, -1]
    assert jobs["size"].gold[:3].tolist() == [0, 1, -1]
    with pytest.raises(InputError, match="does not say which"):
        jobs_of(rows, gold={"k0": "big"})
    shares = jaxcrowd.estimate(rows, **BY_VOTE)
    assert shares["question"].to_list() == ["pet"] * 3 + ["size"] * 2
    result = jaxcrowd.aggregate(rows, **BY_VOTE)
    assert result.questions["size"].classes == ["big", "small"]
    with pytest.raises(InputError, match=r"\.questions"):
        _ = result.labels
    with pytest.raises(InputError, match="--label"):
        jaxcrowd.fit(rows, [[0.0]] * 24)


def test_items_and_keep():
    items = pl.DataFrame({"item": ITEMS, "url": [f"{i}.jpg" for i in ITEMS], "label": ITEMS})
    released = ["item", "label", "confidence", "tied", "num_answers", "source"]

    def added(**options):
        return jaxcrowd.aggregate(LONG, **BY_VOTE, **options).table.drop(released)

    assert added().is_empty()
    assert added(keep="text")["text"].to_list() == list(TEXTS.values())
    assert added(items=items).columns == ["url", "item_label"]
    assert added(items=items, keep="all").columns == ["url", "item_label", "text"]
    assert added(items=items, keep=["URL"])["url"].equals(items["url"])
    with pytest.raises(InputError, match="Did you mean 'text'"):
        added(keep="txet")
    asked = jaxcrowd.suggest(LONG, budget=3, annotators=["di"], keep="text", **BY_VOTE)
    assert asked["text"].to_list() == [TEXTS[item] for item in asked["item"]]
    tags = jaxcrowd.aggregate(LONG, kind="tags", keep="text", **BY_VOTE).table
    assert tags["text"].to_list() == [TEXTS[item] for item in tags["item"]]


def test_predict_carries_the_items_columns():
    models = Path(__file__).parents[1] / "release/0.1.0"
    features = pl.read_csv(models / "features.csv")
    items = features[:, :1].with_columns(text=pl.format("On {}", pl.first()))
    table = jaxcrowd.predict(models / "classifier_choice.safetensors", features, items=items)
    assert table["text"].to_list() == [f"On {item}" for item in table["item"]]


@pytest.mark.parametrize("prefix", ["", "Input."])
def test_the_parts_of_a_joint_key_are_columns(prefix):
    label = "Answer.k" if prefix else "label"
    rows = [
        {f"{prefix}q": i, f"{prefix}system": m, "WorkerId": w, label: s}
        for i, w, s in ROWS
        for m in "xy"
    ]
    table = jaxcrowd.aggregate(rows, item="q,system", **BY_VOTE).table
    assert table["item"].to_list() == [f"{q} | {m}" for q, m in table["q", "system"].rows()]


def test_exclude():
    rows = [*LONG, {"item": "lone", "annotator": "cy", "label": "cat"}]
    job = read_job(rows, exclude="cy,bo")
    assert answers_of(job) == {item: {"ann": PET[item]["ann"]} for item in ITEMS}
    assert "lone" in job.items and "left out 49 answers by 'bo', 'cy'" in job.notices
    with pytest.raises(InputError, match="Did you mean 'ann'"):
        read_job(rows, exclude="anne")
    with pytest.raises(InputError, match="leaves nobody"):
        read_job(rows, exclude=["ann", "bo", "cy"])
    asked = jaxcrowd.suggest(rows, budget=5, exclude="cy", annotators="cy,di", **BY_VOTE)
    assert set(asked["annotator"]) == {"di"}
    battles = [{"left": "a", "right": "b", "judge": w, "winner": "a"} for w in ("x", "y")]
    assert read_job(battles, kind="pairs", exclude="x").annotators.to_list() == ["y"]


def test_tasks_for_mturk_toloka_and_json_lines(run):
    texts = {item: f'@{item} said "hi" 😀\nbye' for item in ITEMS}
    rows = [{"item": i, "annotator": w, "label": s, "the text": texts[i]} for i, w, s in ROWS]
    Path("a.csv").write_text(as_csv(rows), "utf-8")
    suggest = "suggest a.csv --budget 4 --annotators di --method majority_vote"
    assert "formula in a spreadsheet" in run(f"{suggest} --to mturk -o next.csv")
    batch = rows_of("next.csv")
    assert [r["the_text"] for r in batch] == [
        texts[r["item"]].replace("😀", "&#128512;") for r in batch
    ]
    results = [
        {"HITId": n, "WorkerId": "di", "Answer.k": VOTE[row["item"]]}
        | {f"Input.{title}": cell for title, cell in row.items()}
        for n, row in enumerate(batch)
    ]
    Path("results.csv").write_text(as_csv(results), "utf-8")
    job = read_job(["a.csv", "results.csv"])
    assert len(job.items) == 24 and job.num_answers.sum() == 76

    run(f"{suggest} --to toloka -o next.tsv")
    wanted = [{"INPUT:item": r["item"], "INPUT:the text": texts[r["item"]]} for r in batch]
    assert rows_of("next.tsv", delimiter="\t") == wanted
    run("sample a.csv --size 3 --to jsonl -o next.jsonl")
    lines = list(map(json.loads, Path("next.jsonl").read_text("utf-8").splitlines()))
    assert len(lines) == 3 and all(line["the text"] == texts[line["item"]] for line in lines)
    assert "ends in .json" in run(f"{suggest} --to label_studio -o other.csv", status=2)


def test_tasks_of_comparisons():
    battles = [{"left": a, "right": b, "judge": "j", "winner": a} for a, b in ("ab", "bc", "ca")]
    items = pl.DataFrame({"item": list("abc"), "text": list("ABC")})
    for task in jaxcrowd.suggest(battles, budget=2, annotators="k", items=items, to="jsonl"):
        assert (task["left_text"], task["right_text"]) == (
            task["left"].upper(),
            task["right"].upper(),
        )
    with pytest.raises(InputError, match="--to does not apply"):
        jaxcrowd.aggregate(battles, to="label_studio")


def test_apostrophes_are_counted_and_the_named_formats_are_exact(run):
    Path("a.csv").write_text("item,worker,label\n@bob,a,+ve\n@bob,b,+ve\nx,a,-1\n")
    command = "aggregate a.csv --method majority_vote"
    assert "apostrophe before 2 cells" in run(command)
    for name, read_fn in (
        ("parquet", pl.read_parquet),
        ("jsonl", pl.read_ndjson),
        ("json", pl.read_json),
        ("xlsx", pl.read_excel),
    ):
        assert "apostrophe" not in run(f"{command} -o out.{name}")
        assert read_fn(f"out.{name}")["item", "label"].rows() == [("@bob", "+ve"), ("x", "-1")]


def hits(inputs, who_fn):
    return [
        {"HITId": f"H{who}{n}" if len(row) > 1 else f"H{n}", "WorkerId": who, "Answer.k": "cat"}
        | {f"Input.{title}": cell for title, cell in row.items()}
        for n, row in enumerate(inputs)
        for who in who_fn(row)
    ]


def test_a_second_batch_on_mturk_joins_the_first(run):
    texts = [f"{text} 😀" for text in TEXTS.values()]
    Path("a.csv").write_text(
        as_csv(hits([{"text": text} for text in texts], lambda _: "ab")), "utf-8"
    )
    run("suggest a.csv --budget 4 --annotators c --to mturk --method majority_vote -o next.csv")
    Path("b.csv").write_text(as_csv(hits(rows_of("next.csv"), lambda _: "c")), "utf-8")
    job = read_job(["a.csv", "b.csv"])
    assert sorted(job.items) == sorted(texts) and job.num_answers.sum() == 52
    assert (read_job("a.csv", gold="b.csv").gold >= 0).sum() == 4


def test_a_second_batch_on_toloka_joins_the_first_by_its_inputs(file):
    def pool(name, rows):
        results = [
            {
                "INPUT:text": TEXTS[i],
                "OUTPUT:k": s,
                "ASSIGNMENT:task_id": name + i,
                "ASSIGNMENT:worker_id": w,
            }
            for i, w, s in rows
        ]
        return file(as_csv(results), f"{name}.tsv")

    first, second = pool("a", ROWS[:-5]), pool("b", ROWS[-5:])
    assert answers_of(read_job([first, second])) == {TEXTS[i]: each for i, each in PET.items()}
    known = read_job(first, gold=pool("c", [("k1", "expert", "fox")]))
    assert known.gold[known.items.index_of("ak1")] == 2


def test_a_later_csv_export_joins_the_json_and_has_no_question_of_ours(file):
    tasks, _ = simulated_export()
    marks = {"jaxcrowd_item": 1, "jaxcrowd_annotator": "7"}
    later = [
        {"id": 99, "annotator": who, "annotation_id": who, "lead_time": 1, "tone": tone}
        | {"stars": json.dumps([{"rating": who - 5}]), **marks}
        for who, tone in ((7, "pos"), (8, "neg"))
    ]
    jobs = jobs_of([file(json.dumps(tasks), "a.json"), file(as_csv(later))])
    assert {name: job.num_answers[0] for name, job in jobs.items()} == {"tone": 6, "stars": 6}


def test_an_experts_comparisons_come_back_from_a_tool(run):
    battles = [
        {"prompt": n, "left": "a", "right": "b", "judge": "j", "winner": "a"} for n in range(5)
    ]
    Path("a.csv").write_text(as_csv(battles))
    run("sample a.csv --kind pairs --size 3 --to mturk -o next.csv")
    done = [row | {"Answer.k": "right"} for row in hits(rows_of("next.csv"), lambda _: "e")]
    Path("b.csv").write_text(as_csv(done))
    expert = read_job("a.csv", kind="pairs", gold="b.csv").question.expert
    assert expert.outcome.tolist() == [0] * 3 and expert.matchup.max() < 5


def test_a_rating_that_was_read_as_a_class_goes_back_as_a_number(file):
    path = file(json.dumps(simulated_export()[0]))
    task = jaxcrowd.aggregate(path, label="stars", to="label_studio", **BY_VOTE).tasks[0]
    assert task["predictions"][0]["result"][0]["value"]["rating"] in range(1, 6)
