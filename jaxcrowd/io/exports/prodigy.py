"""What Prodigy's `db-out` writes: each task as it was shown, with the button that was pressed."""

from typing import Any

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells
from jaxcrowd.io.exports.base import PackedExport, present
from jaxcrowd.io.formats import frames, nested
from jaxcrowd.io.layouts import columns, signs
from jaxcrowd.io.notices import count, listing
from jaxcrowd.io.schema import Names, Schema
from jaxcrowd.io.table import Table

_MARKS = ("spans", "relations", "audio_spans", "user_input")
_FIELDS = {"accept", "answer", "options", "tokens", "config", "sessions", "versions", "view_id"}
_FIELDS |= {*_MARKS, "default", "score", "priority", "flagged", roles.FILE}
_STATUS, _SHOWN = "_status", "shown"


class Prodigy(PackedExport):
    tool = "Prodigy"
    item_id, annotator_id = "_input_hash", "_annotator_id"
    status_columns = (_STATUS,)

    def unpack(self, table: Table, given: Schema) -> Table | None:
        titles = set(table.frame.columns)
        if "answer" not in titles or not titles & {"_input_hash", "_task_hash", "_session_id"}:
            return None
        table = _unreviewed(table) if "versions" in titles else table.rows()
        frame, button = table.frame, names.as_text(table.frame["answer"])
        is_choice = pl.repeat(False, frame.height, eager=True)
        if "accept" in frame:
            is_choice = frame["accept"].is_not_null()
            frame = frame.with_columns(accept=_chosen(table))
        # After a choice, 'reject' says that the task was bad; after a suggestion, it is the answer.
        status: Any = pl.when(button == "ignore").then(pl.lit("ignored"))
        status = status.when((button == "reject") & is_choice).then(pl.lit("rejected"))
        frame = frame.with_columns(status.otherwise(pl.lit("")).alias(_STATUS))
        if "label" in frame and "label" not in columns.listed(",".join(given.used)):
            frame = frame.rename({"label": _SHOWN}) if _SHOWN not in frame else frame
        if not given.label:
            is_binary = ~is_choice & ~_is_marked_by_hand(table)
            frame = frame.with_columns(answer=pl.when(is_binary).then(button))
            if _SHOWN in frame and is_binary.any():
                shown = listing(frame[_SHOWN].drop_nulls().unique().sort())
                table.notices.append(f"an answer accepts or rejects the label shown ({shown})")
        table.frame = frame
        return table

    def data_columns(self, table: Table) -> list[str]:
        titles = (c for c in table.frame.columns if not c.startswith(("_", "config.")))
        return [column for column in titles if column not in _FIELDS]

    def item_candidates(self, table: Table) -> list[str]:
        """What a user would call the input that the hash stands for."""
        frame, hashes = table.frame, present(table, self.item_id)
        for title in ("id", "meta.id", "image", "audio", "video", "text", "html"):
            if title in frame and not frame[title].null_count():
                is_inline = names.as_text(frame[title]).str.starts_with("data:").any()
                if not is_inline and not (hashes and signs.varies(frame, [title], hashes[0])):
                    return [title]
        return hashes or self.data_columns(table)

    def with_item_and_label(self, table: Table, given: Schema) -> Schema:
        schema = super().with_item_and_label(table, given)
        if given.item or schema.label != ("answer",):
            return schema
        # Each label or span that is suggested for a text is an item of its own.
        shown = [c for c in (_SHOWN, "label", "spans") if c in table.frame]
        shown = [c for c in shown if signs.varies(table.frame, schema.item, c)]
        return schema.with_item(
            *schema.item,
            *("_task_hash" if c == "spans" and "_task_hash" in table.frame else c for c in shown),
        )

    def carried(self, schema: Schema) -> Names:
        return tuple(dict.fromkeys([*super().carried(schema), _SHOWN]))

    def annotator_columns(self, table: Table) -> Names:
        found = [c for c in (self.annotator_id, "_session_id") if c in table.frame]
        found = sorted(
            (c for c in found if table.frame[c].count()), key=lambda c: table.frame[c].null_count()
        )
        return tuple(found[:1]) or table.add_stems()

    def label_candidates(self, table: Table, schema: Schema) -> list[str]:
        found = [c for c in ("accept", "answer") if c in table.frame and table.frame[c].count()]
        if not found:
            marks = [title for title in _MARKS if title in table.frame]
            raise table.error(cells.unsupported((marks or ["answer"])[0]))
        return found

    def answer_columns(self, table: Table, schema: Schema) -> list[str]:
        is_suggested = schema.label == ("answer",) and "accept" not in table.frame
        titles = () if is_suggested else ("accept", *_MARKS)
        return [title for title in titles if title in table.frame]


def _chosen(table: Table) -> pl.Series:
    """The options' ids; or their texts, where the ids are only numbers."""
    accepted = nested.values(table, "accept", list)
    options = nested.values(table, "options", list) if "options" in table.frame else None
    for row, ids in enumerate(accepted if options else ()):
        texts = {o.get("id"): o.get("text") for o in options[row] if isinstance(o, dict)}  # type: ignore[index]
        accepted[row] = [(texts.get(each) or each) if type(each) is int else each for each in ids]
    return frames.series_of(accepted).scatter(table.frame["accept"].is_null().arg_true(), None)


def _is_marked_by_hand(table: Table) -> pl.Series:
    """Where the button only sends what was drawn or typed."""
    frame, found = table.frame, pl.repeat(False, table.frame.height, eager=True)
    if "_view_id" in frame:
        view = names.as_text(frame["_view_id"])
        found = view.str.contains("manual|relations|text_input|choice").fill_null(False)
        is_open = (view == "blocks") | view.is_null()
    else:
        is_open = ~found
    for title in ("tokens", "relations", "audio_spans", "user_input"):
        if title in frame:
            found |= is_open & frame[title].is_not_null()
    return found


def _sessions(version: dict[str, Any]) -> list[Any]:
    found = version.get("sessions") or version.get("_session_id")
    return found if isinstance(found, list) else [found]


def _unreviewed(table: Table) -> Table:
    """A review keeps each annotator's own answer among its `versions`."""
    own = [
        c
        for c in ("answer", "accept", "_annotator_id", "_session_id", "_view_id")
        if c in table.frame
    ]
    rows: list[list[dict[str, Any]]] = []
    top = table.frame[own].iter_rows(named=True)
    for decided, versions in zip(top, nested.values(table, "versions", list), strict=True):
        answers = [
            {key: version.get(key) for key in own} | {"_annotator_id": who, "_session_id": who}
            for version in versions
            if isinstance(version, dict)
            for who in _sessions(version)
        ]
        rows.append(answers or [decided])
    found = nested.exploded(table, rows, [*own, "versions", "sessions"])
    reviews = count(table.frame["versions"].count(), "decision")
    found.notices.append(
        f"read the versions that were reviewed, and left out the reviewer's {reviews}"
    )
    return found
