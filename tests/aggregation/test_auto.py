import numpy as np
import pytest

from benchmarks.aggregation_accuracy import load, scores
from benchmarks.aggregation_copiers import CROWDS
from benchmarks.aggregation_copiers import simulate as with_copiers
from jaxcrowd import Annotations, metrics
from jaxcrowd.aggregation import run
from jaxcrowd.numerics.kernel_ridge import out_of_fold


def accuracy(matrix, truth, **options):
    return scores(run(Annotations.from_matrix(matrix), **options).probabilities, truth)[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("crowd", CROWDS[:2], ids=["exact", "mostly"])
def test_five_copies_of_a_poor_annotator_cost_at_most_a_point(seed, crowd):
    matrix, truth = with_copiers(seed, 3, crowd)
    result = run(Annotations.from_matrix(matrix))
    assert result.copiers.group.tolist() == [-1] * 5 + [0] * 6
    assert scores(result.probabilities, truth)[0] >= accuracy(matrix[:, :6], truth) - 1
    assert accuracy(matrix, truth, method="majority_vote") < 70


def test_judges_with_shared_errors_do_not_outvote_better_ones():
    matrix, truth = with_copiers(0, 3, CROWDS[4])
    assert accuracy(matrix, truth) > accuracy(matrix, truth, method="majority_vote") + 5


@pytest.mark.parametrize("seed", range(3))
def test_independent_annotators_form_no_group_and_probabilities_are_calibrated(simulate, seed):
    matrix, truth = simulate(seed, np.linspace(0.4, 0.9, 11), num_items=1000, answered=0.4)
    result = run(Annotations.from_matrix(matrix))
    assert (result.copiers.group < 0).all()
    assert metrics.calibration_error(result.probabilities, truth) < 0.04


def test_matrices_are_chosen_only_where_they_predict_held_out_answers(simulate):
    matrix, truth = simulate(0, [0.75] * 6, num_items=1000)
    assert "one accuracy" in run(Annotations.from_matrix(matrix)).description
    for annotator in range(6):
        blind = truth == annotator % 3
        matrix[blind, annotator] = (annotator + 1 + annotator // 3) % 3
    assert "a confusion matrix" in run(Annotations.from_matrix(matrix)).description


def test_features_help_label_unanswered_items_and_useless_ones_do_no_harm(simulate):
    matrix, truth = simulate(0, [0.6] * 3)
    matrix[:20] = -1
    noise = np.random.default_rng(0).normal(size=(200, 6))
    annotations, features = Annotations.from_matrix(matrix), 3 * np.eye(3, 6)[truth] + noise
    plain, useless, helped = (run(annotations, features=f) for f in (None, noise, features))
    np.testing.assert_array_equal(useless.probabilities, plain.probabilities)
    right = helped.probabilities.argmax(1) == truth
    assert right[:20].mean() > 0.8 and right.mean() > 0.88
    assert scores(plain.probabilities, truth)[0] < 72


def test_an_items_own_target_hardly_reaches_its_prediction():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(300, 20)), rng.normal(size=(300, 1))
    predicted = out_of_fold(features, targets, np.ones(300, bool))
    assert np.corrcoef(predicted[:, 0], targets[:, 0])[0, 1] < 0.15


@pytest.mark.parametrize(("name", "least"), [("bird", 86), ("dog", 83), ("web", 80)])
def test_real_crowds(data_dir, name, least):
    annotations, truth, _ = load(name)
    right, error = scores(run(annotations).probabilities, truth)
    assert right > least and error < 12
