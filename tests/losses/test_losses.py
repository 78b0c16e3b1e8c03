import subprocess
import sys

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from absl.testing import parameterized
from scipy.special import softmax

from jaxcrowd import losses

B, M, K = 6, 4, 3
NAMES = ["union_a", "union_b", "crowd_layer", "speelfc"]
each_loss = pytest.mark.parametrize("name", NAMES)


def problem(seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, K, (B, M))
    labels[0], labels[:, 0] = -1, -1
    return rng.normal(size=(B, K)), rng.normal(size=(M, K, K)), labels


def literal(name, logits, transition, labels):
    """The paper's equations, an item and an annotator at a time."""
    values = []
    for p, answers in zip(softmax(logits, axis=1), labels, strict=True):
        union = np.concatenate([np.arange(K) == label for label in answers])
        stacked = np.concatenate(list(transition))
        predicted = {
            "union_a": softmax(stacked @ p),
            "union_b": softmax(stacked, axis=0) @ p,
            "crowd_layer": np.concatenate([softmax(t @ p) for t in transition]),
            "speelfc": np.concatenate([softmax(t, axis=0) @ p for t in transition]),
        }[name]
        values.append(-(union @ np.log(predicted)))
    return np.array(values)


def value_and_grad(name):
    loss_fn = getattr(losses, name)
    return jax.jit(jax.value_and_grad(lambda *args: loss_fn(*args).sum(), argnums=(0, 1)))


class TestValues(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    @parameterized.parameters(*NAMES)
    def test_matches_the_equation_dense_and_sparse_under_vmap(self, name):
        problems = [problem(seed) for seed in range(5)]
        logits, transition, labels = map(np.stack, zip(*problems, strict=True))
        expected = [literal(name, *args) for args in problems]
        loss_fn = self.variant(jax.vmap(getattr(losses, name)))
        np.testing.assert_allclose(loss_fn(logits, transition, labels), expected, rtol=1e-5)
        annotators = np.random.default_rng(0).random(labels.shape).argsort(-1)
        shuffled = np.take_along_axis(labels, annotators, -1)
        sparse = loss_fn(logits, transition, shuffled, np.where(shuffled < 0, -1, annotators))
        np.testing.assert_allclose(sparse, expected, rtol=1e-5)

    @chex.variants(with_jit=True, without_jit=True)
    def test_an_index_out_of_range_is_never_clamped(self):
        logits, transition, labels = problem()
        labels[1, 1], labels[2, 1], labels[3, 1] = K, -2, 0
        annotators = np.tile(np.arange(M), (B, 1))
        annotators[3, 1] = M
        values = self.variant(losses.union_b)(logits, transition, labels, annotators)
        assert np.isnan(values).tolist() == [False, True, True, True, False, False]

    @chex.variants(with_jit=True, without_jit=True)
    def test_doctor_net(self):
        heads, labels = np.random.default_rng(0).normal(size=(B, M, K)), problem()[2]
        expected = [
            -sum(np.log(softmax(heads[i, j])[y]) for j, y in enumerate(labels[i]) if y >= 0)
            for i in range(B)
        ]
        loss_fn, backwards = self.variant(losses.doctor_net), np.tile(np.arange(M)[::-1], (B, 1))
        np.testing.assert_allclose(loss_fn(heads, labels), expected, rtol=1e-5)
        np.testing.assert_allclose(loss_fn(heads, labels[:, ::-1], backwards), expected, rtol=1e-5)
        gradient = np.asarray(
            self.variant(jax.grad(lambda h: loss_fn(h, labels).sum()))(1e4 * heads)
        )
        assert np.isfinite(gradient).all() and not gradient[labels < 0].any()

    @chex.variants(with_jit=True, without_jit=True)
    def test_eq_8_uses_each_items_own_answers_and_is_indexed_given_true(self):
        labels = problem(3)[2]
        votes = np.array([[np.sum(row == k) for k in range(K)] for row in labels])
        shares = votes / np.maximum(votes.sum(1, keepdims=True), 1)
        expected = np.empty((M, K, K))
        for j, given, true in np.ndindex(M, K, K):
            expected[j, given, true] = (
                shares[labels[:, j] == given, true].sum() / shares[:, true].sum()
            )
        found = self.variant(lambda x: losses.confusion_init(x, num_classes=K))(labels)
        np.testing.assert_allclose(found, np.log(np.maximum(expected, 1e-6)), atol=1e-5)

    @chex.variants(with_jit=True, without_jit=True)
    def test_log_identity_carries_the_shares_of_answers(self):
        start = self.variant(lambda n: losses.log_identity_init(2, 100, num_answers=n))(
            np.array([3, 1])
        )
        np.testing.assert_allclose(np.exp(start).sum(1), [[0.75] * 100, [0.25] * 100], rtol=1e-4)
        assert np.exp(start)[0, 7, 7] == pytest.approx(0.75 * 0.8)


@each_loss
def test_gradients(name):
    logits, transition, labels = problem()
    fn = value_and_grad(name)
    _, (by_logits, by_transition) = fn(logits, transition, labels)
    a, b, _ = problem(1)
    up, down = (literal(name, logits + h * a, transition + h * b, labels) for h in (1e-5, -1e-5))
    slope = np.vdot(by_logits, a) + np.vdot(by_transition, b)
    assert slope == pytest.approx((up - down).sum() / 2e-5, rel=1e-3)
    assert not np.asarray(by_logits)[0].any()

    value, gradients = fn(logits, transition, np.full_like(labels, -1))
    assert value == 0 and not any(np.any(gradient) for gradient in gradients)

    extreme = fn(1e4 * np.sign(logits), 1e4 * np.sign(transition), labels)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(extreme))


@each_loss
def test_bfloat16_is_finite_and_close(name):
    logits, transition, labels = problem()
    fn = value_and_grad(name)
    for scale in (1e4, 1):
        half = [(scale * x).astype(jnp.bfloat16) for x in (logits, transition)]
        value, gradients = fn(*half, labels)
        assert all(np.isfinite(np.float32(leaf)).all() for leaf in (value, *gradients))
    assert value == pytest.approx(literal(name, logits, transition, labels).sum(), rel=0.02)


@each_loss
def test_wrong_arguments_name_the_expected_shape(name):
    logits, transition, labels = problem()
    for args, message in [
        ((logits[0], transition, labels), r"\[B, K\]"),
        ((logits, transition.reshape(-1, K), labels), r"\[M, 3, 3\]"),
        ((logits, transition, labels[:, 1:]), r"\(6, 4\)"),
        ((logits, transition, labels[1:]), r"\[6, R\]"),
        ((logits, transition, labels, labels[:, 1:]), r"\(6, 4\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            jax.eval_shape(getattr(losses, name), *args)
    with pytest.raises(TypeError, match="integers"):
        jax.eval_shape(getattr(losses, name), logits, transition, labels * 1.0)


@pytest.mark.parametrize("init_fn", [losses.identity_init, losses.log_identity_init])
def test_a_training_step_from_a_starting_value_is_traced_once(init_fn):
    logits, _, labels = problem()
    chex.clear_trace_counter()

    @jax.jit
    @chex.assert_max_traces(n=1)
    def step(transition):
        return transition - jax.grad(lambda t: losses.union_b(logits, t, labels).sum())(transition)

    assert step(step(init_fn(M, K))).shape == (M, K, K)


def test_importing_loads_nothing_heavy_and_changes_no_setting():
    code = (
        "import sys, jax; before = dict(jax.config.values); import jaxcrowd.losses;"
        "assert dict(jax.config.values) == before;"
        "assert not {'flax', 'polars', 'pandas', 'matplotlib', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
