"""The verdicts agree with the figures beside them. All crowds are simulated."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import scipy.special
from polars.testing import assert_frame_equal

from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.kinds import kind_named
from jaxcrowd.kinds.estimate import Estimate, Evidence
from jaxcrowd.reporting.annotator_tables import VERDICTS, annotator_table

ACCUSATIONS = ["spammer", "worse than chance", "very low accuracy", "swaps two classes"]


def estimate_of(kind, annotations, probabilities, gold, group):
    """With a given consensus and groups, so that nothing is compiled."""
    size = annotations.num_annotators
    job = SimpleNamespace(
        kind=kind_named(kind), annotations=annotations, annotators=pl.Series(range(size)), gold=gold
    )
    job.question = SimpleNamespace(is_anonymous=False)
    estimate = Estimate(job, "given", Evidence(), SimpleNamespace(probabilities=probabilities))
    vars(estimate)["groups"] = Groups.of(np.full(size, -1) if group is None else np.array(group))
    return estimate


def choices(matrix, *, consensus=None, gold=None, group=None):
    """`matrix [items, annotators]` has -1 for no answer. The consensus is by default a vote."""
    annotations = Annotations.from_matrix(matrix)
    classes = np.eye(annotations.num_classes)
    votes = (matrix[..., None] == np.arange(len(classes))).sum(axis=1)
    beliefs = scipy.special.softmax(2 * votes, axis=1) if consensus is None else classes[consensus]
    if gold is not None:
        beliefs = np.where(gold[:, None] >= 0, classes[gold], beliefs)
    return estimate_of("choice", annotations, beliefs, gold, group)


def ticked(ticks, asked, beliefs, *, gold=None):
    """`ticks` is `[items, annotators, tags]`, and `asked` `[items, annotators]`."""
    pair, label = np.nonzero(ticks[asked])
    columns = *np.nonzero(asked), pair, label, np.ones(len(pair), int)
    annotations = MultiLabelAnnotations(*columns, *ticks.shape, True)
    return estimate_of("tags", annotations, beliefs.astype(float), gold, None)


def answers(rng, truth, accuracy, num_classes):
    shape = (len(truth), len(accuracy))
    wrong = (truth[:, None] + rng.integers(1, num_classes, size=shape)) % num_classes
    return np.where(rng.random(shape) < np.array(accuracy), truth[:, None], wrong)


def by_annotator(estimate, **options):
    return annotator_table(estimate, **options).sort("annotator")


def mixed_choices(rng):
    """Any balance of classes, skills, habits and workloads; some gold, which may be surprising."""
    num_classes = rng.choice([2, 2, 3, 10])
    truth = rng.choice(num_classes, 400, p=rng.dirichlet(np.full(num_classes, 1.5)))
    accuracy = np.where(rng.random(30) < 0.7, rng.uniform(0.55, 0.95), rng.random(30))
    matrix = answers(rng, truth, accuracy, num_classes)
    matrix[:, 0], matrix[:, 1] = np.bincount(truth).argmax(), rng.integers(num_classes, size=400)
    matrix[matrix[:, 2] != 0, 2] = -1
    num_gold = rng.choice([0, 15, 100])
    matrix[:num_gold, 3], matrix[:num_gold, 4] = truth[:num_gold], matrix[:num_gold, 1]
    matrix[num_gold:, 3] = rng.integers(num_classes, size=400 - num_gold)
    matrix[rng.random(matrix.shape) > rng.choice([0.02, 0.05, 0.2, 0.8], 30)] = -1
    matrix[-1, -1] = num_classes - 1
    return choices(matrix, gold=np.where(np.arange(400) < num_gold, truth, -1))


def mixed_tags(rng):
    truth = rng.random((150, 4)) < rng.uniform(0.03, 0.5, 4)
    recall, noise = rng.beta(3, 1, (20, 1)), rng.beta(1, 8, (20, 1))
    recall[:5, 0], noise[:5, 0] = (0, 1, 0.3, 0.2, 0.25), (0, 1, 0.3, 0, 0.01)
    ticks = rng.random((150, 20, 4)) < np.where(truth[:, None], recall, noise)
    gold = (2 * truth - 1) * (np.arange(150) < rng.choice([0, 10, 60]))[:, None]
    asked = rng.random((150, 20)) < rng.choice([0.05, 0.2, 0.8], 20)
    return ticked(ticks, asked, np.where(gold, truth, 0.02 + 0.96 * truth), gold=gold)


@pytest.fixture(
    scope="module", params=[(mixed_choices, 60), (mixed_tags, 20)], ids=["choice", "tags"]
)
def rows(request):
    """The tables of many crowds, with the kind's score under one name."""
    crowd_fn, num_crowds = request.param
    tables = []
    for seed in range(num_crowds):
        estimate = crowd_fn(np.random.default_rng(seed))
        name, table = estimate.kind.sections.score, annotator_table(estimate)
        score, verdict = pl.col(name), pl.col("verdict")
        judged = pl.col("checked_answers") >= 10
        tables.append(
            table.with_columns(
                seed=seed,
                score=score,
                low=f"{name}_low",
                high=f"{name}_high",
                gold=f"gold_{name}",
                # What a reader would take as typical: the page names it only in reasons.
                typical=score.filter(judged, ~verdict.is_in(ACCUSATIONS[:2])).median(),
            )
        )
    return pl.concat(tables)


