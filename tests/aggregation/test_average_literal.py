"""`auto`'s average against the formulas of the manual, written out answer by answer."""

from itertools import permutations

import jax
import numpy as np
import pytest
from scipy.special import softmax

from jaxcrowd import Annotations
from jaxcrowd.aggregation.average import average
from jaxcrowd.aggregation.gold_models import gold_only
from jaxcrowd.constants import CONSTANTS as C

ITEMS, K = 70, 3
EYE = np.eye(K)
MODEST = (1 + 1 / K) / 2
pytestmark = pytest.mark.optimised


def normalised(x):
    return x / x.sum(-1, keepdims=True)


def coin(accuracy, label):
    return np.where(np.arange(K) == label, accuracy, (1 - accuracy) / (K - 1))


class Literal:
    """`on[i]` maps each annotator of item i to their label."""

    def __init__(self, matrix, gold, tilt):
        self.on = [{m: g for m, g in enumerate(row) if g >= 0} for row in matrix]
        self.size, self.gold, self.tilt = matrix.shape[1], gold, tilt
        self.several = [i for i, answers in enumerate(self.on) if len(answers) > 1]
        known = [i for i in range(ITEMS) if self.on[i] and tilt[i].any()]
        self.checked = sorted({*self.several, *known})
        self.given = self.counts(np.tile(EYE[0], (ITEMS, 1)))[:, :, 0]
        self.habit = normalised(self.given + 0.5 / K)
        self.variety = (1 - (self.habit**2).sum(1)) / (1 - 1 / K)

    def counts(self, q, without=None):
        counts = np.zeros((self.size, K, K))
        for i in self.checked:
            for m, g in self.on[i].items():
                counts[m, g] += q[i] * (i != without)
        return counts

    def belief(self, i, scores):
        return EYE[self.gold[i]] if self.gold[i] >= 0 else softmax(scores + self.tilt[i])

    def kappa(self):
        observed, labels = 0, np.zeros(K)
        for i in self.several:
            given = list(self.on[i].values())
            observed += sum(a != b for a, b in permutations(given, 2)) / (len(given) - 1)
            labels += np.bincount(given, minlength=K)
        expected = labels.sum() * (1 - (normalised(labels) ** 2).sum())
        return (max(expected - observed - expected**0.5, 0) + C.crowd_prior / 4) / (
            expected + C.crowd_prior
        )

    @staticmethod
    def accuracy(right, answers, all_right, all_answers):
        crowd = (all_right + C.crowd_prior * MODEST) / (all_answers + C.crowd_prior)
        return (right + C.annotator_prior * crowd) / (answers + C.annotator_prior)

    def start(self):
        q = np.full((ITEMS, K), 1e-20)
        for i, answers in enumerate(self.on):
            q[i] += sum(self.variety[m] * EYE[g] for m, g in answers.items())
        return np.where(self.gold[:, None] >= 0, EYE[self.gold], normalised(q))

    def confusion(self, m, counts, everything, matrices):
        """`[given, true]`. The crowd's figures come from `everything`, the item included."""
        totals = np.einsum("mkk", everything).sum(), everything.sum()
        accuracy = self.accuracy(np.trace(counts[m]), counts[m].sum(), *totals)
        base = np.stack([coin(accuracy, g) for g in range(K)])
        shrunk = counts[m] + C.annotator_prior * base
        return shrunk / shrunk.sum(0) if matrices else base

    def terms(self, i, counts, everything, local, matrices):
        """The log prior of item i, and the likelihood of each of its answers."""
        overall, mix = normalised(everything.sum((0, 1)) + 1), np.full(K, 1e-20)
        for m in self.on[i] if local else ():
            mix += (counts[m].sum(0) + C.crowd_prior * overall) / (
                everything[m].sum() + C.crowd_prior
            )
        chances = {
            m: self.confusion(m, counts, everything, matrices)[g] for m, g in self.on[i].items()
        }
        return np.log(normalised(mix)), chances

    def learned(self, q, *kind):
        for _ in range(100):
            counts, old = self.counts(q), q
            terms = [self.terms(i, counts, counts, *kind) for i in range(ITEMS)]
            q = np.array([self.belief(i, self.score(*each)) for i, each in enumerate(terms)])
            if np.abs(q - old)[self.checked].sum(1).mean() / 2 <= 1e-4:
                break
        return q, [self.terms(i, self.counts(q, i), self.counts(q), *kind) for i in range(ITEMS)]

    def shifted(self, terms):
        """The unchecked items' log priors, moved until they match those items' posteriors."""
        items, shift = (
            [i for i in range(ITEMS) if self.on[i] and i not in self.checked],
            np.zeros(K),
        )
        priors = np.reshape([terms[i][0] for i in items], (-1, K))
        scores = np.reshape([self.score(*terms[i]) for i in items], (-1, K))
        usual = normalised(softmax(priors, 1).sum(0) + 1e-20)
        for _ in range(100):
            found = softmax(scores + shift, 1).sum(0) + C.crowd_prior * usual
            expected = softmax(priors + shift, 1).sum(0)
            shift += np.log(found / (expected + C.crowd_prior * normalised(usual * np.exp(shift))))
        return [(prior + shift * (i in items), own) for i, (prior, own) in enumerate(terms)]

    def coverage(self, i):
        if i in self.checked or not self.on[i]:
            return 1
        ((m, g),) = self.on[i].items()
        everything = [answers[m] for answers in self.on if m in answers]
        fair = self.given[m].sum() * everything.count(g) / len(everything)
        return min((self.given[m, g] + C.annotator_prior) / (fair + C.annotator_prior), 1)

    @staticmethod
    def score(log_prior, chances, without=None):
        return log_prior + sum(np.log(chances[m]) for m in chances if m != without)

    def fit(self, terms):
        return sum(
            self.variety[m] * np.log(self.belief(i, self.score(*terms[i], m)) @ terms[i][1][m])
            for i in self.checked
            for m in self.on[i]
        )

    def habit_fit(self, prior):
        pooled = normalised(self.given.sum(0) + 1)
        return sum(
            self.variety[m]
            * np.log((self.given[m, g] - 1 + prior * pooled[g]) / (self.given[m].sum() - 1 + prior))
            for i in self.checked
            for m, g in self.on[i].items()
        )

    def z(self):
        p = normalised(self.given.sum(0) + 1)
        spread = np.diag(p) - np.outer(p, p)
        shape, total, variance = np.trace(spread @ spread) / np.trace(spread) ** 2, 0, 0
        for i in self.several:
            for (a, g), (b, h) in permutations(self.on[i].items(), 2):
                weight = 1 / (len(self.on[i]) - 1)
                total += weight * (EYE[g] - self.habit[a]) @ (EYE[h] - self.habit[b])
                variance += 2 * shape * weight**2 * np.prod(1 - (self.habit[[a, b]] ** 2).sum(1))
        return total / np.sqrt(variance + 1)

    def correlation(self, q, matrices):
        counts, product, square = self.counts(q), 0, 0
        recall = [np.diag(self.confusion(m, counts, counts, matrices)) for m in range(self.size)]
        for i in (i for i in self.several if self.gold[i] < 0):
            residuals = [EYE[g] - recall[m] for m, g in self.on[i].items()]
            product += sum(q[i] @ (a * b) for a, b in permutations(residuals, 2)) / (
                len(residuals) - 1
            )
            square += sum(q[i] @ a**2 for a in residuals)
        return max(product, 0) / (square + C.crowd_prior)

    def average(self, matrices):
        accuracy = np.sqrt(self.kappa()) * (1 - 1 / K) + 1 / K
        models = [[(np.zeros(K), {m: coin(accuracy, g) for m, g in on.items()}) for on in self.on]]
        for kind in (False, False), (True, False), (True, matrices):
            q, terms = self.learned(self.start(), *kind)
            models.append(terms)
        rho, z = self.correlation(q, matrices), self.z()
        gains = np.array(list(map(self.fit, models))) - max(map(self.habit_fit, (0.5, 5, 50, 1e9)))
        doubt, margin = 1 - np.clip(z / C.significance, 0, 1) ** 2, C.significance**2
        weights = []
        for index, freedom in enumerate((0, 1, 1, K * (K - 1))):
            used = sum(
                v * freedom * n / max(n + freedom, 1)
                for v, n in zip(self.variety, self.given.sum(1), strict=True)
            )
            earned = max(gains[index] - 2 * doubt * used, 0 if index else margin)
            better = np.clip((gains[index] - gains[0]) / C.significance - 1, 0, 1) if index else 1
            weights.append(better * earned ** (C.sharpness / (1 + rho / C.correlation)))
        weights = normalised(np.array(weights) * [1, 1, 1, matrices])
        heat = [1 + C.tempering * (rho + C.correlation) * max(len(on) - 1, 0) for on in self.on]
        models[2:] = map(self.shifted, models[2:])
        each = np.array(
            [[softmax(self.score(*m[i]) / heat[i]) for i in range(ITEMS)] for m in models]
        )
        covered = np.array([[self.coverage(i)] for i in range(ITEMS)])
        each = covered * each + (1 - covered) * each[0]
        guessing = doubt * max(1 - 10 * self.kappa(), 0) / 2
        each = (1 - guessing) * each + guessing / K
        return np.tensordot(weights, each, 1), each, weights, self.kappa(), z, rho


