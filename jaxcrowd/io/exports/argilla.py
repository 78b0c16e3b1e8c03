"""Argilla's records: nested as `to_json` writes them, flat as on the Hub, or of version 1."""

import collections
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from jaxcrowd.io.answers import cells
from jaxcrowd.io.exports.base import OTHER, PackedExport
from jaxcrowd.io.formats import nested
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table

_FIELDS = {"id", "external_id", "status", "_server_id", "inserted_at", "updated_at", "user_id"}
_FIELDS |= {"response_status", "suggestions", "vectors"}
_ASIDES = ("responses.", OTHER, "suggestions.", "vectors.", "vector.", "@")

# A row's number, a question, and the response: its `user_id`, `value` and perhaps `status`.
Response = tuple[int, str, Mapping[str, Any]]


class Argilla(PackedExport):
    tool = "Argilla"
    item_id, annotator_id = "id", "user_id"
    item_prefix, label_prefix = "fields.", "responses."
    status_columns = ("response_status",)

    def unpack(self, table: Table, given: Schema) -> Table | None:
        titles, objects = table.frame.columns, nested.object_titles(table)
        if flat := [c.removesuffix(".users") for c in titles if c.endswith(".responses.users")]:
            responses = _flat(table, flat)
            used = [c for c in titles for q in flat if c.startswith(q.removesuffix("responses"))]
        elif "fields" in objects and ("responses" in objects or "responses" in titles):
            responses = _nested(table) if "responses" in objects else _by_user(table)
            used = ["responses", *nested.fields_of(table, "responses")]
        elif asked := [c for c in titles if f"{c}-suggestion" in titles]:
            responses = _in_columns(table, asked)
            used = [c for c in titles for q in asked if c == q or c.startswith(f"{q}-suggestion")]
        else:
            return None
        try:
            rows, values = _by_annotator(responses, table.frame.height)
        except (AttributeError, TypeError, ValueError) as error:
            raise table.error(
                "the responses are not laid out as Argilla's; export again"
            ) from error
        if not values:
            raise table.error("no record has a response yet")
        if "fields" in table.frame:
            fields = [
                nested.flat(each, self.item_prefix) for each in nested.objects(table, "fields")
            ]
            table = nested.spread(table, fields, ["fields"])
        ids = [
            c for c in ("id", "external_id") if c in table.frame and not table.frame[c].null_count()
        ]
        table = table.rows()
        table.frame = table.frame.with_columns(
            id=table.frame[ids[0]] if ids else pl.int_range(pl.len())
        )
        found = nested.exploded(table, rows, used)
        found.kinds = {title: kind for title, each in values.items() if (kind := _kind(each))}
        return found

    def data_columns(self, table: Table) -> list[str]:
        return [c for c in table.frame.columns if c not in _FIELDS and not c.startswith(_ASIDES)]


def _nested(table: Table) -> Iterator[Response]:
    for row, questions in enumerate(nested.objects(table, "responses")):
        for question, responses in questions.items():
            yield from ((row, question, response) for response in responses or ())


def _by_user(table: Table) -> Iterator[Response]:
    for row, responses in enumerate(nested.values(table, "responses", list)):
        for response in responses:
            for question, answer in (response.get("values") or {}).items():
                yield row, question, {**response, "value": answer.get("value")}


def _in_columns(table: Table, asked: list[str]) -> Iterator[Response]:
    for question in asked:
        for row, responses in enumerate(nested.values(table, question, list)):
            yield from ((row, question, response) for response in responses)


def _flat(table: Table, titles: list[str]) -> Iterator[Response]:
    for title in titles:
        parts = {"value": title, "user_id": f"{title}.users", "status": f"{title}.status"}
        lists = {key: nested.values(table, c, list) for key, c in parts.items() if c in table.frame}
        for row, found in enumerate(zip(*lists.values(), strict=True)):
            for response in zip(*found, strict=True):
                yield row, title.removesuffix(".responses"), dict(zip(lists, response, strict=True))


def _by_annotator(
    responses: Iterator[Response], num_rows: int
) -> tuple[list[list[dict[str, Any]]], dict[str, list[Any]]]:
    """For each record a row for each of its annotators; and each question's answers."""
    rows: list[dict[str, dict[str, Any]]] = [{} for _ in range(num_rows)]
    values = collections.defaultdict(list)
    for row, question, response in responses:
        who, value = response.get("user_id"), _in_order(response.get("value"))
        who = "unknown" if who in (None, "None") else who
        cells_of = rows[row].setdefault(str(who), {"user_id": who, "response_status": ""})
        cells_of["response_status"] = response.get("status") or cells_of["response_status"]
        if value is not None:
            title = (OTHER if cells.is_region(value) else Argilla.label_prefix) + question
            cells_of[title] = value
            values[title].append(value)
    return [list(each.values()) for each in rows], values


def _in_order(value: Any) -> Any:
    """A ranking as its values from the best down, with those of one rank in a list."""
    if isinstance(value, Mapping) and {"rank", "value"} <= set(value):
        value = [
            {"rank": r, "value": v} for r, v in zip(value["rank"], value["value"], strict=True)
        ]
    if not (
        value
        and isinstance(value, list)
        and all(isinstance(v, Mapping) and "rank" in v for v in value)
    ):
        return value
    ranks = sorted({each["rank"] for each in value} - {None})
    tiers = [[each["value"] for each in value if each["rank"] == rank] for rank in ranks]
    return [tier[0] if len(tier) == 1 else tier for tier in tiers]


def _kind(values: list[Any]) -> str | None:
    """None for words, which may be classes or free text."""
    if all(type(value) is int for value in values):
        return "rating"
    if not all(isinstance(value, list) for value in values):
        return None
    # Every ranking has all the options, each time in another order.
    options = {frozenset(map(str, _options(value))) for value in values}
    is_ranking = len(options) == 1 and len({str(value) for value in values}) > 1
    return "pairs" if is_ranking else "tags"


def _options(value: list[Any]) -> list[Any]:
    return [inner for each in value for inner in (each if isinstance(each, list) else [each])]
