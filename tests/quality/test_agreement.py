import itertools

import krippendorff
import numpy as np
import pytest

from jaxcrowd.quality.agreement import alpha, disagreement
from jaxcrowd.quality.coefficients import coefficients
from jaxcrowd.quality.pair_agreement import find_meetings, pair_coefficients
from jaxcrowd.quality.subtasks import Subtask


def literal_alpha(matrix):
    """From the coincidence matrix, pair by pair."""
    size = matrix.max() + 1
    coincidences = np.zeros((size, size))
    for row in matrix:
        answers = row[row >= 0]
        for a, b in itertools.permutations(answers, 2):
            coincidences[a, b] += 1 / (len(answers) - 1)
    margin, total = coincidences.sum(axis=0), coincidences.sum()
    observed = total - np.trace(coincidences)
    return 1 - (total - 1) * observed / (total**2 - (margin**2).sum())


def terms_of(matrix, distance_fn=np.not_equal):
    item, annotator = np.nonzero(matrix >= 0)
    return disagreement(item, matrix[item, annotator], distance_fn, num_classes=matrix.max() + 1)


def overall(matrix, *distance_fn):
    terms = terms_of(np.array(matrix), *distance_fn)
    return alpha(terms.observed.sum(), terms.expected.sum())


def test_krippendorffs_worked_example():
    observers = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, -1, -1, -1],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, -1, 3],
        [-1, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, -1],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, -1],
    ]
    assert overall(np.transpose(observers)) == pytest.approx(0.743, abs=5e-4)
    interval = overall(np.transpose(observers), lambda a, b: (a - b) ** 2)
    assert interval == pytest.approx(0.849, abs=5e-4)


@pytest.mark.parametrize("seed", range(5))
def test_equals_the_literal_version_overall_and_for_each_class(seed):
    rng = np.random.default_rng(seed)
    matrix = np.where(
        rng.random((40, 6)) < 0.5, rng.integers(4, size=(40, 1)), rng.integers(4, size=(40, 6))
    )
    matrix[rng.random(matrix.shape) < 0.6] = -1
    assert overall(matrix) == pytest.approx(literal_alpha(matrix))
    terms = terms_of(matrix)
    against_rest = [literal_alpha(np.where(matrix < 0, -1, matrix == k)) for k in range(4)]
    np.testing.assert_allclose(alpha(terms.observed, terms.expected), against_rest)


@pytest.mark.parametrize("matrix", [[[0], [1], [0]], [[0, 0], [0, 0]], [[0, 0], [1, -1]]])
def test_undefined_without_overlap_or_variety(matrix):
    assert np.isnan(overall(matrix))


def squared(first, second):
    return (first - second) ** 2


def subtask_of(matrix, num_classes=None):
    item, annotator = np.nonzero(matrix >= 0)
    beliefs = np.zeros((len(matrix), num_classes or matrix.max() + 1))
    answers = item, annotator, matrix[item, annotator], np.arange(len(item))
    return Subtask(*answers, beliefs, np.full(len(matrix), -1), matrix.shape[1])


def simulated(rng, shape, shares, skill, *, gaps=0.0):
    """An answer is the truth or a draw from the shares, so the true alpha is `skill` squared."""
    truth, guess = (rng.choice(len(shares), size, p=shares) for size in ((shape[0], 1), shape))
    matrix = np.where(rng.random(shape) < skill, truth, guess)
    return np.where(rng.random(shape) < gaps, -1, matrix)


def crowd(gaps, shape=(60, 5)):
    return simulated(np.random.default_rng(0), shape, [0.4, 0.3, 0.2, 0.1], 0.7, gaps=gaps)


def against_rest(matrix, k):
    return np.where(matrix < 0, -1, matrix == k)


def package_alpha(matrix, level="nominal"):
    values = np.where(matrix < 0, np.nan, matrix).T
    return krippendorff.alpha(values, level_of_measurement=level)


