"""Sets of tags as single labels (the label powerset), for the search for copiers."""

import numpy as np

from jaxcrowd.annotations import Annotations, MultiLabelAnnotations

_COMMON_SETS = 16


def as_label_sets(annotations: MultiLabelAnnotations) -> Annotations:
    """Each answer's set of ticks as one label.

    Class by class, one shared misreading of an item would count as several coincidences. The
    commonest sets get a code each, and the rest are dealt among as many codes again.
    """
    ticked = np.asarray(annotations.value) > 0
    stamps = np.random.default_rng(0).integers(2**63, size=annotations.num_classes, dtype=np.uint64)
    digest = np.zeros(len(annotations.item), np.uint64)
    np.bitwise_xor.at(digest, annotations.pair[ticked], stamps[annotations.label[ticked]])
    _, which, counts = np.unique(digest, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-counts, kind="stable"))[which]
    label = np.where(rank < _COMMON_SETS, rank, _COMMON_SETS + rank % _COMMON_SETS)
    sizes = annotations.num_items, annotations.num_annotators, int(label.max()) + 1
    return Annotations(annotations.item, annotations.annotator, label.astype(np.int32), *sizes)
