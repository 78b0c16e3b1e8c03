"""The data of the page that is particular to labels: every answer, and the confusion matrices."""

import numpy as np
import polars as pl

from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.reporting import columns
from jaxcrowd.reporting.audit import Audit
from jaxcrowd.reporting.payload import Contents, narrowed


def contents(audit: Audit, preview: str | None) -> Contents:
    """`preview` names the items' own column to show."""
    sections, (usual, arrays) = audit.estimate.kind.sections, _answers(audit.estimate)
    described = {
        "layout": sections.matrix,
        "spelled": dict(sections.spelled),
        "tones": columns.TONES,
        "usual": usual,
    }
    return Contents(arrays | _matrices(audit), {}, columns.views(audit, preview=preview), described)


def _answers(estimate: Estimate) -> tuple[list[int], dict[str, np.ndarray]]:
    """Each subtask's usual answer, and the exceptions to it: with many tags they are few.

    An answer of -1 is none. The arrays hold it as 0, and every other answer one higher.
    """
    job = estimate.job
    size = len(job.annotations.item)
    usual, consensus, exceptions = [], [], []
    for number, subtask in enumerate(estimate.subtasks()):
        given = np.zeros(size, np.int32)
        given[subtask.pair] = subtask.label + 1
        commonest = int(np.bincount(given).argmax())
        rare = np.flatnonzero(given != commonest)
        usual.append(commonest - 1)
        consensus.append(narrowed(subtask.consensus()))
        exceptions.append(np.stack([rare, np.full(len(rare), number), given[rare]]))
    answer, subtasks, value = np.concatenate(exceptions, axis=1)
    order = np.argsort(answer, kind="stable")
    return usual, {
        "answersOfItem": job.num_answers,
        "annotator": np.asarray(job.annotations.annotator),
        "exceptionsOfAnswer": np.bincount(answer, minlength=size),
        "exceptionSubtask": subtasks[order],
        "exceptionValue": value[order],
        "consensus": np.stack(consensus, axis=1),
    }


def _matrices(audit: Audit) -> dict[str, np.ndarray]:
    """The cells of each annotator's confusion matrix, and then of everybody's."""
    job = audit.estimate.job
    row, column = job.kind.sections.matrix_axes
    cells = audit.cells.select(row.alias("row"), column.alias("column"), "answers")
    pooled = cells.group_by("row", "column").agg(pl.sum("answers")).sort("row", "column")
    sizes = np.bincount(audit.cells["annotator"], minlength=len(job.annotators))
    flat = np.concatenate([cells.to_numpy(), pooled.to_numpy()])
    named = zip(("cellRow", "cellColumn", "cellAnswers"), flat.T, strict=True)
    return {"cellsOfMatrix": np.append(sizes, len(pooled)), **dict(named)}
