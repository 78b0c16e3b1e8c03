"""Choices between two items, and rankings of several, become `Comparisons`."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from jaxcrowd.annotations import Comparisons
from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells, experts, matchups, pair_rows, pair_schemas, ratings, sides
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.keys import doubt_case
from jaxcrowd.io.answers.rating_columns import is_numeric
from jaxcrowd.io.answers.reader import (
    AnswerReader,
    AnswerRows,
    EncodedAnswers,
    EncodedGold,
    GoldRows,
)
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

if TYPE_CHECKING:
    from jaxcrowd.io.jobs import Job

ANONYMOUS = "anonymous"

# An outcome's name, at twice its value.
WINNERS = pl.Series(["right", "tie", "left"])


class PairReader(AnswerReader):
    name = "pairs"
    unknown = np.nan
    own_flags = ("scale", "prompt")
    gold_notice = "gold gives the order of"

    def check_flags(self, given: Schema) -> None:
        super().check_flags(given)
        if given.value:
            raise InputError("--value is about multi-label answers; leave it out")
        keys = given.spelling.key(pl.Series(given.scale, dtype=pl.String))
        if len(keys) == 1 or keys.is_duplicated().any():
            raise InputError(
                "for comparisons, --scale lists the labels for a win of the left, a tie if there "
                f"is one, and a win of the right, such as 1,0,2; got {listing(given.scale)}"
            )

    def propose(self, layout: Layout, table: Table, given: Schema) -> Schema | None:
        return pair_schemas.propose(layout, table, given)

    def row_items(self, table: Table, schema: Schema) -> pl.Series:
        """A row has two items, so its number stands in for them until `parsed`."""
        return pl.int_range(table.frame.height, eager=True)

    def rows(self, table: Table, schema: Schema, keys: pl.DataFrame, titles: Names) -> AnswerRows:
        if len(schema.label) == 1:
            return super().rows(table, schema, keys, titles)
        return AnswerRows(keys.with_columns(label=True))  # `parsed` reads the columns.

    def is_one_answer(self, table: Table, titles: Sequence[str], spelling: Spelling) -> bool:
        return all(cells.is_yes_no(table.frame[title], spelling) for title in titles)

    def pooled(self, answers: AnswerRows, schema: Schema) -> pl.DataFrame:
        """The side that wins more of the runs; a tie if they are level."""
        key = ["prompt", "annotator", "left", "right"]
        # Without a prompt, the rows of a pair in one run are as many battles.
        battle = pl.int_range(pl.len()).over(*key, "run")
        lead = (pl.col("outcome") - 0.5).sum().over(*key, "battle")
        frame = answers.frame.with_columns(battle=battle)
        frame = frame.with_columns(outcome=((1 + lead.sign()) / 2).cast(pl.Float32))
        return frame.unique([*key, "battle"], keep="first", maintain_order=True).drop(
            "battle", "run"
        )

    def parsed(self, answers: AnswerRows, table: Table, schema: Schema) -> AnswerRows:
        found = pair_rows.compared(answers, table, schema)
        label = schema.label[0] if len(schema.label) == 1 and schema.item else ""
        if sides.is_loser_name(label) and label not in schema.item and not schema.scale:
            table.notices.append(f"took {label!r} to name the loser")
            found.frame = found.frame.with_columns(outcome=1 - pl.col("outcome"))
        return found

    def encode(
        self, answers: AnswerRows, schema: Schema, name: str, notices: list[str]
    ) -> EncodedAnswers:
        if answers.frame.is_empty():
            raise InputError(f"{name}: there are no comparisons: every row is empty or left out")
        rows, items = matchups.coded(answers.frame)
        if not schema.spelling.exact:
            matchups.doubt_twins(items, notices)
        who, annotators = names.encode(rows["annotator"])
        is_anonymous = not len(annotators)
        if (who < 0).any():
            if not is_anonymous:
                nameless = count(np.count_nonzero(who < 0), "comparison")
                notices.append(Caution(f"{nameless} without an annotator counted as {ANONYMOUS!r}"))
            who, annotators = names.encode(names.as_text(rows["annotator"]).fill_null(ANONYMOUS))
        doubt_case(annotators, notices)
        rows = matchups.without_sides(rows.with_columns(annotator=who))
        said = ["prompt", "annotator", "left", "right", "outcome"]
        matchups.doubt_duplicates(rows, notices, said)
        rows, table = matchups.with_matchups(
            rows, items, None if is_anonymous else annotators, notices
        )
        found = matchups.comparisons(rows, len(items), len(annotators), table.height)
        more = {
            "matchups": table.drop(matchups.OWN),
            "prompts": table[matchups.OWN],
            "is_anonymous": is_anonymous,
            "expert": experts.of_column(rows, table, len(items), notices),
        }
        return EncodedAnswers(found, items, annotators, pl.Series(dtype=pl.String), more)

    def with_gold_answers(self, job: "Job", table: Table, like: Schema) -> "Job | None":
        return experts.with_expert(job, table, like)

    def are_gold_labels(self, cells: pl.Series, found: pl.Series, spelling: Spelling) -> bool:
        return is_numeric(cells)

    def gold_labels(
        self, table: Table, column: str, found: pl.Series, schema: Schema
    ) -> tuple[pl.Series, np.ndarray]:
        cells = table.frame[column]
        values = ratings.gold_values(cells, None, schema.spelling, table.error, table.notices)
        last = "".join(roles.words_of(column)[-1:]).removesuffix("s")
        if last in ("rank", "ranking", "place", "position", "order"):
            table.notices.append(f"took a lower {column!r} to be better, and turned its sign")
            values = -values
        return values, np.zeros(len(values), bool)

    def encode_gold(self, gold: GoldRows, notices: list[str]) -> EncodedGold:
        return ratings.encode_scores(gold)

    def with_item_codes(self, annotations: Comparisons, new_code: np.ndarray) -> Any:
        left, right = (new_code[side].astype(np.int32) for side in self._sides(annotations))
        return dataclasses.replace(annotations, left=left, right=right)

    def answers_per_item(self, annotations: Comparisons) -> np.ndarray:
        left, right = self._sides(annotations)
        size = annotations.num_items
        return np.bincount(left, minlength=size) + np.bincount(right, minlength=size)

    def counts(self, job: "Job") -> str:
        who = (
            "" if job.question.is_anonymous else f" from {count(len(job.annotators), 'annotator')}"
        )
        ties = np.count_nonzero(job.annotations.outcome == 0.5)
        return (
            f"{count(len(job.annotations.left), 'comparison')} of {count(len(job.items), 'item')}"
            f"{who}, with {count(ties, 'tie')}"
        )

    def doubts(self, job: "Job") -> list[str]:
        return []

    def first_answers(self, job: "Job", size: int) -> pl.DataFrame:
        a = job.annotations
        outcome = WINNERS.gather((2 * a.outcome[:size]).astype(int))
        shown = {"left": job.items.gather(a.left[:size]), "right": job.items.gather(a.right[:size])}
        who = job.annotators.gather(a.annotator[:size])
        return pl.DataFrame({**shown, "annotator": who, "label": outcome})

    @staticmethod
    def _sides(annotations: Comparisons) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(annotations.left), np.asarray(annotations.right)
