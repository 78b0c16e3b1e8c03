"""The answers of Amazon's Crowd HTML Elements, which MTurk and SageMaker both use.

A radio button or check box is `{name: {value: true}}`, and its value is `on` unless it has one.
"""

import collections
import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from jaxcrowd.io.answers import cells
from jaxcrowd.io.exports.base import OTHER, box_name, is_boolean, ticked, with_prefix
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


def fields(form: Any, prefix: str) -> dict[str, Any]:
    """A filled-in form, or a list of them, as cells."""
    found: dict[str, Any] = {}
    for each in form if isinstance(form, list) else [form]:
        for name, answer in each.items() if isinstance(each, Mapping) else ():
            if cells.is_region(answer):
                found[OTHER + name] = answer
            elif (
                isinstance(answer, Mapping)
                and answer
                and all(type(v) is bool for v in answer.values())
            ):
                found |= _boxes(f"{prefix}{name}", answer)
            else:
                found |= nested.flat({name: answer}, prefix)
    return found


def _boxes(name: str, boxes: Mapping[str, bool]) -> dict[str, Any]:
    if any(re.search("[.:]", value) for value in boxes):  # A dot would cut the class's name.
        return {name: [value for value, is_ticked in boxes.items() if is_ticked]}
    return {f"{name}.{value}": is_ticked for value, is_ticked in boxes.items()}


def with_groups(table: Table, prefix: str, given: Schema, *, by_number: bool = False) -> Table:
    """With each group of buttons or boxes in one column, which lists those that were ticked.

    Buttons with names of their own are one group; or one for each item, `by_number`.
    """
    boxes = [
        c
        for c in with_prefix(table, prefix)
        if table.frame[c].count() and is_boolean(table.frame[c])
    ]
    named: dict[str, list[str]] = collections.defaultdict(list)
    for title in boxes:
        name = title[len(prefix) :].removesuffix(".on").rpartition(".")[0]
        named[name or title].append(title)
    groups = {
        prefix + name: (titles, list(map(box_name, titles))) for name, titles in named.items()
    }
    loose: dict[str, list[str]] = collections.defaultdict(list)
    for title in (titles[0] for titles in named.values() if len(titles) == 1):
        found = re.search(r"\d+(?=(\.on)?$)", title) if by_number else None
        loose[found[0] if found else ""].append(title)
    for number, titles in loose.items():
        classes = [re.sub(rf"[_-]?{number}$" if number else "$", "", box_name(t)) for t in titles]
        groups[f"{prefix}choice{number}"] = titles, classes
    groups = {name: group for name, group in groups.items() if len(group[0]) > 1}
    groups = {name: group for name, group in groups.items() if name not in table.frame}
    flagged = [
        name for text in (*given.label, *given.asked) for name in (text, *columns.listed(text))
    ]
    groups = {
        name: group
        for name, group in groups.items()
        if not any(columns.matches(group[0], text, prefix) for text in flagged)
    }
    # As columns, tags keep a class that nobody ticked.
    is_alone = len(groups) == 1 and len(with_prefix(table, prefix)) == len(boxes)
    if given.kind.blank_is_answer and is_alone and not flagged:
        return table
    if not groups:
        return table
    table.require_cells(title for titles, _ in groups.values() for title in titles)
    lists = {name: ticked(table, *group) for name, group in groups.items()}
    kept = table.frame.drop(title for titles, _ in groups.values() for title in titles)
    return dataclasses.replace(table, frame=kept.with_columns(**lists), widths=None)
