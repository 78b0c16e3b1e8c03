"""What a kind of answer provides."""

from typing import Any

from jaxcrowd.io.answers.reader import AnswerReader


class Kind(AnswerReader):
    def task_type(self) -> Any:
        """The `autofit` task that learns a classifier from such answers."""
        raise NotImplementedError
