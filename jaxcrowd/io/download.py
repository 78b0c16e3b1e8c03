"""Finding data files under $JAXCROWD_DATA, and fetching the missing ones with pooch."""

import contextlib
import os
import shutil
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import pooch

from jaxcrowd.errors import InputError

TIMEOUT_SECONDS = 10.0


def data_root() -> Path:
    if folder := os.environ.get("JAXCROWD_DATA"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxcrowd" / "data"


def download(url: str, target: Path, *, check_fn: Callable[[Path], object] | None = None) -> None:
    """Fetches `url` to `target`, which appears only once whole and accepted by `check_fn`."""
    with _fetched(url, target.parent, f"get it another way and put it at {target}") as path:
        if check_fn:
            check_fn(path)
        path.replace(target)


def download_folder(url: str, target: Path) -> None:
    """Fetches a tar archive, and moves the folder in it that has `target`'s name to `target`."""
    remedy = f"get it another way and unpack its folder {target.name} to {target}"
    with _fetched(url, target.parent, remedy) as path:
        # On Python 3.11, pooch.Untar does not keep an archive's files inside the folder.
        shutil.unpack_archive(path, path.parent, "tar", filter="data")
        folders = [found for found in path.parent.rglob(target.name) if found.is_dir()]
        if not folders:
            raise ValueError(f"it holds no folder {target.name}")
        min(folders, key=lambda found: len(found.parts)).rename(target)


@contextlib.contextmanager
def _fetched(url: str, folder: Path, remedy: str) -> Iterator[Path]:
    """Yields the file in a temporary folder inside `folder`, from where a rename is atomic."""
    # Not pooch.retrieve: its hashes are of the packed bytes, and only the owner can read its files.
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            path = Path(scratch, ".download")
            downloader(url, path, None)
            yield path
    except (OSError, ValueError, EOFError, tarfile.TarError, zlib.error) as error:
        raise InputError(f"could not download {url} ({error}); {remedy}") from error
