"""Gold for comparisons: what an expert chose, matched to the job's matchups."""

import dataclasses

import numpy as np
import polars as pl

from jaxcrowd.annotations import Comparisons
from jaxcrowd.errors import InputError
from jaxcrowd.io import detection, names, roles
from jaxcrowd.io.answers import matchups, pair_rows, sides, winners
from jaxcrowd.io.answers.rating_columns import is_numeric
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing, prefixed, quoted
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_KEY = matchups.OWN + "item"
_SIDES = ("left", "right")


def of_column(
    rows: pl.DataFrame, table: pl.DataFrame, num_items: int, notices: list[str]
) -> Comparisons | None:
    """The `truth` that stands beside the crowd's coded answers, once for each matchup."""
    if "truth" not in rows.columns:
        return None
    known = rows.drop_nulls("truth").with_columns(outcome="truth", has_sides=False)
    known = _for_low(known).unique(["matchup", "outcome"]).sort("matchup")
    if len(clashes := known.filter(pl.col("matchup").is_duplicated())["matchup"].unique().sort()):
        raise InputError(
            f"gold gives different winners for {listing(table['item'].gather(clashes), limit=3)}; "
            "mend the rows, or name with --prompt the column that tells them apart"
        )
    if known.is_empty():
        raise InputError("the column of gold is empty; fill in the winners, or leave out --gold")
    notices.append(f"gold decides {count(known.height, 'matchup')}")
    return matchups.comparisons(known.with_columns(annotator=0), num_items, 1, table.height)


def _for_low(rows: pl.DataFrame) -> pl.DataFrame:
    """With the lower item code on the left."""
    outcome = pl.col("outcome")
    turned = pl.when(pl.col("left") > pl.col("right")).then(1 - outcome).otherwise(outcome)
    return rows.with_columns(left="low", right="high", outcome=turned)


def with_expert(job: Job, table: Table, like: Schema) -> Job | None:
    """The job with an expert's comparisons, or None if the table holds scores instead."""
    given = Schema(like.kind, spelling=like.spelling, encoding=like.encoding)
    table = _with_items_of_keys(table.rows(), job)
    if (schema := _schema(table, job, given, like)) is None:
        return None
    answers = detection.layout_named(str(schema.layout)).read(table, schema)
    table.notices = [notice for notice in table.notices if not notice.startswith("read the col")]
    answers = dataclasses.replace(answers, own=(), control=None)
    rows = pair_rows.compared(answers, table, schema, is_gold=True).frame
    if rows.is_empty():
        raise table.error(f"the column {listing(schema.label)} is empty; fill it in, and save it")
    if "item" in table.frame.columns:
        rows = rows.with_columns(names.as_text(table.frame["item"])[rows["row"]].alias(_KEY))
    for side in ("left", "right"):
        rows = rows.with_columns(names.with_zeros(job.items, rows[side]).alias(side))
    job = _with_new_items(job, names.concatenated([rows["left"], rows["right"]]), table)
    left, right = (names.lookup(job.items, rows[side]) for side in ("left", "right"))
    low, high = np.minimum(left, right), np.maximum(left, right)
    rows = rows.with_columns(left=left, right=right, low=low, high=high, annotator=0)
    rows = matchups.without_sides(_matched(rows, job, table))
    rows = rows.sort("matchup", "left", "outcome", "weight")
    size = max(job.annotations.num_matchups, int(rows["matchup"].to_numpy().max()) + 1)
    expert = matchups.comparisons(rows, len(job.items), 1, size)
    return job.with_question(expert=expert).with_notices(*prefixed(table.name, table.notices))


def _with_items_of_keys(table: Table, job: Job) -> Table:
    """A sheet gets back the `left` and `right` that were removed, or changed by a spreadsheet."""
    frame, known = table.frame, job.question.matchups
    if frame.width < 2 or known is None:
        return table
    key = "item" if "item" in frame else frame.columns[0]
    place = names.lookup(known["item"], frame[key])
    is_cut_down = frame.width == 2 and not is_numeric(frame[:, 1])
    are_keys = is_cut_down and names.as_text(frame[key]).str.contains(" vs ").all()
    if (place < 0).all() and not are_keys:
        return table
    pair = [names.as_text(known[s]).extend_constant(None, 1).gather(place) for s in _SIDES]
    if all(side in frame for side in _SIDES):
        is_lost = np.any([names.lookup(job.items, frame[side]) < 0 for side in _SIDES], axis=0)
        is_lost = pl.Series(is_lost & (place >= 0))
        pair = [cells.zip_with(is_lost, names.as_text(frame[cells.name])) for cells in pair]
    elif (is_new := (place < 0) & frame[key].is_not_null().to_numpy()).any():
        row = int(is_new.argmax())
        raise table.error(
            f"{quoted(frame[key][row])} is no matchup of these annotations; keep the sheet's "
            "columns 'left' and 'right', or remove the row",
            row,
        )
    return dataclasses.replace(table, frame=frame.rename({key: "item"}).with_columns(pair))


