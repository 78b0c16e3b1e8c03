import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxcrowd import losses

COLUMNS = np.random.default_rng(0).random((7, 9, 4), np.float32)


def plain(columns):
    return jnp.linalg.slogdet(columns.T @ columns + 1e-3 * jnp.eye(4))[1]


@pytest.mark.parametrize("derived", [lambda fn: fn, jax.grad, jax.jacfwd, jax.hessian])
def test_the_volume_s_derivatives_are_those_of_a_plain_determinant(derived):
    ours, theirs = (jax.jit(jax.vmap(derived(fn)))(COLUMNS) for fn in (losses.log_volume, plain))
    np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=1e-3)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU's batched calls deadlock")
@pytest.mark.parametrize(
    "fn",
    [
        jax.vmap(jax.grad(losses.log_volume)),
        jax.grad(lambda columns: jax.vmap(losses.log_volume)(columns).sum()),
    ],
)
def test_the_volumes_of_many_runs_are_factored_one_at_a_time(fn):
    program = str(jax.make_jaxpr(fn)(COLUMNS))
    assert set(re.findall(r"f32\[([\d,]+)\] = (cholesky|triangular_solve)", program)) == {
        ("4,4", "cholesky"),
        ("4,4", "triangular_solve"),
    }
