"""The same crowd as each tool exports it."""

import json

import pandas as pd
import polars as pl
import pytest

from jaxcrowd import InputError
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
    answers_of,
    as_csv,
    as_lines,
    as_zip,
    jobs_of,
    sorted_votes,
    votes_of,
)
from tests.io.test_formats import workbook
from tests.io.test_layouts import sheet
from tests.io.test_schema import assert_reproduced

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
SPAN = {"start": 0, "end": 4, "label": "PER"}
RESPONSE = "job/annotations/worker-response/iteration-1/{}/2024-05-01_10:00:00.json"
BOTH = {"pet": PET, "size": SIZE}


def said(job, text):
    return any(text in notice for notice in job.notices)


def prodigy(item, who, **more):
    hashes = {"_input_hash": ITEMS.index(item), "_task_hash": 7, "_annotator_id": who}
    return {"id": item, "text": TEXTS[item], "answer": "accept"} | hashes | more


def chosen(item, who):
    options = [{"id": n, "text": name} for n, name in enumerate(CLASSES)]
    return prodigy(item, who, options=options, accept=[CLASSES.index(PET[item][who])])


def reviewed(item):
    versions = [
        prodigy(item, None, accept=[c], sessions=[w for w in PEOPLE if PET[item][w] == c])
        for c in set(PET[item].values())
    ]
    return prodigy(item, "lead", accept=["cat"], versions=versions, _view_id="review")


def argilla(item, **questions):
    responses = {
        q: [{"value": value, "user_id": who} for who, value in answers[item].items()]
        for q, answers in questions.items()
    }
    return {"id": item, "fields": {"text": TEXTS[item]}, "responses": responses}


def argilla_flat(item, **questions):
    row = {"id": item, "status": "completed", "text": TEXTS[item]}
    for q, answers in questions.items():
        row[f"{q}.responses"] = [*answers[item].values(), answers[item]["ann"]]
        row[f"{q}.responses.users"] = [*PEOPLE, "di"]
        row[f"{q}.responses.status"] = ["submitted"] * 3 + ["discarded"]
        row[f"{q}.suggestion"] = answers[item]["bo"]
    return row


def argilla_1(item):
    responses = [{"user_id": w, "values": {"q": {"value": s}}} for w, s in PET[item].items()]
    return {"external_id": item, "fields": {"text": TEXTS[item]}, "responses": responses}


def argilla_hub(item):
    answers = [{"user_id": w, "value": s, "status": "submitted"} for w, s in PET[item].items()]
    return {"text": TEXTS[item], "q": answers, "q-suggestion": None, "external_id": item}


def doccano(who, label_fn):
    return [
        {"id": i, "text": TEXTS[i], "label": label_fn(PET[i].get(who)), "Comments": ""}
        for i in ITEMS
    ]


def worker_response(item):
    answers = [
        {"workerId": w, "answerContent": {"kind": {c: c == s for c in CLASSES}, "notes": "Fine"}}
        for w, s in PET[item].items()
    ]
    return json.dumps({"answers": answers})


def zooniverse(tasks_fn):
    return as_csv(
        [
            {"classification_id": n, "user_name": w, "user_id": "", "workflow_id": 1}
            | {"annotations": json.dumps(tasks_fn(i, w)), "subject_ids": i}
            for n, (i, w, _) in enumerate(ROWS)
        ]
    )


def mturk(form_fn):
    return as_csv(
        [
            {
                "HITId": f"H{i}",
                "WorkerId": w,
                "Input.url": i,
                "Answer.taskAnswers": json.dumps([form_fn(i, w)]),
            }
            for i, w, _ in ROWS
        ]
    )


def respondents(own_fn, columns_fn=lambda who: {i: PET[i][who] for i in ITEMS}):
    return [own_fn(n, who) | columns_fn(who) for n, who in enumerate(PEOPLE)]


def qualtrics(rows, *, with_ids=True):
    own = ["StartDate", "EndDate", "Status", "ResponseId"]
    texts = {title: "Response ID" if title == "ResponseId" else f"On {title}" for title in rows[0]}
    ids = {t: json.dumps({"ImportId": t if t in own else f"QID{t}"}) for t in rows[0]}
    preview = rows[0] | {"Status": "Survey Preview", "ResponseId": "R_0"}
    return [texts, *[ids] * with_ids, preview, *rows]


