"""Compressed files and archives are unpacked in memory, up to a limit."""

import io
import tarfile
import zipfile
from collections.abc import Callable

from jaxcrowd.io.formats.binary import ZIP, decoding
from jaxcrowd.io.formats.limits import Limits

_CHUNK = 1 << 24
# Beyond this, a stream is measured before it is kept.
_KEPT_UNMEASURED = 1 << 28


def decompressed(data: bytes, name: str, limits: Limits) -> bytes:
    """The contents of a gzip, bzip2, xz or zstd stream; anything else as it is."""
    from xopen import xopen

    with decoding(name, "an archive"):
        chunks, size, source = [], 0, io.BytesIO(data)
        with xopen(source, "rb", threads=0) as stream:
            if stream is source:
                return data
            while chunk := stream.read(_CHUNK):
                size += len(chunk)
                limits.check_size(size, len(data), name)
                chunks += [chunk] * (size <= _KEPT_UNMEASURED)
        if size <= _KEPT_UNMEASURED:
            return b"".join(chunks)
        chunks.clear()
        with xopen(io.BytesIO(data), "rb", threads=0) as stream:
            return stream.read(size)


def members(
    data: bytes, name: str, limits: Limits, choose_fn: Callable[[list[str]], list[str]]
) -> dict[str, bytes] | None:
    """The chosen files of a zip or tar archive by their paths; None for any other file."""
    with decoding(name, "an archive"):
        if data.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(data))
            sizes = {
                each.filename: each.file_size for each in archive.filelist if not each.is_dir()
            }
            is_workbook = "[Content_Types].xml" in sizes or "mimetype" in sizes
            chosen = list(sizes) if is_workbook else choose_fn(list(sizes))
            limits.check_size(sum(sizes[path] for path in chosen), len(data), name)
            if is_workbook:
                return None
            # Asking for the stated size keeps an entry that lies about it from filling memory.
            return {path: archive.open(path).read(sizes[path] + 1) for path in chosen}
        if data[257:263] not in (b"ustar\0", b"ustar "):
            return None
        with tarfile.open(fileobj=io.BytesIO(data)) as tape:
            files = {each.name: each for each in tape if each.isfile()}
            chosen = choose_fn(list(files))
            limits.check_size(sum(files[path].size for path in chosen), len(data), name)
            return {path: tape.extractfile(files[path]).read() for path in chosen}  # type: ignore[union-attr]
