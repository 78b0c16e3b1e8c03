"""Annotators who copy one another, found whatever the names and the order of the answers."""

import numpy as np

from jaxcrowd.aggregation.canonical import canonical, canonical_items
from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.dependence.copiers import Copiers, search
from jaxcrowd.dependence.tag_cells import as_cells

__all__ = ["Copiers", "find_copiers", "find_tag_copiers"]


def find_copiers(annotations: Annotations, *, gold: np.ndarray | None = None) -> Copiers:
    """Finds the groups that `auto` does."""
    answers, gold, ranks = canonical(annotations, gold)
    return search(answers, gold=gold).reindex(ranks[1])


def find_tag_copiers(a: MultiLabelAnnotations) -> Copiers:
    """Finds the groups in unpadded tags. The pairs' figures are of two yes-or-no cells an item."""
    order = canonical_items(a, np.zeros((0, 0)), None)
    return find_copiers(as_cells(a, np.argsort(order)))