def holds(rows, given, claim):
    chosen = rows.filter(given)
    assert len(chosen) >= 10, "the crowds must put the claim to the test"
    broken = chosen.filter(~claim.fill_null(False))
    assert broken.is_empty(), broken.row(0, named=True)


VERDICT, FLAGGED, SPAM = pl.col("verdict"), pl.col("flagged"), pl.col("spam_score")
SCORE, LOW, HIGH, GOLD = map(pl.col, ("score", "low", "high", "gold"))
CHANCE, TYPICAL = pl.col("chance"), pl.col("typical")
# Suspects who are cleared count in the reader's median, and not in the rules' own.
SLACK = 0.05


def test_ok_stands_only_beside_good_figures(rows):
    ok = VERDICT == "ok"
    holds(rows, ok, (SPAM < 0.7) & (SCORE >= 0.5) & (SCORE > CHANCE) & ~FLAGGED)
    holds(rows, ok, pl.max_horizontal(LOW, GOLD) >= TYPICAL - 0.25 - SLACK)
    # One slip is allowed, and an F1 of 0 may rest on one.
    several = (pl.col("gold_answers") >= 3) & ((GOLD > 0) | (pl.col("gold_accuracy") == 0))
    holds(rows, ok & several, GOLD >= 0.5)


def test_an_accusation_stands_only_beside_bad_figures(rows):
    no_better_than_guessing = (LOW <= CHANCE) | (1 - SCORE >= 0.7 * (1 - CHANCE))
    poor = (SCORE < 0.5) | (SCORE < TYPICAL)
    holds(rows, VERDICT == "spammer", SPAM >= 0.7)
    holds(rows, VERDICT.is_in(ACCUSATIONS[:2]), no_better_than_guessing | poor)
    holds(rows, FLAGGED, (VERDICT != "swaps two classes") | no_better_than_guessing | poor)
    lowest = pl.min_horizontal(HIGH, GOLD)
    holds(rows, VERDICT == "very low accuracy", lowest < TYPICAL - 0.25 + SLACK)
    holds(rows, VERDICT.is_in(ACCUSATIONS), FLAGGED & (pl.col("checked_answers") >= 10))
    holds(rows, FLAGGED, VERDICT.is_in(ACCUSATIONS))


def test_whoever_is_surely_far_below_the_crowd_is_flagged_unless_gold_objects(rows):
    far_below = (HIGH < TYPICAL - 0.25 - SLACK) & (pl.col("checked_answers") >= 20)
    holds(rows, far_below, FLAGGED | ((VERDICT == "cannot tell") & (GOLD >= 0.5)))


def test_every_verdict_but_ok_has_a_reason(rows):
    reason = pl.col("reason")
    holds(rows, VERDICT == "ok", reason.is_null())
    holds(rows, VERDICT != "ok", reason.str.contains(r"\d.*[.?]$") & ~reason.str.contains("nan"))
    holds(rows, VERDICT == "cannot tell", reason.str.contains("would settle it"))


