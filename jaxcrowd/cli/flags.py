"""The flags that the verbs share."""

import argparse
from typing import Any

from jaxcrowd.errors import InputError

# Repeated here because the models' own lists cannot be imported without JAX; a test compares them.
SINGLE_LABEL_METHODS = [
    "auto",
    "majority_vote",
    "dawid_skene",
    "one_coin",
    "glad",
    "mace",
    "minimax_entropy",
    "bwa",
    "ebcc",
]
MULTI_LABEL_METHODS = [
    "auto",
    "majority_vote",
    "dawid_skene",
    "minimax_entropy",
    "raykar",
    "linear_ensemble",
    "label_set_ds",
    "pair_ds",
    "tree_ds",
    "naive_bayes",
    "cria_s",
    "cria_v",
]
_READ_OPTIONS = [
    "item",
    "annotator",
    "label",
    "value",
    "missing",
    "exact_labels",
    "multilabel",
    "untagged",
    "gold",
    "sheet",
    "encoding",
]


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "annotations",
        nargs="*",
        metavar="ANNOTATIONS",
        help="CSV, TSV, JSON, JSON Lines, Parquet or xlsx files, long or wide, or a labelling "
        "tool's export; may be gzipped; - or none reads standard input",
    )
    add = parser.add_argument_group("reading the annotations (detected unless given)").add_argument
    add("--item", metavar="COLUMN", help="the item's column; A,B makes a key of two")
    add("--annotator", metavar="COLUMN", help="the annotator's column; A,B,C for a wide table")
    add("--label", metavar="COLUMN", help="the label's column; A,B,C for a column a class")
    add("--gold", metavar="FILE", help="known labels: a table of item and label, or a column")
    add(
        "--missing",
        metavar="TEXT",
        action="append",
        help="a label that means no answer; repeatable",
    )
    add("--exact-labels", action="store_true", help="keep apart 'Cat' and 'cat', '1' and '1.0'")
    add("--multilabel", action="store_true", help="an item can have several labels")
    add("--value", metavar="COLUMN", help="multi-label: the column with yes or no for each label")
    add(
        "--untagged",
        choices=("no", "unknown"),
        help="multi-label: what a label left out means (default: no in lists, else unknown)",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--encoding", metavar="NAME", help="the encoding of a text file, such as cp1251")


def add_out_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--out",
        metavar="FILE",
        help="write .csv, .tsv, .json, .jsonl, .parquet or .xlsx (default: CSV on standard output)",
    )


def add_method_flag(parser: argparse.ArgumentParser, *, default: str | None = "auto") -> None:
    parser.add_argument(
        "--method",
        default=default,
        type=lambda name: name.lower().replace("-", "_"),
        choices=list(dict.fromkeys(SINGLE_LABEL_METHODS + MULTI_LABEL_METHODS)),
        metavar="NAME",
        help=f"the label model (default: auto): {', '.join(SINGLE_LABEL_METHODS)}; with "
        f"--multilabel: {', '.join(MULTI_LABEL_METHODS)}",
    )


def source(args: argparse.Namespace) -> list[str]:
    if input_paths(args).count("-") > 1:
        raise InputError("only one input can come from standard input")
    return args.annotations or ["-"]


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _READ_OPTIONS}


def input_paths(args: argparse.Namespace) -> list[str]:
    """The files that the command reads, which no output may replace."""
    others = (args.gold, getattr(args, "features", None))
    return [*(args.annotations or ["-"]), *filter(None, others)]
