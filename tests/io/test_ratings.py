"""Ratings, however they are written, give the same numbers; or a message with the line."""

import json
import shlex

import numpy as np
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd.errors import InputError
from jaxcrowd.io import detection, reading
from jaxcrowd.io.answers.ratings import RatingReader
from jaxcrowd.io.notices import Caution
from jaxcrowd.io.options import given_schema
from jaxcrowd.kinds import read_job

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.errors.CrowdWarning")


def rated(source, model_classes=None, **options):
    given = given_schema(RatingReader(), options, model_classes)
    return reading.job_of(detection.read_tables(source, given), given, options)


def matrix(job):
    found = np.full((len(job.items), len(job.annotators)), np.nan)
    found[job.annotations.item, job.annotations.annotator] = job.annotations.value
    return found


def cautions(job):
    return " ".join(notice for notice in job.notices if isinstance(notice, Caution))


@pytest.fixture
def column(file):
    """A file with the cells as ratings, two to an item. Cell n is on line n + 2."""

    def write(*cells, title="label", name="answers.csv"):
        rows = [f"t{n // 2}\tw{n % 2}\t{cell}\n" for n, cell in enumerate(cells)]
        return file(f"item\tannotator\t{title}\n" + "".join(rows), name)

    return write


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3,5", "4", "1,250", "2.5"], None),
        (["3,5", "4", "1,250"], [3.5, 4, 1.25]),
        (["3,5", "2.5", ",5"], [3.5, 2.5, 0.5]),
        (["1,000", "250.5"], [1000, 250.5]),
        (["1,000", "2,500.25"], [1000, 2500.25]),
        (["1.000", "2.500,25"], [1000, 2500.25]),
        (["1\u202f000,5", "2"], [1000.5, 2]),
        (["1,000", "2"], None),
        (["1.000", "3,5"], None),
        (["\u22122", " +1 ", "1e-1", "\uff14"], [-2, 1, 0.1, 4]),
        (["4/5", "3.5 / 5", "1 out of 5"], [4, 3.5, 1]),
        (["4/5", "7/10"], None),
        (["80%", "7,5 %"], [80, 7.5]),
        (["80%", "0.8"], None),
        (["4 stars", "1 Star", "★★☆☆☆"], [4, 1, 2]),
        (["4 - Agree", "2 (Disagree)", "3", "Agree (4)"], [4, 2, 3, 4]),
        (["4 - Agree", "5 - Agree"], None),
        (["4", "4 maybe", "3"], None),
        (["4", "3-4", "3"], None),
        (["2", "4-May", "3"], None),
        (["4", "4½", "3"], None),
        (["4", "1.2.3", "3"], None),
        (["1 - Bad", "5 - Good", "9 - Don't know"], None),
        (["[4]", '[{"rating": 2, "id": "x"}]', '{"number": 0.5}'], [4, 2, 0.5]),
    ],
)
def test_numbers_as_people_write_them(column, cells, values):
    if values is None:
        with pytest.raises(InputError, match=r"answers.csv, line \d: "):
            rated(column(*cells))
    else:
        assert rated(column(*cells)).annotations.value.tolist() == values


def test_a_word_among_numbers(column):
    path = column(4, 5, "n/a", 3)
    with pytest.raises(InputError, match=r"line 4: 'n/a' is not a number.*--missing.*--scale"):
        rated(path)
    job = rated(path, missing="N/A")
    assert job.annotations.value.tolist() == [4, 5, 3] and "1 label spelled" in job.notices[0]
    with pytest.raises(InputError, match="line 3: '-inf' is not a finite"):
        rated(column(4, "-inf"))


@pytest.mark.parametrize("stray", [-1, 9, 55, 99, 999, 4.4])
def test_a_stray_value_is_warned_of(column, stray):
    path = column(*[1, 2, 3, 4, 5] * 50, stray)
    assert f"--missing={stray}" in cautions(rated(path))
    job = rated(path, missing=stray)
    assert not cautions(job) and job.annotations.levels == (1, 2, 3, 4, 5)
    with pytest.raises(InputError, match="line 252"):
        rated(path, scale="1,2,3,4,5")


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        ([1, 5, 2, 5], (1, 2, 3, 4, 5)),
        ([0, 25, 100] * 10, (0, 25, 50, 75, 100)),
        ([0.1, 0.3, 0.4, 0.4], (0.1, 0.2, 0.3, 0.4)),
        ([-2, -1, 0, 1, 2, 2], (-2, -1, 0, 1, 2)),
        (range(12), ()),
        ([0.13, 0.5, 0.77, 0.9], ()),
        ([3, 3], ()),
    ],
)
def test_levels_are_the_whole_grid(column, cells, levels):
    job = rated(column(*cells))
    assert job.annotations.levels == levels == tuple(job.classes) and not cautions(job)


