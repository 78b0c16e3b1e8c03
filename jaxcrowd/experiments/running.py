"""Running one config, and recording its results in a workdir."""

import importlib
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from jaxcrowd.errors import InputError
from jaxcrowd.experiments import processes, results

_EXPERIMENTS = ("unionnet", "cria")


def run_experiment(config: ConfigDict, workdir: Path | None = None) -> dict[str, Any]:
    """Runs a config, and returns what `workdir/results.json` receives."""
    if config.get("experiment") not in _EXPERIMENTS:
        raise InputError(f"config key 'experiment' must be one of {', '.join(_EXPERIMENTS)}")
    module = importlib.import_module(f"jaxcrowd.experiments.{config.experiment}")
    values = config.to_dict()
    is_new = workdir and processes.on_first(results.claim_workdir, workdir, values)
    try:
        outcome = module.run(config, workdir)
    except InputError:
        # Free the workdir, so that the corrected command is not refused as another config.
        if workdir and is_new and processes.is_first() and not (workdir / "progress").exists():
            (workdir / "config.json").unlink()
        raise
    devices = {"kind": jax.devices()[0].device_kind, "count": jax.device_count()}
    outcome = {**outcome, "config": values, "versions": results.versions(), "devices": devices}
    if workdir is not None:
        processes.on_first(results.write_json, workdir / "results.json", outcome)
    return results.plain(outcome)
