"""Who answered about what: items and annotators as codes, and their repeats resolved."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.notices import Caution, Misfit, count, listing

_MAX_NAMELESS_SHARE = 0.5


class AnswerKeys(NamedTuple):
    """The item and annotator of each row, -1 where it has none, and their names."""

    item: np.ndarray
    annotator: np.ndarray
    items: pl.Series
    annotators: pl.Series

    @classmethod
    def of(cls, frame: pl.DataFrame, name: str, notices: list[str]) -> Self:
        item, items = names.encode(frame["item"])
        annotator, annotators = names.encode(frame["annotator"])
        answered = frame["value" if "value" in frame.columns else "label"].is_not_null().to_numpy()
        for role, codes in (("item", item), ("annotator", annotator)):
            nameless = np.count_nonzero(answered & (codes < 0))
            if nameless >= max(_MAX_NAMELESS_SHARE * answered.sum(), 1):
                raise InputError(
                    f"{name}: {count(nameless, 'answer')} of {answered.sum():,} without an {role}. "
                    f"Fill the column in every row, or name another with --{role}"
                )
            if nameless:
                notices.append(Caution(f"left out {count(nameless, 'answer')} without an {role}"))
        if bare := np.count_nonzero(~answered & (item < 0)):
            notices.append(f"left out {count(bare, 'row')} with neither item nor label")
        doubt_case(annotators, notices)
        return cls(item, annotator, items, annotators)

    @property
    def named(self) -> np.ndarray:
        return (self.item >= 0) & (self.annotator >= 0)

    def keys(self, rows: np.ndarray | slice) -> np.ndarray:
        """One integer for each of these rows' pairs, ordered by item and then annotator."""
        keys = self.item[rows].astype(np.int64)
        keys *= len(self.annotators)
        keys += self.annotator[rows]
        return keys

    def last_rows(
        self,
        answered: np.ndarray,
        notices: list[str],
        spare_columns: Sequence[str],
        *,
        label: np.ndarray | None = None,
    ) -> np.ndarray:
        """Each pair's last answered row, sorted by item and then annotator.

        With each row's `label`, repeats that never give the same one are noted to be like tags.
        """
        usable = self.named & answered
        if usable.all():
            last = names.last_of_each(self.keys(slice(None)))
        else:
            rows = np.flatnonzero(usable)
            last = rows[names.last_of_each(self.keys(rows))]
        if len(last) < (total := int(np.count_nonzero(usable))):
            may_be_tags = label is not None and not spare_columns
            if label is not None and may_be_tags:
                said = pl.DataFrame({"key": self.keys(usable), "label": label[usable]})
                may_be_tags = total - said.n_unique() < (total - len(last)) / 10
            notices.append(_repeats_notice(total - len(last), total, spare_columns, may_be_tags))
        return last


def repeats_notice(repeats: int, unit: str = "an item") -> str:
    return (
        f"dropped {count(repeats, 'repeated answer')}: an annotator counts once {unit}, with the "
        "last answer"
    )


def _repeats_notice(
    repeats: int, total: int, spare_columns: Sequence[str], may_be_tags: bool
) -> str:
    notice = repeats_notice(repeats)
    if repeats < total / 4:
        return notice
    if spare_columns:
        notice += (
            f". If {listing(spare_columns)} tells items apart, add it with --item A,B; if it names "
            "a question or numbers a judge's runs, pass it as --question-column or --run"
        )
    return Misfit(
        notice + ". If each row is one of an item's tags, pass --multilabel" * may_be_tags
    )


def doubt_case(found: pl.Series, notices: list[str]) -> None:
    if found.dtype == pl.String:
        twins = found.filter(found.str.to_lowercase().is_duplicated())
        if len(twins):
            notices.append(
                Caution(f"the annotators {listing(twins)} differ only in case, and were kept apart")
            )
