"""One table's answers become rows of `left`, `right` and `outcome`, while its lines are known."""

import dataclasses
import re

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import rankings, sides, winners
from jaxcrowd.io.answers.matchups import OWN, TWIN
from jaxcrowd.io.answers.reader import AnswerRows, OwnColumns
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count, prefixed
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

_MANY_WINS = 20
# These tell the crowd's verdict, and speak of the sides as one annotator saw them.
_VERDICT = r"reason|rationale|explanation|justification|comment|confidence|judge?ment|feedback"


def compared(
    answers: AnswerRows, table: Table, schema: Schema, *, is_gold: bool = False
) -> AnswerRows:
    """`answers` have the number of the table's row for their `item`."""
    table.require_cells([c for c in schema.item if c in table.frame.columns] or schema.label)
    frame = answers.frame.rename({"item": "row"})
    frame = frame.with_columns(
        annotator=names.tidy(frame["annotator"]),
        prompt=_key(table, schema, schema.prompt, frame["row"])
        if schema.prompt
        else pl.lit(None, pl.String),
    )
    known = _known(answers, table)
    if schema.item:
        frame = _pairs(frame, known, table, schema, is_gold=is_gold)
    else:
        frame = _rankings(frame, known, table, schema)
    titles = [*(schema.prompt or ()), *(title for _, own in answers.own for title in own)]
    titles = [title for title in titles if title in table.frame and title not in schema.item]
    spare = {title: table.frame[title].gather(frame["row"]) for title in titles}
    of_matchups, of_items = _own_columns(frame, spare, schema)
    frame = frame.with_columns(**of_matchups)
    return dataclasses.replace(
        answers, frame=frame, item_columns=(), control=None, gold=None, own=of_items
    )


def _key(table: Table, schema: Schema, titles: Names, row: pl.Series) -> pl.Series:
    """What the columns hold for each answer. A row with several answers has one in each slot."""
    parts = [[slot.get(title, title) for title in titles] for slot in schema.slots or [{}]]
    cells = names.tidy(names.concatenated([columns.joined(table, part) for part in parts]))
    return cells if schema.slots else cells.gather(row)


def _known(answers: AnswerRows, table: Table) -> pl.Series | None:
    """For each row of the table, its cell of gold, or else its control answer."""
    gold = None if answers.gold is None else names.as_text(answers.gold["label"])
    if answers.control is None or answers.control.is_empty():
        return gold
    control = answers.control.sort("item").unique("item", maintain_order=True)
    cells = pl.repeat(None, table.frame.height, dtype=pl.String, eager=True)
    cells = cells.scatter(control["item"], names.as_text(control["label"]))
    return cells if gold is None else gold.fill_null(cells)


def _pairs(
    frame: pl.DataFrame, known: pl.Series | None, table: Table, schema: Schema, *, is_gold: bool
) -> pl.DataFrame:
    both = names.concatenated(
        [_key(table, schema, (title,), frame["row"]) for title in schema.item]
    )
    frame = frame.with_columns(left=both[: frame.height], right=both[frame.height :])
    is_wide = schema.layout == "wide"
    # A wide table lists each row once more without an answer; an export blanks unwanted work.
    if is_wide or schema.status:
        frame = frame.filter(pl.any_horizontal(pl.col("annotator", "label").is_not_null()))
    has_item = pl.col("left").is_not_null() & pl.col("right").is_not_null()
    if len(lacking := frame.filter(~has_item)["row"]):
        first = table.place(lacking[0])
        table.notices.append(
            Caution(f"left out {count(len(lacking), 'row')} without both items (first: {first})")
        )
    if len(same := frame.filter(pl.col("left") == pl.col("right"))["row"]):
        table.notices.append(
            f"left out {count(len(same), 'comparison')} of an item with itself (first: "
            f"{table.place(same[0])})"
        )
    frame = frame.filter(pl.col("left") != pl.col("right"))
    row, left, right = frame["row"], frame["left"], frame["right"]

    def error_fn(message: str, position: int) -> InputError:
        return table.error(message, row[position])

    pair = sides.pair_of(schema.item)
    if len(schema.label) > 1:
        outcome = winners.ticked_outcomes(table, schema.label, schema)[row]
    elif set(schema.label) & set(schema.item):
        outcome = np.full(frame.height, schema.label[0] == schema.item[0], np.float32)
    elif schema.label or is_wide:
        outcome = winners.outcomes(
            frame["label"], left, right, schema, error_fn, table.notices, is_gold=is_gold
        )
    else:
        outcome = np.full(frame.height, pair and pair.left == schema.item[0], np.float32)
    frame = frame.drop("label").with_columns(
        outcome=outcome,
        weight=pl.lit(1, pl.Float32),
        has_sides=not sides.is_decided(schema.item) and _has_sides(outcome, table, schema),
    )
    if known is not None:
        said: list[str] = []
        truth = winners.outcomes(known[row], left, right, schema, error_fn, said, is_gold=True)
        table.notices += prefixed("gold", said)
        frame = frame.with_columns(truth=pl.Series(truth, nan_to_null=True))
    if blank := np.count_nonzero(np.isnan(outcome)):
        meaning = "left unchecked" if is_gold else "counted as no answer"
        table.notices.append(f"{count(blank, 'row')} without a winner {meaning}")
    return frame.filter(~np.isnan(outcome))


