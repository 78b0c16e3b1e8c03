"""Figs. 1 and 2 of the CRIA paper: active collection, and the effect of the threshold."""

import sys
from collections.abc import Sequence
from functools import partial

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxcrowd import multilabel
from jaxcrowd.active.cria_replay import STRATEGIES, replay
from jaxcrowd.errors import InputError
from jaxcrowd.experiments.cria_data import TagDataset, repetitions, subsample
from jaxcrowd.experiments.cria_tables import VOTES, score, solver_options, space_of
from jaxcrowd.experiments.results import (
    CRIA_TITLES,
    Outcomes,
    first,
    markdown_table,
    mean_and_spread,
)


def collect(config: ConfigDict, crowd: TagDataset, names: Sequence[str]) -> Outcomes:
    """For each strategy, the last macro-F1 at the first l, and all curves under `by_labels`."""
    (num_items, num_classes), active = crowd.truth.shape, config.active
    if len(crowd.scored) < num_items:
        raise InputError("active collection needs all the true labels of every item with answers")
    if len(config.observed) != 1 or max(active.num_labels) > num_classes:
        raise InputError(
            f"active collection takes one share 'observed', "
            f"and 'active.num_labels' of at most the {num_classes} classes"
        )
    answers, space = repetitions(config, crowd.answers, 1.0), space_of(config, crowd.features)
    seeds = config.seed + np.arange(config.num_seeds)
    rngs = (np.random.default_rng([seed, 2]) for seed in seeds)
    known = np.stack([subsample(rng, crowd.answers, share=config.observed[0]) != 0 for rng in rngs])
    arguments = jax.vmap(jax.random.key)(seeds), known, answers, crowd.truth, space
    options = {**solver_options(config), "num_rounds": active.num_rounds}
    found: Outcomes = {name: {} for name in names}
    for num_labels in active.num_labels:
        num_queries = int(np.clip(active.answers_per_round // num_labels, 1, num_items))
        queries = num_queries * np.arange(active.num_rounds + 1)
        replay_fn = partial(replay, num_queries=num_queries, num_labels=num_labels, **options)
        for name in names:
            print(f"{name}, l = {num_labels}", file=sys.stderr)
            curve = jax.vmap(replay_fn, (0, 0, 0, None, None, None))(*arguments, STRATEGIES[name])
            found[name][str(num_labels)] = {"queries": queries, **jax.device_get(curve)._asdict()}
    return {
        name: {"macro_f1": first(each)["macro_f1"][:, -1], "by_labels": each}
        for name, each in found.items()
    }


def savings_table(methods: Outcomes) -> str:
    rows = []
    for size in first(methods)["by_labels"]:
        curves = {name: outcome["by_labels"][size] for name, outcome in methods.items()}
        for name, curve in curves.items():
            last = mean_and_spread(np.array(curve["macro_f1"])[:, -1], scale=1, digits=3)
            answers = np.mean(curve["num_answers"], axis=0)
            saved = _savings(curve, curves["rand"]) if "rand" in curves else ("n/a", "n/a")
            rows.append([size, CRIA_TITLES[name], last, f"{answers[-1] - answers[0]:,.0f}", *saved])
    header = ["l", "Strategy", "Last macro-F1", "Answers got", "Queries to Rand's last", "Saved"]
    return markdown_table(header, rows)


def _savings(curve: dict, baseline: dict) -> tuple[str, str]:
    """The queries that a mean curve needs to reach the baseline's last score, and those saved."""
    means = np.mean([curve["macro_f1"], baseline["macro_f1"]], axis=1)
    reached = means >= means[1, -1]
    if not reached[0].any():
        return f"over {curve['queries'][-1]:,}", "n/a"
    own, random = np.take(curve["queries"], reached.argmax(axis=1))
    return f"{own:,}", f"{random - own:,} ({1 - own / random:.0%})" if random else "0"


def vary_threshold(config: ConfigDict, crowd: TagDataset, names: Sequence[str]) -> Outcomes:
    """For each vote, macro-F1 `[seeds, thresholds]` at each share under `by_observed`; `macro_f1`
    is that at the first share and the threshold nearest to the config's alpha / beta."""
    space, options, test = space_of(config, crowd.features), solver_options(config), crowd.scored
    found: Outcomes = {name: {} for name in names}
    for share in config.observed:
        answers = repetitions(config, crowd.answers, share)
        scores = np.empty((len(names), config.num_seeds, len(config.thresholds)), np.float32)
        for column, threshold in enumerate(config.thresholds):
            options["beta"] = config.cria.alpha / threshold
            solution = jax.vmap(partial(multilabel.cria, space=space, **options))(answers)
            for row, name in enumerate(names):
                votes = VOTES[name](solution.value.tensor[:, test])
                scores[row, :, column] = score(votes, crowd.truth[test])["macro_f1_true_k"]
        for name, values in zip(names, scores, strict=True):
            found[name][f"{share:g}"] = values
    thresholds = np.array(config.thresholds)
    nearest = np.abs(np.log(thresholds * config.cria.beta / config.cria.alpha)).argmin()
    return {
        name: {"macro_f1": first(each)[:, nearest], "thresholds": thresholds, "by_observed": each}
        for name, each in found.items()
    }


def threshold_table(methods: Outcomes) -> str:
    rows = [
        [f"{CRIA_TITLES[name]}, {float(share):.0%}", *map("{:.3f}".format, np.mean(values, axis=0))]
        for name, outcome in methods.items()
        for share, values in outcome["by_observed"].items()
    ]
    return markdown_table(["alpha / beta", *(f"{t:g}" for t in first(methods)["thresholds"])], rows)
