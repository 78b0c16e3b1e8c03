"""Runs one experiment: `python -m jaxcrowd.main --config=configs/digits_ind_h.py`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from jaxcrowd.cli.cache import enable_compilation_cache
from jaxcrowd.experiments import command
from jaxcrowd.experiments.config import load_config


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m jaxcrowd.main", description="Run one experiment.")
    parser.add_argument("--config", required=True, help="a config file, or a packaged one's name")
    parser.add_argument("--workdir", type=Path, help="a folder for results, plots and checkpoints")
    args, overrides = command.parse_flags(parser, argv)

    def run() -> None:
        config = load_config(args.config, overrides)
        enable_compilation_cache()
        command.start_devices(args.distributed, num_seeds=config.get("num_seeds", 1))
        from jaxcrowd.experiments.sweep import run_experiment

        run_experiment(config, args.workdir)

    return command.exit_status(run)


if __name__ == "__main__":
    sys.exit(main())
