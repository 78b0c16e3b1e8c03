import jax
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from jaxcrowd import Annotations
from jaxcrowd.constants import CONSTANTS as C
from jaxcrowd.inference import stacking
from jaxcrowd.inference.stacking import Stack

MODELS, ITEMS, K, ANNOTATORS = 3, 40, 3, 14
SPLITS = np.cumsum([MODELS + 1, K])
TILT = np.random.default_rng(1).normal(size=(ITEMS, K))
pytestmark = pytest.mark.optimised


def literal_logits(flat, predictions, matrix):
    models, classes, annotators = np.split(flat, SPLITS)
    scores = np.zeros((ITEMS, K))
    for i in range(ITEMS):
        logs = np.log(predictions[:, i] + C.gold_floor / K)
        scores[i] = (1 + models[0]) * logs[0] + (1 + models[-1]) * TILT[i] + classes
        for j in range(1, MODELS):
            scores[i] += models[j] * (logs[j] - logs[0])
        who = np.flatnonzero(matrix[i] >= 0)
        for m in who:
            scores[i, matrix[i, m]] += annotators[m] / np.sqrt(max(len(who) / 10, 1))
    return scores


@pytest.mark.parametrize("has_history", [False, True])
def test_the_fit_is_the_optimum_of_the_literal_posterior(has_history):
    rng = np.random.default_rng(0)
    gold, weights = rng.integers(K, size=ITEMS), rng.uniform(0.5, 2, ITEMS)
    predictions = np.exp(log_softmax(rng.normal(size=(MODELS, ITEMS, K)) + np.eye(K)[gold], 2))
    shape = (ITEMS, ANNOTATORS)
    matrix = np.where(rng.random(shape) < 0.4, gold[:, None], rng.integers(-1, K, size=shape))
    centre, learned = has_history * rng.uniform(
        [[-0.3], [0]], [[0.3], [9]], (2, MODELS + 1 + K + ANNOTATORS)
    )

    def surprise(flat):
        scores = log_softmax(literal_logits(flat, predictions, matrix), 1)
        return -weights @ scores[np.arange(ITEMS), gold]

    precision = learned + C.gold_prior**-2
    best = minimize(lambda x: surprise(x) + precision @ (x - centre) ** 2 / 2, centre).x
    steps = 1e-3 * np.eye(len(best))
    curvature = [
        (surprise(best + h) - 2 * surprise(best) + surprise(best - h)) / 1e-6 for h in steps
    ]

    answers = Annotations.from_matrix(matrix)
    earlier = tuple(Stack(*np.split(each, SPLITS)) for each in (centre, learned))
    x = stacking.covariates(predictions, TILT, C.gold_floor)
    stack, found = jax.jit(stacking.fit)(x, answers, gold, weights, earlier)
    np.testing.assert_allclose(np.concatenate(stack), best, atol=1e-3)
    np.testing.assert_allclose(np.concatenate(found), learned + curvature, rtol=5e-3)
    scores = stacking.logits(stack, x, answers)
    np.testing.assert_allclose(scores, literal_logits(best, predictions, matrix), atol=5e-3)

    sure = Stack(*np.split(best + 2 * (np.arange(len(best)) == 0), SPLITS))
    before, after = (
        stacking.logits(s, x, answers) for s in (sure, stacking.no_surer(sure, x, answers))
    )
    scale = float(after[0, 0] / before[0, 0])
    np.testing.assert_allclose(after, scale * before, atol=1e-3)
    low, plain, high = (
        np.exp(log_softmax(z, 1)).max(1).mean() for z in (after, x[0] + x[-1], after / 0.9)
    )
    assert low <= plain < high
