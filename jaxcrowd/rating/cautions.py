"""What the answers cannot tell, as warnings that say what would settle it."""

import numpy as np

from jaxcrowd.annotations import Ratings
from jaxcrowd.numerics.codes import connected
from jaxcrowd.rating.consensus import CrowdView
from jaxcrowd.rating.hosting import RatedBatch

_FEW_ITEMS, _FEW_REPEATS, _RESPONDENTS = 5, 30, 10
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
        is_known = batch.model.arrays["noise_answers"] > 0
        return found + (_apart(ratings, count, is_known) or _loosely_linked(batch, view))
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
        nobody = np.zeros(ratings.num_annotators, bool)
        found += _apart(ratings, count, nobody) or _loosely_linked(batch, view)
    return found


def _apart(ratings: Ratings, count: np.ndarray, is_known: np.ndarray) -> list[str]:
    """Those whom a saved model knows, `is_known [M]`, are linked by it."""
    rows = count[ratings.item] > 1
    item, annotator, size = ratings.item[rows], ratings.annotator[rows], ratings.num_annotators
    somebody = np.zeros(len(count), np.int64)
    somebody[item] = annotator
    hub = np.where(is_known, is_known.argmax(), np.arange(size))
    group = connected(hub[somebody[item]], hub[annotator], size)[hub]
    answers, load = np.bincount(group[annotator], minlength=size), np.bincount(annotator)[annotator]
    # The many respondents of a survey, who answer once or twice, are as good as random.
    is_survey = (load < _FEW_ITEMS) & (np.bincount(group)[group[annotator]] >= _RESPONDENTS)
    if max(answers.max(), is_survey.sum()) >= (1 - _APART) * answers.sum():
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