def test_words_are_refused_with_a_scale_that_reads_them(column):
    path = column("agree", "Strongly disagree", "Neither agree nor disagree", "Agree", "N/A")
    with pytest.raises(InputError, match="line 2") as refusal:
        rated(path)
    _, scale, _, missing = shlex.split(str(refusal.value).partition("pass ")[2])
    job = rated(path, scale=scale, missing=missing)
    assert job.annotations.value.tolist() == [3, 1, 2, 3]
    assert job.classes.to_list() == ["Strongly disagree", "Neither agree nor disagree", "Agree"]
    with pytest.raises(InputError, match=r"""in order.*--scale '\["meh", "yes, very"\]'"""):
        rated(column("yes, very", "meh"))


def test_a_scale(column):
    for scale in ("bad, OK,good", ["bad", "ok", "good"], '["bad", "ok", "good"]'):
        assert rated(column("Good.", "bad"), scale=scale).annotations.value.tolist() == [3, 1]
    for scale in ("0-4", range(5), "0,1,2,3,4"):
        assert rated(column(1, 2), scale=scale).annotations.levels == (0, 1, 2, 3, 4)
    with pytest.raises(InputError, match="line 3: 'great' is not a level of --scale"):
        rated(column("bad", "great"), scale="bad,good")
    for scale in ("good", "a,A", "3,2,1"):
        with pytest.raises(InputError, match="--scale"):
            rated(column(1, 2), scale=scale)
    with pytest.raises(InputError, match="--kind rating"):
        read_job(column(1, 2), scale="1,2")


def test_a_saved_model_s_levels_serve_where_the_answers_fit(column):
    words, numbers = pl.Series(["bad", "ok", "good"]), pl.Series([1, 2, 3, 4, 5])
    assert rated(column("good", "OK"), words).annotations.value.tolist() == [3, 2]
    assert rated(column(2, 3), numbers).annotations.levels == (1, 2, 3, 4, 5)
    assert rated(column(5, 6), numbers).annotations.levels == (5, 6)
    with pytest.raises(InputError, match="line 3: 'great' is not a level of the model's"):
        rated(column("good", "great"), words)


VALUES = [[0.13, 0.21, np.nan], [0.52, 0.47, 0.66], [0.91, 0.84, 0.78], [0.35, 0.29, 0.41]]
CELLS = [(i, m, v) for i, row in enumerate(VALUES) for m, v in enumerate(row) if v == v]


def lines(header, rows):
    return "\n".join([header, *(",".join(map(str, row)).replace("nan", "") for row in rows)])


def label_studio(kind):
    def annotation(m, v):
        return {"completed_by": m, "result": [{"from_name": "r", "value": {kind: v}}]}

    tasks = [[annotation(m, v) for i, m, v in CELLS if i == n] for n in range(4)]
    return json.dumps([{"id": n, "data": {}, "annotations": t} for n, t in enumerate(tasks)])


@pytest.mark.parametrize(
    "text",
    [
        lines("task,worker,category,overall_score", [(i, m, "x", v) for i, m, v in CELLS]),
        lines("task,worker,label", [(0, 0, 0.99), *CELLS]),
        lines("essay,ann,bo,cy", [(n + 1, *row) for n, row in enumerate(VALUES)]),
        lines(
            "id,words,ann,bo,cy,mean",
            [(f"t{n}", 300 + 70 * n, *row, np.nanmean(row)) for n, row in enumerate(VALUES)],
        ),
        lines("ann,bo,cy", VALUES),
        lines("rater,q1,q2,q3,q4", [(m + 1, *row) for m, row in enumerate(np.transpose(VALUES))]),
        lines(
            "HITId,WorkerId,AssignmentStatus,Answer.q",
            [(i, m, "Approved", v) for i, m, v in CELLS] + [(0, 7, "Rejected", "junk")],
        ),
        lines("INPUT:text,ASSIGNMENT:worker_id,OUTPUT:q", CELLS),
        lines(
            "id,annotator,annotation_id,lead_time,q",
            [(i, m, 1, 1, f'"[{{""rating"": {v}}}]"') for i, m, v in CELLS],
        ),
        label_studio("rating"),
        label_studio("number"),
    ],
)
def test_every_layout_with_continuous_values(file, text):
    path = file(text)
    np.testing.assert_array_equal(matrix(rated(path)), VALUES)
    options = jaxcrowd.inspect(path, kind="rating").options
    np.testing.assert_array_equal(matrix(read_job(path, **options)), VALUES)


