"""The kind `tags`."""

from typing import Any

from jaxcrowd.io.answers.tags import TagReader
from jaxcrowd.kinds.base import Kind


class Tags(TagReader, Kind):
    def task_type(self) -> Any:
        from jaxcrowd.autofit import task

        return getattr(task, "TagTask")  # noqa: B009
