"""`jaxcrowd predict`."""

import argparse

from jaxcrowd.cli import flags, terminal
from jaxcrowd.cli.fit import FEATURES_HELP

HELP = "label items from their features, with a classifier that `fit` saved"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file that `jaxcrowd fit` wrote")
    parser.add_argument("--features", required=True, metavar="PATH", help=FEATURES_HELP)
    flags.add_out_flag(parser)
    parser.add_argument(
        "--probabilities", action="store_true", help="add a column p_CLASS for each class"
    )


def run(args: argparse.Namespace) -> None:
    from jaxcrowd.api.predict import load_classifier, prediction
    from jaxcrowd.io.writing import check_target, write_table

    check_target(args.out, [args.model, args.features], table=True)
    table, notices = prediction(load_classifier(args.model), args.features, args.probabilities)
    try:
        write_table(table, args.out)
    finally:
        terminal.tell(notices)
