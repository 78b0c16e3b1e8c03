"""Counting each group of copiers once in multi-label answers."""

import dataclasses

import numpy as np

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.dependence.groups import Groups, highest
from jaxcrowd.multilabel.layouts import unpadded


def count_once(a: MultiLabelAnnotations, groups: Groups) -> MultiLabelAnnotations:
    """Unpadded answers in which a group gives one answer for each item and class.

    That is its commonest, or in a tie that of its member of highest standing. It goes under that
    member's name either way, so that a list of ticks stays one list and its noes stay implied.
    """
    if (groups.group < 0).all():
        return a
    rank = _rank(a, groups.standing)[a.annotator]
    _, seat = np.unique(
        a.item * np.int64(2 * a.num_annotators) + groups.voice[a.annotator], return_inverse=True
    )
    _, some, cell = np.unique(
        seat[a.pair] * np.int64(a.num_classes) + a.label, return_index=True, return_inverse=True
    )
    if a.untagged_is_no:
        of_cell = seat[a.pair[some]]
        pair, answers = highest(seat, rank)[of_cell], np.bincount(seat)[of_cell]
        kept = np.isin(np.arange(len(seat)), highest(seat, rank))
    else:
        pair, answers = a.pair[highest(cell, rank[a.pair])], np.bincount(cell)
        kept = np.isin(np.arange(len(seat)), pair)
    # Half a vote more for the highest member breaks ties.
    yeses = np.bincount(cell, (a.value > 0) * (1 + 0.5 * (a.pair == pair[cell])), len(some))
    value = np.where(yeses > answers / 2, np.int8(1), np.int8(-1))
    annotator = np.where(kept, a.annotator, -1)
    return unpadded(
        dataclasses.replace(a, annotator=annotator, pair=pair, label=a.label[some], value=value)
    )


def _rank(a: MultiLabelAnnotations, standing: np.ndarray) -> np.ndarray:
    """`[annotators]`. Ties in standing go by the answers, so that names do not decide them."""
    who, yes = a.annotator[a.pair], a.value > 0
    popularity = np.bincount(a.label, yes, a.num_classes)[a.label]
    keys = [np.bincount(who, weights, a.num_annotators) for weights in (yes * popularity, yes)]
    sheets = np.bincount(a.annotator, minlength=a.num_annotators)
    return np.argsort(np.lexsort([*keys, sheets, standing]))
