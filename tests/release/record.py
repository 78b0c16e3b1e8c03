"""Pins the installed release: `python -m tests.release.record` writes `tests/release/VERSION/`.

Run it once, from the repository's root, when a release is cut. The tests then hold all later code
to that folder, which is never edited.
"""

import json
import os
import pkgutil
import re
import tempfile
import zipfile
from functools import partialmethod
from pathlib import Path
from unittest import mock

import flax.linen as nn
import numpy as np
import orbax.checkpoint as ocp
import polars as pl

import jaxcrowd
import launch
from tests.release import observe

CLASSES = np.array(["bird", "cat", "dog"])
EXPERIMENT = (
    "--config=configs/digits_ind_h.py --config.methods majority_vote,union_b --config.num_seeds=2 "
    "--config.max_items=40 --config.batch_size=16 --config.hidden_size=4 --config.num_epochs=4 "
    "--config.dropout=0.1 --config.save_confusion --config.checkpoint_seconds=0"
)
CRIA_EXPERIMENT = (
    "--config=cria_synthetic_transductive --config.methods=majority_vote --config.num_seeds=1 "
    "--config.observed=0.5"
)
SWEEP = (
    "--datasets=mgc --methods=majority_vote --tune --config.dataset=digits --config.crowd=ind_h "
    "--config.num_seeds=1 --config.max_items=40 --config.num_epochs=2 --config.grid_repeats=1 "
    "--config.grid.learning_rate=0.01 --config.grid.weight_decay=1.0"
)


def write_jobs(folder):
    """Simulated jobs: three clusters of items, and five annotators of falling skill."""
    rng = np.random.default_rng(0)
    truth = np.arange(40) % 3
    values = (2 * np.eye(3)[truth] + rng.normal(size=(40, 3))).round(2)
    items = np.array([f"i{n:02}" for n in range(40)])
    pl.DataFrame({"item": items} | dict(zip("xyz", values.T, strict=True))).write_csv(
        folder / "features.csv"
    )

    def write(name, item, labels, annotator):
        table = {"item": items[item], "annotator": [f"a{n}" for n in annotator], "label": labels}
        pl.DataFrame(table).write_csv(folder / f"{name}.csv")

    item, annotator = np.nonzero(rng.random((36, 5)) < 0.8)
    error_rate = 0.1 + 0.08 * annotator
    wrong = rng.integers(1, 3, len(item)) * (rng.random(len(item)) < error_rate)
    labels, own = CLASSES[(truth[item] + wrong) % 3], np.eye(3, dtype=bool)[truth]
    extra = rng.random((len(item), 3)) < error_rate[:, None]
    write("choice", item, labels, annotator)
    write("choice_later", item[:24], labels[:24], annotator[:24] + 1)  # One of them is new.
    write("tags", item, ["|".join(CLASSES[row]) for row in own[item] | extra], annotator)


def write_models(folder):
    for method in jaxcrowd.aggregation.METHODS:
        model = jaxcrowd.aggregate(folder / "choice.csv", method=method).model
        model.save(folder / f"label_model_{method}.safetensors")
    fit, features = jaxcrowd.fit, folder / "features.csv"  # Naming `fit` imports its networks.
    jobs = {kind: (kind, options) for kind, options in observe.KINDS.items()}
    jobs["doctor_net"] = ("choice", {"method": "doctor_net"})  # It predicts from its own heads.
    # The file states its layer sizes, and the usual ones would take megabytes.
    (network,) = [cls for cls in nn.Module.__subclasses__() if cls.__name__ == "TableNet"]
    with mock.patch.object(network, "__init__", partialmethod(network.__init__, hidden_sizes=(8,))):
        for name, (kind, options) in jobs.items():
            model = fit(folder / f"{kind}.csv", features, **options)
            model.save(folder / f"classifier_{name}.safetensors")


