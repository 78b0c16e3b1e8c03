"""The parts of the page that are particular to scores: its columns, its data and its plot."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.io import names
from jaxcrowd.quality.score_verdicts import WORRIES
from jaxcrowd.reporting import columns
from jaxcrowd.reporting.audit import Audit
from jaxcrowd.reporting.columns import PageColumn
from jaxcrowd.reporting.payload import Contents
from jaxcrowd.reporting.score_findings import first_group
from jaxcrowd.reporting.wording import exact_percent

# The plot shows every item up to this many, and beyond it the two ends of the ranking.
_PLOTTED, _TOP, _BOTTOM = 60, 25, 10

_C = PageColumn
_ANNOTATOR, _ITEM = _C("annotator", "annotator", "Annotator"), _C("item", "item", "Item")
_ANNOTATORS = (
    _ANNOTATOR,
    _C("verdict", "verdict", "Verdict"),
    _C("answers", "count", "Answers"),
    _C("offset", "axisInterval", "Offset", "How far above the average annotator they rate."),
    _C(
        "slope",
        "decimal",
        "Slope",
        "How much of the scale they use: 1 is average, and 0 ignores the item.",
    ),
    _C(
        "noise",
        "number",
        "Noise",
        "The standard deviation of their errors, on the scale of the answers.",
    ),
    _C(
        "skill",
        "axisInterval",
        "Skill",
        "How well they tell items apart: 1 is average, and 0 is guessing.",
    ),
    _C(
        "side_bias",
        "axisInterval",
        "Side bias",
        "Log-odds in favour of the left item: 0 is fair, and 1 picks it 73% of the time.",
    ),
    _C("tie_rate", "percent", "Ties"),
)
_PAIRS = (
    _ANNOTATOR,
    _C("other", "annotator", "With"),
    _C("group", "count", "Group"),
    _C("shared_items", "count", "Both answered", "On a few dozen or fewer, the figures are rough."),
    _C("agreement", "percent", "Same answer"),
    _C("correlation", "decimal", "Correlation"),
    _C("difference", "number", "Higher by", "How far the first is above the second, on average."),
)
_ITEMS = (
    _C("rank", "rank", "Rank", "With the best and the worst rank that the answers allow."),
    _C("group", "count", "Group", "Scores compare only within a group."),
    _C("score", "axisInterval", "Score"),
    _C("label", "name", "Likeliest level"),
    _C("num_answers", "count", "Answers"),
    _C(
        "source",
        "marks",
        "Notes",
        "“Gold”: an expert gave the score. “Predicted”: it comes from features alone.",
    ),
)


def contents(audit: Audit, preview: str | None) -> Contents:
    """`preview` names the items' own column to show."""
    found = audit.estimate.kind.sections.answers(audit.estimate)
    said, texts = names.encode(found.text)
    arrays = {"answerItem": found.item, "annotator": found.annotator, "answerText": said}
    sides = [_ITEM]
    if found.other is not None:
        arrays["answerOther"] = found.other
        sides = [_C("item", "item", "Left"), _C("other", "item", "Right")]
    answer = _C("answer", "name", "Their answer")
    level = f"The bar is a {exact_percent(audit.goal.level)} interval."
    measures = [
        _C("measure", "sentence", "Measure"),
        _C("value", "decimalInterval", "Value", level),
    ]
    item = [_ITEM, *[_C("item", "preview", str(preview))] * (preview is not None)]
    shown = {
        "annotators": ("annotators", _ANNOTATORS, 12),
        "copiers": ("copying groups", _PAIRS, 10),
        "items": ("items", [*item, *_ITEMS], 15),
        "agreement": ("measures of agreement", measures, 10),
        "agreement_by_pair": ("pairs of annotators", _PAIRS, 10),
        "judges": ("judges", columns.JUDGES, 12),
        "answers": ("answers", [_ANNOTATOR, *sides * (len(sides) > 1), answer, _ANNOTATORS[1]], 50),
        "given": (
            "answers",
            [*sides, answer, *[_C("score", "number", "Score")] * (len(sides) < 2)],
            20,
        ),
    }
    views = {
        name: columns.view(name, title, _telling(audit.tables.get(name), listed, level), size)
        for name, (title, listed, size) in shown.items()
    }
    described = {"tones": columns.TONES | dict.fromkeys(WORRIES, "warn"), "axes": _axes(audit)}
    return Contents(arrays, {"answerTexts": names.as_text(texts).to_list()}, views, described)


