"""A comparison's label, the winner's name or side, becomes an outcome: 1, 0.5 or 0 for the left."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.io.answers import cells, numbers, sheets, sides
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.numbers import ErrorFn, missing_flag
from jaxcrowd.io.notices import count, listing, quoted
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_TIE = (
    r"^((tied?|draw|equal|equally|same|both|neither|about the same|no preference|no difference)"
    r"( \(?(both ?)?(are )?(equally )?(bad|good)\)?)?|both ?(bad|good)|"
    r"tie \(.*\)|=|a ?= ?b)$"
)
_NOUNS = "model|response|answer|option|output|assistant|item|image|text|system|candidate|side"
_SIDE = (
    rf"^(?:the )?(?:(?:{_NOUNS}) ?)?(\w+?)(?: (?:{_NOUNS}|one))?"
    r"(?: (?:is )?(?:much |slightly )?(?:better|wins|won|preferred))?$"
)
_MARKS = [("left", "right"), ("l", "r"), ("a", "b"), ("first", "second"), ("1", "2")]
_SETTLE = "--kind pairs --scale LEFT,TIE,RIGHT, with the labels for those outcomes"


def outcomes(
    label: pl.Series,
    left: pl.Series,
    right: pl.Series,
    schema: Schema,
    error_fn: ErrorFn,
    notices: list[str],
    *,
    is_gold: bool = False,
) -> np.ndarray:
    """The outcome of each row, NaN for no answer. A name goes before a side."""
    codes, distinct = names.factorize(label)
    raw = names.tidy(names.as_text(distinct))
    text = numbers.without_gaps(distinct, codes, schema.spelling, notices)
    is_given = np.append(text.is_not_null().to_numpy(), False)[codes]
    is_given &= (left.is_not_null() & right.is_not_null()).to_numpy()
    named, is_item = _by_name(codes, raw, text, left, right, schema.spelling)
    sided = np.append(_by_side(text, schema), np.nan).astype(np.float32)[codes]
    named[~is_given] = sided[~is_given] = np.nan
    if schema.scale:
        found = np.where(np.isnan(sided), named, sided)
    else:
        _check_digits(text, codes, is_given, named, error_fn)
        named, sided = _one_reading(named, sided, is_item, label, error_fn, notices)
        found = np.where(np.isnan(named), sided, named)
    is_other = is_given & np.isnan(found)
    if is_gold:
        is_other &= ~sheets.undecided_rows(label, is_other, notices)
    if is_other.any():
        row = int(is_other.argmax())
        word = text[int(codes[row])]
        raise error_fn(
            f"the winner {quoted(word)} is neither {quoted(left[row])} nor {quoted(right[row])}, "
            f"nor a side or a tie ({count(is_other.sum(), 'such row')}). Mend it; if it means no "
            f"answer, pass {missing_flag(word)}; if sides have other names, pass {_SETTLE}",
            row,
        )
    return np.where(is_given, found, np.nan).astype(np.float32)


def _one_reading(
    named: np.ndarray,
    sided: np.ndarray,
    is_item: np.ndarray,
    label: pl.Series,
    error_fn: ErrorFn,
    notices: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """Where items are called A and B, or 1 and 2, such labels are all names or all sides."""
    is_named, is_sided = ~np.isnan(named), ~np.isnan(sided)
    if (is_named & ~is_sided).any():
        return named, np.where(is_item, np.nan, sided)
    differs = is_named & (named != sided)
    only_sided = np.count_nonzero(is_item & is_sided & ~is_named)
    if 4 * only_sided < np.count_nonzero(differs):
        row = int(differs.argmax())
        raise error_fn(
            f"{quoted(label[row])} is the name of one item and the side of the other. If labels "
            f"are sides, pass {_SETTLE}; if they are names, pass --scale left,tie,right",
            row,
        )
    if only_sided:
        notices.append("read every label as a side, though some are an item's name too")
        return np.full_like(named, np.nan), sided
    return named, sided


def _by_name(
    codes: np.ndarray,
    raw: pl.Series,
    text: pl.Series,
    left: pl.Series,
    right: pl.Series,
    spelling: Spelling,
) -> tuple[np.ndarray, np.ndarray]:
    """1 or 0 where a label names one of its row's items, and whether it names any item at all.

    An exact name goes before another spelling.
    """
    both, items = names.factorize(names.concatenated([left, right]))
    words = pl.concat([names.as_text(items), raw, text])
    found = np.full(len(codes), np.nan, np.float32)
    for spelled in (words, spelling.key(words)):
        word = np.append(names.factorize(spelled)[0], -1)
        first, second = np.append(word[: len(items)], -2)[both].reshape(2, -1)
        for start in (len(items), len(items) + len(raw)):
            said = np.append(word[start : start + len(raw)], -1)[codes]
            is_new = np.isnan(found) & ((said == first) != (said == second))
            found[is_new] = (said == first)[is_new]
    return found, np.isin(said, word[: len(items)])


def _by_side(text: pl.Series, schema: Schema) -> np.ndarray:
    """The outcome that each distinct label stands for, if it names a side or a tie."""
    keys, pair = _keys(text), sides.pair_of(schema.item)
    is_tie = keys.str.contains(_TIE).fill_null(False).to_numpy()
    if schema.scale:
        level = schema.spelling.find(pl.Series(schema.scale), text)
        steps = (len(schema.scale) - 1) / 2 - np.arange(len(schema.scale))
        listed = np.append((np.sign(steps) + 1) / 2, np.nan)[level]
        return np.where((level < 0) & is_tie, 0.5, listed)
    marks = dict.fromkeys([m[0] for m in _MARKS], 1.0) | dict.fromkeys([m[1] for m in _MARKS], 0.0)
    if pair and pair.marks in sides.SHOWN:  # `a` is the column called so, wherever it stands.
        won = float(pair.left == schema.item[0])
        if "0" in pair.marks:
            del marks["2"]
        marks |= {pair.marks[0]: won, pair.marks[1]: 1 - won}
    for title, won in zip(schema.item, (1.0, 0.0), strict=True):
        own = _keys(pl.Series([title, " ".join(sides.words_of(title))]))
        marks |= {key: won for key in own if not key.isdigit()}
    side = keys.str.replace(r"^(\w) ?>+ ?\w$", "$1").str.extract(_SIDE)
    found = [
        each.replace_strict(marks, default=None, return_dtype=pl.Float64) for each in (keys, side)
    ]
    return np.where(is_tie, 0.5, found[0].fill_null(found[1]).to_numpy())


def _keys(text: pl.Series) -> pl.Series:
    keys = Spelling().key(text).str.replace_all(r"[_\s]+|\b-\b", " ")
    return keys.str.strip_chars("[]*\"' ")


def _check_digits(
    text: pl.Series, codes: np.ndarray, rows: np.ndarray, named: np.ndarray, error_fn: ErrorFn
) -> None:
    """Refuses labels such as 0 and 1, of which either may mean the left."""
    keys = Spelling().key(text).extend_constant(None, 1)
    used = np.zeros(len(keys), bool)
    used[codes[rows]] = True
    said = set(keys.filter(used))
    codings: dict[str, set[str]] = {
        "1,0.5,0": {"0", "1", "0.5", "0,5"},
        "1,0,-1": {"-1", "0", "1"},
        "1,0,2": {"0", "1", "2"},
        "true,false": {"true", "false"},
        "yes,no": {"yes", "no"},
    }
    said -= set(keys.filter(_keys(keys).str.contains(_TIE)))
    fitting = [scale for scale, words in codings.items() if said and said <= words]
    are_names = not np.isnan(named[rows]).any()
    if fitting and said not in ({"1", "2"}, {"2"}) and (not are_names or said == {"0", "1"}):
        scale = fitting[0].replace("0.5,", "") if said <= {"0", "1"} else fitting[0]
        other = "0,1,2" if scale == "1,0,2" else ",".join(reversed(scale.split(",")))
        raise error_fn(
            f"labels such as {listing(sorted(said))} could mean either side. List the label for a "
            f"win of the left, any for a tie, and that for the right: --kind pairs --scale={scale} "
            f"or --scale={other}" + "; for names, --scale left,tie,right" * are_names,
            int(rows.argmax()),
        )


def ticked_outcomes(table: Table, titles: Sequence[str], schema: Schema) -> np.ndarray:
    """From a yes-or-no column for a win of the left, one for the right, and any for a tie."""
    for title in titles:
        if (is_odd := cells.not_yes_no(table.frame[title], schema.spelling)).any():
            raise table.error(
                f"several label columns are read as one for each outcome, but {title!r} holds "
                "more than 1 and 0. Mend it, or name one column with --label",
                int(is_odd.argmax()),
            )
    ticked = np.stack([cells.says_yes(table.frame[title]) for title in titles], axis=1)
    if (several := ticked.sum(axis=1) > 1).any():
        raise table.error(
            f"several of the columns {listing(titles)} are ticked; leave one", int(several.argmax())
        )
    ends = pl.Series([_outcome_named(title) for title in titles])
    meaning = _by_side(ends, schema)
    if np.isnan(meaning).any() or not {0, 1} <= set(meaning):
        raise table.error(
            f"cannot tell which outcome each of {listing(titles)} stands for. Call them "
            "winner_left, winner_right and winner_tie, or name one column with --label"
        )
    return np.where(ticked.any(axis=1), meaning[ticked.argmax(axis=1)], np.nan).astype(np.float32)


def _outcome_named(title: str) -> str:
    """The part of a column's name that says the outcome: `model_a` of `winner_model_a`."""
    words = sides.words_of(title.removesuffix(".on").rpartition(".")[2])
    if {"tie", "draw"} & set(words):
        return "tie"
    return " ".join(w for w in words if not sides.is_winner_name(w.removesuffix("s")) and w != "is")


def are_sides(found: pl.Series, schema: Schema) -> bool:
    """Whether any of these names could be taken for a side."""
    return bool(np.isin(_by_side(names.as_text(found), schema), (0, 1)).any())


def share_read(label: pl.Series, left: pl.Series, right: pl.Series, schema: Schema) -> float:
    """The share of the filled cells that name an item, or a side in words."""
    codes, distinct = names.factorize(label)
    text = names.tidy(numbers.unwrapped(names.as_text(distinct)))
    is_read = ~np.isnan(_by_name(codes, text, text, left, right, schema.spelling)[0])
    is_side = ~np.isnan(_by_side(text, schema))
    if not schema.scale:  # A column of ones and twos could be anything.
        is_side &= ~text.str.contains(r"^\d$").fill_null(False).to_numpy()
    return float((is_read | np.append(is_side, False)[codes]).sum() / max((codes >= 0).sum(), 1))
