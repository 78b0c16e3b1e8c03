"""Lets the gold of a job, and of its earlier batches, correct `auto`'s average."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.aggregation import members, sums, weighing
from jaxcrowd.aggregation.average import GOLD_ONLY
from jaxcrowd.aggregation.padded_job import PaddedJob
from jaxcrowd.annotations import Annotations
from jaxcrowd.constants import Constants
from jaxcrowd.inference import gold_sample, stacking
from jaxcrowd.inference.gold_sample import GoldSample, Sampling
from jaxcrowd.inference.stacking import Stack
from jaxcrowd.numerics.padding import pad_rows

# Gold whose answers are typical of the job's. Other gold only counts in the annotators' records.
TYPICAL = Sampling.RANDOM, Sampling.BY_CLASS, Sampling.BY_SIZE
# Each has a last axis of two: the weight and its precision.
STACK_AXES = {"stack_models": "", "stack_classes": "k", "stack_annotators": "m"}


class Lesson(NamedTuple):
    """Probabilities `[I, K]`, and the arrays to save; none if no gold has taught."""

    probabilities: np.ndarray
    arrays: dict[str, np.ndarray]


def examine(job: PaddedJob, constants: Constants) -> GoldSample | None:
    """None if no item has both gold and answers."""
    if job.gold.max(initial=-1) < 0:
        return None
    gold = pad_rows(job.gold.astype(np.int32), job.padded.num_items, -1)
    sample = jax.tree.map(np.asarray, _examine(job.padded, gold, constants))
    return sample if sample.weights.any() else None


@jax.jit
def _examine(a: Annotations, gold: jax.Array, constants: Constants) -> GoldSample:
    votes = sums.votes(a)
    compared = (votes.sum(1) > 1) @ votes
    kappa = weighing.kappa(weighing.disagreement(votes).sum(), compared, constants)
    odds = members.log_odds(members.vote_accuracy(kappa, a.num_classes), a.num_classes)
    return gold_sample.examine(votes, gold, 1 - jax.nn.softmax(votes * odds).max(1), constants)


def teach(
    job: PaddedJob,
    predictions: np.ndarray,
    sample: GoldSample | None,
    history: dict[str, np.ndarray],
    matrices: bool,
    constants: Constants,
) -> Lesson:
    """Fits the stack to the gold items, if there is a typical `sample`, and applies it to all.

    `predictions [J, I, K]` are padded like the job, and have the average first.
    """
    a, arrays = job.annotations, {}
    if matrices:
        earlier = {"gold_counts": history["gold_counts"]} if "gold_counts" in history else None
        options = {"history": earlier, "learn": sample is not None, "constants": constants}
        from_gold, counts = job.fit(GOLD_ONLY, **options)
        predictions = np.concatenate([predictions, from_gold[None]])
        arrays = job.unpadded(GOLD_ONLY, counts)
    sizes = len(predictions), a.num_classes, a.num_annotators
    saved = [
        history.get(n, np.zeros((s, 2), np.float32)) for n, s in zip(STACK_AXES, sizes, strict=True)
    ]
    saved[2] = pad_rows(saved[2], job.padded.num_annotators)
    stack, precision = (Stack(*(array[:, side] for array in saved)) for side in (0, 1))
    if sample is not None:
        items = np.flatnonzero(sample.weights)
        part = PaddedJob(_answers_on(a, items))
        rows = pad_rows(items, part.padded.num_items)
        known = predictions[:, rows], part.padded, job.gold[rows].astype(np.int32)
        counted = pad_rows(sample.weights[items], len(rows))
        most = max(stack.models[0], 0) if sample.sampling == Sampling.BY_SIZE else np.inf
        stack, precision = jax.device_get(_fit(*known, counted, (stack, precision), constants))
        # Items with more answers than the rest are easier, so they may only lower the confidence.
        stack = stack._replace(
            models=np.append(np.minimum(stack.models[:1], most), stack.models[1:])
        )
    for name, size, *sides in zip(STACK_AXES, sizes, stack, precision, strict=True):
        arrays[name] = np.stack(sides, axis=1)[:size]
    return Lesson(np.asarray(_apply(stack, predictions, job.padded, constants)), arrays)


def _answers_on(a: Annotations, items: np.ndarray) -> Annotations:
    place = np.full(a.num_items, -1)
    place[items] = np.arange(len(items))
    item = place[a.item]
    columns = (np.asarray(column)[item >= 0] for column in (item, a.annotator, a.label))
    return Annotations(*columns, len(items), a.num_annotators, a.num_classes)


_fit = jax.jit(stacking.fit)


@jax.jit
def _apply(stack: Stack, predictions: jax.Array, a: Annotations, constants: Constants) -> jax.Array:
    return jax.nn.softmax(stacking.logits(stack, predictions, a, constants.gold_floor))