def job(simulate, seed, skills):
    matrix, truth = simulate(seed, skills, num_items=ITEMS, answered=0.65)
    hard = np.arange(ITEMS) % 5 == 0  # So that errors correlate.
    matrix[hard] = np.where(
        matrix[hard] >= 0, np.random.default_rng(0).integers(K, size=matrix[hard].shape), -1
    )
    matrix[1] = -1
    matrix[2::6] = 1, *[-1] * (len(skills) - 1)  # Single answers, and not a fair sample of them.
    return matrix, truth


def padded(matrix):
    a = Annotations.from_matrix(matrix, num_classes=K)
    columns = (
        np.pad(c, (0, matrix.size - len(c)), constant_values=v)
        for c, v in ((a.item, 0), (a.annotator, 0), (a.label, -1))
    )
    return Annotations(*columns, *matrix.shape, K)


UNEVEN, WEAK = [0.98, 0.9, 0.9, 0.4, 0.4, 0.3, 0.7], [0.9, 0.85, 0.4, 0.35, 0.3, 0.4, 0.5]
compiled = jax.jit(average, static_argnames="matrices")


@pytest.mark.parametrize(
    ("skills", "num_gold", "features", "matrices"),
    [
        (UNEVEN, 0, False, True),
        (WEAK, 0, False, True),
        (UNEVEN, 15, False, True),
        (UNEVEN, 15, True, True),
        (UNEVEN, 15, True, False),
    ],
)
def test_the_average(simulate, skills, num_gold, features, matrices):
    matrix, truth = job(simulate, 0, skills)
    gold = np.where(np.arange(ITEMS) < num_gold, truth, -1)
    tilt = features * (EYE[truth] + np.random.default_rng(1).normal(size=(ITEMS, K)))
    found = compiled(padded(matrix), gold=gold, log_prior=tilt, matrices=matrices)
    expected = Literal(matrix, gold, tilt).average(matrices)
    if skills is UNEVEN:
        assert np.count_nonzero(expected[2] > 0.01) >= 3
    else:
        assert 0 < expected[4] < C.significance and expected[3] < 0.1
    for name, value, literal in zip(found._fields, found, expected, strict=False):
        np.testing.assert_allclose(value, literal, atol=2e-3, err_msg=name)


