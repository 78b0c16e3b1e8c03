"""Traced programs that a command keeps for the next one."""

import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxcrowd.cli import main
from jaxcrowd.cli.cache import TraceFolder
from jaxcrowd.numerics import exporting


@pytest.fixture
def process(tmp_path, monkeypatch):
    """Calls a function as a new process would; gives the result, and whether it was traced."""
    (tmp_path / "__init__.py").write_text("1")
    traces = []

    def power(values, exponent):
        traces.append(exponent)
        return {name: value**exponent for name, value in values.items()}

    def call(values, exponent):
        monkeypatch.setattr(exporting, "_store", TraceFolder(tmp_path / "traced", tmp_path))
        traces.clear()
        found = jax.jit(exporting.traced_once(power), static_argnums=1)(values, exponent)
        return jax.tree.map(lambda array: array.tolist(), found), bool(traces)

    return call


def test_a_program_is_traced_again_only_if_it_could_differ(process, tmp_path):
    x = np.array([2, 3])
    assert process({"a": x}, 2) == ({"a": [4, 9]}, True)
    assert process({"a": x + 1}, 2) == ({"a": [9, 16]}, False)
    assert process({"a": x}, 3) == ({"a": [8, 27]}, True)
    assert process({"b": x}, 2) == ({"b": [4, 9]}, True)
    assert process({"a": x[:1]}, 2) == ({"a": [4]}, True)
    assert process({"a": x / 2}, 2) == ({"a": [1, 2.25]}, True)
    with jax.default_matmul_precision("highest"):
        assert process({"a": x}, 2)[1]
    (tmp_path / "__init__.py").write_text("2")
    assert process({"a": x}, 2)[1]


def test_nothing_is_kept_without_jit(process, tmp_path):
    with jax.disable_jit():
        assert process({"a": np.array([2, 3])}, 2) == ({"a": [4, 9]}, True)
    assert not (tmp_path / "traced").exists()


def test_a_damaged_or_unwritable_folder_costs_only_time(process, tmp_path):
    process({"a": 3}, 2)
    (path,) = (tmp_path / "traced").iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    assert process({"a": 3}, 2) == ({"a": 9}, True)
    assert process({"a": 3}, 2) == ({"a": 9}, False)
    path.unlink()
    path.parent.rmdir()
    path.parent.touch()
    assert process({"a": 3}, 2) == ({"a": 9}, True)


def test_a_command_gives_the_same_labels_from_kept_programs(tmp_path, capsys):
    words = ["aggregate", str(Path(__file__).parents[1] / "io/inputs/clean.csv"), "--probabilities"]
    assert main(words) == 0
    expected, stamps = tuple(capsys.readouterr()), []
    env = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    for _ in range(2):
        command = [sys.executable, "-m", "jaxcrowd", *words]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert (done.returncode, (done.stdout, done.stderr)) == (0, expected)
        stamps.append({path: path.stat().st_mtime_ns for path in tmp_path.glob("traced/*")})
    assert stamps[0] and stamps[0] == stamps[1]
