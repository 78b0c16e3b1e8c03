"""`jaxcrowd suggest`."""

import argparse

from jaxcrowd.cli import flags, terminal

HELP = "choose which items to have labelled next, and by whom"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--budget", metavar="N", type=int, required=True, help="how many answers to ask for")
    flags.add_out_flag(parser)
    add(
        "--strategy",
        choices=("auto", "cria"),
        default="auto",
        help="auto (the default), or with --multilabel the CRIA paper's",
    )
    flags.add_method_flag(parser)
    add("--features", metavar="FILE", help="as for aggregate; unlabelled items can be suggested")
    add = parser.add_argument_group(
        "who can be asked (default: everybody, on any item)"
    ).add_argument
    add("--annotators", metavar="A,B,C", action="append", help="only these; newcomers are welcome")
    add("--available", metavar="FILE", help="a table of item and annotator, or of annotator alone")
    add("--max-per-annotator", metavar="N", type=int, help="give nobody more answers than this")
    flags.add_input_flags(parser)


def run(args: argparse.Namespace) -> None:
    from jaxcrowd.api.suggest import Request, plan
    from jaxcrowd.io.writing import check_target, write_table

    check_target(args.out, [*flags.input_paths(args), args.available], table=True)
    request = Request(
        args.budget,
        args.annotators,
        args.available,
        args.max_per_annotator,
        args.strategy,
        args.method,
        args.features,
    )
    table, notices = plan(flags.source(args), request, flags.read_options(args))  # type: ignore[arg-type]
    # At a terminal the notices come last, or the table would scroll them away.
    try:
        write_table(table, args.out)
    finally:
        terminal.tell(notices)
