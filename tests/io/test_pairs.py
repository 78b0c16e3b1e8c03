"""Comparisons, in each of their forms, give the same outcomes; or a message with the line."""

import io
import json

import numpy as np
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd.errors import InputError
from jaxcrowd.io.notices import Caution
from jaxcrowd.kinds import read_job

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.errors.CrowdWarning")

GAMES = [("x", "y", 1), ("y", "z", 0), ("z", "x", 0.5)]
ARENA = """question_id,model_a,model_b,winner,judge,response_a,response_b,topic,reason
1,x,y,model_a,ann,x1,y1,law,A is right
1,y,x,model_a,bo,y1,x1,law,A is right
2,y,x,tie,ann,y2,x2,art,same
2,y,z,model_b,ann,y2,z2,art,B is short
"""


def compared(source, **options):
    return read_job(source, kind="pairs", **options)


def games(job, found=None):
    a = found or job.annotations
    sides = (job.items.gather(side).cast(str) for side in (a.left, a.right))
    return sorted(zip(*sides, a.outcome.tolist(), strict=True))


def cautions(job):
    return " ".join(notice for notice in job.notices if isinstance(notice, Caution))


def table(header, *labels, row="{l},{r},{label}"):
    rows = zip(GAMES, labels, strict=True)
    return "\n".join(
        [header, *(row.format(l=a, r=b, label=label, n=a) for (a, b, _), label in rows)]
    )


def label_studio(data, values):
    results = [[{"from_name": "q", "value": value}] for value in values]
    tasks = [
        {"id": n, "data": own, "annotations": [{"completed_by": 1, "result": result}]}
        for n, (own, result) in enumerate(zip(data, results, strict=True))
    ]
    return json.dumps(tasks)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table("left,right,label", "x", " Z", "tie"), {}),
        (table("left,right,label", "Left", "right", "draw"), {}),
        (table("item_a,item_b,choice", "A", "b", "equal"), {}),
        (table("Response 1,Response 2,Preference", "1", "2", "same"), {}),
        (table("response1,response2,verdict", "Response 1", "second", "both"), {}),
        (table("a,b,verdict", "[[A]]", "B is better", "A=B"), {}),
        (table("a,b,verdict", "A>>B", "[[B>A]]", "tie (inconsistent)"), {}),
        (table("model_a,model_b,winner", "model_a", "model_b", "tie (bothbad)"), {}),
        (table("modelA,modelB,winner", "modelA", "Model B", "both_bad"), {}),
        (
            table(
                "model_a,model_b,winner_model_a,winner_model_b,winner_tie",
                *("1,0,0", "0,1,0", "0,0,1"),
            ),
            {},
        ),
        (table("old,new,pick", "old", "new", "tie"), {"item": "old,new"}),
        (table("left,right,label", "1", "2", "0"), {"scale": "1,0,2"}),
        (table("left,right,label", "0", "1", "tie"), {"scale": [0, 1]}),
        (table("left,right,label", "-2", "1", "0"), {"scale": "-2,-1,0,1,2"}),
        (table("left,right,ann,bo", "left,", ",right", "tie,"), {}),
        (
            table(
                "Input.text1,Input.text2,Answer.q,HITId,WorkerId,AssignmentStatus",
                *("1", "2", "tie"),
                row="{l},{r},{label},{n},w,Approved",
            )
            + "\nx,y,junk,x,v,Rejected",
            {},
        ),
        (
            "HITId,WorkerId,Input.p1,Input.q1,Input.p2,Input.q2,Answer.w1,Answer.w2\n"
            "h,w,x,y,y,z,x,z\ng,w,z,x,x,y,tie,\n",
            {"item": "p,q", "label": "w"},
        ),
        (
            table(
                "INPUT:old,INPUT:new,OUTPUT:q,ASSIGNMENT:worker_id",
                *("L", "R", "tie"),
                row="{l},{r},{label},w",
            ),
            {"item": "old,new"},
        ),
        (
            table(
                "text1,text2,q,id,annotator,annotation_id,lead_time",
                *(f'"[{{""selected"": ""{side}""}}]"' for side in ("left", "right", "tie")),
                row="{l},{r},{label},{n},1,1,1",
            ),
            {},
        ),
        (
            label_studio(
                [{"text1": a, "text2": b} for a, b, _ in GAMES],
                [{"selected": side} for side in ("left", "right", "tie")],
            ),
            {},
        ),
    ],
)
def test_every_form_gives_the_same_games_and_flags_that_reproduce_them(file, text, options):
    path = file(text)
    job = compared(path, **options)
    assert games(job) == GAMES and job.annotations.has_sides.all() and not cautions(job)
    assert job.num_answers.tolist() == [2, 2, 2] and not len(job.classes)
    again = read_job(path, **jaxcrowd.inspect(path, kind="pairs", **options).options)
    assert games(again) == GAMES and again.question.matchups.equals(job.question.matchups)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("left,right,label", "x", "x", "tie"), "line 3: the winner 'x' is neither"),
        (table("left,right,label", "0", "1", "1"), "line 2: .*either side.*--scale=1,0 "),
        (table("left,right,label", "0", "1", "2"), "either side.*--scale=1,0,2"),
        (table("left,right,label", "true", "false", "true"), "either side"),
        ("left,right,label\nA,B,A\nB,A,A\n", "line 3: 'A' is the name of one item and the side"),
        ("left,right,label\n1,3,3\n3,4,2\n2,3,2\n", "line 3: the winner '2' is neither"),
        ("a,b,winner_a,winner_b\nx,y,1,0\nx,y,1,1\n", "line 3: several"),
        ("left,right,label\n0,1,0\n1,0,1\n", "either side.*for names"),
        ("good,bad\nx,y\n", "--item LEFT,RIGHT"),
        ("left,right,length\nx,y,4\n", "--label left"),
        ("text_a,text_b,url_a,url_b,label\nx,y,u,v,a\n", "--item text_a,text_b or --item url_a"),
        ("judge,ranking\nw,a > b\nw,a > b > a\n", "line 3: .*'a' twice"),
        ("judge,ranking\nw,a > b\nw,a < b\n", "line 3: .*other than"),
        (label_studio([{}], [{"ranker": {"good": ["a"], "bad": ["b"]}}]), "record 1: .*buckets"),
    ],
)
def test_what_is_ambiguous_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        compared(file(text))


