"""Hedging over twins: annotators who are either copies or almost never wrong."""

from collections.abc import Callable

import numpy as np

from jaxcrowd.dependence.groups import Groups

_MATTERS = 0.1  # The summed change in the probabilities, as a share of their sum.


def hedge(
    probabilities: np.ndarray,
    groups: Groups,
    twins: np.ndarray,
    relabel_fn: Callable[[Groups], np.ndarray],
    remedy: str,
) -> tuple[np.ndarray, list[str]]:
    """The mean of `probabilities` and those with `twins [T, 2]` as copies, and a warning.

    Nothing changes if the two hardly differ.
    """
    if not len(twins):
        return probabilities, []
    other = relabel_fn(groups.joined(Groups.of_pairs(twins, len(groups.group))))
    if np.abs(probabilities - other).sum() < _MATTERS * probabilities.sum():
        return probabilities, []
    warning = (
        f"{len(np.unique(twins)):,} annotators give the same answers on nearly every item, while "
        "others often differ. They are either copies of one another or almost never wrong, so the "
        f"confidence allows for both; {remedy}"
    )
    return (probabilities + other) / 2, [warning]
