"""The experiments' plots. `methods` is the entry of that name in `results.json`."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxcrowd.experiments.results import CRIA_TITLES, Outcomes, first
from jaxcrowd.io.atomic import atomic_path

_MAX_MARKED_POINTS = 30
_NUM_COLOURS = 10


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(scratch, dpi=100)


def learning_curves(methods: Outcomes, *, split: str) -> Figure:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    loss_axes, accuracy_axes = figure.subplots(1, 2, sharex=True)
    for name, outcome in methods.items():
        losses = np.array(outcome["train_loss"], float)
        accuracy = 100 * np.array(outcome["curve_accuracy"])
        _band(loss_axes, np.arange(1, losses.shape[1] + 1), losses, name, min_max=True)
        _band(accuracy_axes, outcome["curve_epochs"][0], accuracy, name, min_max=True)
    loss_axes.set(xlabel="epoch", ylabel="training loss (each method's own)")
    accuracy_axes.set(xlabel="epoch", ylabel=f"{split} accuracy, %")
    accuracy_axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.suptitle("Mean and range over seeds", fontsize="medium")
    return _with_legend(figure)


def active_figure(methods: Outcomes) -> Figure:
    """Fig. 1 of the CRIA paper."""
    sizes = list(first(methods)["by_labels"])
    figure = Figure(figsize=(3.1 * len(sizes) + 1.5, 3.4), layout="constrained")
    figure.subplots(1, len(sizes), sharey=True)
    for axes, size in zip(figure.axes, sizes, strict=True):
        for name, outcome in methods.items():
            curve, style = outcome["by_labels"][size], "--" if name.startswith("rand") else "-"
            _band(axes, curve["queries"], curve["macro_f1"], CRIA_TITLES[name], linestyle=style)
        axes.set(title=f"l = {size}", xlabel="queries")
    figure.axes[0].set_ylabel("true-k macro-F1, mean ± sd")
    return _with_legend(figure)


def threshold_figure(methods: Outcomes) -> Figure:
    """Fig. 2 of the CRIA paper."""
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, outcome in methods.items():
        for share, values in outcome["by_observed"].items():
            label = f"{CRIA_TITLES[name]}, {float(share):.0%} observed"
            _band(axes, outcome["thresholds"], values, label, marker="o")
    axes.set(xscale="log", xlabel="threshold, alpha / beta", ylabel="true-k macro-F1, mean ± sd")
    return _with_legend(figure)


def observed_figure(methods: Outcomes) -> Figure:
    """Table 1 or 2 of the CRIA paper, as curves."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, outcome in methods.items():
        shares = [100 * float(share) for share in outcome["by_observed"]]
        values = np.transpose([scores["macro_f1"] for scores in outcome["by_observed"].values()])
        _band(axes, shares, values, CRIA_TITLES.get(name, name))
    axes.set(xlabel="observed entries, %", ylabel="macro-F1, mean ± sd")
    return _with_legend(figure)


def _band(axes: Axes, x: Any, y: Any, label: str, *, min_max: bool = False, **style: Any) -> None:
    """The mean of `y [seeds, points]`, shaded by its standard deviation or by its range."""
    mean, spread = np.mean(y, axis=0), np.std(y, axis=0, ddof=int(len(y) > 1))
    low, high = (y.min(0), y.max(0)) if min_max else (mean - spread, mean + spread)
    style.setdefault("marker", "." if len(x) <= _MAX_MARKED_POINTS else "")
    style.setdefault("linestyle", ("-", "--")[len(axes.lines) // _NUM_COLOURS % 2])
    (line,) = axes.plot(x, mean, label=label, **style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)


def _with_legend(figure: Figure) -> Figure:
    figure.legend(*figure.axes[-1].get_legend_handles_labels(), loc="outside right center")
    return figure
