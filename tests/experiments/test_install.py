"""Installs a copy of the clone, offline, into environments that borrow this one's dependencies."""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = ["-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]

# One process for all three commands, as importing JAX takes most of the time.
COMMANDS = """
import runpy, sys
import jaxcrowd

small = ["--config.methods=majority_vote", "--config.num_seeds=1", "--config.observed=1.0"]
for module, *sys.argv[1:] in (
    ["jaxcrowd.main", "--config=configs/cria_synthetic_transductive.py", *small],
    ["launch.cria_table1", "--data=synthetic", *small],
    ["jaxcrowd", "report", "answers.csv", "--method=majority_vote", "--out=report.html"],
):
    try:
        runpy.run_module(module, run_name="__main__")
    except SystemExit as stop:
        assert not stop.code, module
print(jaxcrowd.__file__)
"""


def run(*command, cwd):
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix() for path in paths}


@pytest.fixture
def clone(tmp_path):
    for name in ("jaxcrowd", "configs", "launch"):
        shutil.copytree(ROOT / name, tmp_path / "clone" / name)
    for name in ("pyproject.toml", "setup.cfg", "README.md"):
        shutil.copy(ROOT / name, tmp_path / "clone")
    return tmp_path / "clone"


@pytest.fixture
def site_packages(tmp_path):
    """Of a new environment, which has everything that this one has but jaxcrowd."""
    venv.create(tmp_path / "env", symlinks=True)
    (folder,) = tmp_path.glob("env/lib/*/site-packages")
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if "jaxcrowd" not in path.name and path.suffix != ".pth" and path.name != "__pycache__":
            (folder / path.name).symlink_to(path)
    return folder


@pytest.mark.parametrize("how", ["editable", "plain", "wheel"])
def test_commands_run_inside_and_outside_the_clone(how, clone, site_packages, tmp_path):
    python, source = tmp_path / "env/bin/python", ["-e", "."] if how == "editable" else ["."]
    if how == "wheel":  # From the source archive, as a release is built.
        run(python, "-c", "from setuptools import build_meta as b; b.build_sdist('.')", cwd=clone)
        run(python, *PIP, "wheel", *OFFLINE, *clone.glob("*.tar.gz"), cwd=tmp_path)
        source = list(tmp_path.glob("*.whl"))
    run(python, *PIP, "install", *OFFLINE, "--no-compile", *source, cwd=clone)
    home = clone if how == "editable" else site_packages
    configs = {f"configs/{name}" for name in files(clone / "configs")}
    if how != "editable":
        assert files(home / "jaxcrowd") == files(clone / "jaxcrowd") | configs

    # launch/ is not installed: it is copied, as a user who adapts a sweep would copy it.
    outside = shutil.copytree(clone / "launch", tmp_path / "outside/launch").parent
    for cwd, expected in ((clone, clone), (outside, home)):
        shutil.copy(ROOT / "tests/io/inputs/clean.csv", cwd / "answers.csv")
        printed = run(python, "-c", COMMANDS, cwd=cwd)
        assert Path(printed.splitlines()[-1]).samefile(expected / "jaxcrowd/__init__.py")
        assert "| MV" in (cwd / "runs/cria_table1/cria_table1.md").read_text("utf-8")
        assert "<style>" in (cwd / "report.html").read_text("utf-8")
    assert "aggregate" in run(tmp_path / "env/bin/jaxcrowd", "--help", cwd=outside)


@pytest.fixture
def mocks(tmp_path, monkeypatch):
    """Makes commands that are shell scripts, and puts them first on the path."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def make(**scripts):
        for name, script in scripts.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
            (tmp_path / "bin" / name).chmod(0o755)

    return make


FLAGS = ["jaxcrowd.main", "--config=configs/mgc.py", "--config.grid.learning_rate=(1, 2)"]
ECHO = 'printf "%s\\n" "$@"'


def test_slurm_starts_the_module_on_every_task(mocks, monkeypatch):
    mocks(srun=ECHO)
    monkeypatch.delenv("PYTHON", raising=False)
    words = run("bash", "launch/slurm.sh", *FLAGS, cwd=ROOT).splitlines()
    assert words[1:] == [".venv/bin/python", "-m", *FLAGS, "--distributed"]


def test_a_tpu_worker_installs_the_commit_and_runs_inside_it(clone, mocks, tmp_path, monkeypatch):
    (tmp_path / "worker").mkdir()
    monkeypatch.setenv("REMOTE_PYTHON", "worker_python")
    mocks(
        gcloud=f'''cd "{tmp_path}/worker"
            if [ "$4" = scp ]; then cp "$5" .; else bash -c "${{8#--command=}}"; fi''',
        worker_python="""mkdir -p .venv/bin
            ln -s "$(command -v echo_words)" .venv/bin/pip; ln -s pip .venv/bin/python""",
        echo_words=f"test -f configs/mgc.py -a -f jaxcrowd/configs/__init__.py && {ECHO}",
    )
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *words, cwd=clone)
    words = run("bash", "launch/tpu_vm.sh", "name", "zone", *FLAGS, cwd=clone).splitlines()
    assert words == ["install", "--quiet", ".[tpu,tfds]", "-m", *FLAGS, "--distributed"]
