"""Tables of vote counts: a column for each class, or a row for each item and class."""

import dataclasses
import re
from typing import Any

import numpy as np
import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers.reader import AnswerRows
from jaxcrowd.io.formats import nested
from jaxcrowd.io.layouts import columns, crossed, orientation, signs
from jaxcrowd.io.layouts.base import Layout
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.refusals import Ambiguity
from jaxcrowd.io.schema import Schema, spelled
from jaxcrowd.io.table import Table

_MAX_VOTES = 50_000_000
_SAMPLE_ROWS, _MIN_ROWS, _MAX_TRIMMED = 500, 4, 4
_COUNT = r"(?i:counts?|n|num|number|votes?|tally|freq|frequency)"


class Counts(Layout):
    """`label` lists the classes' columns; or is one column, beside the counts in `value`."""

    def unpack(self, table: Table, given: Schema) -> Table | None:
        """`{"cat": 3, "dog": 1}` becomes a column for each class."""
        if _names_annotators(table) or given.annotator:
            return None
        for title in nested.object_titles(table):
            if given.layout or roles.is_tally(title) or roles.is_answers(title):
                objects = nested.objects(table, title)
                if are_counts(table, title, objects, is_stated=bool(given.layout)):
                    used = [title, *nested.fields_of(table, title)]
                    rows = [{f"n_{key}": votes for key, votes in each.items()} for each in objects]
                    found = nested.spread(table, rows, used)
                    found.packed = tuple(c for c in found.frame.columns if c not in table.frame)
                    return found
        return None

    def propose(self, table: Table, given: Schema) -> Schema | None:
        if not given.layout and (table.is_matrix or given.annotator or given.label or given.value):
            return None
        schema = columns.resolved_apart(table, given)
        if schema.annotator:
            raise table.error("counts do not say who voted; leave out --annotator")
        if not schema.label and table.packed:
            schema = dataclasses.replace(schema, label=table.packed)
        if not schema.label:
            schema = dataclasses.replace(schema, **_found(table, schema))  # type: ignore[arg-type]
        if not schema.label:
            return None
        if len(schema.label) == 1 and not schema.value:
            raise table.error("list the classes' columns with --label, or name the counts' --value")
        if not schema.item:
            rest = schema.spare
            item = crossed.key_column(table, rest, dataclasses.replace(schema, annotator=("",)))
            schema = dataclasses.replace(schema, item=tuple(item))
        table.notices.append(
            f"read as counts of votes, in {listing(schema.value or schema.label)}, on the items "
            + (f"in {listing(schema.item)}" if any(schema.item) else "of the rows")
        )
        return schema

    def is_one_answer(self, table: Table, schema: Schema) -> bool:
        return True

    def read(self, table: Table, schema: Schema) -> AnswerRows:
        table.require_cells(schema.used)
        items, titles = schema.kind.row_items(table, schema), schema.value or schema.label
        votes = np.stack([_votes(table, title) for title in titles], axis=1).reshape(-1)
        if votes.sum() > _MAX_VOTES:
            raise table.error(
                f"there are {votes.sum():,.0f} votes, and the limit is {_MAX_VOTES:,}"
            )
        row, column = np.divmod(np.repeat(np.arange(len(votes)), votes.astype(int)), len(titles))
        if schema.value:
            label = table.frame[schema.label[0]].gather(row)
        else:
            label = names.narrowed(
                pl.Series(_classes([table.paths.get(t, [t])[-1] for t in titles]))
            ).gather(column)
        answers = pl.DataFrame({"item": items.gather(row), "label": label})
        return AnswerRows(
            crossed.with_every_item(answers, items).with_columns(annotator=None),
            item_columns=schema.item,
            own=[(items, {title: table.frame[title] for title in schema.own})],
            is_unnamed=True,
        )


def are_counts(
    table: Table, title: str, objects: list[dict[str, Any]], *, is_stated: bool = False
) -> bool:
    """Whether the objects give the votes for each class, and not each annotator's number."""
    values = [value for each in objects for value in each.values() if value is not None]
    if not values or not all(type(value) is int and value >= 0 for value in values):
        return False
    keys = sorted({str(key) for each in objects for key in each})
    if is_stated or re.search(rf"\b({_COUNT}|counter)\b", _words(title).replace("vote", "")):
        return True
    if max(values) < 2 or any(map(orientation.is_annotator, keys)):
        return False
    totals = {sum(filter(None, each.values())) for each in objects if each}
    if len(objects) > _MIN_ROWS and len(totals) == 1 and len(set(values)) > 1:
        return True
    if "vote" not in title.casefold():
        return False
    raise Ambiguity(
        f"{table.name}: {title!r} may hold the votes for each class ({listing(keys, limit=3)}), or "
        "each annotator's answer. Say --layout counts for the first, or else --layout packed",
        {"layout": "counts"},
        {"layout": "packed"},
    )


def _names_annotators(table: Table) -> bool:
    who = [c for c in columns.candidates(table, "annotator") if roles.rank(c, "annotator") != 2]
    return any(not roles.is_plural(c) and c not in table.paths for c in who)


def _votes(table: Table, title: str) -> np.ndarray:
    cells = names.tidy(table.frame[title])
    votes = cells.cast(pl.Float64, strict=False).fill_null(-1).to_numpy()
    votes = np.where(cells.is_null(), 0, votes)
    if (is_odd := ~np.isfinite(votes) | (votes < 0) | (np.floor(votes) != votes)).any():
        row = int(is_odd.argmax())
        raise table.error(f"{title!r} is {listing(cells[row : row + 1])}, which is no count", row)
    return votes