def _schema(table: Table, job: Job, given: Schema, like: Schema) -> Schema | None:
    """How to read the expert's table: as a sheet, as the annotations were, or by its own names."""
    titles, first = set(table.frame.columns), job.schemas[0]
    if {"item", "label", "left", "right"} <= titles:
        prompt = first.prompt if set(first.prompt or ()) <= titles else ()
        given = dataclasses.replace(
            given, layout="long", item=_SIDES, label=("label",), prompt=prompt or ()
        )
        if winners.are_sides(job.items, given):  # On a sheet, 'A' is then the item called so.
            given = dataclasses.replace(given, scale=("left", "tie", "right"))
        return detection.propose(table, given)
    if first.prompt and set(first.prompt) <= titles:
        given = dataclasses.replace(given, prompt=first.prompt)
    if first.item and set(first.item) <= titles:
        given = dataclasses.replace(given, item=first.item)
    elif not sides.item_pairs(table.frame.columns):
        ranking = sides.ranking_column(table, table.frame.columns)
        if not ranking and not any(map(is_numeric, table.frame[:, 1:])) and len(titles) > 2:
            raise table.error(
                "gold for comparisons has the columns item and score, or left, right and label; "
                f"found {listing(table.frame.columns)}. Rename them"
            )
        if not ranking:
            return None
    named = [title for title in table.frame.columns if roles.rank(title, "gold") is not None]
    is_decided = sides.is_decided(given.item)
    if len(named) == 1 and not is_decided and not sides.winner_columns(table, given):
        given = dataclasses.replace(given, label=tuple(named))
    elif first.label and set(first.label) <= titles:
        given = dataclasses.replace(given, label=first.label)
    return detection.propose(table, dataclasses.replace(given, scale=like.scale))


def _with_new_items(job: Job, named: pl.Series, table: Table) -> Job:
    named = names.encode(named)[1]
    new = named.filter(names.lookup(job.items, named) < 0)
    if len(new) == len(named):
        raise table.error(
            f"no comparison is about an annotated item: gold has {listing(new, limit=3)}, and the "
            f"annotations have {listing(job.items, limit=3)}. Use the same names in both"
        )
    if not len(new):
        return job
    table.notices.append(
        Caution(
            f"adds {count(len(new), 'item')} that the annotations lack ({listing(new, limit=3)}); "
            "if they are other spellings, mend them"
        )
    )
    return job.extended(items=new).with_sorted_items()[0]


def _matched(rows: pl.DataFrame, job: Job, table: Table) -> pl.DataFrame:
    """Adds each row's `matchup`: by key, by prompt and pair, or else a new one."""
    known, prompts = job.question.matchups, job.question.prompts
    assert known is not None and prompts is not None
    left, right = (names.lookup(job.items, known[side]) for side in ("left", "right"))
    own = pl.DataFrame({"low": np.minimum(left, right), "high": np.maximum(left, right)})
    own = own.with_columns(known["item"].alias(_KEY), prompt=names.as_text(prompts))
    own = own.with_columns(found=pl.int_range(pl.len(), dtype=pl.Int32))
    rows = rows.with_columns(prompt=names.as_text(rows["prompt"]), matchup=pl.lit(None, pl.Int32))
    has_prompts = rows["prompt"].is_not_null().any() and prompts.is_not_null().any()
    ways = [[_KEY]] * (_KEY in rows.columns) + [["prompt"] * has_prompts]
    for way in ways:
        on = [*way, "low", "high"]
        single = own.unique(on, keep="none").select(*on, "found")
        rows = rows.join(single, on=on, how="left", nulls_equal=True)
        rows = rows.with_columns(pl.col("matchup").fill_null(pl.col("found"))).drop("found")
    num_new = rows["matchup"].null_count()
    notice = f"{count(rows.height, 'comparison')} by an expert"
    if num_new:
        notice += (
            f"; {num_new:,} of them fit no single matchup of the annotations by prompt and pair, "
            "so they inform the scores but check no annotator"
        )
    table.notices.append(notice)
    fresh = pl.struct(pl.col("matchup").fill_null(2**31 - 1), "prompt", "low", "high").rank("dense")
    first_new = own.height - 1 - rows["matchup"].drop_nulls().n_unique()
    return rows.with_columns(pl.col("matchup").fill_null(fresh.cast(pl.Int64) + first_new))
