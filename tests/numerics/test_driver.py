import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import chisquare

from jaxcrowd.numerics import iterate
from jaxcrowd.numerics.draws import dropout, shuffled_indices


class TestIterate(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_vmapped_solves_each_stop_at_their_own_iteration(self):
        def solve(start):
            return iterate(lambda x: (x / 2,) * 3, start, max_iterations=4, tolerance=1.0)

        solution = self.variant(jax.vmap(solve))(jnp.array([4.0, 64.0, jnp.nan]))
        assert solution.num_iterations.tolist() == [2, 4, 1]
        assert solution.converged.tolist() == [True, False, False]
        np.testing.assert_array_equal(solution.objective[0], [2, 1, np.nan, np.nan])


@pytest.mark.parametrize("size", [2, 37])
def test_shuffles_are_permutations_with_even_positions_and_neighbours(size):
    keys = jax.random.split(jax.random.key(0), 3000)
    orders = np.asarray(jax.jit(jax.vmap(lambda key: shuffled_indices(key, size)))(keys))
    assert (np.sort(orders) == np.arange(size)).all()
    assert chisquare(np.bincount(orders[:, 0])).pvalue > 1e-3
    gaps = np.bincount((orders[:, 1] - orders[:, 0]) % size)[1:]
    assert size == 2 or chisquare(gaps).pvalue > 1e-3


def test_dropout_keeps_the_mean_and_drops_units_independently():
    keys = jax.random.split(jax.random.key(0), 4000)
    values = np.asarray(jax.jit(jax.vmap(lambda key: dropout(key, jnp.ones((4, 8)), 0.2)))(keys))
    assert set(np.unique(values)) == {0, 1.25}
    np.testing.assert_allclose(values.mean(0), 1, atol=0.035)
    correlations = np.corrcoef(values.reshape(len(keys), -1).T) - np.eye(32)
    assert np.abs(correlations).max() < 0.07
