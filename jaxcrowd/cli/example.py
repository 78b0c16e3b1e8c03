"""`jaxcrowd example`."""

import argparse

from jaxcrowd.cli import terminal

HELP = "write a small job to try the other verbs on: digits labelled by a simulated crowd"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="where to write its CSV files")
    parser.add_argument(
        "--judges", action="store_true", help="a simulated panel that grades four systems instead"
    )
    parser.add_argument(
        "--kind", default="choice", help="choice (the default), or simulated rating or pairs"
    )


def run(args: argparse.Namespace) -> None:
    from jaxcrowd.api.example import example

    job = example(args.folder, judges=args.judges, kind=args.kind)
    files = ", ".join(f"{name}.csv" for name in job._fields)
    terminal.tell([f"wrote {files} in {args.folder}"])