def _classes(titles: list[str]) -> list[str]:
    """`n_cat` and `n_dog` count `cat` and `dog`."""
    for pattern in (
        rf"({_COUNT}[\W_]+(?:(?:label|class)[\W_]+)?)(?P<name>.+)",
        rf"(?P<name>.+?)([\W_]+{_COUNT})",
    ):
        found = [re.fullmatch(pattern, title) for title in titles]
        if all(found):
            return [match["name"] for match in found if match]
    return titles


def _found(table: Table, schema: Schema) -> dict[str, tuple[str, ...]]:
    """The columns of counts, if the table has no others that say what each annotator chose."""
    head, spare = table.frame.head(_SAMPLE_ROWS), schema.spare
    if _names_annotators(table) and not schema.layout:
        return {}
    numbers = {t: n for t in spare if t and (n := signs.as_numbers(head[t])) is not None}
    numbers = {t: np.nan_to_num(n) for t, n in numbers.items() if not np.nanmin(n) < 0}
    numbers = {t: n for t, n in numbers.items() if roles.rank(t, "item") is None}
    named = [title for title in numbers if re.fullmatch(_COUNT, title.strip())]
    label = columns.candidates(table, "label", named)
    if len(named) == len(label) == 1 and _has_row_for_each_class(table, label[0], named[0]):
        return {"label": tuple(label), "value": tuple(named)}
    titles = [t for t in numbers if not orientation.is_numbered_annotator(t)]
    found = _adding_up(table, numbers, titles, is_stated=bool(schema.layout))
    if not found and schema.layout:
        found = [t for t in titles if not roles.is_aside(t) and not roles.is_result(t)]
        found = [t for t in found if t not in named and not signs.is_row_key(head[t])]
        if len(found) < 2:
            raise columns.absent(table, "label", spare)
    rest = [title for title in spare if title not in set(found) and title not in numbers]
    if found and not schema.layout:
        # Tallies beside the answers that they count add nothing.
        answers, classes = crossed.answer_columns(table, rest, schema), _classes(found)
        if (
            len(answers) > 1
            and (schema.spelling.find(pl.Series(classes), head[answers[0]]) >= 0).any()
        ):
            return {}
    return {"label": tuple(found)}


def _has_row_for_each_class(table: Table, label: str, votes: str) -> bool:
    item = columns.candidates(table, "item", [label, votes])[:1]
    frame = table.frame
    is_keyed = bool(item) and frame.n_unique(item) < frame.n_unique([*item, label]) == frame.height
    return is_keyed and frame[votes].dtype.is_integer()


def _adding_up(
    table: Table, numbers: dict[str, np.ndarray], titles: list[str], *, is_stated: bool
) -> list[str]:
    """Neighbouring columns that share each row's votes: where one is high, the others are low."""
    if len(titles) < 2:
        return []
    values = np.array([numbers[title] for title in titles])
    before = np.vstack([np.zeros_like(values[:1]), values.cumsum(axis=0)])
    trims = [(a, b) for a in range(_MAX_TRIMMED + 1) for b in range(_MAX_TRIMMED + 1)]
    doubtful: list[str] = []
    for start, trimmed in sorted(trims, key=sum):
        if (end := len(titles) - trimmed) - start < 2:
            continue
        part, total, run = values[start:end], before[end] - before[start], titles[start:end]
        spread = part.var(axis=1)
        if (part % 1).any():
            if len(total) >= _MIN_ROWS and spread.any() and np.allclose(total, 1, atol=0.03):
                raise table.error(
                    f"the columns {listing(run)} add up to 1, so they are shares of the votes. "
                    "Without their number nothing says how sure a label is; save the counts"
                )
            continue
        outside = [numbers[title] for title in (*titles[:start], *titles[end:])]
        has_total = any((total == other).all() for other in outside)
        is_named = _classes(run) != run
        # A lone column that is not in step with the rest, such as the winning class, is no count.
        if part.max() < 2 or (
            not is_named and (spread[[0, -1]] == 0).any() and part[[0, -1]].all(1).any()
        ):
            continue
        is_opposed = total.var() < 0.5 * spread.sum() and (part == 0).any()
        is_fixed = np.ptp(total) == 0 and len(total) >= (_MIN_ROWS if is_opposed else 2 * _MIN_ROWS)
        is_ranking = is_fixed and (np.diff(np.sort(part, axis=0), axis=0) == 1).all()
        if is_named or (is_fixed and spread.any() and not is_ranking) or (has_total and is_opposed):
            if total[0] == 100 and is_fixed:
                notice = (
                    f"the rows of {listing(run, limit=3)} add up to 100; if those are percentages"
                )
                table.notices.append(Caution(f"{notice} and not votes, labels look far too sure"))
            return run
        if not doubtful and len(total) >= 2 * _MIN_ROWS and _may_be_counts(part, has_total):
            doubtful = run
    if doubtful and not is_stated:
        raise Ambiguity(
            f"{table.name}: the columns {listing(doubtful)} may be annotators, but look like "
            f"counts of votes for {count(len(doubtful), 'class', 'classes')}. Say which, with "
            "--layout counts or --layout wide",
            {"layout": "counts", "label": spelled(doubtful)},
            {"layout": "wide", "annotator": spelled(doubtful)},
        )
    return doubtful


def _may_be_counts(part: np.ndarray, has_total: bool) -> bool:
    """Annotators' numbers rise and fall together, and those of classes do not."""
    ratio = part.sum(axis=0).var() / max(part.var(axis=1).sum(), 1e-9)
    is_sparse = np.mean(part == 0) > 0.15 and np.mean(part > 1) > 0.2
    return bool(is_sparse and ratio < (1.2 if has_total else 0.75) and len(part) < part.shape[1])


def _words(title: str) -> str:
    return " ".join(roles.words_of(title))
