"""In a clone, `jaxcrowd.configs` is the top-level configs/. A wheel has that folder here."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[2] / "configs")]
