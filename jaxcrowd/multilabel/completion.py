"""CRIA: completing the tensor of answers under low-rank penalties (Li and Jiang, 2018).

Tensors are `[items, classes, annotators]`, with 1 for yes, -1 for no and 0 for not asked.
"""

from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxcrowd.multilabel.features import FeatureSpace
from jaxcrowd.numerics.loop import Solution, iterate
from jaxcrowd.numerics.low_rank import Thresholded, fold, svt, unfold
from jaxcrowd.numerics.precision import exact_matmul
from jaxcrowd.numerics.shapes import check_shape

Solver = Literal["closed_form", "apgd"]
_APGD_ITERATIONS = 100


class Completion(NamedTuple):
    """CRIA's estimate.

    Attributes:
        tensor: `X`, with the observed entries as given.
        item_fit: The low-rank fit along the items, folded: `F W`, or `M_1` without features.
    """

    tensor: jax.Array
    item_fit: jax.Array


@partial(jax.jit, static_argnames=("solver", "max_iterations"))
def cria(
    answers: ArrayLike,
    space: FeatureSpace | None = None,
    *,
    alpha: ArrayLike = 1 / 3,
    beta: ArrayLike = 0.1,
    tolerance: ArrayLike = 1e-2,
    max_iterations: int = 200,
    solver: Solver = "closed_form",
    start: ArrayLike | None = None,
) -> Solution[Completion]:
    """Algorithm 1: minimises `sum_k alpha_k |M_k|_* + beta_k |X_(k) - M_k|² / 2`, `X` being
    fixed where observed (Eq. 2), and `M_1 = F W` if there are features (Eq. 3).

    A sweep thresholds the three unfoldings at `alpha / beta`, then averages them (Eq. 5).

    Args:
        answers: `[items, classes, annotators]`.
        space: From `feature_space`.
        alpha: The weight of the trace norms: one, or one for each axis.
        beta: The weight of the squared distances, likewise.
        tolerance: On the relative change of `X` in a sweep.
        max_iterations: The most sweeps.
        solver: For Eq. 7; "apgd" is the paper's iteration, which reaches the closed form.
        start: An earlier `X` to continue from.

    >>> answers = jnp.ones((6, 2, 3)).at[0, 0, 0].set(0)
    >>> bool(cria(answers, beta=1.0).value.tensor[0, 0, 0] > 0.5)
    True
    """
    given = jnp.asarray(answers, float)
    check_shape("answers", given, (None, None, None), "[items, classes, annotators]")
    if space is not None:
        name = f"answers with features of {len(space.basis)} items"
        check_shape(name, given, (len(space.basis), ...), "[items, classes, annotators]")
    if solver not in ("closed_form", "apgd"):
        raise ValueError(f"solver must be 'closed_form' or 'apgd', got {solver!r}")
    alphas, betas = (jnp.broadcast_to(jnp.asarray(w, float), 3) for w in (alpha, beta))
    thresholds = alphas / betas

    # An entry that was not asked is no input, and so gets no gradient.
    first = jnp.where(given != 0, given, 0 if start is None else jnp.asarray(start, float))
    # The sweeps keep the items last: every unfolding then has long, contiguous rows.
    given, first = jnp.moveaxis(given, 0, -1), jnp.moveaxis(first, 0, -1)

    def sweep(state: Completion) -> tuple[Completion, jax.Array, jax.Array]:
        old, size = state.tensor, jnp.sum(state.tensor**2)
        fits = (
            _fit_items(state, size, space, thresholds[0], solver),
            _fit_axis(old, 0, thresholds[1]),
            _fit_axis(old, 1, thresholds[2]),
        )
        mean = sum(betas[k] / betas.sum() * fit.value for k, fit in enumerate(fits))
        new = jnp.where(given != 0, given, mean)
        moved = jnp.sum((new - old) ** 2)
        before = sum(
            alphas[k] * f.trace_norm + betas[k] / 2 * f.distance for k, f in enumerate(fits)
        )
        # Eq. 5 minimises a quadratic exactly, so what it gains follows from how far it moves.
        objective = before - betas.sum() / 2 * moved
        return Completion(new, fits[0].value), objective, jnp.sqrt(moved / jnp.maximum(size, 1))

    state = Completion(first, jnp.zeros_like(first))
    solution = iterate(
        sweep, state, max_iterations=max_iterations, tolerance=tolerance, differentiable=True
    )
    return solution._replace(value=Completion(*(jnp.moveaxis(x, -1, 0) for x in solution.value)))


