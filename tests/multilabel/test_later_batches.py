import copy
import dataclasses

import jax
import numpy as np
import pytest

from benchmarks.multilabel_accuracy import one_answer_each, taggers, tick_lists
from jaxcrowd import aggregation
from jaxcrowd.errors import InputError
from jaxcrowd.multilabel import answer_sums, cells, context, from_tensor, run, to_tensor
from jaxcrowd.multilabel.answer_model import DESIGN, AnswerModel
from jaxcrowd.multilabel.layouts import unpadded

ACCURACY = [0.95, 0.9, 0.8, 0.5, 0.5]


def as_ticks(tensor):
    return unpadded(dataclasses.replace(from_tensor(tensor), untagged_is_no=True))


@pytest.fixture(scope="module")
def answers():
    return taggers(np.random.default_rng(0), ACCURACY)[0]


@pytest.fixture(scope="module")
def fitted(answers):
    return run(from_tensor(answers))


def test_applying_a_model_to_its_own_batch_repeats_the_result_and_keeps_the_state(answers, fitted):
    before = copy.deepcopy(fitted.model)
    again = run(from_tensor(answers), model=fitted.model, update=False)
    # The annotators are fitted anew to the sums, and EM had stopped a little short of its optimum.
    difference = np.abs(again.probabilities - fitted.probabilities)
    assert difference.mean() < 0.005 and difference.max() < 0.06
    np.testing.assert_equal(again.model, before)
    np.testing.assert_array_equal(again.sensitivity, fitted.sensitivity)


def test_an_applied_model_gives_a_single_item_what_it_gets_in_a_batch(answers, fitted):
    batch, single = (
        run(from_tensor(part), model=fitted.model, update=False).probabilities
        for part in (answers, answers[:1])
    )
    np.testing.assert_allclose(single, batch[:1], atol=1e-4)


@pytest.mark.parametrize("form", ["explicit", "implied", "folded"])
def test_batch_by_batch_comes_close_to_one_job(answers, monkeypatch, form):
    if form != "explicit":
        limit = (cells, "MAX_EXPLICIT_ENTRIES"), (answer_sums, "MAX_SAVED_LINKS")
        monkeypatch.setattr(*limit[form == "folded"], 0)
    result, whole = None, run(as_ticks(answers))
    for part in np.split(answers, 4):
        result = run(as_ticks(part), model=result and result.model)
    assert np.abs(result.probabilities - whole.probabilities[300:]).mean() < 0.015
    np.testing.assert_allclose(result.sensitivity, whole.sensitivity, atol=0.02)
    assert result.model.arrays["answers.class_exposure"].any() == (form != "explicit")


@pytest.mark.parametrize("update", [False, True])
def test_one_answer_an_item_benefits(fitted, update):
    rng = np.random.default_rng(1)
    later, truth = taggers(rng, ACCURACY)
    later = from_tensor(one_answer_each(rng, later))
    alone, result = run(later), run(later, model=fitted.model, update=update)
    right = (result.present == truth).mean()
    assert right > (alone.present == truth).mean() + 0.06
    assert np.maximum(result.probabilities, 1 - result.probabilities).mean() == pytest.approx(
        right, abs=0.04
    )


def test_a_lone_yes_is_weighed_by_who_gave_it_and_tells_of_the_related_class(fitted):
    later = np.zeros((3, 6, 6), int)
    later[[0, 1, 2], 0, [0, 4, 5]] = 1
    model = fitted.model.reindex([0, 1, 2, 3, 4, -1], range(6))
    expert, guesser, newcomer = run(from_tensor(later), model=model, update=False).probabilities
    assert guesser[0] < 0.45 < newcomer[0] < 0.8 < expert[0]
    assert expert[1] > expert[2:].max() + 0.25


def test_reindexing_only_renames(answers, fitted):
    annotators, classes = [3, 0, 4, 1, 2], [5, 2, 0, 1, 4, 3]
    model = fitted.model.reindex(annotators, classes)
    renamed = run(from_tensor(answers[:, classes][:, :, annotators]), model=model)
    plain = run(from_tensor(answers), model=fitted.model)
    np.testing.assert_allclose(renamed.probabilities, plain.probabilities[:, classes], atol=1e-3)


@pytest.mark.parametrize("update", [False, True])
def test_classes_and_annotators_can_come_and_go(answers, fitted, update):
    model = fitted.model.reindex([0, 1, 2, -1, 4], [0, 1, 2, 3, 4, -1])
    result = run(from_tensor(answers), model=model, update=update)
    assert (result.present == fitted.present).mean(axis=0).min() > 0.93
    result.model.check(num_annotators=5, num_classes=6)


def test_features_may_come_with_one_batch_and_not_another(crowd):
    first, second = (from_tensor(part) for part in np.split(crowd.answers, 2))
    features = np.split(crowd.features, 2)
    for earlier, later in (features[0], None), (None, features[1]):
        result = run(second, features=later, model=run(first, features=earlier).model, update=False)
        assert (result.present == (crowd.truth[120:] > 0)).mean() > 0.93


