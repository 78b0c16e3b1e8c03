"""What the command says on standard error."""

import contextlib
import shlex
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jaxcrowd.errors import CrowdWarning, InputError
from jaxcrowd.io.notices import Caution, printable
from jaxcrowd.io.refusals import Ambiguity

_warned: set[str] = set()


def say(message: str) -> None:
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            print(printable(message), file=sys.stderr)


def refuse(error: InputError, words: Sequence[str]) -> None:
    """Says what is wrong; and if the table is in doubt, shows it with the commands that read it."""
    say(f"jaxcrowd: error: {error}")
    if not isinstance(error, Ambiguity):
        return
    from jaxcrowd.io.schema import as_flags

    if error.view:
        say(f"\n{error.view}")
    for reading, outcome in zip(error.readings, error.outcomes, strict=False):
        command = shlex.join(["jaxcrowd", *words, *as_flags(reading)])
        say(f"\nTo read {outcome}:\n  {command}")


def tell(notices: Iterable[str]) -> None:
    """Prints the notices that have not been shown as warnings already."""
    for notice in notices:
        if notice not in _warned:
            say(f"{'warning' if isinstance(notice, Caution) else 'note'}: {notice}")


@contextlib.contextmanager
def telling_after(notices: Iterable[str]) -> Iterator[None]:
    """Prints the notices last, or at a terminal the table would scroll them away."""
    try:
        yield
    finally:
        tell(notices)


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Shows each warning once, as a line of text without the code that raised it."""

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in _warned:
            _warned.add(str(message))
            say(f"warning: {message}")

    _warned.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("always", CrowdWarning)
        warnings.showwarning = show
        yield