def test_items_that_are_called_like_sides(file):
    names = compared(file("left,right,label\nB,A,A\nA,C,C\n"))
    assert games(names) == [("A", "C", 0), ("B", "A", 0)]
    sides = compared(file("left,right,label\n2,1,1\n3,4,2\n"))
    assert games(sides) == [("2", "1", 1), ("3", "4", 0)]
    path = file("left,right,label\nB,A,A\n")
    assert games(compared(path, scale="A,B")) == [("B", "A", 1)]
    assert games(compared(path, scale="left,tie,right")) == [("B", "A", 0)]


def test_winners_and_losers_have_no_sides(file):
    for header, options in [
        ("chosen,rejected", {}),
        ("Winner,Loser", {"item": "Loser,Winner"}),
        ("good,bad", {"item": "good,bad", "label": "good"}),
    ]:
        job = compared(file(f"{header}\ny,x\nx,z\n"), **options)
        assert games(job) == [("x", "y", 0), ("x", "z", 1)]
        assert not job.annotations.has_sides.any() and job.question.is_anonymous
    job = compared(file("left,right,label\n" + "".join(f"x{n},y,left\n" for n in range(30))))
    assert not job.annotations.has_sides.any()


def test_conversations_are_items():
    said = [[{"role": "user", "content": "a long\nquestion " * 9 + end}] for end in "abc"]
    rows = [{"chosen": said[0], "rejected": other, "source": "web"} for other in said[1:]]
    job = compared(rows)
    keys = job.question.matchups["item"]
    assert [json.loads(item) for item in job.items] == said and job.question.is_anonymous
    assert keys.is_unique().all() and keys.str.len_chars().max() < 120


def test_rows_that_are_left_out_are_counted(file):
    job = compared(file("left,right,label,judge\nx,y,x,a\nx,x,x,a\nx,,x,a\nx,y,,a\nx,y,y,\n"))
    said = " ".join(job.notices)
    assert games(job) == [("x", "y", 0), ("x", "y", 1)]
    assert "itself (first: line 3)" in said and "both items (first: line 4)" in said
    assert "1 row without a winner" in said and "1 comparison without an annotator" in said


