"""The columns that the page shows of each table, with their headings and help in plain words."""

from typing import Any, NamedTuple

from jaxcrowd.quality.verdicts import LEVEL, Verdict
from jaxcrowd.reporting.annotator_tables import VERDICTS
from jaxcrowd.reporting.audit import Audit
from jaxcrowd.reporting.judge_table import CAN_REPLACE, NOT_SHOWN
from jaxcrowd.reporting.wording import exact_percent

# The colour of a verdict that is not flagged. The others are grey.
TONES = {CAN_REPLACE: "good", NOT_SHOWN: "warn"} | {
    VERDICTS[verdict]: "warn" for verdict in (Verdict.WEAK, Verdict.NEAR_CHANCE, Verdict.ONE_SIDED)
}


class PageColumn(NamedTuple):
    """A `field` of a table's rows, drawn as the type `cell` of web/cells.js."""

    field: str
    cell: str
    heading: str
    help: str = ""


_C = PageColumn
_ANNOTATOR, _ITEM = _C("annotator", "annotator", "Annotator"), _C("item", "item", "Item")
_CLASS = _C("label", "name", "Class")
_MARKS = _C(
    "source",
    "marks",
    "Notes",
    "“Gold”: an expert supplied the label. “Nobody gave it”: no annotator chose it. "
    "“Predicted”: it comes from features or other classes, as it has no answers.",
)
_ALPHA_HELP = "Krippendorff's alpha: 0 is chance, 0.8 or more is reliable, and 1 is full agreement."
_AC1 = _C("gwet_ac1", "decimal", "Gwet's AC1", "Stays high where one answer is much the commonest.")
_RATES = (
    _C("precision", "percent", "Precision", "The share of their ticks that are right."),
    _C("recall", "percent", "Recall", "The share of the tags present that they tick."),
)
_COPIERS = (
    _ANNOTATOR,
    _C("group", "count", "Group"),
    _C("shared_answers", "count", "Shared answers", "On items that another member answered too."),
    _C("identical", "percent", "Identical", "The share of those that another member gave too."),
    _C("mistakes", "count", "Mistakes", "Shared answers that differ from the final label."),
    _C("mistakes_shared", "percent", "Same mistake", "The share of those that another made too."),
)
_CLASSES = (
    _CLASS,
    _C("items", "count", "Items", "How many have this class as their final label."),
    _C(
        "expected_wrong",
        "amount",
        "Likely wrong",
        "The best estimate of wrong labels, shared out by how doubtful each class's labels are. "
        "A tag's share includes the items where it is wrongly absent.",
    ),
    _C("recognised", "percent", "Recognised", "The share of answers on its items that name it."),
    _C("alpha", "decimal", "Agreement", _ALPHA_HELP),
)
_CONFUSED = (
    _CLASS,
    _C("taken_for", "name", "Taken for"),
    _C("answers", "count", "Answers"),
    _C("share", "percent", "Share", "Of all answers on items of the class."),
)
_PAIRS = (
    _ANNOTATOR,
    _C("other", "annotator", "With"),
    _C("shared_items", "count", "Shared items", "On a few dozen or fewer, the figures are rough."),
    _C("agreement", "percent", "Same answer"),
    _C("cohen_kappa", "decimal", "Cohen's kappa", "The usual measure for two annotators."),
    _AC1,
    _C("alpha", "decimal", "Alpha", _ALPHA_HELP),
)
JUDGES = (
    _C("annotator", "annotator", "Judge"),
    _C("verdict", "verdict", "Verdict"),
    _C("winning_rate", "percent", "Humans beaten", "The winning rate. Half is enough to pass."),
    _C(
        "advantage_probability",
        "percent",
        "As good as a human",
        "The share of items on which the judge matches the other humans at least as well as the "
        "one left out does. Use it to rank judges.",
    ),
    _C("humans_compared", "count", "Humans compared"),
    _C("items", "count", "Items"),
)


