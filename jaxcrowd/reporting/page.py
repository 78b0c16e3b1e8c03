"""The report as one HTML page that needs nothing else."""

import base64
import datetime
import hashlib
import importlib.resources
from collections.abc import Mapping

import jinja2

from jaxcrowd.reporting.audit import Audit
from jaxcrowd.reporting.payload import payload
from jaxcrowd.reporting.styles import style_of

_SHEETS = ("page", "tables", "ranking", "phone", "print")
# Joined into one script, so each may use what stands before it. A style's own come before main.
_SCRIPTS = ("dom", "data", "csv", "cells", "table", "dialog")


def render(audit: Audit, *, title: str, date: datetime.date) -> str:
    """Users' text reaches the page only through Jinja's escaping, or as `textContent`."""
    job, style = audit.estimate.job, style_of(audit.estimate)
    scripts = (_read(f"{name}.js") for name in (*_SCRIPTS, *style.scripts, "main"))
    script = '"use strict";\n' + "\n".join(scripts)
    return (
        _environment()
        .get_template(style.template)
        .render(
            **style.context_fn(audit),
            title=title,
            date=date,
            notices=audit.notices,
            cautions=audit.cautions,
            kind=job.kind.title,
            sizes={
                "answers": len(job.annotations.annotator),
                "items": len(job.items),
                "annotators": len(audit.tables["annotators"]),
            },
            num_classes=len(job.classes),
            goal=audit.goal,
            ruling=audit.ruling,
            scale=_scale(audit),
            steps=audit.steps,
            findings=audit.findings,
            about_agreement=audit.about_agreement,
            about_judges=audit.about_judges,
            tables=audit.tables,
            payload=payload(audit, style.contents_fn),
            style="".join(_read(f"{name}.css") for name in _SHEETS),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def render_several(audits: Mapping[str, Audit], *, title: str, date: datetime.date) -> str:
    """A page of verdicts, in which each question's own page is folded."""
    pages = {
        name: render(audit, title=f"{title}: {name}", date=date) for name, audit in audits.items()
    }
    template = _environment().get_template("questions.html")
    return template.render(
        title=title, date=date, audits=audits, pages=pages, style=_read("page.css")
    )


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _read(name: str) -> str:
    return importlib.resources.files("jaxcrowd.reporting.web").joinpath(name).read_text("utf-8")


def _scale(audit: Audit) -> dict[str, float] | None:
    """The range of wrong items and the reader's limit, as parts of an axis that runs to `end`."""
    if (wrong := audit.ruling.wrong_items) is None:
        return None
    size, limit = max(audit.num_items, 1), 1 - audit.goal.precision
    needed = max(1.15 * wrong.high / size, 1.5 * limit)
    end = next((end for end in (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5) if end >= needed), 1.0)
    marks = {"low": wrong.low / size, "high": wrong.high / size, "limit": limit}
    return {name: at / end for name, at in marks.items()} | {"end": end}
