"""`jaxcrowd sample`."""

import argparse

from jaxcrowd.cli import flags, terminal

HELP = "draw a random sheet for an expert to label, which comes back as --gold"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--size", metavar="N", type=int, help="the rows of the sheet, those of --top-up included")
    flags.add_out_flag(parser)
    add("--by", metavar="COLUMN", help="give each group of items its share of the rows")
    add("--top-up", metavar="SHEET", help="keep the rows of this earlier sheet, and add to them")
    add("--keep", metavar="A,B,C", help="the items' own columns to show (default: all but labels)")
    add("--seed", metavar="N", type=int, default=0, help="another seed draws another sheet")
    planning = parser.add_argument_group("how many checks are needed")
    planning.add_argument(
        "--margin",
        metavar="SIZE",
        type=float,
        help="the margin wanted of `estimate`, such as 0.03 of a share or 0.1 of a mean rating; "
        "without --size, it sets the size",
    )
    flags.add_level_flag(planning)
    flags.add_method_flag(planning)
    planning.add_argument("--features", metavar="FILE", help="as for aggregate")
    flags.add_input_flags(parser)


def run(args: argparse.Namespace) -> None:
    from jaxcrowd.api.sample import sampled_sheet
    from jaxcrowd.api.sheets import check_not_begun
    from jaxcrowd.io.writing import check_target

    check_target(args.out, flags.input_paths(args), table=True)
    check_not_begun(args.out)
    wanted = args.size, args.margin, args.by, args.top_up, args.keep, args.seed, args.level
    model = args.method, args.features
    result = sampled_sheet(flags.source(args), *wanted, *model, flags.read_options(args))
    with terminal.telling_after(result.notices):
        result.write(args.out)
