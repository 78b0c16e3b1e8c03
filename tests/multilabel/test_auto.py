import jax
import numpy as np
import pytest
from sklearn.metrics import f1_score

from benchmarks.multilabel_accuracy import tick_lists, with_spammers
from jaxcrowd.multilabel import cells, from_tensor, run, to_tensor
from jaxcrowd.multilabel.answer_model import DESIGN, AnswerModel, cell_likelihood
from jaxcrowd.multilabel.context import from_other_labels


def score(crowd, answers, **options):
    return f1_score(crowd.truth > 0, run(from_tensor(answers), **options).present, average="micro")


def test_beats_the_vote_and_is_calibrated(crowd):
    result = run(from_tensor(crowd.answers))
    assert score(crowd, crowd.answers) > score(crowd, crowd.answers, method="majority_vote") + 0.01
    expected_wrong = np.minimum(result.probabilities, 1 - result.probabilities).sum()
    assert 0.5 < expected_wrong / (result.present != (crowd.truth > 0)).sum() < 2


def test_spammers_cost_it_less_than_half_of_what_they_cost_the_vote(crowd):
    spammed = with_spammers(np.random.default_rng(0), crowd.answers)
    vote, auto = (
        score(crowd, crowd.answers, method=m) - score(crowd, spammed, method=m)
        for m in ("majority_vote", "auto")
    )
    assert auto < vote / 2
    result, spammer = run(from_tensor(spammed)), (spammed != crowd.answers).any(axis=(0, 1))
    skill = result.sensitivity + result.specificity - 1
    assert np.abs(skill[spammer]).max() < 0.15 < 0.4 < skill[~spammer].min()


def test_useless_features_do_no_harm(crowd):
    noise = np.random.default_rng(0).normal(size=crowd.features.shape)
    assert score(crowd, crowd.answers, features=noise) > score(crowd, crowd.answers) - 0.005


def test_gold_informs_the_annotators(crowd):
    answers = crowd.answers * np.where(np.arange(12) < 7, -1, 1).astype(np.int8)
    gold = crowd.truth * (np.arange(240) < 100)[:, None]
    alone, informed = (run(from_tensor(answers), gold=g).present[100:] for g in (None, gold))
    assert (
        (alone == (crowd.truth[100:] > 0)).mean()
        < 0.8
        < 0.9
        < (informed == (crowd.truth[100:] > 0)).mean()
    )


def test_does_not_depend_on_the_order_of_items_classes_or_annotators(crowd):
    forward, backward = (
        run(from_tensor(a)) for a in (crowd.answers, crowd.answers[::-1, ::-1, ::-1])
    )
    np.testing.assert_allclose(forward.probabilities, backward.probabilities[::-1, ::-1], atol=1e-3)


def test_one_annotator_and_one_class_keep_their_answers():
    answers = np.array([1, -1, -1, 1, -1, 0]).reshape(-1, 1, 1)
    assert run(from_tensor(answers)).present[:5, 0].tolist() == [True, False, False, True, False]


def test_lone_answers_do_not_confirm_themselves():
    rng = np.random.default_rng(0)
    truth = rng.random((400, 6)) < 0.3
    answers = np.where(truth == (rng.random(truth.shape) < 0.8), 1, -1)
    asked = rng.integers(8, size=(400, 1, 1)) == np.arange(8)
    p = run(from_tensor(answers[..., None] * asked)).probabilities
    assert 0.7 < np.maximum(p, 1 - p).mean() < 0.9


def test_two_annotators_who_differ_on_a_balanced_class_leave_it_open():
    rng = np.random.default_rng(0)
    truth = rng.random((400, 3, 1)) < 0.5
    answers = np.where(truth == (rng.random((400, 3, 2)) < 0.85), 1, -1)
    split = answers.sum(axis=2) == 0
    assert 0.35 < run(from_tensor(answers)).probabilities[split].mean() < 0.7


def test_long_lists_of_ticks_stay_sparse_and_beat_the_vote(monkeypatch):
    monkeypatch.setattr(cells, "MAX_EXPLICIT_ENTRIES", 0)
    ticks, truth = tick_lists(
        np.random.default_rng(0), num_items=400, num_classes=300, num_annotators=15
    )
    assert len(cells.index_cells(ticks, num_items=400, num_annotators=15).entry_cell) < 2 * len(
        ticks.value
    )
    vote, auto = (
        f1_score(truth, run(ticks, method=m).present, average="micro")
        for m in ("majority_vote", "auto")
    )
    assert auto > max(vote + 0.05, 0.9)


@pytest.mark.parametrize("limit", [0, 1000], ids=["implied", "spelt out"])
def test_the_likelihood_equals_a_literal_sum(monkeypatch, limit):
    monkeypatch.setattr(cells, "MAX_EXPLICIT_ENTRIES", limit)
    rng = np.random.default_rng(0)
    ticks, _ = tick_lists(rng, num_items=4, num_classes=7, num_annotators=6)
    index = cells.index_cells(ticks, num_items=4, num_annotators=6)
    overall, annotators, classes, centre = (0.5 * rng.normal(size=(n, 2)) for n in (1, 6, 7, 7))
    effects = (overall, annotators, classes, np.zeros((len(index.link_class), 2)))
    found, _ = jax.jit(cell_likelihood, static_argnums=2)(
        AnswerModel(centre, effects, 0, 0), index, 4
    )
    no = np.exp(-np.exp(((overall + centre + classes)[:, None] + annotators) @ DESIGN))
    answers = to_tensor(ticks)[..., None]
    literal = ((answers > 0) * np.log1p(-no) + (answers < 0) * np.log(no)).sum(axis=2)
    real = index.cell_item < 4
    np.testing.assert_allclose(
        np.asarray(found).T[real], literal[index.cell_item[real], index.cell_class[real]], atol=1e-4
    )


def test_other_labels_leave_out_both_the_class_and_the_item():
    beliefs, targets = np.random.default_rng(0).random((2, 12, 4))
    found = jax.jit(from_other_labels)(beliefs, targets, np.ones(12))
    x, y = beliefs - beliefs.mean(0), targets - targets.mean(0)
    for item, label in np.ndindex(12, 4):
        others = np.delete(x, label, axis=1)
        rest = np.delete(others, item, axis=0)
        weights = np.linalg.solve(
            rest.T @ rest + 3 * np.eye(3), rest.T @ np.delete(y[:, label], item)
        )
        assert found[item, label] == pytest.approx(others[item] @ weights, abs=1e-5)
