"""What survey tools share: a row for each respondent, with their own columns before the items."""

import collections
import dataclasses
import re

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.layouts import columns, crossed, signs, survey
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.refusals import SeveralQuestions
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_WHO = re.compile(
    r"(?i)^(e-?mail( address)?|username|name\d?|initials)\W*$|your (\w+ )?(name|e-?mail|id)\b"
)


class Form(survey.Survey):
    """A survey tool's export.

    Attributes:
        tool: What messages call it.
        metadata: Matches the names of the tool's own columns.
        grid: Splits the name of a column that is one of a grid's into its two parts.
    """

    tool: str
    metadata: re.Pattern[str]
    grid = re.compile(r"(.*\S)\s+\[(.+)\]")

    def propose(self, table: Table, given: Schema) -> Schema | None:
        if not given.layout:
            return None
        asked = self.asked(table)
        schema = columns.resolved_apart(table, dataclasses.replace(given, label=()))
        who = schema.annotator or self.respondent_columns(table)
        rest = [c for c in asked if c not in who and c in schema.columns]
        schema = dataclasses.replace(schema, annotator=who)
        closed = [c for c in rest if table.frame[c].count() and not _is_open(table.frame[c])]
        closed = [c for c in closed if not roles.is_personal(table.captions.get(c, c))]
        closed = [title for title in closed if title in table.packed] or closed
        if questions := self._grids(closed) or _by_options(table, closed):
            named = [
                q
                for text in given.label
                for n in columns.listed(text)
                for q in columns.matches(list(questions), n)
            ]
            named = [q for q in given.label if q in questions] or named
            if len(named) != 1:
                raise SeveralQuestions(table.name, named or list(questions))
            slots = questions[named[0]]
            table.notices.append(f"read as an export of {self.tool}, with a row for each annotator")
            if others := [q for q in questions if q not in (*named, *table.read_apart)]:
                size = sum(table.frame[c].count() for q in others for c in questions[q].values())
                table.notices.append(f"left out {count(size, 'answer')} to {listing(others)}")
            return dataclasses.replace(
                schema, item=tuple(slots.values()), label=tuple(named), slots=(slots,)
            )
        if given.label:
            raise table.error(
                "a form has a label in every cell; choose its columns with --item A,B"
            )
        alike = survey.with_series(table, crossed.answer_columns(table, closed, schema), closed)
        # In a quiz each item has options of its own.
        items = alike if 2 * len(alike) >= len(closed) else closed
        if not items and not schema.item:
            raise table.error("no question has a choice or a rating to aggregate")
        return survey.described(table, schema, items, rest, f"an export of {self.tool}")

    def asked(self, table: Table) -> list[str]:
        return [
            c for c in table.frame.columns if c and c != roles.FILE and not self.metadata.search(c)
        ]

    def respondent_columns(self, table: Table) -> tuple[str, ...]:
        """The first column in which most rows have a name or an address of their own."""
        for cells in table.frame:
            is_named = _WHO.search(cells.name) or roles.is_named(cells.name, "annotator")
            if (
                is_named
                and 2 * cells.count() > len(cells)
                and cells.drop_nulls().n_unique() > cells.count() / 2
            ) and not is_anonymous(cells).any():
                return (cells.name,)
        return ()

    def has_row_for_each_answer(self, table: Table, given: Schema) -> bool:
        """Whether the form was filled in anew for each item."""
        asked = dataclasses.replace(table, frame=table.frame[self.asked(table)])
        who = [c for c in table.frame if _WHO.search(c.name) or roles.is_named(c.name, "annotator")]
        who = [c for c in who if c.count() and not is_anonymous(c).any()]
        if any(cells.drop_nulls().n_unique() <= cells.count() / 2 for cells in who[:1]):
            return True
        return bool(
            columns.candidates(asked, "item") or len(given.annotator) > 1
        ) or crossed.looks_long(asked, Schema(given.kind))

    def _grids(self, titles: list[str]) -> dict[str, dict[str, str]]:
        """In a grid, each question's column for each item. There are more items than questions."""
        cells = {match.groups(): match[0] for c in titles if (match := self.grid.fullmatch(c))}
        sides = [collections.Counter(key[side] for key in cells) for side in (0, 1)]
        if min(map(len, sides)) < 2 or len(cells) < 0.9 * len(sides[0]) * len(sides[1]):
            return {}
        side = self.question_side(*map(len, sides))
        return {
            question: {
                key[1 - side]: title for key, title in cells.items() if key[side] == question
            }
            for question in sides[side]
        }

    def question_side(self, first: int, second: int) -> int:
        return int(second < first)

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        answers = super().read(table, schema)
        titles = pl.Series(schema.item)
        items = names.narrowed(titles)
        if schema.slots:
            items = names.narrowed(pl.Series(list(schema.slots[0])))
            answers.frame = answers.frame.with_columns(
                item=items.gather(names.lookup(titles, answers.frame["item"]))
            )
        if table.captions:
            answers.own = [
                (
                    items,
                    {"text": pl.Series([table.captions.get(t) for t in titles], dtype=pl.String)},
                )
            ]
        return answers


def is_anonymous(cells: pl.Series) -> pl.Series:
    """Where Microsoft Forms has "anonymous" for an address, in the owner's language."""
    return names.as_text(cells).str.contains(r"(?i)^an[oó]n[iy]m\w*$").fill_null(False)


def _by_options(table: Table, titles: list[str]) -> dict[str, dict[str, str]]:
    """Sets of several columns that share no option are questions, named after their options."""
    groups: list[tuple[set[str], list[str]]] = []
    for title in titles:
        options, members = set(names.as_text(table.frame[title]).drop_nulls()), [title]
        for other in [group for group in groups if group[0] & options]:
            groups.remove(other)
            options, members = options | other[0], other[1] + members
        groups.append((options, members))
    groups = [
        (options, members) for options, members in groups if len(options) > 1 and len(members) > 2
    ]
    if len(groups) < 2 or sum(len(members) for _, members in groups) < 0.75 * len(titles):
        return {}
    place = {title: number for number, title in enumerate(titles)}
    return {
        re.sub("[,:]", " ", "/".join(sorted(options)[:3])): {
            c: c for c in sorted(members, key=place.__getitem__)
        }
        for options, members in sorted(
            groups, key=lambda group: min(map(place.__getitem__, group[1]))
        )
    }


def _is_open(cells: pl.Series) -> bool:
    """Whether respondents typed it: a remark, a name or an address."""
    return (
        roles.is_remark(cells.name)
        or bool(_WHO.search(cells.name))
        or (signs.is_free_text(cells) and cells.count() > 3)
    )
