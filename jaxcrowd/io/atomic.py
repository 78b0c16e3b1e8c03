"""Writing a file whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from jaxcrowd.errors import InputError


@contextlib.contextmanager
def atomic_path(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a scratch path, with the same suffix, that replaces `target` on success.

    Links, pipes and devices are written through: boltons and safer replace a pipe with a file.
    """
    path = Path(target)
    direct = path.exists() and not path.is_file() and not path.is_dir()
    path = path if direct else path.resolve()
    scratch = path if direct else path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        yield scratch
        if not direct:
            if path.is_file():
                shutil.copymode(path, scratch)
            os.replace(scratch, path)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        if not direct:
            with contextlib.suppress(OSError):
                scratch.unlink()
