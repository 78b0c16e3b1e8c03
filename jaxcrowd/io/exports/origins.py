"""One item under several of a tool's ids: in other projects, other installs or a later batch."""

from collections.abc import Sequence

import polars as pl

from jaxcrowd.io import names, roles
from jaxcrowd.io.layouts import signs
from jaxcrowd.io.notices import listing
from jaxcrowd.io.schema import Names
from jaxcrowd.io.table import Table

# Label Studio gives an uploaded file its project's number and a random prefix.
_UPLOAD = r"^.*/upload/\d+/[0-9a-f]{8}-"


def with_marks(table: Table, mark: str, usual: Sequence[str]) -> Names:
    """The item where tasks that we wrote say it, and else the `usual` column of their tool."""
    if not usual:
        return (mark,)
    both = names.concatenated([table.frame[mark], table.frame[usual[0]]])
    marked, own = both[: table.frame.height], both[table.frame.height :]
    if (marked == own).all():
        return (usual[0],)
    table.frame = table.frame.with_columns(names.narrowed(marked.fill_null(own)).rename(mark))
    return (mark,)


def shared_data(table: Table, task_id: str, data: Sequence[str], *, is_mixed: bool) -> Names:
    """The data that names the items, if files or projects do not agree on the tasks' ids.

    Where it `is_mixed` with the answers, a column that tells all tasks apart is no answer.
    """
    origin = [roles.FILE, *(["project"] if "project" in table.frame else [])]
    frame = table.frame.with_columns(table.stems)
    if frame.n_unique(origin) == 1:
        return ()
    # What a whole project has in common, such as its assignee, is not about an item.
    data = [c for c in data if not roles.is_aside(c) and signs.varies(frame, origin, c)]
    data = [c for c in data if not signs.varies(frame, [*origin, task_id], c)]
    data = [c for c in data if not frame[c].null_count()]
    if is_mixed:
        data = [c for c in data if not signs.varies(frame, [*origin, c], task_id)] or data
    if not data:
        return ()
    frame = frame.with_columns(names.as_text(frame[c]).str.replace(_UPLOAD, "") for c in data)
    size = frame.n_unique(data)
    tasks = frame.unique([*origin, *data], keep="first", maintain_order=True)
    tells_tasks = tasks.height >= 0.9 * frame.n_unique([*origin, task_id])
    ids_fit = tasks.n_unique([*data, task_id]) == size and not any(
        signs.varies(frame, [task_id], column) for column in data
    )
    if ids_fit or not tells_tasks:
        return ()
    whole = [c for c in data if frame[c].n_unique() == size]
    key = [min(whole, key=lambda c: "id" not in roles.words_of(c))] if whole else data
    table.frame = table.frame.with_columns(names.narrowed(pl.Series(frame[c])) for c in key)
    table.notices.append(f"the files number their tasks differently, so {listing(key)} joins them")
    return tuple(key)
