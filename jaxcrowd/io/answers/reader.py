"""What reading needs from a kind of answer, and what the two hand each other."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers import runs, sheets
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import Caution, count
from jaxcrowd.io.roles import Role
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

if TYPE_CHECKING:
    from jaxcrowd.io.jobs import Job
    from jaxcrowd.io.layouts.base import Layout

OwnColumns = tuple[pl.Series, Mapping[str, pl.Series]]


@dataclasses.dataclass
class AnswerRows:
    """Rows with an `item`, an `annotator` and a `label`, and perhaps a `value` and a `run`.

    A row with neither annotator nor label only says that the item exists.

    Attributes:
        form: "labels" for a label, or a list of them, in a cell; "values" for a class and a yes or
            no in each row; "ticks" for a column for each class, laid out here as values.
        control: The known answers of control items, as rows with an `item` and a `label`.
        gapless: Whether this was a wide table without an empty cell.
        guessed_label: The columns of an export among which the label was chosen for the user.
        spare_columns: Unused columns, which may be what tells repeated answers apart.
        own: The item of each row of a table, and the columns that may be about the item.
        gold: A column of known answers, with an `item` and a `label` for each row of the table.
        unit: What the numbers were written with, such as `%`.
        is_unnamed: Whether the answers do not say whose they are, so that `annotator` is empty.
        unread: The names of an export's other questions.
        tasks: Label Studio's own `data` of each `item`, as JSON text.
    """

    frame: pl.DataFrame
    form: Literal["labels", "values", "ticks"] = "labels"
    item_columns: Sequence[str] = ()
    control: pl.DataFrame | None = None
    gapless: bool = False
    guessed_label: Sequence[str] = ()
    spare_columns: Sequence[str] = ()
    own: Sequence[OwnColumns] = ()
    gold: pl.DataFrame | None = None
    unit: str = ""
    is_unnamed: bool = False
    unread: Sequence[str] = ()
    tasks: pl.DataFrame | None = None


class EncodedAnswers(NamedTuple):
    """The kind's own arrays, and the names that their codes stand for.

    `more` holds further fields of the `Question`.
    """

    annotations: Any
    items: pl.Series
    annotators: pl.Series
    classes: pl.Series
    more: Mapping[str, Any] = {}


class GoldRows(NamedTuple):
    """Known answers, each row's item code, and the classes that the annotators chose.

    `strict` is false for an export's control answers, which are not the user's to mend.
    """

    answers: AnswerRows
    item: np.ndarray
    classes: pl.Series
    spelling: Spelling
    strict: bool


class EncodedGold(NamedTuple):
    """A row of `labels` and `is_known` for each item, and the items with contradictory rows."""

    labels: np.ndarray
    is_known: np.ndarray
    clashes: np.ndarray
    classes: pl.Series


class AnswerReader:
    """A kind's part in reading. The defaults suit one label in one cell.

    Attributes:
        unknown: What stands in gold's arrays for a label that is not known.
        blank_is_answer: Whether an empty label says that no class applies.
        optional_roles: A column named for one of these is never guessed to be anything else.
        own_flags: Which of `scale`, `prompt` and `untagged` it takes.
    """

    name: str
    unknown: float = -1
    blank_is_answer = False
    optional_roles: tuple[Role, ...] = ("gold",)
    own_flags: Names = ()
    gold_notice = "gold fixes"

    def check_flags(self, given: Schema) -> None:
        """Refuses flags that mean nothing for this kind."""
        if given.untagged:
            raise InputError("--untagged is about multi-label answers; pass --multilabel too")
        if given.scale and "scale" not in self.own_flags:
            raise InputError("--scale is about ratings or comparisons; pass --kind rating or pairs")
        if given.prompt is not None and "prompt" not in self.own_flags:
            raise InputError("--prompt is about comparisons; pass --kind pairs, or leave it out")

    def propose(self, layout: "Layout", table: Table, given: Schema) -> Schema | None:
        """The table's schema in `layout`, or None if it is in another."""
        return layout.propose(table, given)

    def row_items(self, table: Table, schema: Schema) -> pl.Series:
        """The `item` of each row."""
        return columns.joined(table, schema.item)

    def item_columns(self, table: Table, schema: Schema) -> Names:
        """The columns that seem to hold a row's item, among those that `schema` leaves spare."""
        found = columns.by_name(table, "item", schema.used)
        return (found,) if found else ()

    def label_columns(self, table: Table, schema: Schema) -> Names:
        """The same for a row's answer."""
        found = columns.by_name(table, "label", schema.used)
        return (found,) if found else ()

    def with_value_column(self, table: Table, schema: Schema, *, is_label_given: bool) -> Schema:
        """The schema with the column that says yes or no to each row's label, if there is one."""
        if schema.value:
            raise table.error(
                "--value names one column, beside one --label, and needs --multilabel"
            )
        return schema

    def split(self, text: pl.Series) -> pl.Series:
        """Each cell as the list of its labels."""
        return text.reshape((-1, 1))

    def are_classes(self, table: Table, titles: Sequence[str], spelling: Spelling) -> bool:
        """Whether columns with like values are one for each class, not for annotators or items."""
        return False

    def is_one_answer(self, table: Table, titles: Sequence[str], spelling: Spelling) -> bool:
        """Whether several columns together hold one answer, as boxes to tick do."""
        return False

    def answer_columns(self, table: Table, candidates: list[str], alike: set[str]) -> set[str]:
        """Those of a wide table's columns that hold answers. The `alike` share their labels."""
        return alike

    def rows(self, table: Table, schema: Schema, keys: pl.DataFrame, titles: Names) -> AnswerRows:
        """Adds the answers to each row's `keys`. `titles` are the label columns' classes."""
        if len(schema.label) > 1:
            raise table.error("the answer is in one column; name it with --label")
        return AnswerRows(keys.with_columns(label=table.frame[schema.label[0]]))

    def parsed(self, answers: AnswerRows, table: Table, schema: Schema) -> AnswerRows:
        """One table's answers as `encode` wants them. Here a bad cell can be refused by line."""
        return answers

    def pooled(self, answers: AnswerRows, schema: Schema) -> pl.DataFrame:
        """One answer from all the runs of an annotator on an item; by default the commonest."""
        return runs.commonest(answers.frame, ["item", "annotator"], "label", schema.spelling)

    def encode(
        self, answers: AnswerRows, schema: Schema, name: str, notices: list[str]
    ) -> EncodedAnswers:
        """Integer arrays from answers by name. Messages call the input `name`."""
        raise NotImplementedError

    def with_gold_answers(self, job: "Job", table: Table, like: Schema) -> "Job | None":
        """The job with gold in a form of the kind's own; None if it has a label for each item."""
        return None

    def are_gold_labels(self, cells: pl.Series, found: pl.Series, spelling: Spelling) -> bool:
        """Whether cells of a table of gold hold a label, and so are no header or remark."""
        return bool((spelling.find(found, cells) >= 0).any())

    def gold_labels(
        self, table: Table, column: str, found: pl.Series, schema: Schema
    ) -> tuple[pl.Series, np.ndarray]:
        """A column of gold as `encode_gold` wants it, and which of its rows to leave out."""
        return table.frame[column], sheets.unclear_rows(table, column, found, schema)

    def encode_gold(self, gold: GoldRows, notices: list[str]) -> EncodedGold:
        """Arrays of known labels, with any new classes after the annotators'."""
        raise NotImplementedError

    def spelled(self, annotations: Any, found: pl.Series, answer: int) -> object:
        """One of the encoded answers, by name."""
        return found[int(annotations.label[answer])]

    # What a `Job` asks about the kind's own arrays.

    def answers_per_item(self, annotations: Any) -> np.ndarray:
        return np.bincount(annotations.item, minlength=annotations.num_items)

    def with_item_codes(self, annotations: Any, new_code: np.ndarray) -> Any:
        item = names.recode(np.asarray(annotations.item), new_code)
        return dataclasses.replace(annotations, item=item)

    def counts(self, job: "Job") -> str:
        return (
            f"{count(job.num_answers.sum(), 'answer')} on {count(len(job.items), 'item')} from "
            f"{count(len(job.annotators), 'annotator')}, {self.range_of_answers(job)}"
        )

    def range_of_answers(self, job: "Job") -> str:
        return f"in {count(len(job.classes), 'class', 'classes')}"

    def doubts(self, job: "Job") -> list[str]:
        """Warnings about a job that has been read, with its gold."""
        if job.num_answers.max() > 1:
            return []
        return [
            Caution(
                "no item has more than one answer, so annotators could not be compared: "
                "confidences rest on gold or a saved model if there is one, and else on assumptions"
            )
        ]

    def first_answers(self, job: "Job", size: int) -> pl.DataFrame:
        a = job.annotations
        labels = [self.spelled(a, job.classes, answer) for answer in range(len(a.item[:size]))]
        who = job.annotators.gather(a.annotator[:size])
        items = job.items.gather(a.item[:size])
        return pl.DataFrame({"item": items, "annotator": who, "label": labels})
