"""SageMaker Ground Truth: the workers' responses, a file an item, or a consolidation request."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from jaxcrowd.io import roles
from jaxcrowd.io.exports import crowd_elements
from jaxcrowd.io.exports.base import PackedExport, present
from jaxcrowd.io.formats import nested
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_SOURCES = ("source", "source-ref")


class SageMaker(PackedExport):
    tool = "SageMaker Ground Truth"
    item_id, annotator_id = "datasetObjectId", "workerId"
    item_prefix, label_prefix = "dataObject.", "answerContent."

    def unpack(self, table: Table, given: Schema) -> Table | None:
        titles = table.frame.columns
        if self.annotator_id in titles and "answerContent" in nested.object_titles(table):
            used = ["answerContent", *nested.fields_of(table, "answerContent")]
            forms = nested.objects(table, "answerContent")
            rows = [crowd_elements.fields(each, self.label_prefix) for each in forms]
            table = nested.spread(table, rows, used)
        elif title := next((c.name for c in table.frame if _lists_workers(c)), None):
            lists = nested.values(table, title, list)
            answers = [
                [self._answer(table, n, each) for each in row] for n, row in enumerate(lists)
            ]
            table = nested.exploded(table, answers, [title])
        elif set(titles) & set(_SOURCES) and any(c.endswith("-metadata.job-name") for c in titles):
            if given.annotator:
                return None
            raise table.error(
                "this manifest has only the consolidated labels. The workers' own answers are in "
                "the job's folder annotations/worker-response; name that instead"
            )
        else:
            return None
        return crowd_elements.with_groups(table, self.label_prefix, given)

    def _answer(self, table: Table, row: int, answer: Any) -> dict[str, Any]:
        form = None
        if isinstance(answer, Mapping) and isinstance(
            data := answer.get("annotationData", {}), Mapping
        ):
            form = answer.get("answerContent") or nested.parsed(str(data.get("content")))
        if form is None:
            raise table.error(
                "a worker's answer is not here but behind an S3 address, or is cut short; name the "
                "job's folder annotations/worker-response instead",
                row,
            )
        who = {self.annotator_id: answer.get(self.annotator_id)}
        return who | crowd_elements.fields(form, self.label_prefix)

    def data_columns(self, table: Table) -> list[str]:
        return super().data_columns(table) + [c for c in _SOURCES if c in table.frame]

    def item_candidates(self, table: Table) -> list[str]:
        found = present(table, self.item_id) or self.data_columns(table)[:1]
        if (
            found
            or table.frame.n_unique(present(table, self.annotator_id)) == table.frame.height
            or table.part is not None
        ):
            return found or list(table.add_stems())
        return [c for c in table.frame.columns if roles.rank(c, "item") is not None]


def _lists_workers(column: pl.Series) -> bool:
    lists = nested.samples(column, nested.RECORDS)
    keys = set(lists[0][0]) if lists and isinstance(lists[0][0], Mapping) else set()
    return "workerId" in keys and bool(keys & {"annotationData", "answerContent"})
