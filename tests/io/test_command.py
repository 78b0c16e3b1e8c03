"""The command as a process: start-up, pipes, targets and the terminal."""

import gzip
import io
import os
import re
import shlex
import subprocess
import sys

import polars as pl
import pytest

from jaxcrowd import aggregation, multilabel
from jaxcrowd.cli import VERBS, main
from jaxcrowd.io.formats.sources import read_table
from jaxcrowd.io.writing import write_table

HEAVY = {"flax", "sklearn", "matplotlib", "pandas", "pyarrow", "optax", "rich", "jinja2", "scipy"}


def modules_after(code, **environment):
    """The top-level modules that a new process has loaded after running `code`."""
    code += "\nimport sys; print('\\n', *{name.split('.')[0] for name in sys.modules})"
    env = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")} | environment
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_help_and_usage_errors_import_no_jax():
    calls = [["--help"], ["--version"], [], ["aggregate", "x", "--method", "nope"], ["nope"]]
    calls += [[verb, "--help"] for verb in VERBS]
    code = (
        f"from jaxcrowd.cli import main; assert [main(c) for c in {calls}][:5] == [0, 0, 2, 2, 2]"
    )
    assert not modules_after(code) & {"jax", "numpy", "polars"}


def test_losses_load_no_table_reader():
    assert not modules_after("import jaxcrowd.losses") & {"polars", "flax", "matplotlib"}


@pytest.mark.parametrize("writable", [True, False])
def test_aggregate_imports_little_and_uses_the_cache(inputs, tmp_path, file, writable):
    words = ["aggregate", str(inputs / "clean.csv"), "--method", "auto" if writable else "bwa"]
    code = f"from jaxcrowd.cli import main; assert main({words}) == 0"
    home = tmp_path if writable else file("not a folder")
    assert not modules_after(code, XDG_CACHE_HOME=str(home)) & HEAVY
    assert bool(list(tmp_path.glob("jaxcrowd/compiled/*"))) == writable


def test_closed_pipe_is_quiet(inputs):
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-m", "jaxcrowd", "aggregate", "--method", "majority_vote"]
    data = gzip.compress((inputs / "clean.csv").read_bytes())
    done = subprocess.run(words, input=data, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 141
    assert all(line.startswith(b"note: ") for line in done.stderr.splitlines())


def test_interrupt_is_quiet(command, inputs, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("jaxcrowd.api.aggregate.read_jobs", interrupt)
    assert command(inputs / "clean.csv") == (130, "", "")


def test_help_lists_the_real_methods(capsys):
    assert main(["aggregate", "--help"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert f"For choice: {', '.join(aggregation.METHODS)}." in text
    assert f"For tags: {', '.join(multilabel.METHODS)}." in text


def test_files_may_stand_between_flags(command, inputs):
    outcome = command(inputs / "tie.csv", "--missing", "-1", inputs / "one_class.csv")
    assert outcome.labels == {"t1": "x", "t2": "x"}


@pytest.mark.parametrize(
    "suffix", ["csv", "TSV", "json", "jsonl", "parquet", "xlsx", "csv.gz", "jsonl.gz"]
)
def test_every_format_reads_back(tmp_path, suffix):
    texts = ["=1+1", "'=x", "-1", "-a", "@b", "+", "007", 'a,"b"\nc', "http://x.test", "'é"]
    frame = pl.DataFrame({"item": range(2**60, 2**60 + 10), "label": texts, "=n": [None, 1] * 5})
    write_table(frame, tmp_path / f"out.{suffix}")
    assert read_table(tmp_path / f"out.{suffix}").frame.equals(frame)
    assert len(list(tmp_path.iterdir())) == 1


def test_long_tables_have_one_header(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxcrowd.io.writing._CHUNK_CELLS", 2)
    write_table(pl.DataFrame({"item": range(5)}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "item\n0\n1\n2\n3\n4\n"


def test_bad_targets(command, inputs, file, tmp_path):
    answers, gold = (
        file((inputs / "clean.csv").read_bytes()),
        file("task,label\np1,thé\n", "gold.csv"),
    )
    (tmp_path / "link.csv").symlink_to(answers)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for flag, target, message in [
        ("--out", answers, "also an input"),
        ("--out", gold, "also an input"),
        ("--out", tmp_path / "link.csv", "also an input"),
        ("--out", tmp_path, "is a folder"),
        ("--out", tmp_path / "no" / "out.csv", "does not exist"),
        ("--out", tmp_path / "out.docx", "extension"),
        ("--save-model", answers, "also an input"),
    ]:
        outcome = command(answers, "--gold", gold, flag, target)
        assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
        assert message in outcome.err
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_model_is_updated_in_place(command, inputs, tmp_path):
    model = tmp_path / "crowd.model"
    first = command(inputs / "clean.csv", "--method", "dawid_skene", "--save-model", model)
    saved = model.read_bytes()
    again = command(inputs / "wide.csv", "--model", model, "--update", "--save-model", model)
    assert again.labels == first.labels
    assert model.read_bytes() != saved


def test_control_characters_do_not_reach_the_terminal(command, file, monkeypatch, capsys):
    path = file("task,worker,label,\x1b[2J\nt\x1b[31m,a,x\x07,\nt2,a,y\x9b,\nt\x1b3,a,,\n")
    piped = command(path)
    assert "x\x07" in piped.out

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", Terminal())
    main(["aggregate", str(path), "--method", "majority_vote"])
    main(["aggregate", "no\x1bfile"])
    shown = sys.stdout.getvalue() + capsys.readouterr().err
    assert "x\\x07" in shown
    assert not set(shown) & {"\x1b", "\x07", "\x9b"}


@pytest.mark.parametrize("word", ["--", "-", "\\N", "?", "<NA>", "#N/A"])
def test_the_advice_for_a_gap_word_works_as_printed(command, file, word):
    path = file(f"item,worker,label\n1,a,{word}\n1,b,{word}\n1,c,cat\n")
    outcome = command(path)
    assert outcome.labels == {"1": word}
    advice = shlex.split(re.search("no answer, pass (.*)", outcome.err)[1])
    assert command(path, *advice).labels == {"1": "cat"}