def _has_sides(outcome: np.ndarray, table: Table, schema: Schema) -> bool:
    wins = [np.count_nonzero(outcome == side) for side in (1, 0)]
    if min(wins) or (max(wins) < _MANY_WINS and set(schema.label).isdisjoint(schema.item)):
        return True
    table.notices.append(
        f"{schema.item[wins.index(max(wins))]!r} never loses, so the columns were taken for winner "
        "and loser, not for the sides on which the items were shown"
    )
    return False


def _rankings(
    frame: pl.DataFrame, known: pl.Series | None, table: Table, schema: Schema
) -> pl.DataFrame:
    def error_fn(message: str, position: int) -> InputError:
        return table.error(message, frame["row"][position])

    pairs = rankings.ranked_pairs(frame["label"], schema.spelling, error_fn, table.notices)
    is_kept = frame["annotator"].is_not_null().sum() if schema.status else frame.height
    if (blank := is_kept - pairs["position"].n_unique()) > 0:
        table.notices.append(f"{count(blank, 'row')} without a ranking counted as no answer")
    if known is not None:
        truth = rankings.ranked_pairs(known[frame["row"]], schema.spelling, error_fn, [])
        truth = truth.drop("weight").rename({"outcome": "truth"})
        pairs = pairs.join(truth, on=["position", "left", "right"], how="left")
    both = names.narrowed(pl.concat([pairs["left"], pairs["right"]]))
    pairs = pairs.with_columns(left=both[: pairs.height], right=both[pairs.height :])
    rest = frame.drop("label")[pairs["position"]]
    return rest.with_columns(*pairs.drop("position"), has_sides=False)


def _own_columns(
    frame: pl.DataFrame, spare: dict[str, pl.Series], schema: Schema
) -> tuple[dict[str, pl.Series], list[OwnColumns]]:
    """The other columns: those that may be about the matchup, and those about one of its items."""
    own_pair, pairs = sides.pair_of(schema.item), sides.side_pairs(spare)
    marks = own_pair.marks if own_pair else ()
    tied = {title for pair in pairs for title in pair[:2]}
    of_matchups, of_items = {}, {}
    for title, values in spare.items():
        words = sides.words_of(title)
        is_sided = title in tied or bool({*marks, "left", "right"} & {*words[:1], *words[-1:]})
        is_verdict = sides.is_winner_name(title) or bool(re.search(_VERDICT, title.casefold()))
        is_verdict = is_verdict or roles.rank(title, "label") == 0 or roles.rank(title, "gold") == 0
        if title in (schema.prompt or ()) or (title and not is_sided and not is_verdict):
            of_matchups[OWN + title] = values
    lettered = {("left", "right"), ("a", "b")}
    for pair in pairs:
        is_tied = pair.marks == marks or {pair.marks, marks} <= lettered
        if not (own_pair and is_tied and pair.stem) or sides.is_winner_name(pair.stem):
            continue
        shown = pair[:2] if own_pair.left == schema.item[0] else (pair.right, pair.left)
        both = names.concatenated([spare[title] for title in shown])
        of_items[pair.stem] = both
        if roles.is_score(pair.stem) or re.search(_VERDICT, pair.stem):
            continue
        left, right = pair[:2]
        if pair.marks in sides.DECIDED:
            left, right = f"{pair.stem}_left", f"{pair.stem}_right"
        of_matchups[f"{OWN}{left}{TWIN}{right}"] = both[: frame.height]
        of_matchups[f"{OWN}{right}{TWIN}{left}"] = both[frame.height :]
    if not of_items:
        return of_matchups, []
    return of_matchups, [(pl.concat([frame["left"], frame["right"]]), of_items)]
