"""Tags as yes-or-no questions, two for each item, for the search for copiers."""

import numpy as np

from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.dependence.overlap import scramble


def as_cells(a: MultiLabelAnnotations, item_rank: np.ndarray) -> Annotations:
    """The answers on two classes of each item: that of a random tick, and a random one.

    With all classes, one shared misreading of an item would count as several coincidences, and
    most cells would be an obvious no. `item_rank [I]` seeds the draws; other codes do not.
    """
    item, annotator, pair, label = map(np.asarray, (a.item, a.annotator, a.pair, a.label))
    ticked = np.asarray(a.value) > 0
    owner = item[pair]
    keys = scramble(2 * item_rank[owner] + ticked)
    for codes, size in (annotator[pair], a.num_annotators), (label, a.num_classes):
        totals = np.zeros(size, np.uint32)
        np.add.at(totals, codes, keys)
        keys = scramble(keys + totals[codes])

    likely = _draw(owner[ticked], label[ticked], keys[ticked], a.num_items)
    if a.untagged_is_no:
        other = np.argsort(totals)[scramble(item_rank) % a.num_classes]
    else:
        other = _draw(owner, label, scramble(keys), a.num_items)
    chosen = np.stack([likely, np.where(other == likely, -1, other)], axis=1)

    answer = np.where((chosen[item] >= 0) & a.untagged_is_no, 0, -1).astype(np.int32)
    entry, side = np.nonzero(chosen[owner] == label[:, None])
    answer[pair[entry], side] = ticked[entry]
    row, side = np.nonzero(answer >= 0)
    cell = (2 * item[row] + side).astype(np.int32)
    return Annotations(cell, annotator[row], answer[row, side], chosen.size, a.num_annotators, 2)


def _draw(item: np.ndarray, label: np.ndarray, keys: np.ndarray, num_items: int) -> np.ndarray:
    """`[I]`: the class of each item's entry with the highest key, or -1 if it has none."""
    best = np.zeros(num_items, keys.dtype)
    np.maximum.at(best, item, keys)
    drawn = np.full(num_items, -1, np.int32)
    won = keys == best[item]
    drawn[item[won]] = label[won]
    return drawn