def write_interrupted_workdir(archive, workdir):
    """Stops the experiment when its first method is finished and its second has a checkpoint."""
    save = ocp.Checkpointer.save

    def save_or_stop(self, path, *args, **kwargs):
        if Path(path).match("union_b-*/3"):
            raise KeyboardInterrupt
        save(self, path, *args, **kwargs)

    with mock.patch.object(ocp.Checkpointer, "save", save_or_stop):
        main_fn = observe.script("jaxcrowd.main")
        assert observe.command(main_fn, *EXPERIMENT.split(), "--workdir", workdir)[0] == 130
    write_archive(archive, workdir)


def write_archive(archive, workdir):
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        for path in sorted(filter(Path.is_file, workdir.rglob("*"))):
            content = path.read_bytes().replace(bytes(workdir), b"workdir")  # Orbax notes its path.
            files.writestr(path.relative_to(workdir).as_posix(), content)


def script_flags():
    """Each script's flags, with the defaults that its help gives."""
    os.environ["COLUMNS"] = "1000"
    names = [f"launch.{module.name}" for module in pkgutil.iter_modules(launch.__path__)]
    found = {}
    for name in ["jaxcrowd.main", *(name for name in names if "common" not in name)]:
        text = observe.succeed(observe.script(name), "--help").replace("--[no]", "--")
        parts = re.split(r"^ +(--\w+)", text, flags=re.MULTILINE)[1:]
        defaults = [re.search(r"default: '?([\w,]+)", part) for part in parts[1::2]]
        found[name] = {f: d and d[1] for f, d in zip(parts[::2], defaults, strict=True)}
    return found


def grouped(keys_by_config):
    """`{configs: the keys that just those configs have}`, which names each key once."""
    groups = {}
    for key in sorted({key for keys in keys_by_config.values() for key in keys}):
        owners = " ".join(name for name, keys in keys_by_config.items() if key in keys)
        groups.setdefault(owners, []).append(key)
    return groups


def record(folder, scratch):
    write_jobs(folder)
    write_models(folder)
    write_interrupted_workdir(folder / "workdir.zip", scratch / "interrupted")
    experiments = {}
    for name, flags in {"unionnet": EXPERIMENT, "cria": CRIA_EXPERIMENT}.items():
        observe.succeed(
            observe.script("jaxcrowd.main"), *flags.split(), "--workdir", scratch / name
        )
        experiments[name] = {"flags": flags, "keys": observe.json_keys(scratch / name)}
    experiments["unionnet"]["results"] = observe.experiment_results(scratch / "unionnet")
    sweep = scratch / "sweep"
    table = observe.succeed(observe.script("launch.table4"), *SWEEP.split(), "--workdir", sweep)
    write_archive(folder / "sweep.zip", sweep)
    experiments["sweep"] = {"flags": SWEEP, "keys": observe.json_keys(sweep), "table": table}
    columns, results = observe.outputs(folder, scratch)
    verbs = observe.verb_flags()["argument 1"]["choices"]
    return {
        **observe.interface(results),
        "flags": observe.flags(verbs),
        "scripts": script_flags(),
        "configs": grouped(observe.config_keys()),
        "columns": columns,
        "experiments": experiments,
        "classifiers": {
            path.name: observe.classifier_results(path)
            for path in sorted(folder.glob("classifier_*"))
        },
        "label_models": {
            path.name: observe.label_model_results(path, scratch)
            for path in sorted(folder.glob("label_model_*"))
        },
    }


def one_entry_a_line(sections):
    def block(entries):
        return ",\n".join(
            f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items() if v != []
        )

    return "{\n" + ",\n".join(f'"{k}": {{\n{block(v)}\n}}' for k, v in sections.items()) + "\n}\n"


if __name__ == "__main__":
    os.environ["JAX_NUM_CPU_DEVICES"] = "1"
    release = Path(__file__).parent / jaxcrowd.__version__
    release.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        text = one_entry_a_line(record(release, Path(temporary).resolve()))
    (release / "record.json").write_text(text, encoding="utf-8")