def test_the_state_of_long_lists_follows_the_ticks(monkeypatch):
    monkeypatch.setattr(answer_sums, "MAX_SAVED_LINKS", 1000)
    ticks, truth = tick_lists(
        np.random.default_rng(0), num_items=400, num_classes=300, num_annotators=15
    )
    first, second = np.split(to_tensor(ticks), 2)
    model = run(as_ticks(first)).model
    assert len(model.arrays["links.class"]) == (first > 0).any(axis=0).sum() < 0.4 * 300 * 15
    alone, informed = (run(as_ticks(second), model=m).present != truth[200:] for m in (None, model))
    assert informed.sum() <= alone.sum()


def test_a_model_that_does_not_fit_is_refused(answers, fitted):
    with pytest.raises(InputError, match=r"TagModel\.reindex"):
        run(from_tensor(answers[:, :4]), model=fitted.model)
    with pytest.raises(InputError, match="multi-label run"):
        run(from_tensor(answers), model=aggregation.Model("auto", {}))
    assert run(from_tensor(answers[:16]), method="naive_bayes").model is None


def test_implied_noes_have_the_literal_margins_of_the_explicit_ones():
    rng = np.random.default_rng(0)
    index = cells.index_cells(from_tensor(np.ones((1, 4, 4))), num_items=1, num_annotators=4)
    overall, annotators, classes, centre = (0.5 * rng.normal(size=(n, 2)) for n in (1, 4, 4, 4))
    model = AnswerModel(centre, (overall, annotators, classes, np.zeros((16, 2))), 0, 0)
    counts = rng.random((2, 2, 4, 16))
    first, second = (
        answer_sums.with_implied_noes(answer_sums.AnswerSums(np.ones(4), c), model, index)
        for c in counts
    )
    both = answer_sums.added(first, second, model)
    rate = np.exp((annotators[:, None] + overall + centre + classes) @ DESIGN).transpose(2, 0, 1)
    literal = counts.sum(axis=(0, 1)).reshape(4, 4, 4) * rate
    found = answer_sums.exposures(both, model)
    np.testing.assert_allclose(found, [literal.sum(axis=2), literal.sum(axis=1)], rtol=1e-4)
    np.testing.assert_allclose(both.counts, [[[-1]], [[1]]] * counts[:, 1].sum(0), rtol=1e-5)


@pytest.mark.parametrize("learn", [False, True])
def test_other_labels_with_a_history_equal_a_literal_ridge(learn):
    beliefs, targets = np.random.default_rng(0).random((2, 20, 4))
    answered = np.full(8, float(learn))
    earlier = jax.jit(context.correlate)(beliefs[:12], targets[:12], np.ones(12))
    sums = jax.jit(context.correlate)(beliefs[12:], targets[12:], answered, earlier)
    found = jax.jit(context.from_other_labels)(beliefs[12:], targets[12:], answered, sums)
    seen = 20 if learn else 12
    # Each batch is centred on the mean of its time.
    x, y = (
        np.vstack([v[:12] - v[:12].mean(0), v[12:] - v[:seen].mean(0)]) for v in (beliefs, targets)
    )
    for item, label in np.ndindex(8, 4):
        others, rows = np.delete(x, label, axis=1), np.setdiff1d(range(seen), 12 + item)
        gram = others[rows].T @ others[rows] + 3 * np.eye(3)
        weights = np.linalg.solve(gram, others[rows].T @ y[rows, label])
        assert found[item, label] == pytest.approx(others[12 + item] @ weights, abs=1e-5)


def test_the_prior_with_a_history_is_the_literal_mode():
    rng = np.random.default_rng(0)
    covariates, base = rng.normal(size=(2, 2, 60, 3)), np.array([-1.0, 0, 0.5])
    evidence = 2 * covariates.sum(axis=1) + 3 * rng.normal(size=(2, 60, 3))
    fit_fn, rest = jax.jit(context.fit_prior), (np.ones(60), np.arange(60))
    old = fit_fn(list(covariates[0]), base, evidence[0], *rest)
    new = fit_fn(list(covariates[1]), base, evidence[1], *rest, old)
    old, new = jax.tree.map(np.asarray, (old, new))
    x = covariates[1] - covariates.mean(axis=(0, 2))[:, None]
    prior = base + new.shift + np.tensordot(new.weights, x, 1)
    residual = 1 / (1 + np.exp(-prior - evidence[1])) - 1 / (1 + np.exp(-prior))
    pull = (old.information + 0.25 * np.eye(2)) @ (new.weights - old.weights)
    np.testing.assert_allclose(np.tensordot(x, residual, 2), pull, atol=0.05)
    pull = (old.curvature + 1) * (new.shift - old.shift)
    np.testing.assert_allclose(residual.sum(axis=0), pull, atol=0.05)
    assert (new.curvature > 1.5 * old.curvature).all() and (new.weights > 0.5).all()
