"""The plot of an experiment's learning curves."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxcrowd.io.atomic import atomic_path


def plot_curves(methods: Mapping[str, Mapping[str, Any]], path: Path, *, split: str) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    loss_axes, accuracy_axes = figure.subplots(1, 2, sharex=True)
    for index, (name, outcome) in enumerate(methods.items()):
        losses = np.array(outcome["train_loss"], float)
        panels = (
            (loss_axes, np.arange(1, losses.shape[1] + 1), losses),
            (accuracy_axes, outcome["curve_epochs"][0], 100 * np.array(outcome["curve_accuracy"])),
        )
        for axes, epochs, values in panels:
            style = ("-", "--")[index // 10 % 2] + ("." if len(epochs) <= 30 else "")
            axes.plot(epochs, values.mean(0), style, color=f"C{index}", label=name)
            axes.fill_between(epochs, values.min(0), values.max(0), color=f"C{index}", alpha=0.15)
    loss_axes.set(xlabel="epoch", ylabel="training loss (each method's own)")
    accuracy_axes.set(xlabel="epoch", ylabel=f"{split} accuracy, %")
    accuracy_axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*accuracy_axes.get_legend_handles_labels(), loc="outside right center")
    figure.suptitle("Mean and range over seeds", fontsize="medium")
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)
