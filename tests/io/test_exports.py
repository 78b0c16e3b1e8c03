"""Labelling tools' result files."""

import json

import pytest

from jaxcrowd import InputError
from jaxcrowd.kinds import read_job

TAGS = {"multilabel": True}
REAL = {
    "mturk_multilabel.csv": (TAGS | {"label": "Answer.Q1"}, (10, 21, 150, 7), "Answer.Q1"),
    "mturk_cr_line_ends.csv": ({"item": "Input.song"}, (700, 44, 2945, 10), "Input.song"),
    "crowdflower_multilabel.csv": (TAGS | {"label": "relations"}, (10, 67, 150, 14), "relations"),
    "toloka_cyrillic.tsv": ({}, (195, 20, 600, 5), None),
    "toloka_golden_multiline.tsv": ({}, (132, 28, 400, 4), None),
    "label_studio_one_annotator.csv": ({"label": "sentiment"}, (100, 1, 100, 3), "sentiment"),
    "label_studio_one_annotator.json": ({}, (20, 1, 20, 3), None),
}


@pytest.mark.parametrize("name", REAL)
def test_real_exports(data_dir, name):
    options, counts, candidate = REAL[name]
    job = read_job(data_dir / "exports" / name, **options)
    assert (len(job.items), len(job.annotators), job.num_answers.sum(), len(job.classes)) == counts
    if "golden" in name:
        assert (job.gold >= 0).sum() == 20
    if candidate:
        with pytest.raises(InputError, match=candidate):
            read_job(data_dir / "exports" / name)


def test_toloka(triples, file):
    path = file(
        "INPUT:image\tOUTPUT:kind\tGOLDEN:kind\tASSIGNMENT:worker_id\tASSIGNMENT:status\n"
        "u\tx\ty\ta\tAPPROVED\n\t\t\t\t\nu\tx\ty\tb\tREJECTED\nv\t\t\tc\tEXPIRED\nw\ty\t\ta\tSUBMITTED\n"
    )
    assert triples(path) == [("u", "a", "x"), ("w", "a", "y")]
    job = read_job(path)
    assert job.gold.tolist() == [1, -1, -1]
    assert {"left out 1 rejected row", "left out 1 expired row"} <= set(job.notices)
    assert read_job(path, gold={"u": "x", "w": "y"}).gold.tolist() == [0, -1, 1]


@pytest.mark.parametrize("cat, dog", [("true", "false"), ("", "true"), ("", "")])
def test_the_control_answers_of_one_check_box_are_not_taken_for_a_class(file, cat, dog):
    path = file(
        "INPUT:a\tOUTPUT:cat\tOUTPUT:dog\tGOLDEN:cat\tGOLDEN:dog\tASSIGNMENT:worker_id\n"
        f"u\ttrue\tfalse\t{cat}\t{dog}\tann\nu\tfalse\ttrue\t{cat}\t{dog}\tbo\n"
    )
    job = read_job(path, kind="tags", label="OUTPUT:cat,OUTPUT:dog")
    assert job.classes.to_list() == ["cat", "dog"]
    assert job.gold.tolist() == [[1, -1]] if cat else job.gold is None
    is_partial = bool(dog and not cat)
    assert any("ignored the control answers" in notice for notice in job.notices) == is_partial


def test_a_control_answer_of_no_is_not_taken_for_yes(file):
    path = file(
        "INPUT:a\tOUTPUT:pet\tOUTPUT:yes\tGOLDEN:pet\tGOLDEN:yes\tASSIGNMENT:worker_id\n"
        "u\tcat\tfalse\tcat\tfalse\tann\nv\tcat\ttrue\t\t\tann\nv\tdog\ttrue\t\t\tbo\n"
    )
    job = read_job(path, kind="tags", label="OUTPUT:pet", value="OUTPUT:yes")
    assert job.gold is None
    assert any("ignored the control answers" in notice for notice in job.notices)


