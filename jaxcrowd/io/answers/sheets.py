"""The sheet that an expert fills in, and what its blanks and slips mean when it is gold."""

import difflib
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import GAP_WORDS, Spelling
from jaxcrowd.io.notices import Caution, count, listing, quoted
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

# Where an empty label is an answer, this column tells it from a row that was not checked.
NONE_APPLY = "none_apply"
# What the tasks that we write for a tool carry beside the user's own data.
ITEM_MARK, ANNOTATOR_MARK = "jaxcrowd_item", "jaxcrowd_annotator"
UNDECIDED = {
    *GAP_WORDS,
    *("unsure", "not sure", "unclear", "cannot tell", "can't tell", "don't know", "idk"),
    *("skip", "tbd", "??", "???"),
}
_MAX_COMPARED = 200  # More classes than this are not typed by hand.


def unchecked_rows(table: Table, label: str, *, blank_is_answer: bool) -> np.ndarray:
    """`[rows]` bool: those that the expert left blank."""
    blank = names.tidy(table.frame[label]).is_null().to_numpy()
    if not blank_is_answer:
        return blank
    if NONE_APPLY not in table.frame.columns:
        _doubt_blank_end(table, blank)
        return np.zeros(len(blank), bool)
    box: pl.Series = table.frame[NONE_APPLY]
    if (unclear := cells.not_yes_no(box, Spelling())).any():
        raise table.error(
            f"{NONE_APPLY!r} takes an x or a yes where no class applies, and else stays empty",
            int(unclear.argmax()),
        )
    ticked = cells.says_yes(box)
    if (both := ticked & ~blank).any():
        raise table.error(
            f"there is a label, and {NONE_APPLY!r} is ticked too; clear one", int(both.argmax())
        )
    return blank & ~ticked


def _doubt_blank_end(table: Table, blank: np.ndarray) -> None:
    """Says so when more blanks end the table than the rows before them make likely."""
    done = len(blank) - int(blank[::-1].argmin())
    if ((blank[:done].sum() + 2) / (done + 2)) ** (len(blank) - done) < 1e-3:
        table.notices.append(
            Caution(
                f"the last {len(blank) - done:,} rows are blank, and read as 'no class applies'. "
                f"If they were not checked, delete them, or add the column {NONE_APPLY!r}"
            )
        )


def with_one_separator(labels: pl.Series, classes: pl.Series, spelling: Spelling) -> pl.Series:
    """Lists of tags, where a hand may join the annotators' classes now with | and now with ,."""
    if labels.dtype != pl.String or names.as_text(classes).str.contains("[,;]").any():
        return labels
    distinct = labels.drop_nulls().unique()
    if not (separator := {r"[|\n]": "|", ";": ";"}.get(cells.list_separator(distinct) or "")):
        return labels
    mended = distinct.str.replace_all("[,;]", separator)
    parts = pl.DataFrame({"cell": distinct, "part": cells.split_lists(mended)[0]}).explode("part")
    is_known = ~distinct.is_in(
        parts.filter(spelling.find(classes, parts["part"]) < 0)["cell"].implode()
    )
    return labels.replace(distinct.filter(is_known), mended.filter(is_known))


def unclear_rows(table: Table, label: str, classes: pl.Series, schema: Schema) -> np.ndarray:
    """`[rows]` bool: those with a typing slip or an "unsure", which would pass for a new class."""
    text, spelling = names.as_text(names.tidy(table.frame[label])), schema.spelling
    distinct = text.drop_nulls().unique()
    parts = pl.DataFrame({"cell": distinct, "part": schema.kind.split(distinct).cast(pl.List(str))})
    parts = parts.explode("part").drop_nulls()
    new = parts.filter(
        (spelling.find(classes, parts["part"]) < 0) & ~spelling.is_missing(parts["part"])
    )
    if spelling.exact or len(classes) > _MAX_COMPARED or new["part"].n_unique() > _MAX_COMPARED:
        return np.zeros(len(text), bool)
    known, said = spelling.key(classes).to_list(), {}
    for part in new["part"].unique().sort():
        key = spelling.key(pl.Series([part]))[0]
        if key in UNDECIDED:
            said[part] = quoted(part)
        elif (meant := _misspelt(key, known)) is not None:
            said[part] = f"{quoted(part)} (is it {quoted(classes[meant])}?)"
    cells_left = new.filter(pl.col("part").is_in(list(said)))["cell"]
    if len(cells_left) in (0, len(distinct)):
        return np.zeros(len(text), bool)
    unclear = text.is_in(cells_left.implode()).fill_null(False).to_numpy()
    table.notices.append(
        Caution(
            f"left out {count(unclear.sum(), 'row')} with a label that no annotator chose: "
            f"{', '.join(list(said.values())[:6])}. Settle them, as figures without the hard items "
            "are too hopeful; --exact-labels takes them for classes"
        )
    )
    return unclear


def undecided_rows(labels: pl.Series, among: np.ndarray, notices: list[str]) -> np.ndarray:
    """`[rows]` bool: those `among` the labels that say "unsure", which a warning counts."""
    unsure = among.copy()
    unsure[among] = Spelling().key(labels.filter(among)).is_in(list(UNDECIDED)).to_numpy()
    if unsure.any():
        notices.append(
            Caution(
                f"left out {count(unsure.sum(), 'row')} with "
                f"{listing(labels.filter(unsure).unique().sort())}. Settle them, as figures "
                "without the hard items are too hopeful"
            )
        )
    return unsure


def _misspelt(word: str, known: Sequence[str]) -> int | None:
    """The one class that `word` is nearly. 'unsafe' is not 'safe', nor 'level 3' 'level 2'."""

    def near(first: str) -> list[int]:
        return [
            place
            for place, second in enumerate(known)
            if first[:1] == second[:1]
            and re.findall(r"\d+", first) == re.findall(r"\d+", second)
            and difflib.SequenceMatcher(None, first, second).ratio() >= 0.8
        ]

    # Where the classes resemble one another, a new one may too.
    return found[0] if len(found := near(word)) == 1 == len(near(known[found[0]])) else None


def check_rival(table: Table, chosen: str, classes: pl.Series, like: Schema) -> None:
    """For a sheet whose gold is about to be read from another column than its `label`."""
    own, other = (names.as_text(names.tidy(table.frame[c])) for c in ("label", chosen))
    differing = own.filter(like.spelling.key(own).ne_missing(like.spelling.key(other)))
    if not like.kind.are_gold_labels(differing.drop_nulls(), classes, like.spelling):
        return
    if roles.rank(chosen, "gold") is None:
        raise table.error(
            f"{listing(['label', chosen])} both hold labels, and they differ; rename the one with "
            "the true labels to 'gold'"
        )
    notice = f"took {quoted(chosen)} for the true labels; if they are in 'label', remove it"
    table.notices.append(notice if chosen.casefold().startswith("gold") else Caution(notice))