def qualtrics_own(n, who):
    return {
        "StartDate": "2024-05-01 09:00:00",
        "EndDate": "",
        "Status": "IP Address",
        "ResponseId": who,
    }


def google_own(n, who):
    return {"Timestamp": "3/1/2024 10:10:22", "Your name": who, "Any comments?": f"It was fun {n}"}


def microsoft_own(n, who):
    times = {"Start time": "7/2/20 11:00:22", "Completion time": "7/2/20 11:09:22"}
    return {"ID": n, **times, "Email": "anonymous", "Name": "", "Name2": who}


def microsoft_in_german(n, who):
    times = {"Startzeit": "7.2.20 11:00:22", "Fertigstellungszeit": "7.2.20 11:09:22"}
    return {"ID": n, **times, "E-Mail": "anonym", "Name": "", "Name2": who}


def task(item, who_fn=lambda who: who, people=PEOPLE, **more):
    annotations = [
        {
            "completed_by": who_fn(who),
            "created_at": f"2024-05-01T10:00:0{PEOPLE.index(who)}",
            "result": [
                {"from_name": "pet", "to_name": "text", "value": {"choices": [PET[item][who]]}},
                {"from_name": "names", "value": SPAN},
                {"from_name": "role", "value": SPAN | {"choices": ["owner"]}},
                {"from_name": "why", "value": {"text": ["It has fur"]}},
            ],
        }
        for who in people
    ]
    return {"id": item, "data": {"text": TEXTS[item]}, "annotations": annotations} | more


def json_min(**columns):
    return [
        {"id": i, "text": TEXTS[i], "annotator": w, "annotation_id": n, "lead_time": 1.5}
        | {name: cell_fn(i, w) for name, cell_fn in columns.items()}
        for n, (i, w, _) in enumerate(ROWS)
    ]


