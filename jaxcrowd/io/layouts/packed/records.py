"""Lists of objects, one for each answer."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from jaxcrowd.io import roles
from jaxcrowd.io.answers import cells
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns, crossed
from jaxcrowd.io.layouts.packed.rows import best_rank, with_rows
from jaxcrowd.io.notices import listing
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


def named(table: Table, given: Schema) -> Table | None:
    """`[{"worker": "ann", "label": "x"}, ...]`; or an annotator's `[{"id": 1, "label": "x"}]`."""
    found = _keys_by_column(table)
    flagged = {name for text in given.annotator for name in columns.listed(text)}
    ranks = {
        t: 0 if flagged & set(keys) else best_rank(keys, "annotator") for t, keys in found.items()
    }
    ranks = {title: rank for title, rank in ranks.items() if rank is not None}
    # The `author` of a turn, or the `model` of a response, is part of the item.
    if ranks and not flagged and crossed.has_own_reading(table, given):
        ranks = {title: rank for title, rank in ranks.items() if rank == 0}
    if best := [title for title, rank in ranks.items() if rank == min(ranks.values())]:  # type: ignore[type-var]
        if cells.is_region(dict.fromkeys(found[best[0]])) and not given.label:
            raise table.error(cells.unsupported(best[0]))
        return _unpacked(table, given, [t for t in best if set(found[t]) & set(found[best[0]])])
    titles = table.frame.columns
    if best_rank(titles, "annotator") not in (0, 1) or best_rank(titles, "item") == 0:
        return None
    of_items = [t for t, keys in found.items() if best_rank(keys, "item") in (0, 1) and keys[1:]]
    of_items = [title for title in of_items if roles.is_answers(title)]
    return _unpacked(table, given, of_items[:1]) if of_items else None


def unnamed(table: Table, given: Schema) -> Table | None:
    """`[{"fluency": 4, "coherence": 3}, ...]`, with no word of who answered."""
    found = [
        title
        for title, keys in _keys_by_column(table).items()
        if roles.is_answers(title)
        and not cells.is_region(dict.fromkeys(keys))
        and not {"role", "text", "content"} & set(keys)
    ]
    if not found:
        return None
    if found[1:]:
        table.notices.append(f"left out the other lists of answers, {listing(found[1:])}")
    return dataclasses.replace(_unpacked(table, given, found[:1]), is_unnamed=True)


def _keys_by_column(table: Table) -> dict[str, list[str]]:
    found = {}
    for column in table.frame:
        lists = nested.samples(column, nested.RECORDS)
        if lists and all(isinstance(each, Mapping) for answers in lists for each in answers):
            keys = (key for answers in lists for each in answers for key in nested.flat(each))
            found[column.name] = list(dict.fromkeys(keys))
    return found


def _unpacked(table: Table, given: Schema, titles: Sequence[str]) -> Table:
    rows: list[list[dict[str, Any]]] = [[] for _ in range(table.frame.height)]
    for title in titles:
        origin = {roles.LIST: title} if len(titles) > 1 else {}
        for number, answers in enumerate(nested.values(table, title, list)):
            if not all(isinstance(each, Mapping) for each in answers):
                raise table.error(f"{title!r} lists something else than objects here", number)
            rows[number] += [nested.flat(each) | origin for each in answers]
    return with_rows(table, given, rows, titles)
