"""Each solver against a slow NumPy version, one answer at a time and in float64."""

import dataclasses
import functools

import chex
import jax
import numpy as np
import pytest
from absl.testing import parameterized
from scipy.optimize import minimize
from scipy.special import digamma, expit, logsumexp, softmax

from jaxcrowd import Annotations, aggregation
from jaxcrowd.aggregation import sums

ITEMS, ANNOTATORS, CLASSES, STEPS = 30, 5, 3, 4
EYE = np.eye(CLASSES)


@pytest.fixture(scope="module")
def matrix(simulate):
    answers, truth = simulate(0, [0.9, 0.8, 0.7, 0.6, 0.4], num_items=ITEMS, answered=0.7)
    answers[:, 0] = np.where((answers < 0).all(1), truth, answers[:, 0])
    return answers


def triples(matrix):
    return [(i, m, matrix[i, m]) for i, m in np.argwhere(matrix >= 0)]


def normalised(array, axis=-1):
    return array / array.sum(axis, keepdims=True)


def vote_shares(matrix):
    return normalised((matrix[:, :, None] == np.arange(CLASSES)).sum(1))


def expected_counts(matrix, beliefs):
    """`[annotator, given, ...]`."""
    counts = np.zeros((ANNOTATORS, CLASSES, *beliefs.shape[1:]))
    for i, m, given in triples(matrix):
        counts[m, given] += beliefs[i]
    return counts


def bayes(matrix, prior, chance_fn):
    """The posterior and the log-likelihood; `chance_fn(i, m, given)` is by true class."""
    joint = np.tile(np.asarray(prior, float), (ITEMS, 1))
    for i, m, given in triples(matrix):
        joint[i] *= chance_fn(i, m, given)
    return normalised(joint), np.log(joint.sum(1)).sum()


def coin(accuracy, given):
    return np.where(EYE[given] > 0, accuracy, (1 - accuracy) / (CLASSES - 1))


def shrunk_rate(hits, totals, strength):
    return (hits + strength * (hits.sum() + 1.5) / (totals.sum() + 2)) / (totals + strength)


def shrunk_matrices(counts, strength):
    return normalised(counts + strength * normalised(counts.sum(0) + EYE + 1 / CLASSES, 0), 1)


def solve(variant, model_fn, matrix, **options):
    model_fn = functools.partial(model_fn, max_iterations=STEPS, tolerance=-1.0, **options)
    return variant(model_fn)(Annotations.from_matrix(matrix))


