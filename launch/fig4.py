"""Fig. 4 of the UnionNet paper: the time of an epoch. Always measured anew, in one process."""

import sys
from collections.abc import Sequence

from matplotlib.figure import Figure

from jaxcrowd.experiments.config import load_config
from jaxcrowd.experiments.epoch_time import epoch_seconds
from launch.common import REAL_CROWDS, TITLES, Sweep, launch


def figure(sweep: Sweep) -> None:
    names, methods = sweep.chosen("datasets", list(REAL_CROWDS)), sweep.args.methods.split(",")
    plot = Figure(figsize=(5 * len(names), 3.4), layout="constrained")
    for axes, name in zip(plot.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        config = load_config(name, {**sweep.overrides, "methods": ",".join(methods)})
        seconds = epoch_seconds(config)
        titles = [TITLES.get(method, method.capitalize()) for method in seconds]
        bars = axes.barh(titles, [1000 * value for value in seconds.values()])
        ratios = [f"{value / seconds[methods[0]]:.2f}x" for value in seconds.values()]
        axes.bar_label(bars, ratios, padding=3)
        axes.set(title=REAL_CROWDS[name], xlabel=f"ms an epoch, {config.num_seeds} seeds together")
        axes.margins(x=0.18)
        axes.invert_yaxis()
    sweep.write_figure("fig4.png", plot)


def main(argv: Sequence[str] | None = None) -> int:
    methods = ["standard", *(method for method in TITLES if method != "wdn")]
    return launch("fig4", __doc__, figure, argv, datasets=list(REAL_CROWDS), methods=methods)


if __name__ == "__main__":
    sys.exit(main())
