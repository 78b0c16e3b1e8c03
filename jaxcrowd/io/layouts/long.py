"""Long tables: a row for each answer. Chooses between this layout, a wide one and an export."""

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.answers import cells
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.answers.rows import AnswerRows, Reading, from_class_columns
from jaxcrowd.io.exports import tools
from jaxcrowd.io.layouts import columns, wide
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.roles import Role
from jaxcrowd.io.table import Table

_ROLES: tuple[Role, ...] = ("item", "annotator", "label")
_WIDE_ADVICE = ". If each annotator has a column, list them: --annotator A,B,C"


def read_answers(table: Table, reading: Reading) -> AnswerRows:
    answers = tools.read_export(table, reading) or wide.read_wide(table, reading)
    return answers or _read_long(table, reading)


def _read_long(table: Table, reading: Reading) -> AnswerRows:
    chosen = _chosen_columns(table, reading)
    value = value_column(table, reading, chosen["label"], _flat(chosen))
    used = [*_flat(chosen), *value]
    table.require_cells(used if len(chosen["label"]) == 1 else chosen["item"] + chosen["annotator"])
    spare = [column for column in table.frame.columns if column not in used]
    _describe(table, chosen, value, spare)

    who = pl.DataFrame({"item": columns.joined(table, chosen["item"])})
    if chosen["annotator"]:
        who = who.with_columns(annotator=columns.joined(table, chosen["annotator"]))
    else:
        who = who.with_columns(annotator=pl.lit(reading.annotator_of_file))
    answers = with_labels(table, who, chosen["label"], value, reading)
    answers.item_columns = chosen["item"]
    answers.spare_columns = [column for column in spare if not roles.is_aside(column)]
    return answers


def with_labels(
    table: Table, who: pl.DataFrame, label: list[str], value: list[str], reading: Reading
) -> AnswerRows:
    """Adds to `who` the labels, from one column, from one with values, or from one a class."""
    if len(label) > 1:
        return from_class_columns(table, who, {column: column for column in label}, reading)
    frame = who.with_columns(label=table.frame[label[0]])
    if not value:
        return AnswerRows(frame)
    _refuse_other_values(table, value[0], reading)
    return AnswerRows(frame.with_columns(value=table.frame[value[0]]), "values")


def _flat(chosen: dict[Role, list[str]]) -> list[str]:
    return [column for found in chosen.values() for column in found]


def _chosen_columns(table: Table, reading: Reading) -> dict[Role, list[str]]:
    chosen = {role: columns.named(table, getattr(reading, role), role) for role in _ROLES}
    reserved = columns.named(table, reading.value, "value")
    if len(set(_flat(chosen) + reserved)) < len(_flat(chosen) + reserved):
        raise table.error("--item, --annotator, --label and --value must name different columns")
    for role in _ROLES[:2]:
        if not chosen[role] and (found := columns.by_name(table, role, _flat(chosen) + reserved)):
            chosen[role] = [found]
    chosen["label"] = chosen["label"] or label_columns(table, reading, _flat(chosen) + reserved)

    unused = [column for column in table.frame.columns if column not in _flat(chosen) + reserved]
    likely = [c for c in unused if not roles.is_aside(c) and roles.rank(c, "gold") is None]
    likely = [c for c in likely if not reading.multilabel or roles.rank(c, "value") is None]
    unknown = [role for role in _ROLES if not chosen[role]]
    if unknown == ["annotator"] and reading.annotator_of_file and _once_each(table, chosen):
        table.notices.append(f"read as the answers of one annotator, {reading.annotator_of_file!r}")
    elif len(unknown) == 1 and len(likely) == 1 and _could_be(table, unknown[0], chosen):
        chosen[unknown[0]] = likely
        table.notices.append(
            f"took {listing(likely)}, the one column left, as the {unknown[0]} "
            f"(--{unknown[0]} names another)"
        )
    elif unknown:
        others = "".join(f", and the {role} with --{role} COLUMN" for role in unknown[1:])
        advice = others + _WIDE_ADVICE * ("annotator" in unknown and len(unused) > 1)
        raise columns.absent(table, unknown[0], unused, advice)
    return chosen


def _once_each(table: Table, chosen: dict[Role, list[str]]) -> bool:
    return table.frame.n_unique(chosen["item"]) > 0.9 * table.frame.height


def _could_be(table: Table, role: Role, chosen: dict[Role, list[str]]) -> bool:
    """`id,text,label` has no annotator: one answer an item gives no reason to look for one."""
    return table.has_header and (role != "annotator" or not _once_each(table, chosen))


