"""Comparisons by name become `Comparisons`, grouped into matchups: a prompt and two items."""

import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from jaxcrowd.annotations import Comparisons
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.notices import Caution, count, listing

# What a frame of comparisons calls the table's other columns. One that is tied to a side holds the
# value of the row's left item, and its twin's name follows it.
OWN, TWIN = "own:", "\0"
_KEY_WIDTH = 40
_OFTEN = 0.1


def coded(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The rows with codes for `left` and `right`, their `low` and `high`, and the items."""
    both, items = names.encode(names.concatenated([rows["left"], rows["right"]]))
    left, right = both.reshape(2, -1)
    low, high = np.minimum(left, right), np.maximum(left, right)
    return rows.with_columns(left=left, right=right, low=low, high=high), items


def with_matchups(
    rows: pl.DataFrame, items: pl.Series, annotators: pl.Series | None, notices: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The coded rows in a canonical order, each with its `matchup`; and the matchups."""
    topic, prompts = names.encode(rows["prompt"])
    rows = rows.with_columns(topic=topic, salt=pl.lit(0, pl.UInt32), number=pl.lit(0, pl.UInt32))
    group, order = ["topic", "low", "high"], ["annotator", "left", "outcome", "weight", "has_sides"]
    is_apart = not len(prompts) and (annotators is None or _often_repeated(rows))
    if is_apart:
        rows = rows.with_columns(salt=_checksums(rows, items, annotators))
        group.append("salt")
        if annotators is not None:
            notices.append(
                "annotators often repeat a pair, so each row was taken to be on a prompt of its "
                "own; --prompt names a column that tells them apart"
            )
    rows = rows.sort([*group, *order, *["truth"] * ("truth" in rows.columns)])
    is_first = rows.select(pl.any_horizontal(pl.col(group).ne_missing(pl.col(group).shift())))
    starts = is_first.to_series().to_numpy(writable=True)
    if is_apart:
        place = np.arange(rows.height)
        rows = rows.with_columns(number=place - np.maximum.accumulate(place * starts))
        starts[:] = True
    rows = rows.with_columns(matchup=(starts.cumsum() - 1).astype(np.int32))
    first = rows.select(*group, "number").filter(starts)
    matchups = pl.DataFrame(
        {
            "item": _keys(first, items, prompts),
            "left": items.gather(first["low"]),
            "right": items.gather(first["high"]),
        }
    )
    matchups = matchups.with_columns(_constant_columns(rows, starts))
    prompt = prompts.extend_constant(None, 1).gather(first["topic"])
    return rows, matchups.with_columns(prompt.alias(OWN))


def comparisons(rows: pl.DataFrame, items: int, annotators: int, matchups: int) -> Comparisons:
    fields = "left", "right", "annotator", "outcome", "weight", "has_sides", "matchup"
    left, right, who, outcome, weight, has_sides, matchup = (rows[f].to_numpy() for f in fields)
    left, right, who, matchup = (a.astype(np.int32) for a in (left, right, who, matchup))
    outcome, weight = outcome.astype(np.float32), weight.astype(np.float32)
    return Comparisons(
        left, right, who, outcome, weight, has_sides, matchup, items, annotators, matchups
    )


def without_sides(rows: pl.DataFrame) -> pl.DataFrame:
    """Where sides mean nothing, the lower code goes left, so that they do not tell the winner."""
    turns = ~rows["has_sides"] & (rows["left"] > rows["right"])
    if not turns.any():
        return rows
    swapped = {"left": pl.col("right"), "right": pl.col("left")}
    swapped |= {c: 1 - pl.col(c) for c in ("outcome", "truth") if c in rows.columns}
    swapped |= {c: pl.col(_twin(c)) for c in rows.columns if TWIN in c}
    return rows.with_columns(
        **{c: pl.when(turns).then(other).otherwise(pl.col(c)) for c, other in swapped.items()}
    )


def _twin(column: str) -> str:
    own, other = column.removeprefix(OWN).split(TWIN)
    return f"{OWN}{other}{TWIN}{own}"


def _often_repeated(rows: pl.DataFrame) -> bool:
    distinct = rows.n_unique(["annotator", "left", "right"])
    return rows.height - distinct > max(_OFTEN * rows.height, 1)


def _crc(values: pl.Series) -> np.ndarray:
    """A checksum of each value that is the same on every machine, as polars' hash is not."""
    codes, distinct = names.factorize(values)
    encoded = names.as_text(distinct).cast(pl.Binary).to_list()
    return np.array([*map(zlib.crc32, encoded), 0], np.uint32)[codes]


def _checksums(rows: pl.DataFrame, items: pl.Series, annotators: pl.Series | None) -> np.ndarray:
    """Tells the rows of one pair apart, whatever their order and whichever others there are."""
    parts = [_crc(items)[rows["left"]], (2 * rows["outcome"].to_numpy()).astype(np.uint32)]
    parts += [] if annotators is None else [_crc(annotators)[rows["annotator"]]]
    parts += [_crc(rows[c]) for c in sorted(rows.columns) if c.startswith(OWN)]
    total = np.zeros(rows.height, np.uint32)
    for part in parts:
        total = (total ^ part) * np.uint32(0x9E3779B1)
        total ^= total >> 15
    return total


def _short(found: pl.Series) -> pl.Series:
    """Names on one short line. A checksum keeps apart those that had to be changed."""
    text = names.as_text(found)
    rows = ((text.str.len_chars() > _KEY_WIDTH) | text.str.contains(r"[^\S ]| vs |: ")).arg_true()
    if not len(rows):
        return text
    long = text.gather(rows)
    start = long.str.replace_all(r"\s+", " ").str.slice(0, _KEY_WIDTH - 12)
    return text.scatter(rows, start + "~" + pl.Series(_crc(long)).cast(pl.String))


def _keys(first: pl.DataFrame, items: pl.Series, prompts: pl.Series) -> pl.Series:
    short = _short(items)
    keys = short.gather(first["low"]) + " vs " + short.gather(first["high"])
    if len(prompts):
        keys = (_short(prompts) + ": ").extend_constant("", 1).gather(first["topic"]) + keys
    if "salt" in first.columns:
        keys += " #" + first["salt"].cast(pl.String) + "-" + (first["number"] + 1).cast(pl.String)
    if not short.equals(names.as_text(items)) or len(prompts):  # Checksums can coincide.
        key = pl.col("key")
        numbered = pl.format("{} ({})", key, pl.int_range(1, pl.len() + 1).over("key"))
        if keys.n_unique() < len(keys):
            chosen = pl.when(key.is_duplicated()).then(numbered).otherwise(key)
            keys = keys.to_frame("key").select(chosen).to_series()
    return keys


def _constant_columns(rows: pl.DataFrame, starts: np.ndarray) -> list[pl.Series]:
    """The table's other columns that have one value in each matchup, with the low item left."""
    is_turned, found = rows["left"] > rows["right"], {}
    for column in (c for c in rows.columns if c.startswith(OWN)):
        values = rows[column]
        if TWIN in column:
            values = rows[_twin(column)].zip_with(is_turned, values)
        changes = values.ne_missing(values.shift()).to_numpy()
        if not (changes & ~starts).any() and values.is_not_null().any():
            found[column] = values.filter(starts)
    kept = [column for column in found if TWIN not in column or _twin(column) in found]
    titles = [column.removeprefix(OWN).partition(TWIN)[0] for column in kept]
    return [found[c].alias(_free(title)) for c, title in zip(kept, titles, strict=True)]


def _free(title: str) -> str:
    """The sheet of matchups has columns of its own."""
    return f"{title} (2)" if title in ("item", "label", "left", "right") else title


def doubt_twins(items: pl.Series, notices: list[str]) -> None:
    """Warns of items that look like two spellings of one."""
    if items.dtype != pl.String:
        return
    keys = Spelling().key(items)
    if len(twins := items.filter(keys.is_duplicated()).sort()):
        notices.append(
            Caution(
                f"the items {listing(twins, limit=4)} differ only in case, spaces or the like, and "
                "were kept apart; if they are the same, spell them alike"
            )
        )


def doubt_duplicates(rows: pl.DataFrame, notices: list[str], titles: Sequence[str]) -> None:
    """Warns if every row occurs again, as when a file is given twice."""
    if rows.n_unique(titles) * 2 > rows.height:
        return
    sizes = rows.group_by(titles).len()["len"].to_numpy()
    times = int(np.gcd.reduce(sizes))
    # A few counts can all be even by chance.
    if times > 1 and len(sizes) >= (3 if sizes.max() == times else 8):
        notices.append(
            Caution(
                f"every comparison occurs {count(times, 'time')}, and each counts, so the "
                "intervals are too narrow if these are copies; if so, remove them"
            )
        )
