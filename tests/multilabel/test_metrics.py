import chex
import jax
import numpy as np
import pytest
from absl.testing import parameterized
from sklearn import metrics as sk

from jaxcrowd import metrics


def every_metric(scores, truth):
    rules = (scores > 0, metrics.top_true_k(scores, truth))
    decided = (metrics.macro_f1, metrics.micro_f1, metrics.hamming_loss)
    ranked = (metrics.average_precision, metrics.ranking_loss)
    return (
        rules,
        [[fn(p, truth) for fn in decided] for p in rules],
        [fn(scores, truth) for fn in ranked],
    )


class TestMetrics(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    @parameterized.parameters(*range(4))
    def test_agree_with_scikit_learn_with_ties_and_empty_sets(self, seed):
        rng = np.random.default_rng(seed)
        truth = rng.random((40, 6)) < 0.3
        truth[0], truth[1] = False, seed % 2
        scores = np.round(rng.normal(size=truth.shape) + truth, seed % 3)
        if seed == 2:
            truth[:, 0], scores[:, 0] = False, -9
        rules, decided, ranked = jax.device_get(self.variant(every_metric)(scores, 2 * truth - 1))
        for present, values in zip(rules, decided, strict=True):
            f1 = [
                sk.f1_score(truth, present, average=a, zero_division=0) for a in ("macro", "micro")
            ]
            np.testing.assert_allclose(values, [*f1, sk.hamming_loss(truth, present)], atol=1e-6)
        expected = (
            sk.label_ranking_average_precision_score(truth, scores),
            sk.label_ranking_loss(truth, scores),
        )
        np.testing.assert_allclose(ranked, expected, atol=1e-6)
        top = rules[1]
        np.testing.assert_array_equal(top.sum(1), truth.sum(1))
        assert (np.where(top, scores, np.inf).min(1) >= np.where(top, -np.inf, scores).max(1)).all()

    @chex.variants(with_jit=True, without_jit=True)
    def test_calibration_error_bins_the_top_probability_and_skips_unknown_items(self):
        probabilities = np.array([[0.95, 0.05], [0.08, 0.92], [0.65, 0.35], [1.0, 0.0], [0.6, 0.4]])
        error = self.variant(metrics.calibration_error)(probabilities, np.array([0, 0, 0, 0, -1]))
        assert error == pytest.approx((abs(2 - 2.87) + 0.35) / 4)


def test_shapes_must_match():
    with pytest.raises(ValueError, match="items, classes"):
        metrics.micro_f1(np.ones((3, 1)), np.ones((3, 2)))
