"""What the answers cannot tell, as warnings that say what would settle it."""

import numpy as np

from jaxcrowd.annotations import Ratings
from jaxcrowd.dependence.groups import link
from jaxcrowd.rating.consensus import CrowdView
from jaxcrowd.rating.hosting import RatedBatch

_FEW_ITEMS, _FEW_REPEATS = 5, 30
_MOSTLY_NOISE = 0.6  # The share of the values' variance that the answers leave in doubt.
_APART = 0.1  # The share of the answers that lies outside the largest connected group.
_SHARED_DOUBT = 0.05  # The share of the scores' variance that no mean over items removes.


def about_answers(batch: RatedBatch, view: CrowdView, twins: np.ndarray) -> list[str]:
    ratings, crowd = batch.independent(), view.fit.history.crowd
    count = np.bincount(ratings.item, minlength=ratings.num_items)
    found = []
    if view.is_hedged:
        found.append(
            f"{len(np.unique(twins)):,} annotators give nearly the same ratings, while others "
            "differ. They are either copies of one another or almost never wrong, so the intervals "
            "allow for both; gold, or two more independent annotators, would settle it"
        )
    if batch.model is not None and crowd.size > 0:
        return found
    if len(np.unique(ratings.value)) == 1 and len(ratings.value) > 1:
        found.append(
            f"Every answer is {ratings.value[0]:g}, so nothing tells the items or the annotators "
            "apart; add items that are known to differ"
        )
    elif count.max(initial=0) < 2:
        found.append(
            "No item has two independent answers, so noise and an annotator's habits cannot be "
            "told from real differences, and the intervals are a guess; have some items rated "
            "twice, or add gold"
        )
    elif np.sum(count > 1) < _FEW_ITEMS and np.sum(np.maximum(count - 1, 0)) < _FEW_REPEATS:
        found.append(
            f"Fewer than {_FEW_ITEMS} items have two answers, which shows little of the "
            "annotators' habits or noise; have more items rated twice"
        )
    else:
        doubt = np.median(view.fit.own_variance[count > 1])
        if doubt > _MOSTLY_NOISE * (doubt + view.fit.mean[count > 1].var()):
            found.append(
                "The annotators hardly agree, so the scores are mostly their overall mean; more "
                "answers an item, clearer instructions or gold would help"
            )
        found += _apart(ratings, count) or _loosely_linked(batch, view)
    return found


def _apart(ratings: Ratings, count: np.ndarray) -> list[str]:
    # The many respondents of a survey, who answer once or twice, are as good as random.
    load = np.bincount(ratings.annotator, minlength=ratings.num_annotators)
    rows = count[ratings.item] > 1
    if np.mean(load[ratings.annotator[rows]] < _FEW_ITEMS) > 1 - _APART:
        return []
    item, annotator, size = ratings.item[rows], ratings.annotator[rows], ratings.num_annotators
    somebody = np.zeros(len(count), np.int64)
    somebody[item] = annotator
    edges = np.divmod(np.unique(somebody[item] * size + annotator), size)
    answers = np.bincount(link(np.arange(size), *edges)[annotator])
    if answers.max() >= (1 - _APART) * answers.sum():
        return []
    return [
        f"The annotators form {np.count_nonzero(answers):,} groups that share no item, so a "
        "difference between their scores may be the items' or the annotators' own; have a few "
        "items rated across the groups"
    ]


def _loosely_linked(batch: RatedBatch, view: CrowdView) -> list[str]:
    if batch.assignment is None:
        return []
    item = batch.ratings.item
    if batch.assignment.doubt[item].sum() < _SHARED_DOUBT * view.fit.own_variance[item].sum():
        return []
    return [
        "Groups of annotators were given unlike items and share few, so part of a difference "
        "between their scores may be the annotators' own; have more items rated across the groups"
    ]
