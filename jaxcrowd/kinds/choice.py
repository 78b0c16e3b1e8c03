"""The kind `choice`."""

from typing import Any

from jaxcrowd.io.answers.choices import ChoiceReader
from jaxcrowd.kinds.base import Kind


class Choice(ChoiceReader, Kind):
    def task_type(self) -> Any:
        from jaxcrowd.autofit import task

        return getattr(task, "ChoiceTask")  # noqa: B009