def test_items_that_are_spelled_alike_are_warned_of(file):
    assert "'X.', 'x' differ only" in cautions(compared(file("winner,loser\nx,y\nX.,y\n")))


def test_a_doubled_file_is_warned_of(file):
    job = compared(file(ARENA + ARENA))
    assert len(games(job)) == 8 and "occurs 2 times" in cautions(job)


@pytest.mark.parametrize(
    "text",
    [
        "task,worker,label\nq,w,c > a = b\n",
        'task,worker,ranking\nq,w,"[""c"", [""a"", ""b""]]"\n',
        'item,worker,order\nq,w,"c, a=b"\n',
    ],
)
def test_a_ranking_becomes_its_pairs(file, text):
    job = compared(file(text))
    assert games(job) == [("a", "b", 0.5), ("a", "c", 0), ("b", "c", 0)]
    assert job.annotations.weight.tolist() == [0.75] * 3 and not job.annotations.has_sides.any()
    assert "best first" in " ".join(job.notices) and job.question.matchups["item"][0] == "q: a vs b"


def test_label_studio_s_ranker(file):
    path = file(label_studio([{"prompt": "p"}], [{"ranker": {"q": ["b", "a"]}}]))
    assert games(compared(path)) == [("a", "b", 0)]
    assert games(read_job(path, **jaxcrowd.inspect(path, kind="pairs").options)) == [("a", "b", 0)]
    cell = '"[{""ranker"": {""q"": [""b"", ""a""]}}]"'
    path = file(f"id,annotator,annotation_id,lead_time,rank\n1,1,1,1,{cell}\n")
    assert games(compared(path)) == [("a", "b", 0)]


def test_matchups_keep_each_side_s_columns_with_its_item(file):
    job = compared(file(ARENA))
    assert job.annotations.matchup.tolist() == [0, 0, 1, 2]
    assert job.question.matchups.rows() == [
        ("1: x vs y", "x", "y", 1, "law", "x1", "y1"),
        ("2: x vs y", "x", "y", 2, "art", "x2", "y2"),
        ("2: y vs z", "y", "z", 2, "art", "y2", "z2"),
    ]
    turned = compared(file(ARENA), item="model_b,model_a")
    assert turned.question.matchups.equals(job.question.matchups)
    assert games(turned) == sorted((b, a, 1 - won) for a, b, won in games(job))
    job = compared(file("chosen,rejected,chosen_model,rejected_model\nb,a,big,small\n"))
    assert job.question.matchups["model_left", "model_right"].rows() == [("small", "big")]
    assert job.item_data["model"].to_list() == ["small", "big"]