@pytest.mark.parametrize("number", [1, 99])
@pytest.mark.parametrize(
    "header", ["HITId,WorkerId,Answer.{}", "INPUT:a,ASSIGNMENT:worker_id,OUTPUT:{}"]
)
def test_a_numbered_question_is_named_without_its_prefix(triples, file, header, number):
    path = file(header.format(number) + "\nu,ann,cat\nv,ann,dog\n")
    assert triples(path, label=number) == [("u", "ann", "cat"), ("v", "ann", "dog")]


def test_crowdflower(triples, file):
    path = file(
        "_unit_id,_golden,_tainted,_worker_id,tone,tone_gold,text\n"
        '1,true,false,a,x,y,u\n1,true,true,b,y,y,u\n2,false,false,a,y,,v\n3,true,false,a,y,"x\ny",w\n'
    )
    assert triples(path) == [("1", "a", "x"), ("2", "a", "y"), ("3", "a", "y")]
    assert read_job(path).gold.tolist() == [1, -1, -1]


MTURK = "HITId,WorkerId,AssignmentStatus,Input.url,"


@pytest.mark.parametrize(
    "text",
    [
        MTURK + "Answer.kind.label,Answer.comments\nH,a,Approved,u,cat,nice\n",
        MTURK + "Answer.kind.cat,Answer.kind.dog\nH,a,Approved,u,true,false\n",
        MTURK + 'Answer.taskAnswers\nH,a,Approved,u,"[{""kind"":{""label"":""cat""}}]"\n',
        MTURK + "Answer.kind,Approve,Reject\nH,a,Submitted,u,cat\nH,b,Submitted,u,dog,,spam\n",
        MTURK.upper() + "ANSWER.KIND\nH,a,APPROVED,u,cat\nH,b,REJECTED,u,dog\n",
    ],
)
def test_mturk_forms(triples, file, text):
    assert triples(file(text)) == [("u", "a", "cat")]


def test_mturk_input_shared_by_all_hits(file):
    path = file(MTURK + "Answer.kind\nH1,a,Approved,u,x\nH2,a,Approved,u,y\n")
    assert read_job(path).items.to_list() == ["H1", "H2"]


def test_mturk_questions_are_not_items(triples, file):
    path = file(MTURK + "Answer.Q1,Answer.Q2\nH,a,Approved,u,cat,big\n")
    with pytest.raises(InputError, match=r"'Answer\.Q1', 'Answer\.Q2'"):
        read_job(path)
    assert triples(path, label="Q2") == [("u", "a", "big")]


def test_mturk_several_items_with_several_inputs(triples, file):
    path = file(
        "WorkerId,Input.id1,Input.id2,Input.url1,Input.url2,Answer.q1,Answer.q2\na,1,2,u,v,x,y\n"
    )
    with pytest.raises(InputError, match="--item"):
        read_job(path)
    assert triples(path, item="Input.url") == [("u", "a", "x"), ("v", "a", "y")]


def annotation(who, truth=False, **controls):
    result = [{"from_name": name, "value": {"choices": c}} for name, c in controls.items()]
    return {"completed_by": who, "ground_truth": truth, "result": result}


def test_label_studio_json(triples, file):
    answers = [annotation(1, tone=["x"], topics=["p", "q"]), annotation(2, True, tone=["y"])]
    path = file(json.dumps([{"id": 5, "data": {"tone": "?", "text": "u"}, "annotations": answers}]))
    with pytest.raises(InputError, match=r"'result\.tone', 'result\.topics'"):
        read_job(path)
    with pytest.raises(InputError, match="--multilabel"):
        read_job(path, label="topics")
    assert triples(path, label="tone", item="text") == [("u", "1", "x"), ("u", "2", "y")]
    assert read_job(path, label="tone").gold.tolist() == [1]
    assert read_job(path, label="topics", multilabel=True).classes.to_list() == ["p", "q"]


def test_label_studio_csv(triples, file):
    path = file(
        "annotation_id,annotator,id,lead_time,text,tone\n1,1,1,2.0,u,x\n2,2,1,2.0,u,y\n,,2,,v,\n"
    )
    assert triples(path) == [("1", "1", "x"), ("1", "2", "y")]
    assert read_job(path).items.to_list() == [1, 2]
