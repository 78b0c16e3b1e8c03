"""Items as the tasks that a labelling tool imports, and labels as its predictions."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, writing
from jaxcrowd.io.answers.sheets import ANNOTATOR_MARK, ITEM_MARK
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.io.table import unique_names
from jaxcrowd.registry import TOOLS

_BEYOND_THREE_BYTES = "[\U00010000-\U0010ffff]"


class Tasks(NamedTuple):
    """A file for a `tool`: JSON's records, or a table."""

    tool: str
    content: list[dict[str, Any]] | pl.DataFrame

    def write(self, out: writing.Target | None) -> None:
        if isinstance(self.content, pl.DataFrame):
            separator = "\t" if self.tool == "toloka" else ","
            text = self.content.write_csv(separator=separator)
        elif self.tool == "jsonl":
            text = "".join(_json(record) + "\n" for record in self.content)
        else:
            text = "[\n" + ",\n".join(map(_json, self.content)) + "\n]\n"
        writing.write_chunks([text.encode(errors="backslashreplace")], out)


def _json(record: Mapping[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, default=str)


def check_tool(tool: str | None, offered: Sequence[str] = tuple(TOOLS)) -> None:
    if tool is not None and tool not in offered:
        raise InputError(f"--to is {listing(offered)} here, not {tool!r}")


def check_suffix(tool: str | None, out: writing.Target | None) -> None:
    """The tools tell a file's format by its name."""
    is_file = out is not None and not writing.is_standard_output(out)
    if tool and is_file and Path(str(out)).suffix.lower() != TOOLS[tool]:
        raise InputError(f"cannot write {out}: a file for --to {tool} ends in {TOOLS[tool]}")


def tasks_for(
    tool: str,
    data: pl.DataFrame,
    marks: pl.DataFrame,
    originals: Sequence[str | None],
    notices: list[str],
) -> Tasks:
    """A task for each row of `data`, with the `marks` by which its answers find their item again.

    `originals` is Label Studio's own `data` of the rows, where it is known.
    """
    if not data.width and not any(originals):
        notices.append(Caution("the tasks have only ids; --items FILE adds texts or addresses"))
    if tool == "toloka":  # It refuses a field that the project does not have.
        if not data.width:
            data = marks.select(item=ITEM_MARK)
        return Tasks(tool, _plain(data.rename(lambda title: f"INPUT:{title}"), notices))
    if tool == "mturk":
        table = pl.DataFrame([*data, *marks])
        table.columns = unique_names(re.sub(r"\W", "_", title) for title in table.columns)
        return Tasks(tool, _plain(_with_entities(table, notices), notices))
    records = []
    for row, mark, original in zip(
        *(_rows(each, len(originals)) for each in (data, marks)), originals, strict=True
    ):
        own = json.loads(original) if original else {}
        own.pop(ANNOTATOR_MARK, None)
        records.append({key: cell for key, cell in row.items() if key not in own} | own | mark)
    return Tasks(tool, records if tool == "jsonl" else [{"data": each} for each in records])


def _rows(data: pl.DataFrame, size: int) -> list[dict[str, Any]]:
    return data.to_dicts() if data.width else [{} for _ in range(size)]


def _plain(table: pl.DataFrame, notices: list[str]) -> pl.DataFrame:
    """A tool would show the apostrophe that makes a formula harmless, so none is added."""
    if risky := writing.num_formulas(table):
        notices.append(
            Caution(
                f"{count(risky, 'cell')} would be taken for a formula in a spreadsheet; upload "
                "the file as it is"
            )
        )
    return table


def _with_entities(table: pl.DataFrame, notices: list[str]) -> pl.DataFrame:
    """MTurk refuses emoji, but puts the cells into a web page."""
    changed = 0
    for cells in table.select(pl.col(pl.String)):
        rows = cells.str.contains(_BEYOND_THREE_BYTES).arg_true()
        texts = [re.sub(_BEYOND_THREE_BYTES, lambda m: f"&#{ord(m[0])};", t) for t in cells[rows]]
        table = table.with_columns(cells.clone().scatter(rows, texts)) if texts else table
        changed += len(rows)
    if changed:
        notices.append(f"wrote the emoji of {count(changed, 'cell')} as HTML, which MTurk needs")
    return table


def prediction(name: str, control: Mapping[str, str], answer: Any) -> dict[str, Any]:
    """One question's part in the `result` of a Label Studio prediction."""
    form = control["type"]
    if form in ("rating", "number"):
        value: Any = round(float(answer)) if form == "rating" else float(answer)
    else:
        value = names.as_text(pl.Series(answer if isinstance(answer, list) else [answer])).to_list()
        value = [path.split(" > ") for path in value] if form == "taxonomy" else value
    return {"from_name": name, "to_name": control["to_name"], "type": form, "value": {form: value}}
