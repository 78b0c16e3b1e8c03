"""The plot of `estimate`: each group's share, mean or win rate, with its interval."""

import math
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names, writing
from jaxcrowd.io.atomic import atomic_path
from jaxcrowd.io.notices import Caution, printable

_FORMATS = (".png", ".svg", ".pdf")
_MAX_GROUPS, _MAX_CLASSES, _PANELS_A_ROW, _MAX_NAME_LENGTH = 100, 24, 4, 40
_COLOURS = {"gold": "#2563c8", "unverified": "#b07400"}
# Users' text is never a formula, and stays text in an SVG.
_SETTINGS = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}


class Scale(NamedTuple):
    """What is drawn: the `axis`' title, if not a class's share, and whether row 0 is the total."""

    axis: str | None = None
    in_percent: bool = True
    has_total: bool = True


def check_target(path: writing.Target, inputs: Iterable[object]) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(f"cannot write {path}: name the plot {', '.join(_FORMATS[:-1])} or .pdf")
    writing.check_target(path, inputs)


def check_size(num_groups: int, num_classes: int) -> None:
    if num_groups > _MAX_GROUPS:
        raise InputError(f"--plot has room for {_MAX_GROUPS} groups, and there are {num_groups:,}")
    if (num_groups and num_classes > _MAX_CLASSES) or num_classes > _MAX_GROUPS:
        raise InputError(f"{num_classes:,} classes are too many to plot; name one with --share-of")


def draw(
    table: pl.DataFrame, path: writing.Target, *, level: float, by: Sequence[str], scale: Scale
) -> list[str]:
    """Writes a panel for each class, or without groups one for all classes. Returns notices."""
    import matplotlib

    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(record=True) as caught:  # type: ignore[arg-type]
        warnings.simplefilter("always")
        figure = figure_of(table, level=level, by=by, scale=scale)
        with atomic_path(path) as scratch:
            figure.savefig(scratch, dpi=150, format=Path(path).suffix.lower()[1:])
    if Path(path).suffix.lower() != ".svg" and any("Glyph" in str(w.message) for w in caught):
        return [Caution(f"the font of {path} lacks letters of some names; an .svg shows them")]
    return []


def figure_of(table: pl.DataFrame, *, level: float, by: Sequence[str], scale: Scale) -> Any:
    from matplotlib.figure import Figure

    table = table.with_columns(label=names.as_text(table["label"]))
    panels = table.partition_by("label", maintain_order=True) if by else [table]
    rows, across = math.ceil(len(panels) / _PANELS_A_ROW), min(len(panels), _PANELS_A_ROW)
    ticks = [_shortened(name) for name in panels[0]["group" if by else "label"]]
    width = max(3.6 * across, 5.5) + 0.085 * max(map(len, ticks))
    figure = Figure((width, 0.6 + rows * (0.9 + 0.3 * len(ticks))), layout="constrained")
    grid = figure.subplots(rows, across, sharey=True, squeeze=False).ravel()
    for axes, panel in zip(grid, panels, strict=False):
        _draw_panel(axes, panel, scale._replace(has_total=scale.has_total and bool(by)))
        of = f"that are “{_shortened(panel['label'][0])}”" if by else "in each class"
        axes.set_xlabel(scale.axis or f"Share of items {of}, %")
    for axes in grid[len(panels) :]:
        axes.remove()
    grid[0].set_yticks(range(len(ticks)), ticks)
    grid[0].set_ylim(len(ticks) - 0.4, -0.6)
    for axes in grid[: len(panels) : across]:
        axes.set_ylabel(_shortened(", ".join(by)) if by else "" if scale.axis else "Class")
    bases = set(table["basis"])
    gold = f"{table['num_gold'][0]:,} gold items" if scale.has_total else "gold"
    notes = [f"Checked by {gold}, with {100 * level:g}% intervals"]
    notes = notes * ("gold" in bases)
    notes += ["Hollow points are unverified: the truth may lie outside"] * ("unverified" in bases)
    figure.suptitle("\n".join(notes), fontsize=11)
    return figure


def _draw_panel(axes: Any, panel: pl.DataFrame, scale: Scale) -> None:
    factor, digits = (100, ".1f") if scale.in_percent else (1, "#.4g")
    for place, row in enumerate(panel.iter_rows(named=True)):
        colour, is_checked = _COLOURS[row["basis"]], row["basis"] == "gold"
        ends, style = [factor * row["low"], factor * row["high"]], "-" if is_checked else ":"
        axes.plot(ends, [place] * 2, style, color=colour, linewidth=2)
        fill = colour if is_checked else "white"
        axes.plot(factor * row["estimate"], place, "o", color=colour, markerfacecolor=fill)
        beside = {"xycoords": ("axes fraction", "data"), "va": "center", "fontsize": 9}
        axes.annotate(f" {factor * row['estimate']:{digits}}", (1, place), **beside)
    if scale.has_total:
        axes.axhline(0.5, color="#c8ced6", linewidth=0.8)
    axes.grid(axis="x", color="#e3e7ed")
    axes.spines[["top", "right"]].set_visible(False)


def _shortened(name: str) -> str:
    """A long name keeps both ends, as names often differ only in one of them."""
    text, half = printable(name).replace("\n", " "), _MAX_NAME_LENGTH // 2
    return text if len(text) <= _MAX_NAME_LENGTH else f"{text[:half]}…{text[1 - half :]}"