def literal_kappa_and_ac1(matrix, credit):
    """Gwet's formulas for any number of answers an item, and `credit` for each pair of classes."""
    rows, size = [row[row >= 0] for row in matrix if np.sum(row >= 0) > 1], len(credit)
    agreed = np.mean([np.mean([credit[p] for p in itertools.permutations(r, 2)]) for r in rows])
    shares = np.mean([np.bincount(row, minlength=size) / len(row) for row in rows], axis=0)
    fleiss = shares @ credit @ shares
    gwet = credit.sum() / (size * (size - 1)) * np.sum(shares * (1 - shares))
    return [agreed, (agreed - fleiss) / (1 - fleiss), (agreed - gwet) / (1 - gwet)]


DISTANCES = pytest.mark.parametrize(
    ("distance_fn", "level", "weights"),
    [(np.not_equal, "nominal", None), (squared, "interval", "quadratic")],
)


def credit_of(distance_fn):
    distance = distance_fn(np.arange(4)[:, None], np.arange(4))
    return 1 - distance / distance.max()


@DISTANCES
def test_with_gaps_equals_the_krippendorff_package_and_gwets_formulas(distance_fn, level, weights):
    matrix = crowd(0.5)
    found = coefficients([subtask_of(matrix)], distance_fn)
    assert found.alpha.value == pytest.approx(package_alpha(matrix, level))
    ours = found.agreement.value, found.fleiss_kappa.value, found.gwet_ac1.value
    np.testing.assert_allclose(ours, literal_kappa_and_ac1(matrix, credit_of(distance_fn)))


def test_each_class_is_measured_as_a_yes_or_no_question():
    matrix = crowd(0.5)
    (found,) = coefficients([subtask_of(matrix, 5)], np.not_equal).by_class
    for k in range(4):
        binary = against_rest(matrix, k)
        whole = coefficients([subtask_of(binary)], np.not_equal).alpha
        _, kappa, ac1 = literal_kappa_and_ac1(binary, np.eye(2))
        expected = package_alpha(binary), whole.low, whole.high, kappa, ac1
        np.testing.assert_allclose(np.array(found)[:, k], expected)
    assert np.isnan(np.array(found)[:, 4]).all()  # Nobody gave it.


def test_fleiss_kappa_equals_statsmodels():
    from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

    matrix = crowd(0.0)
    found = coefficients([subtask_of(matrix)], np.not_equal).fleiss_kappa
    assert found.value == pytest.approx(fleiss_kappa(aggregate_raters(matrix)[0]))


def pairs_of(matrix, distance_fn=np.not_equal, num_classes=None):
    subtask = subtask_of(matrix, num_classes)
    meetings = find_meetings(subtask.item, subtask.annotator)
    return meetings, pair_coefficients(meetings, [subtask], distance_fn)


def test_gwets_published_example():
    """`cont3x3abstractors`, with the figures in the overview of his R package irrCAC."""
    table = np.array([[13, 0, 0], [0, 20, 7], [0, 4, 56]])
    matrix = np.repeat(np.argwhere(table), table[table > 0], axis=0)
    found, (_, pair) = coefficients([subtask_of(matrix)], np.not_equal), pairs_of(matrix)
    published = 0.89, 0.7972585, 0.7962397, 0.8493305
    np.testing.assert_allclose([each.value for each in found[:4]], published, atol=1e-7)
    np.testing.assert_allclose(np.ravel(pair), [100, 0.89, 0.7964094, 0.8493305, 0.7972585], 1e-7)
    for ours, error in ((found.alpha, 0.05905473), (found.gwet_ac1, 0.04321747)):
        assert ours.high - ours.low == pytest.approx(2 * 1.96 * error, rel=0.12)


