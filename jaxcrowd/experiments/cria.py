"""Runs a config of the CRIA paper: one of its tables or figures, on any multi-label crowd."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from ml_collections import ConfigDict

from jaxcrowd import multilabel
from jaxcrowd.active.cria_replay import STRATEGIES
from jaxcrowd.errors import InputError
from jaxcrowd.experiments import cria_curves as curves
from jaxcrowd.experiments import processes
from jaxcrowd.experiments.cria_data import TagDataset, load
from jaxcrowd.experiments.cria_tables import compare, table
from jaxcrowd.io.atomic import atomic_path
from jaxcrowd.multilabel.host import FEATURE_METHODS

_NEED_FEATURES = ("raykar", "linear_ensemble")


class Setting(NamedTuple):
    """The methods that a setting takes, how it is run, and how its outcome is shown."""

    methods: Sequence[str]
    run_fn: Callable[[ConfigDict, TagDataset, Sequence[str]], dict[str, dict[str, Any]]]
    table_fn: Callable[[curves.Methods], str]
    figure_fn: Callable[[curves.Methods], Figure]


def _both_tables(methods: curves.Methods) -> str:
    return (
        "Macro-F1 as in the paper: with each item's true number of labels k; a baseline gets the\n"
        "better of that and its threshold. Bold: the best of the paper's methods; •: tied.\n\n"
        f"{table(methods, 'macro_f1')}\n\n"
        f"Macro-F1 without k:\n\n{table(methods, 'macro_f1_threshold')}"
    )


SETTINGS = {
    "transductive": Setting(multilabel.METHODS, compare, _both_tables, curves.observed_figure),
    "inductive": Setting(
        (*FEATURE_METHODS, "cria_v_ridge"), compare, _both_tables, curves.observed_figure
    ),
    "active": Setting(
        tuple(STRATEGIES), curves.collect, curves.savings_table, curves.active_figure
    ),
    "threshold": Setting(
        ("cria_s", "cria_v"), curves.vary_threshold, curves.threshold_table, curves.threshold_figure
    ),
}


def run(config: ConfigDict, workdir: Path | None = None) -> dict[str, Any]:
    """Prints the table, draws `workdir/curves.png`, and returns the content of `results.json`."""
    _check_ranges(config)
    if config.setting not in SETTINGS:
        raise InputError(f"config key 'setting' must be one of {', '.join(SETTINGS)}")
    setting = SETTINGS[config.setting]
    names = list(dict.fromkeys(name.strip() for name in config.methods.split(",")))
    if unknown := [name for name in names if name not in setting.methods]:
        raise InputError(
            f"the {config.setting} setting has no method {unknown[0]!r}; "
            f"choose from {', '.join(setting.methods)}"
        )
    crowd = load(config)
    if crowd.features is None:
        if config.setting == "inductive" or set(names) <= set(_NEED_FEATURES):
            raise InputError("this experiment needs features: set the config key 'features'")
        if skipped := [name for name in names if name in _NEED_FEATURES]:
            print(f"no features, so no {' or '.join(skipped)}", file=sys.stderr)
        names = [name for name in names if name not in skipped]
    methods = setting.run_fn(config, crowd, names)
    if processes.is_first():
        print(setting.table_fn(methods))
        if workdir is not None:
            with atomic_path(workdir / "curves.png") as scratch:
                setting.figure_fn(methods).savefig(scratch, dpi=100)
    return {"methods": methods}


def _check_ranges(config: ConfigDict) -> None:
    cria, active = config.cria, config.active
    rules = {
        "num_seeds must be at least 1": config.num_seeds >= 1,
        "seed and annotators_per_item must not be negative": min(
            config.seed, config.annotators_per_item
        )
        >= 0,
        "observed must list shares above 0, up to 1": config.observed
        and all(0 < s <= 1 for s in config.observed),
        "test_share must lie between 0 and 1": 0 < config.test_share < 1,
        "thresholds must be positive": min(config.thresholds, default=0) > 0,
        "cria.alpha, cria.beta and cria.max_iterations must be positive": min(
            cria.alpha, cria.beta, cria.max_iterations
        )
        > 0,
        "cria.ridge must not be negative": cria.ridge >= 0,
        "cria.solver must be closed_form or apgd": cria.solver in ("closed_form", "apgd"),
        "the keys of active must be at least 1": min(
            min(active.num_labels, default=0), active.num_rounds, active.answers_per_round
        )
        >= 1,
    }
    for message, holds in rules.items():
        if not holds:
            raise InputError(f"in the config, {message}")