def test_rows_go_by_verdict_and_then_by_the_kinds_score(rows):
    rank = VERDICT.replace_strict({word: int(verdict) for verdict, word in VERDICTS.items()})
    assert_frame_equal(
        rows, rows.sort("seed", rank, SCORE.round(6), nulls_last=True, maintain_order=True)
    )
    holds(rows, SCORE.is_not_null(), SCORE.is_between(LOW, HIGH))


def test_a_busy_annotator_a_little_above_chance_is_flagged():
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=400)
    table = by_annotator(choices(answers(rng, truth, [0.25, 0.7, *[0.85] * 5], 10)))
    assert table["flagged"].to_list() == [True] + [False] * 6
    row = table.row(0, named=True)
    assert row["verdict"] == "very low accuracy"
    assert f"{row['accuracy']:.0%}" in row["reason"]
    assert f"typical {table['accuracy'].median():.0%}" in row["reason"]


def test_a_crowd_of_spammers_does_not_set_the_standard():
    rng = np.random.default_rng(1)
    truth = rng.integers(4, size=300)
    matrix = answers(rng, truth, [0.5, 0.9, 0.9, 0.9, *[0.25] * 6], 4)
    verdicts = by_annotator(choices(matrix, consensus=truth))["verdict"].to_list()
    assert verdicts == ["very low accuracy", *["ok"] * 3, *["spammer"] * 6]


def test_a_thin_record_is_not_ok():
    truth = np.arange(200) % 2
    matrix = answers(np.random.default_rng(2), truth, [1, *[0.9] * 4], 2)
    matrix[:4, 0], matrix[12:, 0] = 1 - truth[:4], -1
    row = by_annotator(choices(matrix, consensus=truth)).row(0, named=True)
    assert (row["verdict"], row["flagged"]) == ("cannot tell", False)


@pytest.mark.parametrize("num_classes", [2, 4])
def test_one_sided_rules_are_spared_and_a_rule_that_fires_blindly_is_not(num_classes):
    rng = np.random.default_rng(3)
    truth, says = rng.integers(num_classes, size=(800, 1)), np.arange(13) % num_classes
    fires = np.where(truth == says, 0.5, 0.04)
    fires[:, 0] = 0.3
    table = by_annotator(choices(np.where(rng.random(fires.shape) < fires, says, -1)))
    assert table["verdict"].to_list() == ["spammer", *["one-sided"] * 12]
    assert table["spam_score"][1:].is_null().all() and not table["flagged"][1:].any()


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_screener_who_meets_one_class_is_not_accused(share):
    rng = np.random.default_rng(4)
    truth = (rng.random(600) > share).astype(int)
    matrix = answers(rng, truth, [0.88] * 6, 2)
    matrix[truth != 0, 0] = -1
    table = by_annotator(choices(matrix, consensus=truth))
    assert table["verdict"][0] in ("one-sided", "cannot tell", "ok") and not table["flagged"].any()


def test_always_the_common_class_is_spam_and_the_reason_explains_the_high_accuracy():
    rng = np.random.default_rng(5)
    truth = (rng.random(500) < 0.1).astype(int)
    matrix = answers(rng, truth, [0.9] * 6, 2)
    matrix[:, 0] = 0
    row = by_annotator(choices(matrix, consensus=truth)).row(0, named=True)
    assert row["verdict"] == "spammer" and row["chance"] == pytest.approx(1 - truth.mean())
    assert f"miss {truth.sum()} of the {truth.sum()} labels" in row["reason"]


def test_gold_overrules_a_consensus_that_the_crowd_got_wrong():
    rng = np.random.default_rng(6)
    truth = rng.integers(4, size=600)
    matrix = answers(rng, truth, [0.9] * 7, 4)
    gold = np.where(np.arange(600) < 30, truth, -1)
    matrix[:30, 0], matrix[30:, 0] = truth[:30], rng.integers(4, size=570)
    matrix[:30, 1] = (truth[:30] + 1) % 4
    assert by_annotator(choices(matrix))["verdict"][:2].to_list() == ["spammer", "ok"]
    table = by_annotator(choices(matrix, gold=gold))
    assert table["verdict"][:2].to_list() == ["cannot tell", "very low accuracy"]
    assert "100% on 30 gold answers" in table["reason"][0]


