"""The sufficient statistics of `answer_model`, which add up over batches."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.ops import segment_sum

from jaxcrowd.annotations import Array, MultiLabelAnnotations
from jaxcrowd.multilabel.answer_model import AnswerModel, effect_factors
from jaxcrowd.multilabel.cells import Cells

# Past this many links, a saved state of lists of ticks keeps only those with a tick.
MAX_SAVED_LINKS = 1 << 16

Pair = tuple[jax.Array, jax.Array]


class AnswerSums(NamedTuple):
    """Expected counts under the posterior of the levels.

    How often each annotator's lists of ticks met each class at each level is kept as a product of
    two factors, which gives both its margins exactly at the rates of the time.

    Attributes:
        distances: `[level]`, how many cells have a level that far from their truth.
        counts: `[no or yes, level, links]`. The exposure takes a tick for a no as well, so a tick
            is minus one no here.
        annotator_exposure: `[level, annotators]`, one factor; None if all noes are explicit.
        class_exposure: `[level, classes]`, the other.
    """

    distances: Array
    counts: Array
    annotator_exposure: Array | None = None
    class_exposure: Array | None = None

    @property
    def num_answers(self) -> Array:
        """`[links]`, without the implied noes."""
        noes, yeses = self.counts.sum(axis=1)
        return yeses + noes.clip(0)


def exposures(sums: AnswerSums, model: AnswerModel) -> Pair:
    """The total rate `[level, ...]` of the implied noes of each annotator and of each class."""
    annotators, classes = effect_factors(model)
    if sums.annotator_exposure is None or sums.class_exposure is None:
        return jnp.zeros_like(annotators), jnp.zeros_like(classes)
    annotators, classes = annotators * sums.annotator_exposure, classes * sums.class_exposure
    return annotators * classes.sum(axis=1)[:, None], classes * annotators.sum(axis=1)[:, None]


def factored(exposure: Pair, model: AnswerModel) -> Pair:
    """The factors from which `exposures` gives these totals."""
    annotators, classes = effect_factors(model)
    total = jnp.maximum(exposure[1].sum(axis=1, keepdims=True), 1e-20)
    return exposure[0] / annotators, exposure[1] / total / classes


def added(first: AnswerSums, second: AnswerSums, model: AnswerModel) -> AnswerSums:
    """The sums of two batches over the same links."""
    distances, counts = first.distances + second.distances, first.counts + second.counts
    if first.annotator_exposure is None and second.annotator_exposure is None:
        return AnswerSums(distances, counts)
    exposure = jax.tree.map(jnp.add, exposures(first, model), exposures(second, model))
    return AnswerSums(distances, counts, *factored(exposure, model))


@jax.jit
def with_implied_noes(sums: AnswerSums, model: AnswerModel, cells: Cells) -> AnswerSums:
    """With the explicit noes moved to the exposure, which leaves a link without a yes empty."""
    annotators, classes = effect_factors(model)
    rates = sums.counts.sum(axis=0) * annotators[:, cells.link_annotator]
    rates = (rates * classes[:, cells.link_class]).T
    of_annotators, of_classes = exposures(sums, model)
    of_annotators += segment_sum(rates, cells.link_annotator, annotators.shape[1]).T
    of_classes += segment_sum(rates, cells.link_class, classes.shape[1]).T
    counts = jnp.stack([-sums.counts[1], sums.counts[1]])
    return AnswerSums(sums.distances, counts, *factored((of_annotators, of_classes), model))


class LinkedSums(NamedTuple):
    """`AnswerSums` on the host, without padding, beside the annotator and class of each link."""

    annotator: np.ndarray
    label: np.ndarray
    sums: AnswerSums

    @classmethod
    def of(
        cls, sums: AnswerSums, model: AnswerModel, cells: Cells, a: MultiLabelAnnotations
    ) -> Self:
        """Of the fit to `a`, in a size that follows the entries."""
        found = jax.tree.map(np.asarray, sums)
        if a.untagged_is_no and np.count_nonzero(found.num_answers) > MAX_SAVED_LINKS:
            found = jax.tree.map(np.asarray, with_implied_noes(sums, model, cells))
        kept = found.num_answers > 0
        found = found._replace(counts=found.counts[:, :, kept])
        if (exposure := found.annotator_exposure) is not None:
            found = found._replace(annotator_exposure=exposure[:, : a.num_annotators])
        annotator, label = np.asarray(cells.link_annotator), np.asarray(cells.link_class)
        return cls(annotator[kept], label[kept], found)

    def keys(self, num_classes: int) -> np.ndarray:
        """The links, as `index_cells` takes them."""
        return self.annotator * np.int64(num_classes) + self.label

    def padded(self, num_links: int, num_annotators: int) -> AnswerSums:
        def pad(array: Array, size: int) -> np.ndarray:
            return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, size - array.shape[-1])])

        sums = self.sums._replace(counts=pad(self.sums.counts, num_links))
        if sums.annotator_exposure is None:
            return sums
        return sums._replace(annotator_exposure=pad(sums.annotator_exposure, num_annotators))
