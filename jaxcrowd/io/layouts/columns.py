"""Choosing the column for a role: by flag, by name, or not at all, with the candidates listed."""

import contextlib
import dataclasses
import difflib
import json
import re
from collections.abc import Collection, Sequence

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts.signs import (
    is_free_text,
    is_prose,
    is_row_key,
    is_timestamp,
    label_codes,
    numbers_runs,
)
from jaxcrowd.io.notices import listing
from jaxcrowd.io.refusals import Ambiguity, UnknownColumn
from jaxcrowd.io.roles import Role
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table


def resolved(table: Table, given: Schema, item_prefix: str = "", label_prefix: str = "") -> Schema:
    """The schema with the columns that its flags name. A name may lack its role's prefix."""

    def named(role: str, prefix: str = "") -> Names:
        found = [
            named_by(table, given.columns, text, role, prefix) for text in getattr(given, role)
        ]
        return tuple(dict.fromkeys(column for part in found for column in part))

    return dataclasses.replace(
        given,
        item=named("item", item_prefix),
        annotator=named("annotator"),
        label=named("label", label_prefix),
        value=None if given.value is None else named("value"),
        run=None if given.run is None else named("run"),
        prompt=None if given.prompt is None else named("prompt", item_prefix),
    )


def resolved_apart(table: Table, given: Schema) -> Schema:
    """As `resolved`, but a column has one role at most. A tool's ids may be part of any key."""
    schema = resolved(table, given)
    if len(set(schema.used)) < len(schema.used):
        raise table.error("--item, --annotator, --label and --value must name different columns")
    return schema


def named_by(table: Table, titles: Names, text: str, role: str, prefix: str) -> list[str]:
    """The columns that a flag names: one, a JSON list, or several joined by commas."""
    found = []
    for name in [text] if matches(titles, text, prefix) else listed(text):
        if len(matched := matches(titles, name, prefix)) != 1:
            close = difflib.get_close_matches(name, table.frame.columns, n=1)
            raise UnknownColumn(
                table.name,
                role,
                f"names the column {name!r}, which is not there. "
                + (f"Did you mean {close[0]!r}? " if close else "")
                + f"The columns are {listing(table.frame.columns, limit=30)}",
            )
        found += matched
    return found