def views(audit: Audit, *, preview: str | None) -> dict[str, dict[str, Any]]:
    """By table, what web/table.js draws. `preview` names the items' own column to show."""
    sections = audit.estimate.kind.sections
    item = [_ITEM, *([_C("item", "preview", preview)] if preview is not None else [])]
    label = [
        *item,
        *(
            _C(field, "choice" if field == sections.decision else "name", heading)
            for field, heading in sections.headings.items()
        ),
        _C(
            "confidence",
            "percent",
            "Confidence",
            "How sure the model is. It ranks labels well, but runs high: it cannot see a mistake "
            "that most annotators share.",
        ),
        _C("votes", "votes", "Votes for it"),
    ]
    others = [_C(c, "choice", c.replace("_", "-").capitalize()) for c in sections.alternatives]
    vote = [_C("vote", "choice", "Most votes for"), _C("vote_count", "count", "Its votes")]
    level = f"The bar is a {exact_percent(audit.goal.level)} interval."
    measures = [
        _C("measure", "sentence", "Measure"),
        _C("value", "decimalInterval", "Value", level),
    ]
    by_class = [
        _CLASS,
        _C("alpha", "decimalInterval", "Alpha", f"On this class against the rest. {level}"),
        _C("fleiss_kappa", "decimal", "Fleiss' kappa", "Much like alpha, and as widely quoted."),
        _AC1,
    ]
    answer = _C("answer", "sentence", "Their answer")
    score = _C(sections.score, "percent", sections.score_title)
    answers = [_ANNOTATOR, answer, _C("difference", "difference", "Against the label")]
    answers += [_C("verdict", "verdict", "Their verdict"), score] * (not audit.ruling.withheld)
    disagreements = [*item, answer, _C("label", "sentence", "Final label"), _MARKS]
    shown = {
        "annotators": ("annotators", _annotator_columns(audit), 12),
        "copiers": ("copying groups", _COPIERS, 10),
        "classes": ("classes", _CLASSES, 10),
        "confused": ("confused classes", _CONFUSED, 10),
        "doubtful": ("doubtful labels", [*label, *others, _MARKS], 10),
        "changed": ("overruled votes", [*label, *vote, _MARKS], 10),
        "items": ("items", [*label, *others, _MARKS], 10),
        "agreement": ("measures of agreement", measures, 10),
        "agreement_by_class": ("agreement by class", by_class, 10),
        "agreement_by_pair": ("pairs of annotators", _PAIRS, 10),
        "judges": ("judges", JUDGES, 12),
        "answers": ("answers", answers, 50),
        "disagreements": ("disagreements", disagreements, 20),
    }
    return {
        name: view(name, title, _filled(audit, name, list(columns)), page_size)
        for name, (title, columns, page_size) in shown.items()
    }


def view(name: str, title: str, columns: list[PageColumn], page_size: int) -> dict[str, Any]:
    shown = [column._asdict() for column in columns]
    return {"name": name, "title": title, "columns": shown, "pageSize": page_size}


def _annotator_columns(audit: Audit) -> list[PageColumn]:
    sections, table = audit.estimate.kind.sections, audit.tables["annotators"]
    score_help = f"{sections.score_help.rstrip('.')}. The bar is a {exact_percent(LEVEL)} interval."
    spam_help = "The share of answers that are no better than guesses: 0 is none, and 1 is all."
    gold_help = f"{sections.score_title}, counted exactly on the gold items that they answered."
    thumb_help = "Their confusions at a glance: a blue diagonal is good work, and orange is not."
    return [
        _ANNOTATOR,
        _C("verdict", "verdict", "Verdict"),
        _C("answers", "count", "Answers"),
        _C(sections.score, "percentInterval", sections.score_title, score_help),
        *(rate for rate in _RATES if rate.field in table.columns),
        _C("spam_score", "decimal", "Spam score", spam_help),
        _C(f"gold_{sections.score}", "gold", "On gold", gold_help),
        *[_C("annotator", "thumb", "Matrix", thumb_help)] * (not audit.ruling.withheld),
    ]


def _filled(audit: Audit, name: str, columns: list[PageColumn]) -> list[PageColumn]:
    """Without the columns that would be empty in every row."""
    items = audit.tables["items"]
    if not ((items["source"] != "answers") | items["nobody_gave"]).any():
        columns = [column for column in columns if column is not _MARKS]
    if (table := audit.tables.get(name)) is None:
        return columns
    return [c for c in columns if c.cell == "verdict" or table[c.field].null_count() < len(table)]
