import re

import chex
import jax
import numpy as np
import pytest
from absl.testing import parameterized

from benchmarks.cria_speed import numpy_cria
from jaxcrowd.multilabel import cria, feature_space, predict_answers, signed_vote, valued_vote
from jaxcrowd.numerics.low_rank import fold, svt, unfold

SWEEPS = 40
RNG = np.random.default_rng(0)
ANSWERS = np.sign(RNG.normal(size=(30, 4, 1)) + 0.6 * RNG.normal(size=(30, 4, 5))) * (
    RNG.random((30, 4, 5)) < 0.5
)
NARROW = RNG.normal(size=(30, 4)) @ RNG.normal(size=(4, 6))  # Of rank 4.
FEATURES = {
    "none": None,
    "narrow": NARROW,
    "broad": RNG.normal(size=(30, 22)),
    "wide": RNG.normal(size=(30, 50)),
}


def solve(space, alpha=(1 / 3,) * 3, beta=(0.1,) * 3, tolerance=-1.0, answers=ANSWERS, **options):
    weights = {"alpha": np.array(alpha), "beta": np.array(beta), "tolerance": tolerance}
    return jax.device_get(cria(answers, space, max_iterations=SWEEPS, **weights, **options))


def test_fold_undoes_unfold():
    for mode in range(3):
        np.testing.assert_array_equal(unfold(ANSWERS, mode)[1], ANSWERS.take(1, mode).ravel())
        np.testing.assert_array_equal(fold(unfold(ANSWERS, mode), mode, ANSWERS.shape), ANSWERS)


class TestParts(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    @parameterized.product(threshold=[0.0, 1e-3, 0.1, 3.0, 1e3], wide=[False, True])
    def test_svt_equals_a_float64_svd_on_a_rank_deficient_matrix(self, threshold, wide):
        matrix = NARROW.T if wide else NARROW
        left, singular, right = np.linalg.svd(matrix, full_matrices=False)
        expected = (left * np.maximum(singular - threshold, 0)) @ right
        fit = self.variant(svt)(matrix, threshold)
        np.testing.assert_allclose(fit.value, expected, atol=2e-5)
        assert fit.distance == pytest.approx(np.sum((matrix - expected) ** 2), rel=1e-3, abs=1e-3)

    @chex.variants(with_jit=True, without_jit=True)
    def test_prediction_is_the_papers_w_or_a_ridge_with_a_free_intercept(self):
        space, new = feature_space(NARROW), NARROW[:3] + NARROW[3:6]
        tensor, item_fit = solve(space).value
        predict = self.variant(predict_answers)
        np.testing.assert_allclose(
            predict(item_fit, space, NARROW[:3], ridge=0.0), item_fit[:3], atol=1e-4
        )
        centred, rows = NARROW - NARROW.mean(0), tensor.reshape(30, -1)
        weights = np.linalg.solve(centred.T @ centred + 7 * np.eye(6), centred.T @ rows)
        expected = (new - NARROW.mean(0)) @ weights + rows.mean(0)
        np.testing.assert_allclose(
            predict(tensor, space, new, ridge=7.0).reshape(3, -1), expected, atol=1e-4
        )

    @chex.variants(with_jit=True, without_jit=True)
    def test_the_two_votes_can_disagree(self):
        tensor = np.array([[[0.9, -0.1, -0.2]]])
        assert self.variant(valued_vote)(tensor) == pytest.approx(0.2)
        assert self.variant(signed_vote)(tensor) == pytest.approx(-1 / 3)


@pytest.mark.parametrize("beta", [(0.1,) * 3, (0.3, 0.1, 0.6), (300.0,) * 3, (1e-3,) * 3])
@pytest.mark.parametrize("name", FEATURES)
def test_matches_literal_numpy_never_rises_and_keeps_the_observed(name, beta):
    features, alpha, basis = FEATURES[name], (0.5, 0.2, 0.3), None
    if features is not None:
        design = np.column_stack([features, np.ones(30)])
        basis = np.linalg.svd(design)[0][:, : np.linalg.matrix_rank(design)]
    solution = solve(None if features is None else feature_space(features), alpha, beta)
    tensor, objective, _ = numpy_cria(ANSWERS, basis, sweeps=SWEEPS, alpha=alpha, beta=beta)
    np.testing.assert_allclose(solution.value.tensor, tensor, atol=1e-4)
    np.testing.assert_allclose(solution.objective, objective, rtol=1e-4)
    assert (np.diff(solution.objective) <= 1e-5 * objective[0]).all()
    np.testing.assert_array_equal(solution.value.tensor[ANSWERS != 0], ANSWERS[ANSWERS != 0])
    assert not solution.converged


def test_stops_at_the_first_small_relative_change():
    solution, changes = solve(None, tolerance=0.01), numpy_cria(ANSWERS, None, sweeps=SWEEPS)[2]
    assert solution.converged and solution.num_iterations == np.argmax(changes <= 0.01) + 1
    assert solve(None, tolerance=0.01, start=solution.value.tensor).num_iterations == 1


def test_apgd_agrees_with_the_closed_form():
    space = feature_space(NARROW)
    closed, iterated = solve(space), solve(space, solver="apgd")
    np.testing.assert_allclose(iterated.objective, closed.objective, rtol=1e-5)
    np.testing.assert_allclose(iterated.value.tensor, closed.value.tensor, atol=1e-3)


def test_vmaps_over_masks_and_penalties():
    answers = ANSWERS * (np.random.default_rng(1).random((2, *ANSWERS.shape)) < 0.7)
    betas = np.array([[0.1] * 3, [1.0] * 3])
    together = jax.vmap(lambda a, b: cria(a, beta=b, max_iterations=SWEEPS))(answers, betas)
    for run in range(2):
        alone = solve(None, beta=betas[run], tolerance=0.01, answers=answers[run])
        assert together.num_iterations[run] == alone.num_iterations
        np.testing.assert_allclose(together.value.tensor[run], alone.value.tensor, atol=1e-4)


def test_vmapping_batches_no_lapack_call_for_those_can_deadlock():
    program = str(jax.make_jaxpr(jax.vmap(cria))(np.stack([ANSWERS] * 7)))
    assert sorted(re.findall(r"f32\[([\d,]+)\] \w+:f32\[[\d,]+\] = eigh", program)) == [
        "20,20",
        "4,4",
        "5,5",
    ]


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="features of 10 items"):
        cria(ANSWERS, feature_space(NARROW[:10]))
    with pytest.raises(ValueError, match="finite"):
        feature_space([[np.nan]])
