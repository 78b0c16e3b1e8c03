import numpy as np
import pytest

import jaxcrowd
from benchmarks import hard_crowds
from benchmarks.aggregation_accuracy import load, scores
from benchmarks.aggregation_copiers import CROWDS
from benchmarks.aggregation_copiers import simulate as with_copiers
from benchmarks.aggregation_hard import gold_and_truth
from jaxcrowd import Annotations, metrics, multilabel
from jaxcrowd.aggregation import labelling, run
from jaxcrowd.aggregation.average import AVERAGE
from jaxcrowd.aggregation.padded_job import PaddedJob
from jaxcrowd.numerics.smoother import out_of_fold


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


def weights(matrix):
    return PaddedJob(Annotations.from_matrix(matrix)).fit(AVERAGE).weights


def test_the_answers_move_the_weights(simulate):
    matrix, truth = simulate(0, [0.75] * 6, num_items=1000)
    assert weights(matrix)[0] == 1
    assert weights(simulate(0, [0.95, 0.9, 0.4, 0.4, 0.4, 0.4], num_items=1000)[0])[0] < 0.05
    for annotator in range(6):
        blind = truth == annotator % 3
        matrix[blind, annotator] = (annotator + 1 + annotator // 3) % 3
    assert weights(matrix)[3] > 0.9


@pytest.mark.parametrize("agrees", [True, False])
def test_one_extra_answer_hardly_moves_the_other_items(agrees):
    matrix = np.full((300, 3), -1)
    matrix[np.arange(300), np.arange(300) % 3] = np.random.default_rng(0).integers(2, size=300)
    before = run(Annotations.from_matrix(matrix))
    matrix[0, 1] = matrix[0, 0] if agrees else 1 - matrix[0, 0]
    after = run(Annotations.from_matrix(matrix))
    np.testing.assert_allclose(before.probabilities.max(1), 0.75, atol=1e-5)
    np.testing.assert_allclose(after.probabilities[1:], before.probabilities[1:], atol=0.01)
    assert "nothing checks them" in before.description


@pytest.mark.parametrize("num_gold", [0, 100])
def test_agreement_at_chance_gets_a_warning_and_little_confidence(simulate, num_gold):
    matrix, truth = simulate(0, [1 / 3] * 5)
    result = run(
        Annotations.from_matrix(matrix), gold=np.where(np.arange(200) < num_gold, truth, -1)
    )
    assert result.probabilities[100:].max(1).mean() < 0.47
    (warning,) = result.warnings
    assert "as often as chance" in warning and ("--gold" in warning) == (num_gold == 0)


def test_a_real_export_at_chance_is_not_believed(data_dir):
    with pytest.warns(jaxcrowd.CrowdWarning, match="as often as chance"):
        table = jaxcrowd.aggregate(data_dir / "exports" / "toloka_cyrillic.tsv").table
    assert table["confidence"].max() < 0.7 and table["confidence"].mean() < 0.4


def test_a_good_crowd_gets_no_warning_nor_do_a_few_experts(simulate):
    for skills in [0.8] * 5, [0.95, 0.95, 0.33, 0.33, 0.33]:
        assert run(Annotations.from_matrix(simulate(0, skills)[0])).warnings == ()


def test_models_that_disagree_lower_the_confidence_and_ask_for_gold(data_dir):
    annotations, truth, _ = load("bird")
    result = run(annotations)
    assert "differ on" in result.warnings[0] and "--gold" in result.warnings[0]
    assert (
        result.probabilities.max(1).mean() < np.mean(result.probabilities.argmax(1) == truth) + 0.02
    )


def test_what_two_annotators_dispute_stays_a_tie(simulate):
    matrix, _ = simulate(2, [0.95, 0.7], num_classes=2, num_items=250)
    found = run(Annotations.from_matrix(matrix)).probabilities
    np.testing.assert_allclose(found[matrix[:, 0] != matrix[:, 1]], 0.5, atol=1e-6)


@pytest.mark.parametrize("answers_an_item", [1, 3])
def test_corrections_do_not_turn_the_crowd(simulate, answers_an_item):
    matrix, truth = simulate(0, [0.75] * answers_an_item, num_items=250, num_classes=2)
    answers = Annotations.from_matrix(matrix)
    before = run(answers).probabilities.argmax(1)
    result = run(answers, gold=np.where(before != truth, truth, -1))
    assert np.mean(result.probabilities.argmax(1) == truth) > 0.98
    assert "do not look like a random sample" in result.warnings[0]


def test_gold_that_overturns_the_crowd_says_what_it_assumed(simulate):
    matrix, truth = simulate(0, [0.9] * 4, num_items=250, num_classes=2)
    gold = np.where(np.arange(250) < 60, truth, -1)
    result = run(Annotations.from_matrix(1 - matrix), gold=gold)
    assert np.mean(result.probabilities[60:].argmax(1) == truth[60:]) > 0.93
    assert "overturned" in result.warnings[0] and "at random" in result.warnings[0]


@pytest.mark.parametrize("seed", range(4))
def test_gold_clears_experts_beside_a_majority_that_confuses_classes(simulate, seed):
    matrix, truth = simulate(seed, [0.97, 0.97, 0.75, 0.75, 0.75])
    matrix[:, 2:] = (matrix[:, 2:] + 1) % 3
    gold = np.where(np.arange(200) < 60, truth, -1)
    result = run(Annotations.from_matrix(matrix), gold=gold)
    assert (result.copiers.group < 0).all() and scores(result.probabilities, truth)[0] > 95


def test_gold_does_not_clear_copiers(simulate):
    matrix, truth = simulate(0, [0.8, 0.8, 0.7, 0.7, 0.7, 0.7])
    matrix[:, 1] = matrix[:, 0]
    found = run(Annotations.from_matrix(matrix), gold=np.where(np.arange(200) < 100, truth, -1))
    assert found.copiers.group.tolist() == [0, 0, -1, -1, -1, -1]


@pytest.mark.parametrize("seed", range(4))
def test_gold_with_the_wrong_ids_keeps_the_labels_and_lowers_the_confidence(simulate, seed):
    matrix, truth = simulate(seed, [0.9] * 4, num_items=250, num_classes=2)
    gold = np.where(np.arange(250) < 60, truth[::-1], -1)
    result = run(Annotations.from_matrix(matrix), gold=gold)
    assert scores(result.probabilities[60:], truth[60:])[0] > 94
    assert result.probabilities[60:].max() <= 0.75 and "right ids" in result.warnings[0]


@pytest.mark.parametrize("seed", range(5))
def test_reviewing_only_what_a_screener_flags_leaves_the_rest_alone(seed):
    crowd = hard_crowds.plain(np.random.default_rng(seed), [0.9, 0.95, 0.95], 3, 2, [0.9, 0.1])
    flagged = crowd.item[(crowd.annotator == 0) & (crowd.label == 1)]
    answers = crowd.where((crowd.annotator == 0) | np.isin(crowd.item, flagged)).annotations()
    assert scores(run(answers).probabilities, crowd.truth)[0] > 97


def test_twins_whom_nothing_can_judge_get_a_warning_and_half_the_confidence(simulate):
    matrix, _ = simulate(0, [0.65, 0.65, 0.9], num_classes=2)
    matrix[:, 1] = matrix[:, 0]
    result = run(Annotations.from_matrix(matrix))
    assert sorted(result.copiers.twins[0]) == [0, 1] and (result.copiers.group < 0).all()
    assert result.probabilities[matrix[:, 0] != matrix[:, 2]].max() < 0.77
    assert "copies of one another or almost never wrong" in result.warnings[-1]
    tags = np.stack([matrix, matrix[::-1], np.roll(matrix, 7, 0)], axis=1)
    result = multilabel.run(multilabel.from_tensor(2 * tags - 1))
    assert "copies of one another" in result.warnings[-1]
    assert np.abs(result.probabilities - 0.5)[tags[..., 0] != tags[..., 2]].mean() < 0.3


@pytest.mark.parametrize("update", [False, True])
@pytest.mark.parametrize("annotators", [[0, 1, 2, -1, -1, -1], [-1, -1, -1, 0, 1, 2]])
def test_a_saved_model_does_not_vouch_for_a_batch_of_guesses(simulate, update, annotators):
    good, guesses = (simulate(0, [skill] * 3)[0] for skill in (0.95, 1 / 3))
    model = run(Annotations.from_matrix(good)).model.reindex(annotators, range(3))
    later = Annotations.from_matrix(np.pad(guesses, [(0, 0), (0, 3)], constant_values=-1))
    result = run(later, model=model, update=update)
    assert "without the model" in result.warnings[0] and result.probabilities.max(1).mean() < 0.5
    assert result.model.arrays["given"].sum() == 600 * (1 + update)


@pytest.mark.parametrize("update", [False, True])
def test_a_saved_model_follows_a_change_in_the_class_shares(update):
    rng = np.random.default_rng(0)
    first = hard_crowds.plain(rng, [0.9] * 3, 3, 2, [0.95, 0.05])
    later = hard_crowds.plain(rng, [0.9] * 3, 1, 2, [0.5, 0.5])
    result = run(later.annotations(), model=run(first.annotations()).model, update=update)
    assert (result.probabilities.argmax(1) == later.label).all()


def test_gold_finds_no_skill_in_a_crowd_of_guessers(simulate):
    """If the models saw the gold, they would seem to predict it."""
    confidences = []
    for seed in range(3):
        matrix, truth = simulate(seed, [0.5] * 30, num_items=900, num_classes=2, answered=1 / 3)
        gold = np.where(np.arange(900) < 100, truth, -1)
        result = run(Annotations.from_matrix(matrix), gold=gold)
        confidences.append(result.probabilities[100:].max(1).mean())
        assert "as often as chance" in result.warnings[-1]
    assert np.mean(confidences) < 0.62


def test_gold_calibrates_features_that_echo_an_item_s_own_answers(simulate):
    matrix, truth = simulate(0, [0.65], num_items=600, num_classes=2)
    right, truth = matrix[:, 0] == truth, np.repeat(truth[:200], 3)
    answers = Annotations.from_matrix(np.where(right, truth, 1 - truth)[:, None])
    rng = np.random.default_rng(0)
    features = np.repeat(rng.normal(size=(200, 20)), 3, 0) + rng.normal(size=(600, 20)) / 100
    given = rng.random(600) < 0.2
    found = run(answers, gold=np.where(given, truth, -1), features=features).probabilities[~given]
    assert found.max(1).mean() < np.mean(found.argmax(1) == truth[~given]) + 0.08


def test_a_saved_model_keeps_what_gold_taught():
    crowd = hard_crowds.lenient_judges_with_gold(np.random.default_rng(0))
    model = run(crowd.annotations(), gold=gold_and_truth(crowd)[0]).model
    later = hard_crowds.lenient_judges_with_gold(np.random.default_rng(1))
    assert scores(run(later.annotations()).probabilities, later.truth)[0] < 90
    for update in False, True:
        result = run(later.annotations(), model=model, update=update)
        assert scores(result.probabilities, later.truth)[0] > 95


def test_a_copier_alone_in_a_later_batch_has_their_source_s_record(simulate):
    matrix, _ = simulate(0, [0.9] * 4 + [0.4] * 3, num_items=140)
    matrix[:, 5] = matrix[:, 6] = matrix[:, 4]
    model = run(Annotations.from_matrix(matrix)).model
    later = Annotations.from_matrix(np.eye(7, dtype=int) - 1, num_classes=3)
    confidence = run(later, model=model, update=False).probabilities[:, 0]
    np.testing.assert_allclose(confidence[4:], confidence[4], atol=1e-5)
    assert confidence[4] < 0.6 < 0.75 < confidence[0]


def test_features_help_label_unanswered_items_and_useless_ones_do_no_harm(simulate):
    matrix, truth = simulate(0, [0.6] * 3)
    matrix[:20] = -1
    noise = np.random.default_rng(0).normal(size=(200, 6))
    annotations, features = Annotations.from_matrix(matrix), 3 * np.eye(3, 6)[truth] + noise
    plain, useless, helped = (run(annotations, features=f) for f in (None, noise, features))
    np.testing.assert_array_equal(useless.probabilities, plain.probabilities)
    assert "a guess" in useless.description and "a guess" not in helped.description
    right = helped.probabilities.argmax(1) == truth
    assert right[:20].mean() > 0.8 and right.mean() > 0.88
    assert scores(plain.probabilities, truth)[0] < 72


def test_refitting_with_features_stops_once_more_rounds_change_little(simulate, monkeypatch):
    matrix, truth = simulate(0, [0.85] * 3)
    features = 3 * np.eye(3, 6)[truth] + np.random.default_rng(0).normal(size=(200, 6))
    rounds, predict_fn = [], labelling._predict
    monkeypatch.setattr(labelling, "_predict", lambda *a: rounds.append(1) or predict_fn(*a))
    early = run(Annotations.from_matrix(matrix), features=features).probabilities
    assert 2 < len(rounds) < labelling._FEATURE_ROUNDS
    monkeypatch.setattr(labelling, "_SETTLED", 0)
    late = run(Annotations.from_matrix(matrix), features=features).probabilities
    assert np.abs(early - late).mean() < 0.003


def test_an_items_own_target_hardly_reaches_its_prediction():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(300, 20)), rng.normal(size=(300, 1))
    predicted = out_of_fold(features, targets, np.ones(300, bool))
    assert np.corrcoef(predicted[:, 0], targets[:, 0])[0, 1] < 0.15


# Confusion matrices gain 13 points on bird, and lose 4 to the vote's 86.2 on zencrowd_us.
@pytest.mark.parametrize(
    ("name", "least"), [("bird", 81), ("zencrowd_us", 84.2), ("dog", 83), ("web", 80)]
)
def test_real_crowds(data_dir, name, least):
    annotations, truth, _ = load(name)
    right, error = scores(run(annotations).probabilities, truth)
    assert right > least and error < 12
