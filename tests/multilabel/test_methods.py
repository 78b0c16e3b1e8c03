import dataclasses
import itertools

import jax
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.errors import InputError
from jaxcrowd.multilabel import METHODS, cria, feature_space, from_tensor, run, to_tensor
from jaxcrowd.multilabel.dependence import tree_posterior
from jaxcrowd.multilabel.layouts import unpadded
from jaxcrowd.multilabel.linear import logistic_scores


def as_ticks(answers):
    return unpadded(dataclasses.replace(from_tensor(answers), untagged_is_no=True))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_keeps_gold_and_predicts_unanswered_items(crowd, method):
    answers, gold = crowd.answers.copy(), np.zeros_like(crowd.truth)
    answers[:10] = 0
    gold[10:13] = -crowd.truth[10:13]
    gold[13, 0] = 1
    has_features = np.arange(len(gold)) != 0
    features = np.where(has_features[:, None], crowd.features, np.nan)
    result = run(
        from_tensor(answers), method=method, gold=gold, features=features, has_features=has_features
    )
    assert result.probabilities.shape == gold.shape
    assert ((result.probabilities >= 0) & (result.probabilities <= 1)).all()
    np.testing.assert_array_equal(result.probabilities[gold != 0], gold[gold != 0] > 0)
    np.testing.assert_array_equal(np.flatnonzero(result.predicted), np.arange(1, 10))
    truth, chances = crowd.truth[1:10] > 0, result.probabilities[1:10]
    assert chances[truth].mean() > chances[~truth].mean() + 0.15
    floor = {"cria_s": 0.6, "linear_ensemble": 0.7}.get(method, 0.85)
    assert f1_score(crowd.truth[14:] > 0, result.present[14:], average="micro") > floor
    np.testing.assert_allclose(result.counts.sum(axis=(1, 2)), np.abs(answers).sum(axis=(0, 1)))


def test_padding_does_not_change_cria(crowd):
    answers, features = crowd.answers[:37, :, :11], crowd.features[:37]
    features = (features - features.mean(0)) / features.std(0)
    tensor = np.asarray(cria(answers, feature_space(features)).value.tensor)
    result = run(from_tensor(answers), method="cria_v", features=features)
    np.testing.assert_allclose(2 * result.probabilities - 1, tensor.mean(2).clip(-1, 1), atol=1e-4)


def test_ticks_and_explicit_noes_are_the_same_answers(crowd):
    ticks = as_ticks(crowd.answers)
    assert (ticks.value == 1).all()
    np.testing.assert_array_equal(to_tensor(ticks), crowd.answers)
    for method in ("majority_vote", "auto"):
        implied, explicit = (run(a, method=method) for a in (ticks, from_tensor(crowd.answers)))
        np.testing.assert_allclose(implied.probabilities, explicit.probabilities, atol=1e-5)
        np.testing.assert_allclose(implied.counts, explicit.counts, atol=1e-2)


def test_padding_in_the_input_is_ignored(crowd):
    a = from_tensor(crowd.answers)
    extra = {
        "item": [0],
        "annotator": [-1],
        "pair": [0, len(a.item)],
        "label": [0, 1],
        "value": [0, 1],
    }
    padded = dataclasses.replace(a, **{k: np.append(getattr(a, k), v) for k, v in extra.items()})
    np.testing.assert_array_equal(to_tensor(padded), crowd.answers)


def test_sensitivity_and_specificity_follow_the_truth(crowd):
    result, truth = run(from_tensor(crowd.answers), gold=crowd.truth), crowd.truth[:, :, None]
    for sign, found in ((1, result.sensitivity), (-1, result.specificity)):
        met = (truth == sign) & (crowd.answers != 0)
        np.testing.assert_allclose(
            found, (met & (crowd.answers == sign)).sum((0, 1)) / met.sum((0, 1)), atol=0.01
        )


@pytest.mark.parametrize(
    "method", ["cria_v", "cria_s", "dawid_skene", "label_set_ds", "naive_bayes"]
)
def test_a_tensor_too_large_is_refused_with_its_size_and_the_alternative(method):
    index = np.arange(200_000)
    ticks = MultiLabelAnnotations(
        index, index, index, index % 5000, np.ones_like(index), 200_000, 200_000, 5000, True
    )
    with pytest.raises(InputError, match=r"200,000 .* x 5,000 classes.* GB.*use method auto"):
        run(ticks, method=method)
    with pytest.raises(InputError, match="split the job by item"):
        run(ticks)


def test_bad_input_is_explained(crowd):
    a = from_tensor(crowd.answers)
    cases = {
        "nothing can be learned about absence": (from_tensor(crowd.answers > 0), {}),
        "no answers": (from_tensor(0 * crowd.answers), {}),
        "choose from auto": (a, {"method": "cria"}),
        "learns from features": (a, {"method": "raykar"}),
        "gold must be": (a, {"gold": crowd.truth[1:]}),
        "a row for each": (a, {"features": crowd.features[1:]}),
        "finite": (a, {"features": np.nan * crowd.features}),
    }
    for message, (annotations, options) in cases.items():
        with pytest.raises(InputError, match=message):
            run(annotations, **options)


def test_the_tree_posterior_equals_enumeration():
    rng = np.random.default_rng(0)
    evidence, table = rng.normal(size=(3, 4)), rng.dirichlet([1, 1], (4, 2))
    order, parent, answered = np.array([0, 2, 1, 3]), np.array([4, 2, 0, 2]), np.array([1.0, 1, 0])
    states = np.array([(*s, 0) for s in itertools.product((0, 1), repeat=4)])
    joint = np.exp(evidence @ states[:, :4].T) * table[
        np.arange(4), states[:, parent], states[:, :4]
    ].prod(1)
    joint /= joint.sum(1, keepdims=True)
    marginals, counts = jax.jit(tree_posterior)(evidence, np.log(table), answered, order, parent)
    np.testing.assert_allclose(marginals, joint @ states[:, :4], atol=1e-5)
    np.testing.assert_allclose(
        counts[:, 1, 1], answered @ joint @ (states[:, parent] * states[:, :4]), atol=1e-5
    )


def test_the_logistic_regressions_equal_scikit_learn(crowd):
    targets, counted = crowd.answers[:, 0, :2] > 0, crowd.answers[:, 0, :2] != 0
    scores = jax.jit(logistic_scores)(crowd.features, targets, counted, 0.5)
    design = np.column_stack([crowd.features, np.ones(len(targets))])
    for task, rows in enumerate(counted.T):
        model = LogisticRegression(C=2, fit_intercept=False, tol=1e-8).fit(
            design[rows], targets[rows, task]
        )
        np.testing.assert_allclose(scores[:, task], model.decision_function(design), atol=0.03)