@pytest.mark.parametrize(
    ("columns", "num_matchups"), [("", 60), ("judge", 60), ("rater", 3), ("prompt", 6)]
)
def test_matchups_do_not_depend_on_the_order_of_rows(columns, num_matchups):
    n, rng = np.arange(60), np.random.default_rng(0)
    extra = {"judge": n % 2, "rater": n // 3, "prompt": n % 2}
    frame = pl.DataFrame({"left": n % 3 + 5, "right": (n + 1) % 3 + 5})
    frame = frame.with_columns(label=rng.choice(["left", "right", "tie"], 60))
    frame = frame.with_columns(**{name: extra[name] for name in columns.split()})
    job, shuffled = compared(frame), compared(frame[rng.permutation(60)])
    assert job.annotations.num_matchups == job.question.matchups["item"].n_unique() == num_matchups
    assert job.question.matchups.equals(shuffled.question.matchups)
    np.testing.assert_equal(vars(job.annotations), vars(shuffled.annotations))
    assert set(compared(frame[:40]).question.matchups["item"]) <= set(job.question.matchups["item"])


def test_gold_scores(file):
    path = file(ARENA)
    for gold in (file("item;score\nx;1,5\nz;-2\n", "gold.csv"), {"x": 1.5, "z": -2}):
        job = compared(path, gold=gold)
        np.testing.assert_array_equal(job.gold, [1.5, np.nan, -2])
        assert job.question.expert is None
    job = compared(path, gold=file("model,rank\nx,1\ny,3\nz,2\n", "gold.csv"))
    assert job.gold.tolist() == [-1, -3, -2]


@pytest.mark.parametrize(
    "gold",
    [
        "item,label,left,right\n1: x vs y,right,x,y\n2: x vs y,,x,y\n2: y vs z,Y,y,z\n",
        "item,label,left,right\n1: x vs y,y,x,y\n2: x vs y,unsure,x,y\n2: y vs z,left,#NAME?,z\n",
        "question_id,model_a,model_b,winner\n2,y,z,model_a\n1,x,y,model_b\n",
        "question_id,left,right,gold\n2,y,z,y\n1,x,y,y\n",
        "question_id,chosen,rejected\n1,y,x\n2,y,z\n",
        "question_id,ranking\n1,y > x\n2,y > z\n",
        {"1: x vs y": "y", "2: y vs z": "left"},
    ],
)
def test_an_expert_s_comparisons_find_their_matchups(file, gold):
    job = compared(file(ARENA), gold=file(gold, "gold.csv") if isinstance(gold, str) else gold)
    expert = job.question.expert
    assert games(job, expert) == [("x", "y", 0), ("y", "z", 1)] and job.gold is None
    assert expert.matchup.tolist() == [0, 2] and expert.num_matchups == 3


def test_a_sheet_of_another_job_is_refused(file):
    with pytest.raises(InputError, match="line 2: 'p vs q' is no matchup"):
        compared(file(ARENA), gold=file("item,label\np vs q,left\n", "gold.csv"))


def test_gold_in_a_column(file):
    text = "prompt,left,right,label,judge,truth\np,x,y,x,a,right\np,y,x,x,b,{}\nq,x,y,x,a,\n"
    job = compared(file(text.format("left")), gold="truth")
    assert games(job, job.question.expert) == [("x", "y", 0)]
    with pytest.raises(InputError, match="different winners for 'p: x vs y'"):
        compared(file(text.format("right")), gold="truth")
    with pytest.raises(InputError, match="line 3: the winner 'z'"):
        compared(file(text.format("z")), gold="truth")
    job = compared(file("judge,ranking,truth\nw,a > b > c,c > a\n"), gold="truth")
    assert games(job, job.question.expert) == [("a", "c", 0)]


def test_an_expert_s_new_items_and_matchups(file):
    gold = file("left,right,label\nx,y,x\nz,y,z\na,x,a\n", "gold.csv")
    job = compared(file(ARENA), gold=gold)
    expert = job.question.expert
    assert job.items.to_list() == ["a", "x", "y", "z"] and "adds 1 item" in cautions(job)
    # x met y on two prompts, so a comparison without a prompt is on neither.
    assert expert.matchup.tolist() == [2, 3, 4] and expert.num_matchups == 5
    assert games(job) == games(compared(file(ARENA)))
    wider, _ = job.extended(items=pl.Series(["b"])).with_sorted_items()
    assert games(wider, wider.question.expert) == games(job, expert)
    assert wider.num_answers.tolist() == [0, 0, 3, 4, 1] and wider.question.expert.num_items == 5


def test_the_items_own_columns(file):
    job = compared(file(ARENA), items=file("model,size\nz,3\nx,1\ny,2\n", "items.csv"))
    assert job.item_data["size"].to_list() == [1, 2, 3]


def test_without_a_kind(file):
    job = read_job(io.BytesIO(ARENA.encode()))  # Can be read only once.
    assert job.kind.name == "pairs" and "--kind pairs" in job.notices[0] and len(games(job)) == 4
    assert read_job([file(ARENA), file(ARENA, "more.csv")]).num_answers.sum() == 16
    job = read_job(file("task,worker,left,right,label\nt,a,x,y,x\nt,b,x,y,y\n"))
    assert job.kind.name == "choice" and "--kind pairs" in cautions(job)
    for text in (
        "task,worker,sentence1,sentence2,label\nt,a,x,y,entails\nt,b,x,y,neutral\n",
        "task,worker,label\nt,a,pet > cat\nt,b,pet > dog\n",
    ):
        assert not cautions(read_job(file(text)))
    with pytest.raises(InputError, match="line 2: the winner 'z'"):
        read_job(file("left,right,winner\nx,y,z\n"))
    with pytest.raises(InputError, match="no column is clearly the item"):
        read_job(file(ARENA.replace("question_id", "n")), kind="choice")
