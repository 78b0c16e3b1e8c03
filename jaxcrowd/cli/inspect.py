"""`jaxcrowd inspect`."""

import argparse
import sys

from jaxcrowd.cli import flags, terminal
from jaxcrowd.errors import InputError

HELP = "show how a file is read: its columns' roles, its first answers, and the flags that say so"
add_arguments = flags.add_input_flags


def run(args: argparse.Namespace) -> None:
    from jaxcrowd.api.inspect import inspect
    from jaxcrowd.io.refusals import Ambiguity

    try:
        result = inspect(flags.source(args), **flags.read_options(args))
    except InputError as error:
        view = (
            error.view if isinstance(error, Ambiguity) else "".join(getattr(error, "__notes__", ()))
        )
        if view:
            _show(view)
        if isinstance(error, Ambiguity):
            error.view = ""
        raise
    terminal.tell(result.notices)
    _show(str(result))


def _show(text: str) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
