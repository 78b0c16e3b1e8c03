"""Finding data files under $JAXCROWD_DATA, and fetching the missing ones."""

import contextlib
import http.client
import os
import shutil
import tarfile
import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path

import rich.console
import rich.progress

from jaxcrowd.errors import InputError
from jaxcrowd.io.atomic import atomic_path

TIMEOUT_SECONDS = 10.0


def data_root() -> Path:
    if folder := os.environ.get("JAXCROWD_DATA"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxcrowd" / "data"


def download(url: str, target: Path, *, check_fn: Callable[[Path], object] | None = None) -> None:
    """Fetches `url` to `target`, which appears only once whole and accepted by `check_fn`."""
    _make_folder(target.parent, f"get {url} and put it at {target}")
    with atomic_path(target) as scratch:
        try:
            _fetch(url, scratch)
            if check_fn:
                check_fn(scratch)
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise InputError(
                f"could not download {url} ({error}); get it another way and put it at {target}"
            ) from error


def download_folder(url: str, target: Path) -> None:
    """Fetches a tar archive, and moves the folder in it that has `target`'s name to `target`."""
    remedy = f"get {url} and unpack its folder {target.name} to {target}"
    _make_folder(target.parent, remedy)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
            archive = Path(scratch, "archive")
            _fetch(url, archive)
            with tarfile.open(archive) as tar:
                tar.extractall(Path(scratch, "files"), filter="data")
            folders = [p for p in Path(scratch, "files").rglob(target.name) if p.is_dir()]
            if not folders:
                raise ValueError(f"it holds no folder {target.name}")
            min(folders, key=lambda path: len(path.parts)).rename(target)
    except (OSError, http.client.HTTPException, ValueError, EOFError, tarfile.TarError) as error:
        raise InputError(f"could not download {target.name} ({error}); {remedy}") from error


def _make_folder(folder: Path, remedy: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create {folder} ({error.strerror}); {remedy}") from error


def _fetch(url: str, path: Path) -> None:
    console = rich.console.Console(stderr=True)
    with contextlib.ExitStack() as stack:
        response = stack.enter_context(urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS))
        size = int(response.headers.get("Content-Length") or 0)
        if size:
            name = url.rsplit("/", 1)[-1]
            bar = rich.progress.wrap_file(response, size, description=name, console=console)
            response = stack.enter_context(bar)
        shutil.copyfileobj(response, stack.enter_context(path.open("wb")))
    if path.stat().st_size < size:
        raise OSError(f"the connection closed after {path.stat().st_size} of {size} bytes")