@DISTANCES
@pytest.mark.parametrize("shape", [(60, 4), (8, 3)])
def test_pairs_equal_scikit_learn_on_their_shared_items(distance_fn, level, weights, shape):
    from sklearn.metrics import cohen_kappa_score

    matrix = crowd(0.3, shape)
    meetings, found = pairs_of(matrix, distance_fn, 4)
    pairs = list(zip(meetings.first, meetings.second, strict=True))
    assert pairs == list(itertools.combinations(range(shape[1]), 2))
    for pair, ours in zip(pairs, np.transpose(found), strict=True):
        both = matrix[(matrix[:, pair] >= 0).all(axis=1)][:, pair]
        kappa = cohen_kappa_score(*both.T, labels=range(4), weights=weights)
        agreed, _, ac1 = literal_kappa_and_ac1(both, credit_of(distance_fn))
        expected = len(both), agreed, kappa, ac1, package_alpha(both, level)
        np.testing.assert_allclose(ours, expected, atol=1e-12)


def test_classes_that_nobody_gave_change_no_kappa_or_alpha():
    (_, few), (_, many) = pairs_of(crowd(0.3)), pairs_of(crowd(0.3), num_classes=3000)
    np.testing.assert_allclose([few.cohen_kappa, few.alpha], [many.cohen_kappa, many.alpha])


def test_a_dense_job_keeps_its_busiest_annotators_and_a_sample_of_items(monkeypatch):
    monkeypatch.setattr("jaxcrowd.quality.pair_agreement._MAX_MEETINGS", 600)
    monkeypatch.setattr("jaxcrowd.quality.pair_agreement._MIN_SAMPLE", 50)
    matrix = crowd(0.0, (200, 20))
    matrix[0, :15] = -1
    meetings, found = pairs_of(matrix)
    assert (meetings.num_annotators, meetings.num_items, meetings.first.min()) == (5, 60, 15)
    assert found.shared_items.tolist() == [60] * 10
    assert subtask_of(matrix).item[meetings.rows].max() > 150  # Not just the first items.


def test_the_pairs_that_share_most_are_kept_with_their_exact_figures(monkeypatch):
    _, whole = pairs_of(crowd(0.4))
    monkeypatch.setattr("jaxcrowd.quality.pair_agreement._MAX_PAIRS", 3)
    meetings, found = pairs_of(crowd(0.4))
    most = np.sort(np.argsort(-whole.shared_items, kind="stable")[:3])
    assert meetings.num_dropped == 7
    np.testing.assert_allclose(found, np.array(whole)[:, most])


@pytest.mark.parametrize(
    ("shape", "shares", "skill", "gaps", "widest"),
    [
        ((5, 3), [0.5, 0.5], 0.95, 0.0, 1.2),
        ((20, 2), [0.5, 0.3, 0.2], 0.0, 0.0, 0.8),
        ((60, 3), [0.95, 0.05], 0.8, 0.0, 0.85),
        ((400, 6), [0.5, 0.3, 0.2], 0.8, 0.5, 0.12),
    ],
)
def test_the_interval_covers_on_simulated_crowds(shape, shares, skill, gaps, widest):
    rng = np.random.default_rng(1)
    jobs = (simulated(rng, shape, shares, skill, gaps=gaps) for _ in range(200))
    found = np.array([coefficients([subtask_of(job)], np.not_equal).alpha for job in jobs])
    _, low, high = found[~np.isnan(found[:, 0])].T
    assert np.mean((low <= skill**2) & (skill**2 <= high)) >= 0.93
    assert np.mean(high - low) < widest


def test_perfect_agreement_is_only_as_sure_as_its_items_allow():
    def interval(*sizes):
        matrix = np.repeat([[0, 0], [1, 1]], sizes, axis=0)
        return coefficients([subtask_of(matrix)], np.not_equal).alpha

    assert interval(3, 2).value == interval(3, 2).high == 1
    assert interval(3, 2).low < 0.2 and interval(997, 3).low < 0.5
    # No disagreement in 1,000 items: the exact binomial bound, against a chance of a half.
    assert interval(500, 500).low == pytest.approx(1 - 2 * (1 - 0.025**0.001), abs=1e-4)


def test_subtasks_that_repeat_each_other_add_no_certainty():
    subtask = subtask_of(crowd(0.0, (400, 3)))
    once, often = (coefficients([subtask] * n, np.not_equal).alpha for n in (1, 9))
    np.testing.assert_allclose(often, once, atol=1e-3)
