"""Several writers of one label model."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import filelock
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd import InputError
from jaxcrowd.store.label_models import load_label_model
from jaxcrowd.store.locks import locked

pytestmark = pytest.mark.filterwarnings("ignore:no item has more than one answer")


def batch(annotator):
    return pl.DataFrame({"item": ["t1", "t2"], "annotator": annotator, "label": ["x", "y"]})


def fitted(annotator):
    return jaxcrowd.aggregate(batch(annotator), method="majority_vote").model


def updated(model, annotator):
    return jaxcrowd.aggregate(batch(annotator), model=model, update=True).model


def answers_in(path):
    model = load_label_model(path)
    return dict(zip(model.annotators, model.state.arrays["answers"].tolist(), strict=True))


@pytest.fixture
def path(tmp_path):
    fitted("a").save(tmp_path / "crowd.model")
    return tmp_path / "crowd.model"


@pytest.fixture
def link(path):
    (path.parent / "other").mkdir()
    (path.parent / "other/link").symlink_to(path)
    return path.parent / "other/link"


@pytest.fixture
def start(file):
    """Starts the command on a batch, and returns once it says that it is waiting."""
    runs = []

    def start(annotator, *flags):
        answers = file(batch(annotator).write_csv(), f"{annotator}.csv")
        words = [sys.executable, "-m", "jaxcrowd", "aggregate", answers, *flags]
        run = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        runs.append(run)
        assert any("waiting for another run" in line for line in run.stderr)
        return run

    yield start
    for run in runs:
        run.kill()
        run.communicate()


def test_two_updates_at_once_both_end_up_in_the_model(start, path, link):
    with locked(path):
        runs = [
            start(annotator, "--model", name, "--update", "--save-model", name)
            for annotator, name in [("b", path), ("c", link)]
        ]
    assert [run.wait() for run in runs] == [0, 0]
    assert answers_in(path) == {"a": 2, "b": 2, "c": 2} and link.is_symlink()


def test_a_plain_save_waits_for_an_update(start, path):
    with locked(path):
        run = start("c", "--method", "majority_vote", "--save-model", path)
        updated(path, "b").save(path)
    assert run.wait() == 0 and answers_in(path) == {"c": 2}


def test_a_killed_run_holds_no_lock(path):
    code = (
        "import sys; from jaxcrowd.store.locks import locked\n"
        "with locked(sys.argv[1]): print('held', flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, path], **pipes) as holder:
        assert holder.stdout.readline().strip() == b"held"
        holder.kill()
    with locked(path, waiting_fn=lambda: pytest.fail("still locked")):
        updated(path, "b").save(path)
    assert answers_in(path) == {"a": 2, "b": 2}


def test_threads_take_turns(path):
    waiting = threading.Event()

    def update():
        with locked(path, waiting_fn=waiting.set):
            updated(path, "c").save(path)

    with ThreadPoolExecutor() as pool, locked(path):
        second = pool.submit(update)
        assert waiting.wait(60)
        updated(path, "b").save(path)
    second.result()
    assert answers_in(path) == {"a": 2, "b": 2, "c": 2}


def test_a_folder_that_takes_no_lock_can_be_read_but_not_written(path, command, file, monkeypatch):
    def refuse(*_, **__):  # File modes would not stop root.
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    words = file(batch("b").write_csv()), "--model", path, "--update"
    assert command(*words).status == 0
    refused = command(*words, "--save-model", path)
    assert refused.status == 2 and "Permission denied" in refused.err
    assert answers_in(path) == {"a": 2}


def test_a_loaded_model_does_not_replace_a_later_one(path, link):
    loaded = load_label_model(link)
    loaded.save(path)
    updated(path, "b").save(path)
    with pytest.raises(InputError, match="has changed since"):
        loaded.save(path)
    assert answers_in(path) == {"a": 2, "b": 2}
    loaded.save(path.with_name("copy"))


def test_of_two_updates_in_python_the_later_save_is_refused(path):
    def save(model):
        try:
            model.save(path)
        except InputError as error:
            assert "has changed since" in str(error)
            return False
        return True

    with ThreadPoolExecutor() as pool:
        saved = list(pool.map(save, [updated(path, "b"), updated(path, "c")]))
    assert sorted(saved) == [False, True]
    assert answers_in(path) == {"a": 2, "bc"[saved.index(True)]: 2}


def test_a_chain_of_updates_may_replace_its_own_saves(path):
    first = updated(path, "b")
    second = updated(first, "c")
    for model in (first, first, second):
        model.save(path)
    assert answers_in(path) == {"a": 2, "b": 2, "c": 2}
