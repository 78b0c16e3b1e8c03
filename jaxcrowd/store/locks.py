"""One writer at a time for a saved model, across threads and processes."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from jaxcrowd.errors import InputError


@contextlib.contextmanager
def locked(
    path: str | os.PathLike[str], *, waiting_fn: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Holds the file's lock, and calls `waiting_fn` first if someone else has it.

    A thread may take it again. The system releases it when its process dies.
    """
    if not os.path.isfile(path):  # A new file, a pipe or a device has no batches to lose.
        yield
        return
    import filelock  # Here, as it is slow to import.

    # Saving replaces the model's file, so the lock is another, which every link leads to.
    target = Path(path).resolve()
    lock_path = target.with_name(f".{target.name}.lock")
    lock = filelock.FileLock(lock_path, mode=0o666, is_singleton=True)  # For colleagues too.
    try:
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            waiting_fn()
            lock.acquire()
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot write {path}: cannot lock {lock_path} ({reason})") from error
    try:
        yield
    finally:
        lock.release()
