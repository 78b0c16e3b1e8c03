"""The two styles of report: on labels, and on scores. A kind's `sections` name theirs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jaxcrowd.errors import InputError
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.reporting import label_page, score_page
from jaxcrowd.reporting.audit import Audit, audit
from jaxcrowd.reporting.label_tables import SURE
from jaxcrowd.reporting.payload import Contents
from jaxcrowd.reporting.score_audit import score_audit


class Style(NamedTuple):
    """How a report is worked out and laid out.

    Attributes:
        template, scripts: Its own files in web/.
        context_fn: What else the template needs.
    """

    audit_fn: Callable[..., Audit]
    contents_fn: Callable[[Audit, str | None], Contents]
    template: str
    scripts: tuple[str, ...]
    context_fn: Callable[[Audit], dict[str, Any]]


_STYLES = {
    "labels": Style(
        audit,
        label_page.contents,
        "labels.html",
        ("layouts", "matrix", "labels"),
        lambda found: {"sure": SURE},
    ),
    "scores": Style(
        score_audit,
        score_page.contents,
        "scores.html",
        ("scores",),
        lambda found: {"plot": score_page.plot(found)},
    ),
}


def style_of(estimate: Estimate) -> Style:
    if estimate.kind.sections is None:
        raise InputError(f"`report` does not take {estimate.kind.title} answers")
    return _STYLES[estimate.kind.sections.style]