def listed(text: str) -> list[str]:
    """The parts of a flag's value: a JSON list, or text with commas."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), list):
            return [str(name) for name in parsed]
    return text.split(",")


def matches(titles: Sequence[str], name: str, prefix: str = "") -> list[str]:
    """The titles that a name stands for: itself, with the prefix, or else in another case."""
    if exact := [title for title in (name, prefix + name) if title in titles]:
        return exact[:1]
    wanted = name.strip().casefold()
    bare = [title for title in titles if title.casefold() == wanted]
    prefixed = [prefix.casefold() + wanted + ending for ending in ("", ".label", ".labels")]
    return bare or [title for title in titles if title.casefold() in prefixed[: 3 if prefix else 1]]


def candidates(table: Table, role: Role, taken: Collection[str] = ()) -> list[str]:
    """The columns whose names fit the role best."""
    taken = set(taken)
    ranks = {c: roles.rank(c, role) for c in table.frame.columns if c not in taken}
    known = {column: rank for column, rank in ranks.items() if rank is not None}
    best = min(known.values(), default=None)
    return [column for column, rank in known.items() if rank == best]


def by_name(table: Table, role: Role, taken: Collection[str] = ()) -> str | None:
    """The one column named like the role; None if there is none; an error if several differ."""
    found = candidates(table, role, taken)
    if len(found) > 1:
        found = [c for c in found if table.frame[c].null_count() < table.frame.height] or found
    if role == "item" and found and roles.rank(found[0], role) == 1:
        found += _repeating_rivals(table, found[0], [*taken, *found])
    if role == "item" and len(found) > 1:
        found = [c for c in found if not numbers_runs(table.frame[c])] or found
    if role == "label" and len(found) > 1:
        found = [column for column in found if not is_prose(table.frame[column])] or found
    if role == "annotator" and len(found) > 1:
        found = [column for column in found if not roles.is_plural(column)] or found
    if role in ("item", "annotator") and len(found) > 1:
        found = _fullest_of_alike(table, found)
    if len(found) > 1:
        raise ambiguous(table, role, found)
    return found[0] if found else None


def item_key(table: Table, usual: Names) -> Names:
    """The item's columns in a table beside the annotations, whose own are `usual`.

    There are none if row i is about item i.
    """
    if table.is_matrix or table.frame.width == 1:
        return ()
    if usual and set(usual) < set(table.frame.columns):
        return usual
    if table.frame.columns[0] == "item":
        return ("item",)
    return (by_name(table, "item") or table.frame.columns[0],)


def unused(table: Table, taken: Collection[str]) -> list[str]:
    """The other columns, without remarks such as times and comments."""
    taken = set(taken)
    return [c for c in table.frame.columns if c not in taken and not roles.is_aside(c)]


def _repeating_rivals(table: Table, column: str, taken: Collection[str]) -> list[str]:
    """An `id` that never repeats may number the rows, if another likely column does repeat."""
    rivals = candidates(table, "item", taken)
    if not rivals or table.frame[column].n_unique() < table.frame.height:
        return []
    return [rival for rival in rivals if table.frame[rival].n_unique() <= 0.75 * table.frame.height]


def _fullest_of_alike(table: Table, found: list[str]) -> list[str]:
    """Of a name and an id for the same things, the one that more rows have."""
    both = table.frame[found].drop_nulls().unique()
    codes = pl.DataFrame({column.name: label_codes(column) for column in both})
    if not len(both) or any(column.n_unique() != codes.n_unique() for column in codes):
        return found
    return [min(found, key=lambda c: (table.frame[c].null_count(), table.frame[c].n_unique()))]


def ambiguous(table: Table, role: Role, found: Sequence[str]) -> InputError:
    # Of tables side by side under the same names, any one column would lose the others' answers.
    repeated = any(re.search(r" \(\d+\)$", column) for column in found)
    found_apart = [] if repeated else found
    return Ambiguity(
        f"{table.name}: the {role} could be in any of the columns {listing(found, limit=30)}; "
        f"choose with --{role} COLUMN",
        *({str(role): column} for column in found_apart if _could_be(table.frame, column, role)),
    )


def absent(table: Table, role: Role, unused: Sequence[str], advice: str = "") -> Ambiguity:
    if not unused:
        columns = listing(table.frame.columns, limit=30)
        return Ambiguity(
            f"{table.name}: no {role} column: there are only {columns}. Add one, and name it with "
            f"--{role} if it is not called {role!r}{advice}"
        )
    return Ambiguity(
        f"{table.name}: no column is clearly the {role}. The candidates are "
        f"{listing(unused, limit=30)}; choose with --{role} COLUMN{advice}",
        *({str(role): column} for column in unused if _could_be(table.frame, column, role)),
    )


def _could_be(frame: pl.DataFrame, title: str, role: Role) -> bool:
    if title not in frame or roles.is_aside(title) or is_timestamp(cells := frame[title]):
        return title not in frame
    return not is_row_key(cells) and (role == "item" or not is_free_text(cells))


def joined(table: Table, columns: Sequence[str]) -> pl.Series:
    """One column, a key made of several, or the rows' numbers if there is none."""
    if not columns:
        return pl.int_range(table.frame.height, eager=True)
    if len(columns) == 1:
        return table.frame[columns[0]]
    parts = pl.DataFrame(
        {str(n): names.as_text(names.tidy(table.frame[c])) for n, c in enumerate(columns)}
    )
    key = pl.concat_str(pl.all().fill_null(""), separator=" | ")
    return parts.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(key)).to_series()