SAME = {
    "prodigy": as_lines(
        [
            *(chosen(i, w) for i, w, _ in ROWS),
            chosen("k0", "bo") | {"answer": "ignore", "accept": []},
        ]
    ),
    "prodigy with spans": as_lines(chosen(i, w) | {"spans": [SPAN]} for i, w, _ in ROWS),
    "prodigy's review": as_lines(map(reviewed, ITEMS)),
    "argilla": json.dumps([argilla(i, pet=PET, names={i: {"ann": [SPAN]}}) for i in ITEMS]),
    "argilla, flat": as_lines(argilla_flat(i, pet=PET) for i in ITEMS),
    "argilla, flat in a CSV": as_csv([argilla_flat(i, pet=PET) for i in ITEMS]),
    "argilla 1": as_lines(map(argilla_1, ITEMS)),
    "argilla 1 on the hub": as_lines(map(argilla_hub, ITEMS)),
    "doccano": as_zip(
        {f"{w}.jsonl": as_lines(doccano(w, lambda s: [s] * bool(s))) for w in ["admin", *PEOPLE]}
    ),
    "doccano's CSV": as_zip(
        {f"{w}.csv": as_csv(doccano(w, lambda s: s)) for w in ["admin", *PEOPLE]}
    ),
    "sagemaker": as_zip(
        {RESPONSE.format(item): worker_response(item) for item in ITEMS}
        | {"job/manifests/output/output.manifest": "{}"}
    ),
    "zooniverse": zooniverse(
        lambda i, w: [
            {"task": "T0", "task_label": "Which?", "value": PET[i][w]},
            {"task": "T1", "task_label": "Mark it", "value": [{"x": 1, "y": 2, "tool": 0}]},
            {"task": "T2", "value": "Fine", "task_label": "Say more"},
        ]
    ),
    "zooniverse's survey": zooniverse(
        lambda i, w: [{"task": "T0", "value": [{"choice": PET[i][w], "answers": {"N": "1"}}]}]
    ),
    "zooniverse's combo": zooniverse(
        lambda i, w: [
            {
                "task": "T3",
                "value": [
                    {
                        "task": "T0",
                        "value": [{"select_label": "Pet", "value": 3, "label": PET[i][w]}],
                    }
                ],
            }
        ]
    ),
    "mturk's buttons": mturk(
        lambda i, w: {f"b{n}": {c: PET[i][w] == c} for n, c in enumerate(CLASSES)}
    ),
    "mturk's classifier": mturk(
        lambda i, w: {"pet": {"label": PET[i][w]}, "why": f"I saw it on {i} as {w}"}
    ),
    "qualtrics": as_csv(qualtrics(respondents(qualtrics_own))),
    "qualtrics' workbook": workbook(
        Sheet0=sheet(qualtrics(respondents(qualtrics_own), with_ids=False))
    ),
    "google": as_csv(respondents(google_own)),
    "microsoft": workbook(Sheet1=sheet(respondents(microsoft_own))),
    "microsoft, in German": workbook(Sheet1=sheet(respondents(microsoft_in_german))),
    "google, with a consent": as_csv(
        respondents(lambda n, who: google_own(n, who) | {"Do you consent?": "cat"})
    ),
    "qualtrics, with a condition": as_csv(
        qualtrics(respondents(lambda n, who: qualtrics_own(n, who) | {"condition": "cat"}))
    ),
    "mturk, with numbers inside the names": as_csv(
        [
            {"HITId": n, "WorkerId": who}
            | {f"Input.image_{k}_url": ITEMS[n + k] for k in range(3)}
            | {f"Answer.q{k}_pet": PET[ITEMS[n + k]][who] for k in range(3)}
            for n in range(0, len(ITEMS), 3)
            for who in PEOPLE
        ]
    ),
    "label studio's csv, an install each": as_zip(
        {
            f"{who}.csv": as_csv(
                [
                    row | {"annotator": 1}
                    for row in json_min(pet=lambda i, w: PET[i][w])
                    if row["annotator"] == who
                ]
            )
            for who in PEOPLE
        }
    ),
    "label studio": json.dumps([task(item) for item in ITEMS]),
    "label studio, a file a task": as_zip(
        {f"{item}.json": json.dumps(task(item)) for item in ITEMS}
    ),
    "label studio, exported twice": as_zip(
        {f"{n}.json": json.dumps([task(i) for i in ITEMS[:n]]) for n in (9, 24)}
    ),
    "label studio, an install each": as_zip(
        {f"{w}.json": json.dumps([task(i, lambda _: 1, [w]) for i in ITEMS]) for w in PEOPLE}
    ),
    "json-min": json.dumps(
        json_min(pet=lambda i, w: PET[i][w], why=lambda i, w: f"I saw it on {i} as {w}")
    ),
    "json-min, spans": json.dumps(
        json_min(pet=lambda i, w: PET[i][w], label=lambda i, w: [SPAN | {"end": len(w)}])
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_same_answers(file, form):
    job = read_job(path := file(SAME[form], "export"))
    assert answers_of(job) == PET
    assert_reproduced(path, job)


@pytest.mark.parametrize(
    ("form", "notice"),
    [
        ("prodigy", "left out 1 ignored row"),
        ("prodigy with spans", "left out 72 answers in 'spans'"),
        ("argilla", "left out 24 answers in 'names'"),
        ("argilla, flat", "left out 24 discarded rows"),
        ("doccano", "24 examples without a label"),
        ("zooniverse", "left out 144 answers in 'T1', 'T2'"),
        ("mturk's classifier", "left out 72 answers in 'why'"),
        ("qualtrics", "left out 1 response"),
        ("label studio", "left out 216 answers in 'names', 'role', 'why'"),
        ("json-min, spans", "left out 72 answers in 'label'"),
    ],
)
def test_what_is_left_out_is_counted(file, form, notice):
    assert said(read_job(file(SAME[form])), notice)


def grid(title_fn):
    return lambda who: {title_fn(i, q): a[i][who] for i in ITEMS for q, a in BOTH.items()}


SEVERAL = {
    "argilla": json.dumps([argilla(item, **BOTH) for item in ITEMS]),
    "argilla, flat": as_lines(argilla_flat(item, **BOTH) for item in ITEMS),
    "zooniverse": zooniverse(lambda i, w: [{"task": q, "value": a[i][w]} for q, a in BOTH.items()]),
    "mturk": mturk(lambda i, w: {"pet": {c: PET[i][w] == c for c in CLASSES}, "size": SIZE[i][w]}),
    "toloka": as_csv(
        [
            {"INPUT:url": i, "ASSIGNMENT:worker_id": w, "OUTPUT:pet": s, "OUTPUT:size": SIZE[i][w]}
            for i, w, s in ROWS
        ]
    ),
    "json-min": json.dumps(json_min(pet=lambda i, w: PET[i][w], size=lambda i, w: SIZE[i][w])),
    "google's grids": as_csv(respondents(google_own, grid("{1} [{0}]".format))),
    "google's grid for each item": as_csv(respondents(google_own, grid("{0} [{1}]".format))),
}


@pytest.mark.parametrize("form", SEVERAL)
def test_several_questions(file, form):
    path = file(SEVERAL[form])
    assert {name: answers_of(job) for name, job in jobs_of(path).items()} == BOTH
    for flag in ("label", "question"):
        assert answers_of(job := read_job(path, **{flag: "size"})) == SIZE
    assert said(job, "'pet'")


def test_qualtrics_loops_and_texts(file):
    rows = qualtrics(respondents(qualtrics_own, grid(lambda i, q: f"{i[1:]}_{q}")))
    jobs = jobs_of(file(as_csv(rows)))
    assert answers_of(jobs["size"]) == {int(item[1:]): each for item, each in SIZE.items()}
    assert jobs["pet"].item_data["text"][3] == "On 3_pet"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("record_fn", [argilla, argilla_flat])
def test_argilla_in_a_frame(frame, record_fn):
    assert answers_of(read_job(frame([record_fn(item, pet=PET) for item in ITEMS]))) == PET


def test_argilla_says_each_kind(file):
    tags = {i: {w: [PET[i][w], SIZE[i][w]] for w in PEOPLE} for i in ITEMS}
    order = {i: {w: sorted(CLASSES, key=s.__ne__) for w, s in PET[i].items()} for i in ITEMS}
    path = file(json.dumps([argilla(i, a=PET, b=STARS, c=tags, d=order) for i in ITEMS]))
    assert [job.kind.name for job in jobs_of(path).values()] == [
        "choice",
        "rating",
        "tags",
        "pairs",
    ]


def test_an_example_that_doccano_never_showed_is_no_empty_set_of_tags(file):
    files = {f"{w}.csv": as_csv(doccano(w, lambda s: s and f"{s}#pet")) for w in ["admin", *PEOPLE]}
    job = read_job(file(as_zip(files)), kind="tags")
    assert answers_of(job) == {i: {w: [s, "pet"] for w, s in PET[i].items()} for i in ITEMS}


def test_prodigy_keeps_the_labels_that_it_suggested_apart(file):
    rows = [
        prodigy(i, w, label=c, answer="accept" if s == c else "reject")
        for i, w, s in ROWS
        for c in CLASSES
    ]
    job = read_job(file(as_lines(rows)))
    assert answers_of(job)["k2 | fox"] == {"ann": "reject", "bo": "accept", "cy": "reject"}
    assert job.num_answers.sum() == len(rows) and job.carried == ("id", "shown")


def test_a_form_that_is_filled_in_for_each_item_is_a_long_table(file):
    rows = [
        {"Timestamp": "3/1/2024 10:10:22", "Rater": w, "Image": i, "Pet": s} for i, w, s in ROWS
    ]
    assert answers_of(read_job(file(as_csv(rows)))) == PET


def test_respondents_without_names_stay_apart(file):
    rows = respondents(lambda *_: {"Timestamp": "3/1/2024 10:10:22"})
    assert votes_of(read_job(file(as_csv(rows)))) == sorted_votes(PET)


def test_label_studio_projects_are_joined_by_their_uploads(file):
    def tasks(number, who):
        data = {i: {"image": f"/data/upload/{number}/0123abc{number}-{i}"} for i in ITEMS}
        order = ITEMS[number:] + ITEMS[:number]
        return [task(i, lambda _: 1, [who], id=n, data=data[i]) for n, i in enumerate(order)]

    paths = [file(json.dumps(tasks(n, who)), f"{who}.json") for n, who in enumerate(PEOPLE)]
    assert answers_of(read_job(paths)) == PET


UNSUPPORTED = {
    "prodigy": as_lines(prodigy(i, w, spans=[SPAN], _view_id="ner_manual") for i, w, _ in ROWS),
    "prodigy, old": as_lines(prodigy(i, w, spans=[SPAN], tokens=["A"]) for i, w, _ in ROWS),
    "doccano": as_zip({f"{w}.jsonl": as_lines(doccano(w, lambda s: [[0, 3, s]])) for w in PEOPLE}),
    "doccano, old": as_lines(
        {"id": i, "annotations": [{"label": 1, "start_offset": 0, "end_offset": 3, "user": 1}]}
        for i in ITEMS
    ),
    "argilla": json.dumps([argilla(i, names={i: {"ann": [SPAN]}}) for i in ITEMS]),
    "zooniverse": zooniverse(lambda i, w: [{"task": "T0", "value": [{"x": 1, "y": 2}]}]),
    "mturk": mturk(
        lambda i, w: {"found": {"boundingBoxes": [{"label": "cat", "left": 1, "top": 2}]}}
    ),
    "json-min": json.dumps(json_min(label=lambda i, w: [SPAN])),
}


@pytest.mark.parametrize("kind", [None, "tags"])
@pytest.mark.parametrize("form", UNSUPPORTED)
def test_regions_are_refused_without_advice(file, form, kind):
    with pytest.raises(InputError, match="not supported") as refusal:
        read_job(file(UNSUPPORTED[form]), kind=kind)
    assert "--" not in str(refusal.value).rpartition(": ")[2]


def test_flags_that_read_an_export_as_a_plain_table_still_do(file):
    nested = file(json.dumps([argilla(item, pet=PET) for item in ITEMS]))
    assert answers_of(read_job(nested, item="id", annotator="user_id", label="value")) == PET
    boxes = file(mturk(lambda i, w: {c: {"on": PET[i][w] == c} for c in CLASSES}))
    assert answers_of(read_job(boxes, label="taskAnswers")) == PET


def test_label_studio_batches_with_one_field_in_common_stay_apart(file):
    def batch(name, start):
        data = ({"prompt": TEXTS[item], "response": f"{name} {item}"} for item in ITEMS)
        return [
            task(i, id=start + n, data=d) for n, (i, d) in enumerate(zip(ITEMS, data, strict=True))
        ]

    for start in (0, 100):
        paths = [
            file(json.dumps(batch(*each)), f"{each[0]}.json") for each in (("a", 0), ("b", start))
        ]
        job = read_job(paths)
        assert (len(job.items), job.annotators.to_list()) == (48, PEOPLE)


def test_numbered_answers_with_other_labels_are_questions_and_an_age_is_none(file):
    rows = [
        {"HITId": i, "WorkerId": w, "Input.s1": i, "Input.s2": i, "Answer.q1": s}
        | {"Answer.q2": SIZE[i][w], "Answer.age": 20 + len(w)}
        for i, w, s in ROWS
    ]
    assert [answers_of(job) for job in jobs_of(file(as_csv(rows))).values()] == [PET, SIZE]


def test_a_forms_alternating_questions_and_its_respondents_age(file):
    def cells(who):
        return {f"{q} of {i}?": a[i][who] for i in ITEMS for q, a in BOTH.items()} | {
            "Age": len(who)
        }

    jobs = jobs_of(file(as_csv(respondents(google_own, cells))))
    assert list(jobs) == ["cat/dog/fox", "big/small"]
    assert answers_of(jobs["big/small"]) == {f"size of {i}?": each for i, each in SIZE.items()}


@pytest.mark.parametrize("title", ["Answer.{name}{k}", "Answer.q{k}_{name}"])
def test_numbered_answers_to_a_question_that_is_read_are_not_left_out(file, title):
    rows = [
        {"HITId": n, "WorkerId": who}
        | {f"Input.url{k}": ITEMS[n + k] for k in range(3)}
        | {
            title.format(name=name, k=k): answers[ITEMS[n + k]][who]
            for name, answers in BOTH.items()
            for k in range(3)
        }
        for n in range(0, len(ITEMS), 3)
        for who in PEOPLE
    ]
    jobs = jobs_of(file(as_csv(rows))).values()
    assert list(map(answers_of, jobs)) == list(BOTH.values())
    assert not [notice for job in jobs for notice in job.notices if "left out" in notice]
