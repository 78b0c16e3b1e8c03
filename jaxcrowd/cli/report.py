"""`jaxcrowd report`."""

import argparse

from jaxcrowd.cli import flags, terminal

HELP = "write one HTML page on the labels, the annotators and the classes"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--out", metavar="FILE", default="report.html", help="(default: report.html)")
    add("--tables", metavar="FOLDER", help="write the page's tables there too, whole, as CSV")
    add("--title", metavar="TEXT", help="the page's heading (default: the input's name)")
    flags.add_method_flag(parser)
    add("--features", metavar="FILE", help="numbers that describe the items, as for aggregate")
    flags.add_input_flags(parser)


def run(args: argparse.Namespace) -> None:
    from jaxcrowd.api.report import report

    result = report(
        flags.source(args),
        out=args.out,
        tables=args.tables,
        method=args.method,
        features=args.features,
        title=args.title,
        **flags.read_options(args),
    )
    terminal.tell(result.notices)
    terminal.say(result.summary)
    terminal.tell([f"wrote {args.out}" + f" and the tables in {args.tables}" * bool(args.tables)])