@pytest.mark.parametrize("cell", ["1.0505E+03", "1 050,5", "1,050.5", "1.050,5"])
def test_a_wide_table_s_numbers_may_be_written_in_any_way(file, cell):
    job = rated(file(f"id;ann;bo\nx;{cell};980\ny;{cell};1100\n"))
    assert matrix(job).tolist() == [[1050.5, 980], [1050.5, 1100]]


def test_a_matrix():
    np.testing.assert_array_equal(matrix(rated(np.float32(VALUES))), VALUES)


def test_a_bad_cell_of_a_wide_table_has_its_line(file):
    with pytest.raises(InputError, match="line 4: 'x' is not a number"):
        rated(file("id,ann,bo\nx,1,2\ny,2,2\nz,1,x\n"))


def test_files_must_share_their_unit(column):
    with pytest.raises(InputError, match="may not be on one scale"):
        rated([column("80%", "60%"), column(0.8, 0.6, name="more.csv")])


@pytest.mark.parametrize(
    "gold",
    [
        "item,score\nt0,1.33\nt2,3\n",
        "item;gold\nt0;1,33\nt1;\nt2;3\n",
        "t0,1.33\nt2,3\n",
        "item,label,text\nt0,1.33,a\nt1,unsure,b\nt2,Good,c\n",
        {"t0": 1.33, "t1": None, "t2": "good"},
    ],
)
def test_gold(column, file, gold):
    gold = file(gold, "gold.csv") if isinstance(gold, str) else gold
    job = rated(column(*["bad", "ok", "good"] * 2), scale="bad,ok,good", gold=gold)
    np.testing.assert_array_equal(job.gold, [1.33, np.nan, 3])
    assert job.classes.to_list() == ["bad", "ok", "good"]


def test_gold_in_a_column_a_vector_or_an_export(file):
    path = file("item;rater;score;truth\n0;a;1;1,5\n0;b;2;1,5\n1;a;4;\n")
    np.testing.assert_array_equal(rated(path, gold="truth").gold, [1.5, np.nan])
    np.testing.assert_array_equal(rated(path, gold=np.array([np.nan, 2.5])).gold, [np.nan, 2.5])
    path = file("INPUT:t,ASSIGNMENT:worker_id,OUTPUT:q,GOLDEN:q\na,w,1,2\nb,w,3,\n")
    np.testing.assert_array_equal(rated(path).gold, [2, np.nan])


def test_doubtful_gold(column, file):
    path = column(1, 2, 4, 5)
    assert "gold runs from 3 to 80" in cautions(rated(path, gold={"t0": 3, "t1": 80}))
    assert "'unsure'" in cautions(rated(path, gold={"t0": 3, "t1": "unsure"}))
    for text, message in [
        ("item,gold\nt0,1\nt1,high\n", "gold.csv, line 3: the gold 'high'"),
        ("item,gold\nt0,1\nt0,2\n", "different answers"),
    ]:
        with pytest.raises(InputError, match=message):
            rated(path, gold=file(text, "gold.csv"))
    with pytest.raises(InputError, match="both hold labels"):
        rated(column(1, 2, title="score"), gold=file("item,label,score\nt0,1.5,2\n", "gold.csv"))


def test_without_a_kind_ratings_stay_classes_with_a_warning(column):
    def is_warned(source, **options):
        job = read_job(source, **options)
        assert job.kind.name == "choice"
        return "--kind rating" in cautions(job)

    assert is_warned(column(1, 2.5, 3, 3))
    assert is_warned(column(1, 2, 3, 3, title="rating"))
    assert is_warned(column("agree", "disagree", "strongly agree"))
    assert is_warned(column(1, 2, 3, 3), gold={"t0": 1.33})
    assert not is_warned(column(1, 2, 3, 3))
    assert not is_warned(column("positive", "neutral", "negative"))
    assert not is_warned(column(1, 2.5, 3, 3), kind="choice")
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=(200, 1))
    assert is_warned(np.rint(truth + rng.normal(0, 0.7, (200, 3))).clip(0, 4).astype(int))
    guesses = np.where(rng.random((200, 3)) < 0.6, truth, rng.integers(5, size=(200, 3)))
    assert not is_warned(guesses)
    with pytest.raises(InputError, match="--kind rating"):
        read_job(rng.random((400, 3)))
