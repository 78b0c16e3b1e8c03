"""Migrates the state of `auto` from label models of format 1."""

import numpy as np

from jaxcrowd.aggregation.weighing import HABIT_PRIORS
from jaxcrowd.constants import CONSTANTS

# Format 1 kept the model that it chose, and no fits. The choice is credited with this gain an
# answer, which later batches can overturn.
_GAIN = 0.2
# The vote's head start would outweigh the choice of a small job.
_LEAST_GAIN = 4 * CONSTANTS.significance**2


def migrated(old: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Every model gets the stored counts, and the one that was chosen gets the weight."""
    new = {name: old[name] for name in ("group", "standing", "classes")}
    if "counts" in old:
        counts = new["matrix_counts"] = old["counts"]
        right, given, met = np.einsum("mkk->m", counts), counts.sum(2), counts.sum(1)
    else:
        shares = (old["classes"] + 1) / (old["classes"] + 1).sum()
        right = old["right"]
        given = met = old["answers"][:, None] * shares
    total, num_classes = given.sum(), given.shape[1]
    accuracy = right.sum() / max(total, 1)
    agreement = accuracy**2 + (1 - accuracy) ** 2 / max(num_classes - 1, 1)
    product, scale, variance = old["dependence"]
    floats = {
        "given": given,
        "compared": given.sum(0),
        "disagreement": total * (1 - agreement),
        "equal_right": right,
        "local_right": right,
        "local_met": met,
        "fits": max(_GAIN * total, _LEAST_GAIN) * np.eye(4)[3 if old["detailed"] else 2],
        "habit_fits": np.zeros(len(HABIT_PRIORS)),
        "covariance": [total, total],
        "residuals": [max(product - np.sqrt(variance), 0), scale],
        "record": np.stack([right, given.sum(1)], axis=1),
    }
    return new | {name: np.asarray(value, np.float32) for name, value in floats.items()}