def _telling(table: pl.DataFrame | None, listed: Any, level: str) -> list[PageColumn]:
    """Without the columns that the table lacks, or that say the same in every row."""

    def says_something(column: PageColumn) -> bool:
        if table is None:
            return True
        values = table.get_column(column.field, default=pl.Series()).drop_nulls()
        usual = {"source": "answers", "group": 1, "tie_rate": 0}.get(column.field)
        return bool(len(values)) and (usual is None or (values != usual).any())

    with_level = (
        c._replace(help=f"{c.help} {level}".strip()) if c.cell == "axisInterval" else c
        for c in listed
    )
    return list(filter(says_something, with_level))


def _axes(audit: Audit) -> dict[str, list[float]]:
    """The ends of the scale on which each column's intervals are drawn."""
    annotators, items = audit.tables["annotators"], audit.tables["items"]
    ends = {"score": (items["low"], items["high"])} | {
        c.field: (annotators[f"{c.field}_low"], annotators[f"{c.field}_high"])
        for c in _ANNOTATORS
        if c.cell == "axisInterval" and c.field in annotators.columns
    }
    found: Any = {field: [low.min(), high.max()] for field, (low, high) in ends.items()}
    for field in {"offset", "side_bias"} & set(found):  # Zero stands in the middle.
        reach = max(map(abs, filter(None, found[field])), default=0)
        found[field] = [-reach, reach]
    return found


class Plot(NamedTuple):
    """The ranking plot. Places on its axis run from 0 to 1.

    Attributes:
        rows: Each has an `item`, its `rank` and `text`, and the places `low`, `value` and `high`.
            A number in their stead counts the items that are left out there.
        ticks: Their places and texts.
    """

    rows: list[dict[str, Any] | int]
    ticks: list[tuple[float, str]]
    axis: str
    is_partial: bool
    has_gold: bool


def plot(audit: Audit) -> Plot:
    from matplotlib.ticker import MaxNLocator

    items = first_group(audit.tables["items"])
    is_partial = len(items) < len(audit.tables["items"].drop_nulls("score"))
    items = items.with_columns(
        names.as_text(items["item"]), rank=pl.col("score").rank("min", descending=True)
    )
    gap = len(items) - _TOP - _BOTTOM if len(items) > _PLOTTED else 0
    shown = pl.concat([items.head(_TOP), items.tail(_BOTTOM)]) if gap else items
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(shown["low"].min(), shown["high"].max())  # type: ignore[arg-type]
    start, span = ticks[0], ticks[-1] - ticks[0]
    digits = int(np.clip(2 - np.floor(np.log10(span)), 0, 12))
    rows: list[Any] = [
        {"item": row["item"], "rank": row["rank"], "text": f"{row['score']:z.{digits}f}"}
        | {
            end: (row[c] - start) / span
            for end, c in (("low", "low"), ("value", "score"), ("high", "high"))
        }
        for row in shown.iter_rows(named=True)
    ]
    rows[_TOP:_TOP] = [gap] * (gap > 0)
    marks = [((tick - start) / span, f"{round(tick, digits):z.12g}") for tick in ticks]
    has_gold = bool(((shown["source"] == "gold") & (shown["low"] == shown["high"])).any())
    axis = audit.estimate.kind.sections.axis(audit.estimate)
    return Plot(rows, marks, axis, is_partial, has_gold)
