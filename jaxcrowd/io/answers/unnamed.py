"""Answers that do not say whose they are, such as counts of votes."""

import numpy as np
import polars as pl

from jaxcrowd.io import names


def stand_ins(places: range) -> pl.Series:
    return pl.Series([f"unnamed {n + 1}" for n in places])


def with_places(frame: pl.DataFrame) -> pl.DataFrame:
    """Deals each item's answers at random to stand-ins: `unnamed 1`, `unnamed 2` and so on.

    A list is often sorted by class, and its first place would then seem a biased annotator.
    """
    is_answer = frame["label"].is_not_null()
    answers = frame.filter(is_answer)
    item, label = (names.encode(answers[role])[0] for role in ("item", "label"))
    order = np.lexsort((label, item))  # So that the order of the rows does not matter.
    order = order[np.lexsort((np.random.RandomState(0).rand(len(order)), item[order]))]
    place = np.arange(len(order)) - np.searchsorted(item[order], item[order])
    who = stand_ins(range(place.max(initial=0) + 1)).gather(place)
    dealt = answers[order].with_columns(annotator=who)
    return names.stacked([dealt, frame.filter(~is_answer).select("item")])