class TestSolvers(chex.TestCase):
    @pytest.fixture(autouse=True)
    def _take(self, matrix):
        self.matrix = matrix

    @chex.variants(with_jit=True, without_jit=True)
    def test_vote(self):
        matrix = self.matrix
        found = self.variant(aggregation.majority_vote)(Annotations.from_matrix(matrix))
        shares = vote_shares(matrix)
        np.testing.assert_allclose(found.probabilities, shares, atol=1e-6)
        np.testing.assert_array_equal(
            found.tied, (shares == shares.max(1, keepdims=True)).sum(1) > 1
        )

    @chex.variants(with_jit=True, without_jit=True)
    @parameterized.parameters((False, 0.0), (False, 5.0), (True, 5.0))
    def test_dawid_skene(self, one_coin, shrinkage):
        matrix = self.matrix
        beliefs, trace = vote_shares(matrix), []
        for _ in range(STEPS):
            counts = expected_counts(matrix, beliefs)
            table = shrunk_matrices(counts, shrinkage)
            if one_coin:
                rates = shrunk_rate(np.einsum("mkk->m", counts), counts.sum((1, 2)), shrinkage)
                table = np.array(
                    [[coin(rate, given) for given in range(CLASSES)] for rate in rates]
                )
            beliefs, likelihood = bayes(matrix, beliefs.mean(0), lambda _, m, g, t=table: t[m, g])
            trace.append(likelihood)
        found = solve(
            self.variant, aggregation.dawid_skene, matrix, one_coin=one_coin, shrinkage=shrinkage
        )
        np.testing.assert_allclose(found.probabilities, beliefs, atol=1e-4)
        np.testing.assert_allclose(found.objective, trace, rtol=1e-4)
        assert shrinkage or (np.diff(found.objective) >= 0).all()

    @chex.variants(with_jit=True, without_jit=True)
    def test_mace(self):
        matrix = self.matrix
        beliefs, knew_if_right = vote_shares(matrix), np.full((ANNOTATORS, CLASSES), 0.8)
        for _ in range(STEPS):
            counts = expected_counts(matrix, beliefs)
            knew = np.einsum("mkk->mk", counts) * knew_if_right
            guessed = counts.sum(2) - knew
            knows = shrunk_rate(knew.sum(1), counts.sum((1, 2)), 2)[:, None]
            guesses = (1 - knows) * normalised(guessed + 10 * normalised(guessed.sum(0) + 1))
            table = knows[:, :, None] * EYE + guesses[:, :, None]
            beliefs, likelihood = bayes(matrix, beliefs.mean(0), lambda _, m, g, t=table: t[m, g])
            knew_if_right = knows / (knows + guesses)
        found = solve(self.variant, aggregation.mace, matrix)
        np.testing.assert_allclose(found.probabilities, beliefs, atol=1e-4)
        np.testing.assert_allclose(found.objective[-1], likelihood, rtol=1e-4)

    @chex.variants(with_jit=True, without_jit=True)
    def test_bwa(self):
        matrix = self.matrix
        z, given = vote_shares(matrix), (matrix[:, :, None] == np.arange(CLASSES)) * 1.0
        b = 60 * (1 - 1 / CLASSES) * np.mean(z * (1 - z))
        answered = (matrix >= 0)[:, :, None]
        for _ in range(STEPS):
            squares = (answered * (given - z[:, None]) ** 2).sum(0)
            precision = answered * (15 + answered.sum(0)) / (b + squares)
            z = (z.mean(0) + (precision * given).sum(1)) / (1 + precision.sum(1))
        found = solve(self.variant, aggregation.bwa, matrix)
        np.testing.assert_allclose(found.probabilities, normalised(z), atol=1e-5)

    @chex.variants(with_jit=True, without_jit=True)
    def test_ebcc(self):
        matrix = self.matrix
        key, subtypes = jax.random.key(0), 2
        split = -np.log1p(-np.asarray(jax.random.uniform(key, (ITEMS * CLASSES * subtypes,))))
        shares = vote_shares(matrix)
        joint = shares[:, :, None] * normalised(split.reshape(ITEMS, CLASSES, subtypes))

        def expected_log(counts, axis):
            return digamma(counts) - digamma(counts.sum(axis, keepdims=True))

        for _ in range(STEPS):
            log_label = expected_log(expected_counts(matrix, joint) + (1 + 3 * EYE)[:, :, None], 1)
            log_class = expected_log(shares.sum(0) + 0.01 + joint.sum((0, 2)), 0)
            scores = np.tile(
                log_class[:, None] + expected_log(0.01 + joint.sum(0), 1), (ITEMS, 1, 1)
            )
            for i, m, given in triples(matrix):
                scores[i] += log_label[m, given]
            joint = softmax(scores, axis=(1, 2))
        model_fn = functools.partial(aggregation.ebcc, key)
        found = solve(self.variant, model_fn, matrix, num_subtypes=subtypes, num_restarts=1)
        np.testing.assert_allclose(found.probabilities, joint.sum(2), atol=1e-4)
        assert (np.diff(found.objective) > 0).all()

    @chex.variants(with_jit=True, without_jit=True)
    def test_glad(self):
        matrix = self.matrix
        beliefs, ability, log_ease = vote_shares(matrix), np.ones(ANNOTATORS), np.zeros(ITEMS)

        def right(i, m):
            return expit(ability[m] * np.exp(log_ease[i]) - np.log(CLASSES - 1))

        for _ in range(STEPS):
            slope, curvature = 1 - ability, np.ones(ANNOTATORS)
            for i, m, given in triples(matrix):
                slope[m] += (beliefs[i, given] - right(i, m)) * np.exp(log_ease[i])
                curvature[m] += right(i, m) * (1 - right(i, m)) * np.exp(2 * log_ease[i])
            ability += np.clip(slope / curvature, -1, 1)
            slope, curvature = -log_ease, np.full(ITEMS, 2.0)
            for i, m, given in triples(matrix):
                logit = ability[m] * np.exp(log_ease[i])
                slope[i] += (beliefs[i, given] - right(i, m)) * logit
                curvature[i] += right(i, m) * (1 - right(i, m)) * logit**2
            log_ease += np.clip(slope / curvature, -0.5, 0.5)
            beliefs, likelihood = bayes(matrix, [1 / 3] * 3, lambda i, m, g: coin(right(i, m), g))
        found = solve(self.variant, aggregation.glad, matrix)
        np.testing.assert_allclose(found.probabilities, beliefs, atol=1e-4)
        penalty = (np.sum((ability - 1) ** 2) + np.sum(log_ease**2)) / 2
        np.testing.assert_allclose(found.objective[-1], likelihood - penalty, rtol=1e-4)

    @chex.variants(with_jit=True, without_jit=True)
    def test_minimax_entropy_reaches_a_literal_optimiser_s_optimum(self):
        matrix = self.matrix
        ridge, size = CLASSES**2 / 4, ANNOTATORS * CLASSES**2

        def posterior_and_objective(flat):
            skill, pull = flat[:size].reshape(-1, CLASSES, CLASSES), flat[size:].reshape(ITEMS, -1)
            log_chance = skill[None] + pull[:, None, :, None]
            log_chance -= logsumexp(log_chance, axis=2, keepdims=True)
            beliefs, likelihood = bayes(matrix, [1 / 3] * 3, lambda *at: np.exp(log_chance[at]))
            penalty = ridge * (np.sum(skill**2) + ITEMS / ANNOTATORS * np.sum(pull**2)) / 2
            return beliefs, likelihood - penalty

        start = np.concatenate([np.tile(EYE.ravel(), ANNOTATORS), np.zeros(ITEMS * CLASSES)])
        best = minimize(
            lambda x: -posterior_and_objective(x)[1], start, method="L-BFGS-B", tol=1e-9
        )
        options = {"shared_skill": False, "max_iterations": 400, "tolerance": -1.0}
        model_fn = functools.partial(aggregation.minimax_entropy, **options)
        found = self.variant(model_fn)(Annotations.from_matrix(matrix))
        np.testing.assert_allclose(found.objective[-1], -best.fun, rtol=1e-4)
        np.testing.assert_allclose(
            found.probabilities, posterior_and_objective(best.x)[0], atol=5e-3
        )