def test_gold_of_one_class_does_not_clear_whoever_always_gives_it():
    rng = np.random.default_rng(7)
    truth = rng.integers(4, size=400)
    matrix = answers(rng, truth, [0.85] * 6, 4)
    matrix[:, 0] = 1
    row = by_annotator(choices(matrix, gold=np.where(truth == 1, 1, -1))).row(0, named=True)
    assert (row["verdict"], row["gold_accuracy"]) == ("spammer", 1)
    assert "Guessing could get their 100%" in row["reason"]


def test_gold_that_is_hard_for_everybody_flags_nobody():
    rng = np.random.default_rng(8)
    truth = rng.integers(4, size=600)
    gold = np.where(np.arange(600) < 60, (truth + (np.arange(600) < 40)) % 4, -1)
    table = annotator_table(choices(answers(rng, truth, [0.9] * 6, 4), gold=gold))
    assert set(table["verdict"]) == {"low accuracy"} and not table["flagged"].any()


@pytest.fixture(scope="module")
def rare_tags():
    """Annotator 0 ticks nothing, which is right more often than any of the others are."""
    rng = np.random.default_rng(9)
    truth = rng.random((300, 6)) < 0.05
    ticks = rng.random((300, 5, 6)) < np.where(truth, 0.95, 0.06)[:, None]
    ticks[:, 0] = False
    gold = (2 * truth - 1) * (np.arange(300) < 100)[:, None]
    return truth, ticks, ticked(ticks, np.ones((300, 5), bool), truth, gold=gold)


def test_ticking_nothing_scores_zero(rare_tags):
    truth, ticks, estimate = rare_tags
    table = annotator_table(estimate)
    assert table["accuracy"].arg_max() == 0
    assert table["annotator", "verdict", "f1", "gold_f1"].row(0) == (0, "spammer", 0, 0)
    assert not table["flagged"][1:].any()
    given, present = ticks[:100], truth[:100, None]
    expected = 2 * (given & present).sum((0, 2)) / (given.sum((0, 2)) + present.sum())
    np.testing.assert_allclose(table.sort("annotator")["gold_f1"], expected)
    precision, recall, f1 = table[1:]["precision", "recall", "f1"].to_numpy().T
    np.testing.assert_allclose(1 / f1, (1 / precision + 1 / recall) / 2)


def test_f1_intervals_cover_the_true_f1_nine_times_in_ten():
    rng = np.random.default_rng(10)
    truth = rng.random((80, 3)) < 0.3
    recall, noise = rng.uniform(0.5, 0.9, (1000, 1)), rng.uniform(0.05, 0.2, (1000, 1))
    ticks = rng.random((80, 1000, 3)) < np.where(truth[:, None], recall, noise)
    table = by_annotator(ticked(ticks, rng.random((80, 1000)) < 0.3, truth))
    hits = truth.mean() * recall[:, 0]
    f1 = 2 * hits / (hits + (1 - truth.mean()) * noise[:, 0] + truth.mean())
    assert 0.87 < ((table["f1_low"] <= f1) & (table["f1_high"] >= f1)).mean() < 0.94


def test_withholding_leaves_the_exact_counts_and_accuses_nobody(rare_tags):
    rng = np.random.default_rng(11)
    truth = rng.integers(3, size=100)
    matrix = answers(rng, truth, [0.8, 0.8, 0.8, 0.8, 0.3], 3)
    gold = np.where(np.arange(100) < 20, truth, -1)
    for estimate in (choices(matrix, gold=gold, group=[0, 0, -1, -1, -1]), rare_tags[2]):
        full, withheld = by_annotator(estimate), annotator_table(estimate, withhold=True)
        assert full["flagged"].any() and withheld.schema == full.schema
        assert set(withheld["verdict", "flagged"].rows()) == {("cannot tell", False)}
        exact = pl.selectors.matches("^(annotator|code|gold_.*|.*answers)$")
        assert_frame_equal(withheld.select(exact), full.select(exact))
        rest = withheld.drop(exact, "verdict", "flagged", "reason")
        assert {"accuracy", "spam_score", "group"} < set(rest.columns)
        assert all(column.is_null().all() for column in rest)
