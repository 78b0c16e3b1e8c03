"""Answers indexed for the default model, in memory that follows their number."""

import dataclasses
from typing import NamedTuple

import numpy as np

from jaxcrowd.annotations import Array, MultiLabelAnnotations
from jaxcrowd.multilabel.layouts import to_rows
from jaxcrowd.numerics.codes import renumbered
from jaxcrowd.numerics.padding import bucket, pad_rows

# The noes that lists of ticks imply are made explicit up to this many entries, which allows an
# annotator-by-class interaction effect.
MAX_EXPLICIT_ENTRIES = 1 << 22


class Cells(NamedTuple):
    """A cell is an (item, class) with an entry, and a link an (annotator, class) with one.

    Attributes:
        entry_cell: `[entries]`; padding points past the last cell.
        entry_slot: `[entries]`, twice the link, plus 1 for a yes; padding points past the last.
        cell_item: `[cells]`; padding points past the last item.
        cell_class: `[cells]`.
        link_annotator: `[links]`.
        link_class: `[links]`.
        pair_item: `[pairs]` that imply a no for every class without an entry, or None; padding
            points past the last item.
        pair_annotator: Likewise, past the last annotator.
    """

    entry_cell: Array
    entry_slot: Array
    cell_item: Array
    cell_class: Array
    link_annotator: Array
    link_class: Array
    pair_item: Array | None
    pair_annotator: Array | None


def index_cells(
    annotations: MultiLabelAnnotations,
    *,
    num_items: int,
    num_annotators: int,
    earlier_links: np.ndarray | None = None,
    keep_implied: bool = False,
) -> Cells:
    """Indexes unpadded answers, for arrays of `num_items` and `num_annotators` rows.

    `earlier_links`, each `annotator * classes + class`, are links with or without an entry here,
    and come first. With `keep_implied`, noes are never made explicit.
    """
    a, width = annotations, np.int64(annotations.num_classes)
    if a.untagged_is_no and not keep_implied and len(a.item) * width <= MAX_EXPLICIT_ENTRIES:
        value = to_rows(a).ravel()
        pair, label = np.indices((len(a.item), a.num_classes), np.int32).reshape(2, -1)
        a = dataclasses.replace(a, pair=pair, label=label, value=value, untagged_is_no=False)
    cells, entry_cell = renumbered(np.asarray(a.item[a.pair]) * width + a.label)
    links, entry_link = renumbered(np.asarray(a.annotator[a.pair]) * width + a.label)
    if earlier_links is not None:
        joined = np.append(earlier_links, np.setdiff1d(links, earlier_links))
        order = np.argsort(joined)
        links, entry_link = joined, order[np.searchsorted(joined[order], links)][entry_link]
    return Cells(
        entry_cell=_padded(entry_cell, bucket(len(cells))),
        entry_slot=_padded(2 * entry_link + (a.value > 0), 2 * bucket(len(links))),
        cell_item=_padded(cells // width, num_items),
        cell_class=_padded(cells % width, 0),
        link_annotator=_padded(links // width, 0),
        link_class=_padded(links % width, 0),
        pair_item=_padded(a.item, num_items) if a.untagged_is_no else None,
        pair_annotator=_padded(a.annotator, num_annotators) if a.untagged_is_no else None,
    )


def _padded(indices: Array, fill: int) -> np.ndarray:
    return pad_rows(indices.astype(np.int32), bucket(len(indices)), fill)
