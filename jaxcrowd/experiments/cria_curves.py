"""Figs. 1 and 2 of the CRIA paper: active collection, and the effect of the threshold."""

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure
from ml_collections import ConfigDict

from jaxcrowd import multilabel
from jaxcrowd.active.cria_replay import STRATEGIES, replay
from jaxcrowd.errors import InputError
from jaxcrowd.experiments.cria_data import TagDataset, repetitions, thinned
from jaxcrowd.experiments.cria_tables import TITLES, score, solver_options, space_of
from jaxcrowd.experiments.results import markdown_table, mean_and_spread

Methods = Mapping[str, Mapping[str, Any]]
_STRATEGY_TITLES = {
    "cria_a": "CRIA_a",
    "inst_lab_act": "InstLabAct",
    "lab_act": "LabAct",
    "rand": "Rand",
    "rand_t": "RandT",
}


def collect(
    config: ConfigDict, crowd: TagDataset, names: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """For each strategy, the last macro-F1 at the first l, and all curves under `by_labels`."""
    num_items, num_classes = crowd.truth.shape
    if len(crowd.scored) < num_items:
        raise InputError("active collection needs all the true labels of every item with answers")
    if len(config.observed) != 1 or max(config.active.num_labels) > num_classes:
        raise InputError(
            f"active collection takes one share 'observed', "
            f"and 'active.num_labels' of at most the {num_classes} classes"
        )
    answers, space = repetitions(config, crowd.answers, 1.0), space_of(config, crowd.features)
    seeds = config.seed + np.arange(config.num_seeds)
    known = np.stack(
        [
            thinned(np.random.default_rng([seed, 2]), crowd.answers, share=config.observed[0]) != 0
            for seed in seeds
        ]
    )
    keys = jax.vmap(jax.random.key)(seeds)
    found: dict[str, dict[str, Any]] = {name: {} for name in names}
    for num_labels in config.active.num_labels:
        num_queries = int(np.clip(config.active.answers_per_round // num_labels, 1, num_items))
        sizes = {
            "num_rounds": config.active.num_rounds,
            "num_queries": num_queries,
            "num_labels": num_labels,
        }
        replay_fn = jax.vmap(
            partial(replay, **sizes, **solver_options(config)), (0, 0, 0, None, None, None)
        )
        for name in names:
            print(f"{name}, l = {num_labels}", file=sys.stderr)
            curve = jax.device_get(
                replay_fn(keys, known, answers, crowd.truth, space, STRATEGIES[name])
            )
            queries = num_queries * np.arange(config.active.num_rounds + 1)
            found[name][str(num_labels)] = {"queries": queries, **curve._asdict()}
    return {
        name: {"macro_f1": next(iter(each.values()))["macro_f1"][:, -1], "by_labels": each}
        for name, each in found.items()
    }


def savings_table(methods: Methods) -> str:
    """The queries that each strategy's mean curve needs to reach Rand's last macro-F1."""
    rows = []
    for num_labels in next(iter(methods.values()))["by_labels"]:
        curves = {name: m["by_labels"][num_labels] for name, m in methods.items()}
        means = {name: np.mean(curve["macro_f1"], axis=0) for name, curve in curves.items()}
        for name, curve in curves.items():
            needed = saved = "n/a"
            if "rand" in means:
                reached = [np.flatnonzero(means[n] >= means["rand"][-1]) for n in (name, "rand")]
                needed = f"over {curve['queries'][-1]:,}"
                if len(reached[0]):
                    own, random = (curve["queries"][steps[0]] for steps in reached)
                    needed, saved = (
                        f"{own:,}",
                        f"{random - own:,} ({1 - own / max(random, 1):.0%})" if random else "0",
                    )
            last = mean_and_spread(list(np.array(curve["macro_f1"])[:, -1]), scale=1, digits=3)
            answers = np.mean(curve["num_answers"], axis=0)
            rows.append(
                [
                    num_labels,
                    _STRATEGY_TITLES[name],
                    last,
                    f"{answers[-1] - answers[0]:,.0f}",
                    needed,
                    saved,
                ]
            )
    return markdown_table(
        ["l", "Strategy", "Last macro-F1", "Answers got", "Queries to Rand's last", "Saved"], rows
    )


def active_figure(methods: Methods) -> Figure:
    sizes = list(next(iter(methods.values()))["by_labels"])
    figure = Figure(figsize=(3.1 * len(sizes) + 1.5, 3.4), layout="constrained")
    for axes, size in zip(
        figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0], sizes, strict=True
    ):
        for name, outcome in methods.items():
            curve = outcome["by_labels"][size]
            _band(
                axes,
                curve["queries"],
                curve["macro_f1"],
                "--" if name.startswith("rand") else "-",
                _STRATEGY_TITLES[name],
            )
        axes.set(title=f"l = {size}", xlabel="queries")
    figure.axes[0].set_ylabel("true-k macro-F1, mean ± sd")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return figure


def vary_threshold(
    config: ConfigDict, crowd: TagDataset, names: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """For each vote, macro-F1 `[seeds, thresholds]` at each share under `by_observed`; `macro_f1`
    is that at the first share and the threshold nearest to the config's alpha / beta."""
    space, options, test = space_of(config, crowd.features), solver_options(config), crowd.scored
    votes = {"cria_s": multilabel.signed_vote, "cria_v": multilabel.valued_vote}
    found: dict[str, dict[str, np.ndarray]] = {name: {} for name in names}
    for share in config.observed:
        answers = repetitions(config, crowd.answers, share)
        columns: dict[str, list[np.ndarray]] = {name: [] for name in names}
        for threshold in config.thresholds:
            solve_fn = partial(
                multilabel.cria, space=space, **{**options, "beta": config.cria.alpha / threshold}
            )
            tensors = jax.vmap(solve_fn)(answers).value.tensor[:, test]
            for name in names:
                columns[name].append(
                    score(votes[name](tensors), crowd.truth[test])["macro_f1_true_k"]
                )
        for name in names:
            found[name][f"{share:g}"] = np.column_stack(columns[name])
    nearest = np.abs(
        np.log(np.array(config.thresholds) * config.cria.beta / config.cria.alpha)
    ).argmin()
    return {
        name: {
            "macro_f1": next(iter(each.values()))[:, nearest],
            "thresholds": config.thresholds,
            "by_observed": each,
        }
        for name, each in found.items()
    }


def threshold_table(methods: Methods) -> str:
    thresholds = next(iter(methods.values()))["thresholds"]
    rows = [
        [
            f"{TITLES[name]}, {float(share):.0%}",
            *(f"{mean:.3f}" for mean in np.mean(values, axis=0)),
        ]
        for name, outcome in methods.items()
        for share, values in outcome["by_observed"].items()
    ]
    return markdown_table(["alpha / beta", *(f"{t:g}" for t in thresholds)], rows)


def threshold_figure(methods: Methods) -> Figure:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, outcome in methods.items():
        for share, values in outcome["by_observed"].items():
            _band(
                axes,
                outcome["thresholds"],
                values,
                "o-",
                f"{TITLES[name]}, {float(share):.0%} observed",
            )
    axes.set(xscale="log", xlabel="threshold, alpha / beta", ylabel="true-k macro-F1, mean ± sd")
    figure.legend(loc="outside right center")
    return figure


def observed_figure(methods: Methods) -> Figure:
    """Table 1 or 2 as curves."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for index, (name, outcome) in enumerate(methods.items()):
        shares = [100 * float(share) for share in outcome["by_observed"]]
        values = np.transpose([scores["macro_f1"] for scores in outcome["by_observed"].values()])
        _band(axes, shares, values, (".-", ".--")[index // 10 % 2], TITLES.get(name, name))
    axes.set(xlabel="observed entries, %", ylabel="macro-F1, mean ± sd")
    figure.legend(loc="outside right center")
    return figure


def _band(axes: Any, x: Sequence[float], values: Any, style: str, label: str) -> None:
    mean, spread = np.mean(values, axis=0), np.std(values, axis=0, ddof=int(len(values) > 1))
    (line,) = axes.plot(x, mean, style, label=label)
    axes.fill_between(x, mean - spread, mean + spread, color=line.get_color(), alpha=0.15, lw=0)
