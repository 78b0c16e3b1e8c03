import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from jaxcrowd import multilabel
from jaxcrowd.errors import InputError
from jaxcrowd.experiments import cria_data
from jaxcrowd.experiments.config import load_config
from jaxcrowd.experiments.cria_tables import score, table
from jaxcrowd.experiments.running import run_experiment
from launch import cria_fig2

SYNTHETIC = "cria_synthetic_transductive"
CONFIGS = sorted(p.stem for p in (Path(__file__).parents[2] / "configs").glob("cria_*_*.py"))


def run(workdir=None, **overrides):
    return run_experiment(load_config(SYNTHETIC, {"num_seeds": 2, **overrides}), workdir)["methods"]


def test_the_config_without_files_prints_and_writes_its_table(tmp_path, capsys):
    methods = run(tmp_path, methods="majority_vote,cria_s,cria_v", observed=(1.0, 0.4))
    assert "| CRIA_V" in capsys.readouterr().out and (tmp_path / "curves.png").is_file()
    assert json.loads((tmp_path / "results.json").read_text())["methods"] == methods
    assert len(methods["cria_v"]["macro_f1"]) == 2
    ours, vote = (methods[name]["by_observed"]["0.4"] for name in ("cria_v", "majority_vote"))
    assert ours["macro_f1"] == ours["macro_f1_true_k"] and min(ours["macro_f1"]) > max(
        vote["macro_f1"]
    )
    assert vote["macro_f1"] == max(vote["macro_f1_true_k"], vote["macro_f1_threshold"], key=sum)


def test_inductive_scores_come_from_the_features_alone():
    methods = run(setting="inductive", methods="cria_v,cria_v_ridge", observed=(1.0,))
    assert all(0.6 < m["macro_f1"][0] < 0.95 for m in methods.values())


def test_active_collection_gets_new_answers_and_beats_random(tmp_path, capsys):
    active = {"active.num_labels": (3,), "active.num_rounds": 12}
    methods = run(
        tmp_path, setting="active", methods="cria_a,rand,rand_t", observed=(0.1,), **active
    )
    assert "Saved" in capsys.readouterr().out
    for name, outcome in methods.items():
        gained = np.diff(outcome["by_labels"]["3"]["num_answers"])
        assert gained.max() <= 90 and gained.min() >= (90 if name == "rand_t" else 60)
    assert np.mean(methods["cria_a"]["macro_f1"]) > np.mean(methods["rand"]["macro_f1"])


def test_a_launch_command_takes_any_table(crowd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{i},{m},c{k},{crowd.answers[i, k, m]}\n" for i, k, m in np.argwhere(crowd.answers))
    Path("a.csv").write_text("item,annotator,label,value\n" + "".join(rows))
    Path("g.csv").write_text(
        "item,label,value\n"
        + "".join(f"{i},c{k},{v}\n" for (i, k), v in np.ndenumerate(crowd.truth))
    )
    np.save("f.npy", crowd.features)
    flags = {
        "annotations": "a.csv",
        "gold": "g.csv",
        "features": "f.npy",
        "num_seeds": 2,
        "thresholds": (0.001, 3.0),
    }
    assert cria_fig2.main(["--workdir=out", *(f"--config.{k}={v}" for k, v in flags.items())]) == 0
    found = json.loads(Path("out/scene_sim/results.json").read_text())["methods"]["cria_v"]
    low, usual = np.mean(found["by_observed"]["0.4"], axis=0)
    assert usual > low > 0.7 and Path("out/cria_fig2_scene_sim.png").is_file()


def test_ties_with_the_best_are_marked_by_a_paired_test():
    columns = {
        "cria_v": [0.5, 0.7, 0.9],
        "majority_vote": [0.49, 0.689, 0.891],
        "dawid_skene": [0.6, 0.5, 0.8],
    }
    best, behind, tied = table(
        {n: {"by_observed": {"1": {"f": v}}} for n, v in columns.items()}, "f"
    ).splitlines()[2:]
    assert "**" in best and "•" not in behind and "•" in tied


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"methods": "cria"}, "unknown method 'cria'"),
        ({"setting": "other"}, "'setting' must be"),
        ({"observed": (1.5,)}, "shares above 0"),
        ({"observed": (0.5, None)}, "shares above 0"),
        ({"annotations": "absent.csv", "gold": "absent.csv"}, "cannot find absent.csv"),
    ],
)
def test_bad_configs_are_explained(overrides, message):
    with pytest.raises(InputError, match=message):
        run(**overrides)


@pytest.mark.parametrize("name", CONFIGS)
def test_every_config_finds_its_crowd(data_dir, name):
    crowd = cria_data.load_crowd(load_config(name, {}))
    assert len(crowd.scored) == len(crowd.answers) and crowd.answers.any()


def test_the_figures_on_scene_sim(data_dir):
    for file, true_k, without_k in (
        ("annotations", 0.977, 0.95),
        ("annotations_20pct", 0.797, 0.87),
    ):
        config = load_config(
            "cria_scene_sim_transductive", {"annotations": f"multilabel/scene_sim/{file}.csv"}
        )
        answers, truth, features = cria_data.load_crowd(config)
        ours, auto = (
            multilabel.run(multilabel.from_tensor(answers), method=m, features=features)
            for m in ("cria_v", "auto")
        )
        assert score(ours.probabilities[None], truth)["macro_f1_true_k"][0] == pytest.approx(
            true_k, abs=0.01
        )
        assert f1_score(truth > 0, auto.present, average="macro") > without_k
