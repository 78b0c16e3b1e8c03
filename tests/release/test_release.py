"""Today's code against the record of each release: additions pass, removals and changes fail."""

import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxcrowd
from tests.release import observe

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
RECORDS = {
    path.parent: observe.read_json(path)
    for path in sorted(Path(__file__).parent.glob("*/record.json"))
}

# Their counts are read into a model that has been replaced since.
MIGRATED = {("0.1.0", "label_model_auto.safetensors")}


def each(section):
    """Runs a test on each entry of a section of each record."""
    cases = [
        pytest.param(folder, name, recorded, id=f"{folder.name}-{name}")
        for folder, record in RECORDS.items()
        for name, recorded in record[section].items()
    ]
    return pytest.mark.parametrize(("folder", "name", "recorded"), cases)


@pytest.fixture(scope="module", params=RECORDS, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def today(release, tmp_path_factory):
    columns, results = observe.outputs(release, tmp_path_factory.mktemp("outputs"))
    return observe.interface(results) | {"columns": columns}


def assert_kept(recorded, found, keeps_fn):
    broken = [
        f"{name}: released {old}, today {found.get(name)}"
        for name, old in recorded.items()
        if name not in found or not keeps_fn(old, found[name])
    ]
    assert not broken, "\n".join(broken)


def has_all(old, new):
    return set(old) <= set(new)


def starts_with(old, new):
    return new[: len(old)] == old


def same_labels(old, new):
    if np.asarray(old).dtype.kind != "f":
        return old == new
    return (np.argmax(old, 1) == np.argmax(new, 1)).all() and np.allclose(old, new, atol=0.1)


def same_result(old, new):
    if np.asarray(old).dtype.kind != "f":
        return old == new
    return np.shape(old) == np.shape(new) and np.allclose(old, new, rtol=0, atol=1e-3)


def takes_same_calls(old, new):
    def is_kept(word):
        name, _, default = word.partition("=")
        # A required parameter may gain a default, and a typed option a place in the signature.
        return word in new or (
            default in ("", "...") and any(w.startswith(f"{name}=") for w in new)
        )

    def positional(words):
        return [word.partition("=")[0] for word in words[: [*words, "*"].index("*")]]

    required = {word for word in new if word.isidentifier()}
    kept = all(is_kept(word) for word in old if word != "*")
    return kept and required <= set(old) and starts_with(positional(old), positional(new))


def takes_same_values(old, new):
    same = all(old.get(key) == new.get(key) for key in ("same_as", "nargs", "default", "type"))
    return (
        same
        and old.get("repeatable", False) <= new.get("repeatable", False)
        and ("choices" not in new or has_all(old.get("choices", [None]), new["choices"]))
    )


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("a b=1 * c=2 d=...", True),
        ("a=0 b=1 e=0 * f=0 d=None c=2", True),
        ("a b=1 c=2 * d=...", True),
        ("b=1 a=0 * c=2 d=...", False),
        ("a * b=1 c=2 d=...", False),
        ("a b=2 * c=2 d=...", False),
        ("a b * c=2 d=...", False),
        ("a b=1 * c=2", False),
        ("a b=1 * c=2 d", False),
        ("a b=1 * c=2 d=... e", False),
    ],
)
def test_the_rule_for_signatures(new, expected):
    assert takes_same_calls(["a", "b=1", "*", "c=2", "d=..."], new.split()) == expected


@pytest.mark.parametrize(
    ("section", "keeps_fn"),
    [
        ("members", has_all),
        ("fields", starts_with),
        ("signatures", takes_same_calls),
        ("columns", starts_with),
    ],
)
def test_the_interface_is_kept(release, today, section, keeps_fn):
    assert_kept(RECORDS[release][section], today[section], keeps_fn)


@pytest.mark.parametrize("name", observe.MODULES)
def test_a_public_module_is_reached_without_importing_it(name, monkeypatch):
    monkeypatch.delitem(vars(jaxcrowd), name, raising=False)
    assert getattr(jaxcrowd, name).__name__ == f"jaxcrowd.{name}"


def test_the_flags_of_the_verbs_are_kept(release):
    recorded = RECORDS[release]["flags"]
    found = observe.flags(recorded["jaxcrowd argument 1"]["choices"])
    assert_kept(recorded, found, takes_same_values)
    required = [name for name, about in found.items() if about.get("required")]
    assert [name for name in required if not recorded.get(name, {}).get("required")] == []


@each("scripts")
def test_the_flags_of_a_script_are_kept(folder, name, recorded, tmp_path, request):
    main_fn = observe.script(name)
    _, out, err = observe.command(main_fn, "--help")
    text = "".join((out + err).split()).replace("--[no]", "--")
    assert [word for word in [*recorded, *recorded.values()] if word and word not in text] == []

    # The malformed `--distributed` comes last, and stops the run once the others are accepted.
    cached = jax.config.jax_enable_compilation_cache
    request.addfinalizer(lambda: jax.config.update("jax_enable_compilation_cache", cached))
    values = recorded | {"--workdir": tmp_path, "--config": "digits_ind_h"}
    words = [f"{f}={values[f]}" if values[f] else f for f in recorded if f != "--distributed"]
    status, _, err = observe.command(main_fn, *words, "--config.seed=1", "--distributed=nonsense")
    assert status == 2 and "nonsense" in err and len(err.splitlines()) == 1, err


def test_config_keys_are_kept(release):
    found = observe.config_keys()
    for names, keys in RECORDS[release]["configs"].items():
        assert_kept(dict.fromkeys(names.split(), keys), found, has_all)


@each("classifiers")
def test_a_stored_classifier_predicts_the_same(folder, name, recorded):
    assert_kept(recorded, observe.classifier_results(folder / name), same_result)


@each("label_models")
def test_a_stored_label_model_applies_and_updates_the_same(folder, name, recorded, tmp_path):
    keeps_fn = same_labels if (folder.name, name) in MIGRATED else same_result
    assert_kept(recorded, observe.label_model_results(folder / name, tmp_path), keeps_fn)


def run_experiment(recorded, workdir, script="jaxcrowd.main"):
    main_fn = observe.script(script)
    status, out, err = observe.command(main_fn, *recorded["flags"].split(), "--workdir", workdir)
    assert status == 0, err
    assert_kept(recorded["keys"], observe.json_keys(workdir), has_all)
    return out, err


def test_an_interrupted_experiment_resumes_to_the_same_numbers(release, tmp_path):
    recorded = RECORDS[release]["experiments"]["unionnet"]
    shutil.unpack_archive(release / "workdir.zip", tmp_path)
    _, log = run_experiment(recorded, tmp_path)
    # Starting again would give the same numbers.
    assert "resuming after epoch 2" in log and "majority_vote: epoch" not in log
    assert_kept(recorded["results"], observe.experiment_results(tmp_path), same_result)


@pytest.mark.parametrize("search_again", [False, True])
def test_a_finished_sweep_gives_its_table_from_its_files(release, tmp_path, search_again):
    recorded = RECORDS[release]["experiments"]["sweep"]
    shutil.unpack_archive(release / "sweep.zip", tmp_path)
    (tmp_path / "table4.md").unlink()
    if search_again:
        shutil.rmtree(tmp_path / "mgc/majority_vote/tuning")
    table, log = run_experiment(recorded, tmp_path, "launch.table4")
    assert table == (tmp_path / "table4.md").read_text("utf-8") == recorded["table"]
    assert ("searching" in log) == search_again and "epoch" not in log


def test_the_files_of_a_cria_experiment_keep_their_keys(release, tmp_path):
    run_experiment(RECORDS[release]["experiments"]["cria"], tmp_path)