def signed_vote(tensor: ArrayLike) -> jax.Array:
    """CRIA_S (Eq. 8): the mean sign over annotators, `[items, classes]`."""
    return jnp.sign(jnp.asarray(tensor)).mean(axis=-1)


def valued_vote(tensor: ArrayLike) -> jax.Array:
    """CRIA_V (Eq. 9): the mean value over annotators, `[items, classes]`."""
    return jnp.asarray(tensor).mean(axis=-1)


def predict_answers(
    tensor: ArrayLike, space: FeatureSpace, features: ArrayLike, *, ridge: ArrayLike = 0.0
) -> jax.Array:
    """The answers that the crowd would give to new items, `fold(F_new W)`: vote on them.

    Args:
        tensor: What `W` is fitted to. `Completion.item_fit` with no ridge gives the paper's `W`
            (of least norm). With about as many features as items that one only interpolates:
            refit `Completion.tensor` with a ridge.
        space: That of the completion.
        features: `[new items, features]`.
        ridge: The penalty on `|W|²`, beside squared errors.
    """
    tensor, singular = jnp.asarray(tensor), jnp.asarray(space.singular)
    penalised = jnp.where(singular > 0, singular**2 + ridge, 1)
    projected = exact_matmul(jnp.asarray(features) - space.mean, space.directions)
    coordinates = projected * (singular / penalised)
    if space.coupling is not None:
        # Zero, but with the derivative of `(C'C + ridge)^-1 C'` at `C = S + coupling`.
        weights, mixed = projected / penalised, singular[:, None] * space.coupling
        coordinates += exact_matmul(weights, space.coupling.T)
        coordinates -= exact_matmul(weights, mixed + mixed.T) * (singular / penalised)
    rows = exact_matmul(
        coordinates + space.constant, exact_matmul(space.basis.T, unfold(tensor, 0))
    )
    return fold(rows, 0, (len(rows), *tensor.shape[1:]))


def _fit_axis(tensor: jax.Array, mode: int, threshold: jax.Array) -> Thresholded:
    """Eq. 6."""
    fit = svt(unfold(tensor, mode), threshold)
    return fit._replace(value=fold(fit.value, mode, tensor.shape))


def _fit_items(
    state: Completion,
    size: jax.Array,
    space: FeatureSpace | None,
    threshold: jax.Array,
    solver: Solver,
) -> Thresholded:
    """Eq. 7, transposed. `F W = U Z` has the trace norm of `Z`: threshold `U' X_(1)` to get `Z`."""
    shape = state.tensor.shape
    columns = state.tensor.reshape(-1, shape[-1])
    if space is None:
        fit = svt(columns, threshold)
        return fit._replace(value=fit.value.reshape(shape))
    if solver == "closed_form" and space.complement is not None:
        outside = exact_matmul(columns, space.complement)
        fit = svt(columns - exact_matmul(outside, space.complement.T), threshold)
        distance = fit.distance + jnp.sum(outside**2)
        return Thresholded(fit.value.reshape(shape), fit.trace_norm, distance)
    inside = exact_matmul(columns, space.basis)
    if solver == "closed_form":
        fit = svt(inside, threshold)
    else:
        start = exact_matmul(state.item_fit.reshape(columns.shape), space.basis)
        fit = _apgd(inside, start, threshold)
    value = exact_matmul(fit.value, space.basis.T).reshape(shape)
    return Thresholded(value, fit.trace_norm, fit.distance + size - jnp.sum(inside**2))


def _apgd(target: jax.Array, start: jax.Array, threshold: jax.Array) -> Thresholded:
    """Accelerated proximal gradient descent on `threshold |Z|_* + |target - Z|² / 2`."""
    State = tuple[Thresholded, jax.Array, jax.Array]
    length = 0.9  # A step of length 1 would be the closed form itself.

    def step(state: State) -> tuple[State, jax.Array, jax.Array]:
        last, ahead, momentum = state
        new, norm, _ = svt(ahead - length * (ahead - target), length * threshold)
        fit = Thresholded(new, norm, jnp.sum((target - new) ** 2))
        grown = (1 + jnp.sqrt(1 + 4 * momentum**2)) / 2
        ahead = new + (momentum - 1) / grown * (new - last.value)
        change = jnp.linalg.norm(new - last.value) / jnp.maximum(jnp.linalg.norm(new), 1)
        return (fit, ahead, grown), threshold * norm + fit.distance / 2, change

    state = (Thresholded(start, jnp.zeros(()), jnp.zeros(())), start, jnp.ones(()))
    solution = iterate(
        step, state, max_iterations=_APGD_ITERATIONS, tolerance=1e-5, differentiable=True
    )
    return solution.value[0]
