"""What a verb returns."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import polars as pl

from jaxcrowd.errors import CrowdWarning
from jaxcrowd.io import writing
from jaxcrowd.io.formats import frames, sources
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.notices import Caution
from jaxcrowd.io.tasks import Tasks, check_suffix


class Origin(NamedTuple):
    """What a result remembers of its inputs: whether they were pandas, and the files to spare."""

    pandas: bool
    paths: list[Source]

    @classmethod
    def of(cls, first: Source, *others: Source) -> Self:
        inputs = [*sources.with_members(sources.several(first)), *others]
        return cls(frames.is_pandas(inputs[0]), list(filter(sources.is_path, inputs)))

    def frame(self, table: pl.DataFrame) -> Any:
        return frames.to_pandas(table) if self.pandas else table


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class VerbResult:
    """A table and its notices. Frames are pandas if the input was, and polars otherwise.

    Attributes:
        notices: What was read, left out, merged and chosen, in sentences.
    """

    notices: list[str]
    _table: pl.DataFrame
    _origin: Origin
    _tasks: Tasks | None = dataclasses.field(default=None, kw_only=True)

    @functools.cached_property
    def table(self) -> Any:
        """The verb's main table."""
        return self._origin.frame(self._table)

    @property
    def tasks(self) -> Any:
        """With `to`, what the tool imports: a list of JSON's records, or a frame. Else None."""
        content = self._tasks and self._tasks.content
        return self._origin.frame(content) if isinstance(content, pl.DataFrame) else content

    def to_pandas(self) -> Any:
        return frames.to_pandas(self._table)

    def to_polars(self) -> pl.DataFrame:
        return self._table

    def write(self, path: str | os.PathLike[str] | None = None) -> None:
        """Writes `table` in the format of the extension, or as CSV to standard output.

        With `to` it writes `tasks` instead. Cells that had to be changed are counted in `notices`.
        """
        writing.check_target(path, self._origin.paths, table=True)
        if self._tasks is None:
            self._note(writing.write_table(self._table, path))
        else:
            check_suffix(self._tasks.tool, path)
            self._tasks.write(path)

    def _note(self, notices: Iterable[str]) -> None:
        self.notices.extend(notice for notice in notices if notice not in self.notices)

    def __repr__(self) -> str:
        return "\n".join([*self.notices, str(self.table)])


def warn(notices: Iterable[str]) -> None:
    """Raises the cautions among `notices` as warnings, at the line that called the verb."""
    for notice in notices:
        if isinstance(notice, Caution):
            warnings.warn(notice, CrowdWarning, stacklevel=3)
