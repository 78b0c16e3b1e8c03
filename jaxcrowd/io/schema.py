"""How a table is read: its layout, and what each of its columns is."""

import dataclasses
import json
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.formats.limits import Limits
from jaxcrowd.io.roles import FILE

if TYPE_CHECKING:
    from jaxcrowd.io.answers.reader import AnswerReader

Names = tuple[str, ...]
# Roles that a user can also deny, with `[]`.
OPTIONAL_KEYS = ("value", "prompt", "run", "question_column")


@dataclasses.dataclass(frozen=True)
class Schema:
    """The user's flags make a partial schema, and detection fills in only what they leave open.

    It prints as the flags that reproduce it.

    Attributes:
        layout: A name in `registry.LAYOUTS`.
        item: The item's key; in a survey, a column for each item.
        annotator: The annotator's key; in a wide table, a column for each annotator.
        value: Empty if the user said that there is no such column, and None if nobody did.
        prompt: What two items were compared on; empty or None as for `value`.
        scale: The levels of a rating from the lowest up, or the labels for left, tie and right.
        gold: The file or column of known labels.
        items: The file of the items' own columns.
        columns: The table's columns, without that of the gold.
        run: The column that numbers a judge's runs; empty or None as for `value`.
        question_column: The column that says which question a row answers; likewise.
        asked: The questions that the user chose, each perhaps with `:KIND`.
        exclude: The annotators to leave out.
        slots: For each of several items in a row, the columns that names such as `item` stand for.
        status: An export's columns that say which rows are left out.
        control: An export's column of known answers, and perhaps one that says where it holds.
        is_label_guessed: Whether the label was chosen for the user among an export's columns.
        model_classes: Those of a saved label model, if these answers are a later batch.
    """

    kind: "AnswerReader"
    layout: str | None = None
    item: Names = ()
    annotator: Names = ()
    label: Names = ()
    value: Names | None = None
    gold: str | None = None
    items: str | None = None
    spelling: Spelling = dataclasses.field(default_factory=Spelling)
    untagged: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    columns: Names = ()
    run: Names | None = None
    question_column: Names | None = None
    asked: Names = ()
    exclude: Names = ()
    limits: Limits = dataclasses.field(default_factory=Limits)
    slots: tuple[Mapping[str, str], ...] = dataclasses.field(default=(), hash=False)
    status: Names = ()
    control: Names = ()
    is_label_guessed: bool = dataclasses.field(default=False, compare=False)
    model_classes: pl.Series | None = dataclasses.field(default=None, compare=False)
    prompt: Names | None = None
    scale: Names = ()

    @property
    def used(self) -> list[str]:
        optional = (self.value, self.prompt, self.run)
        return [
            *self.item,
            *self.annotator,
            *self.label,
            *(c for key in optional for c in key or ()),
        ]

    @property
    def spare(self) -> list[str]:
        """The columns without a role."""
        taken = {*self.used, *self.status, *self.control, FILE}
        taken.update(column for slot in self.slots for column in slot.values())
        return [column for column in self.columns if column not in taken]

    @property
    def own(self) -> list[str]:
        """The columns that may be about the item: spare ones, and the parts of a joint key."""
        return [*self.item * (len(self.item) > 1), *self.spare]

    def with_item(self, *titles: str) -> "Schema":
        return dataclasses.replace(self, item=titles)

    def options(self) -> dict[str, Any]:
        """The keywords that reproduce it, None where there is nothing to say."""
        keys = {"item": self.item, "annotator": self.annotator, "label": self.label}
        optional = {name: getattr(self, name) for name in OPTIONAL_KEYS}
        return {
            "layout": self.layout,
            **{role: spelled(key, self.columns) if key else None for role, key in keys.items()},
            **{
                n: None if key is None else spelled(key, self.columns)
                for n, key in optional.items()
            },
            "question": spelled(self.asked) if self.asked else None,
            "kind": self.kind.name,
            "scale": spelled(self.scale) if self.scale else None,
            "exclude": spelled(self.exclude) if self.exclude else None,
            "untagged": self.untagged,
            "missing": [str(word) for word in self.spelling.missing] or None,
            "exact_labels": self.spelling.exact or None,
            "gold": self.gold,
            "items": self.items,
            "sheet": self.sheet,
            "encoding": self.encoding,
            "max_size": self.limits.size,
            "max_depth": None if self.limits.depth == Limits().depth else self.limits.depth,
        }

    def __str__(self) -> str:
        return shlex.join(as_flags(self.options()))


def as_flags(options: Mapping[str, Any]) -> list[str]:
    """Keywords as the words of a command line.

    >>> as_flags({"item": "id", "sheet": None, "missing": ["-1", "?"], "exact_labels": True})
    ['--item', 'id', '--missing=-1', '--missing', '?', '--exact-labels']
    """
    words = []
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                words.append(flag)
            elif value is not None:
                words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return words


def spelled(names: Sequence[str], columns: Collection[str] = ()) -> str:
    """Names joined by commas, or as a JSON list where that would be read back as other names."""
    text = ",".join(names)
    if len(names) == 1 and not columns:  # Still the user's own text, for no table in particular.
        return text
    is_taken = any(column.casefold() == text.casefold() for column in columns)
    splits_back = len(names) == 1 or (text.count(",") == len(names) - 1 and not is_taken)
    if splits_back and text.isprintable() and not text.startswith("["):
        return text
    return json.dumps(names, ensure_ascii=not text.isprintable())
