"""The `jaxcrowd` command: flags in, one call, exit status out.

A verb is a module here with `HELP`, `add_arguments(parser)` and `run(args)`. It imports its work
inside `run`, so that help and usage errors need no JAX.
"""

import argparse
import gc
import importlib
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import jaxcrowd
from jaxcrowd.cli import terminal
from jaxcrowd.cli.cache import enable_compilation_cache, enable_trace_cache
from jaxcrowd.errors import InputError, out_of_memory

VERBS = (
    "aggregate",
    "fit",
    "predict",
    "report",
    "sample",
    "estimate",
    "suggest",
    "inspect",
    "example",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        terminal.say(f"{self.prog}: error: {message} (see `{self.prog} --help`)")
        self.exit(2)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(f"jaxcrowd {jaxcrowd.__version__}")
        parser.exit()


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(prog="jaxcrowd", description=jaxcrowd.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True)
    for name in VERBS:
        verb = importlib.import_module(f"jaxcrowd.cli.{name}")
        flags = verbs.add_parser(name, help=verb.HELP, description=verb.HELP, allow_abbrev=False)
        verb.add_arguments(flags)
        flags.set_defaults(run=verb.run)
    return parser, verbs.choices


def _with_negatives_attached(words: Sequence[str]) -> list[str]:
    """argparse takes a value such as `-2,-1,0,1,2` for a flag, unless `=` comes before it."""
    joined: list[str] = []
    for word in words:
        if joined[-1:] in (["--scale"], ["--missing"]) and re.match(r"-\d", word):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser, verbs = _parsers()
    if words and words[0] in verbs:  # Parsed alone, a verb's files may stand between its flags.
        return verbs[words[0]].parse_intermixed_args(_with_negatives_attached(words[1:]))
    if not words:
        parser.print_help(sys.stderr)
        parser.exit(2)
    return parser.parse_args(words)


def _run(words: Sequence[str], is_whole_process: bool) -> int:
    try:
        args = _parse(words)
    except SystemExit as stop:
        return int(stop.code or 0)
    enable_compilation_cache()
    if is_whole_process:
        enable_trace_cache()
    with terminal.plain_warnings():
        args.run(args)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status: 0, or 2 for bad input."""
    if argv is None:
        gc.set_threshold(1_000_000)  # By default the collector takes a tenth of the start.
        # NumPy's idle threads would spin for 2**28 cycles, on the cores that JAX needs next.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    words = sys.argv[1:] if argv is None else argv
    try:
        status = _run(words, argv is None)
        if sys.stdout is not None:
            sys.stdout.flush()
    except InputError as error:
        terminal.refuse(error, words)
        return 2
    except (MemoryError, RuntimeError) as error:
        if (message := out_of_memory(error)) is None:
            raise
        terminal.say(f"jaxcrowd: error: {message}")
        return 2
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        if argv is None:  # Dying of the signal does not wait for a compiled loop to finish.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
        return 130
    if argv is None:
        gc.freeze()  # Spares the exiting interpreter its walks over all of JAX's objects.
    return status
