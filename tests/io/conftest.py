import csv
import io
from pathlib import Path
from typing import NamedTuple

import pytest

from jaxcrowd.cli import main
from jaxcrowd.kinds import read_job


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def labels(self):
        return {row["item"]: row["label"] for row in self.rows}


@pytest.fixture
def inputs():
    return Path(__file__).parent / "inputs"


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `jaxcrowd aggregate` in this process; by the vote unless a method or model is named."""
    monkeypatch.setattr("jaxcrowd.cli.enable_compilation_cache", lambda: None)

    def run(*words):
        vote = [] if {"--method", "--model"} & set(words) else ["--method", "majority_vote"]
        status = main(["aggregate", *map(str, words), *vote])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def file(tmp_path):
    def write(content, name="answers.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def triples():
    """Reads a source, and gives its answers by name, as text."""

    def read(source, **options):
        job = read_job(source, **options)
        codes = job.annotations.item, job.annotations.annotator, job.annotations.label
        found = job.items, job.annotators, job.classes
        columns = [map(str, names.gather(code)) for names, code in zip(found, codes, strict=True)]
        return list(zip(*columns, strict=True))

    return read