def label_columns(table: Table, reading: Reading, taken: list[str]) -> list[str]:
    """The column named like a label, or a yes-or-no column for each class, or none."""
    rest = [c for c in table.frame.columns if c not in taken and not roles.is_aside(c)]
    found = columns.candidates(table, "label", taken)
    if not found or len(found) > 1 or roles.rank(found[0], "label") != 0:
        boxes = [c for c in rest if cells.is_yes_no(table.frame[c], reading.spelling)]
        if len(boxes) > 1 and set(found) <= set(boxes) and (reading.multilabel or not found):
            return boxes
    if reading.multilabel and len(rest) > 1:
        values = [c for c in found if roles.rank(c, "value") is not None]
        taken = [*taken, *(c for c in values if cells.is_yes_no(table.frame[c], reading.spelling))]
    label = columns.by_name(table, "label", taken)
    return [label] if label else []


def value_column(table: Table, reading: Reading, label: list[str], taken: list[str]) -> list[str]:
    """The column that says yes or no to each row's class, if there is one."""
    given = columns.named(table, reading.value, "value")
    if len(given) > 1 or (given and (len(label) > 1 or not reading.multilabel)):
        raise table.error("--value names one column, beside one --label, and needs --multilabel")
    if given or len(label) > 1:
        return given
    found = columns.candidates(table, "value", taken)
    boxes = [c for c in found if cells.is_yes_no(table.frame[c], reading.spelling)]
    if reading.multilabel:
        found = boxes or [c for c in found if roles.rank(c, "value") == 0]
        if len(found) > 1:
            raise columns.ambiguous(table, "value", found)
        return found or _unnamed_values(table, reading, label[0], taken)
    if boxes and reading.label is None:
        raise table.error(
            f"{boxes[0]!r} says yes or no to each row's {label[0]!r}, so an item can have several "
            f"labels: pass --multilabel. To read one column as the label, name it with --label"
        )
    return []


def _unnamed_values(table: Table, reading: Reading, label: str, taken: list[str]) -> list[str]:
    """Refuses to read every row as a yes while another column may be saying no."""
    rest = [c for c in table.frame.columns if c not in taken and not roles.is_aside(c)]
    boxes = [c for c in [label, *rest] if cells.is_yes_no(table.frame[c], reading.spelling)]
    boxes = [c for c in boxes if table.frame[c].n_unique() > 1]
    who = [column for column in taken if column != label]
    if not rest or not boxes or reading.label is not None:
        return []
    if table.frame.n_unique(who) < 0.75 * table.frame.height:
        raise table.error(
            f"{listing(boxes)} may say yes or no to each row's class. If so, name the two with "
            "--label and --value; if every row is a yes, confirm the column with --label alone"
        )
    return []


def _refuse_other_values(table: Table, column: str, reading: Reading) -> None:
    values = table.frame[column]
    if not cells.is_yes_no(values, reading.spelling):
        words = Spelling().key(values).fill_null("")
        odd = ~words.is_in([*cells.YES, *cells.NO, ""]) & ~pl.Series(
            reading.spelling.is_missing(values)
        )
        row = int(odd.arg_true()[0])
        raise table.error(
            f"{column!r} is {listing(names.as_text(values[row : row + 1]))}, but must be 1 or -1, "
            "1 or 0, yes or no, or true or false. If that means no answer, name it with --missing",
            row,
        )


def _describe(
    table: Table, chosen: dict[Role, list[str]], value: list[str], spare: list[str]
) -> None:
    if not any(spare):
        return
    parts = [f"{role}: {listing(found)}" for role, found in chosen.items() if found]
    parts += [f"value: {listing(value)}"] * len(value)
    table.notices.append(
        f"read the columns {'; '.join(parts)}; ignored {count(len(spare), 'other')} "
        f"({listing(spare, limit=4)})"
    )
    for column in spare:
        if roles.rank(column, "gold") is not None:
            table.notices.append(f"--gold {column!r} would take that column as known labels")
        if column.casefold() == "status":
            words = names.as_text(table.frame[column]).str.to_lowercase()
            if unwanted := words.is_in(tools.UNWANTED).sum():
                table.notices.append(
                    Caution(
                        f"{column!r} marks {count(int(unwanted), 'row')} as rejected, expired or "
                        "cancelled, but they were kept; remove them if they should not count"
                    )
                )