@pytest.mark.filterwarnings("ignore")
def test_dawid_skene_agrees_with_crowd_kit(matrix):
    peer = pytest.importorskip("crowdkit.aggregation", reason="needs the extra `bench`")
    import pandas as pd

    frame = pd.DataFrame(triples(matrix), columns=["task", "worker", "label"])
    theirs = peer.DawidSkene(STEPS, tol=-np.inf).fit_predict_proba(frame)
    ours = solve(jax.jit, aggregation.dawid_skene, matrix, shrinkage=0.0).probabilities
    np.testing.assert_allclose(ours, theirs.sort_index().sort_index(axis=1), atol=1e-4)


@pytest.mark.parametrize("name", ["majority_vote", "dawid_skene", "glad", "mace", "bwa"])
def test_wrong_shapes_are_named_and_a_prior_may_broadcast(matrix, name):
    model_fn, answers = getattr(aggregation, name), Annotations.from_matrix(matrix)
    with pytest.raises(ValueError, match=r"gold must be \[I\]"):
        model_fn(answers, gold=np.zeros(ITEMS + 1, int))
    with pytest.raises(TypeError, match=r"log_prior must be \[I, K\]"):
        model_fn(answers, log_prior=np.zeros((ITEMS, CLASSES + 1)))
    with pytest.raises(ValueError, match="item must be"):
        model_fn(dataclasses.replace(answers, item=answers.item[1:]))
    for shape in (CLASSES,), (1, CLASSES):
        found = jax.eval_shape(model_fn, answers, log_prior=np.zeros(shape))
        chex.assert_shape(found.probabilities, (ITEMS, CLASSES))


def test_sums_in_chunks_equal_sums_at_once(matrix, monkeypatch):
    monkeypatch.setattr(sums, "_CHUNK_VALUES", 64)
    beliefs = vote_shares(matrix)
    found = jax.jit(sums.sum_to_cells)(beliefs, Annotations.from_matrix(matrix))
    np.testing.assert_allclose(found, expected_counts(matrix, beliefs), atol=1e-5)