def test_the_models_from_gold_alone(simulate):
    matrix, truth = job(simulate, 1, UNEVEN)
    gold = np.where(np.arange(ITEMS) < 25, truth, -1)
    expected = np.full((2, ITEMS, K), 1 / K)
    for i in range(ITEMS):
        counts = np.zeros((len(UNEVEN), K, K))
        for other, m in zip(*np.nonzero((matrix >= 0) & (gold >= 0)[:, None]), strict=True):
            counts[m, matrix[other, m], gold[other]] += other != i
        pooled = counts.sum(0) + C.annotator_prior * np.stack([coin(MODEST, g) for g in range(K)])
        own = counts + C.annotator_prior * pooled / pooled.sum(0)
        who = np.flatnonzero(matrix[i] >= 0)
        scores = np.log(own / own.sum(1, keepdims=True))[who, matrix[i, who]].sum(0)
        expected[0, i] = softmax(scores / np.sqrt(max(len(who), 1)))
        answers = counts.sum((1, 2))[who]
        accuracy = np.einsum("mkk->m", counts)[who] + C.annotator_prior * MODEST
        chances = list(map(coin, accuracy / (answers + C.annotator_prior), matrix[i, who]))
        if chances:
            expected[1, i] = softmax(answers * [p @ np.log(K * p) for p in chances]) @ chances
    np.testing.assert_allclose(
        jax.jit(gold_only)(padded(matrix), gold=gold)[0], expected, atol=1e-5
    )
