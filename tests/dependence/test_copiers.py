import dataclasses

import numpy as np
import pytest

from benchmarks import hard_crowds as crowds
from jaxcrowd import aggregation
from jaxcrowd.aggregation.copiers import find_copiers
from jaxcrowd.annotations import Annotations
from jaxcrowd.constants import Constants
from jaxcrowd.dependence import copiers
from jaxcrowd.dependence.groups import Groups

VARIED = {
    "few_experts": lambda rng: crowds.few_experts(
        rng, rng.integers(2, 4), rng.integers(2, 7), rng.choice([2, 4]), rng.uniform(0.8, 0.98)
    ),
    "ambiguous_items": lambda rng: crowds.ambiguous_items(
        rng, per_item=rng.integers(3, 10), share=rng.uniform(0.05, 0.3)
    ),
    "constant_spammers": lambda rng: crowds.constant_spammers(rng, rng.integers(6, 15)),
    "teams": lambda rng: crowds.teams(rng, rng.uniform(0.05, 0.95, 3), rng.integers(3, 7)),
    "one_sided_rules": lambda rng: crowds.one_sided_rules(rng, rng.integers(2, 7)),
    "lenient_judges": lambda rng: crowds.lenient_judges_with_gold(rng, rng.integers(2, 9)),
}


def grouped(crowd):
    return find_copiers(crowd.annotations()).group >= 0


@pytest.mark.parametrize("name", [name for name in crowds.CROWDS if name != "copiers"])
def test_honest_annotators_are_not_called_copiers(name):
    found = [grouped(crowds.CROWDS[name](np.random.default_rng(seed))) for seed in range(5)]
    assert np.concatenate(found).mean() <= 0.01


@pytest.mark.parametrize("name", VARIED)
def test_nor_at_other_settings_and_sizes(name):
    found = []
    for seed, num_items in enumerate([200, 200, 600, 600, 2000, 2000]):
        crowd = VARIED[name](np.random.default_rng(seed))
        found.append(grouped(crowd.where(crowd.item < num_items)))
    assert np.concatenate(found).mean() <= 0.01


@pytest.mark.parametrize(
    ("good", "copies", "rate", "num_classes", "num_items", "answered"),
    [
        (5, 5, 0.9, 2, 2000, 1),
        (3, 8, 0.75, 2, 2000, 1),
        (7, 1, 0.75, 4, 300, 1),
        (3, 3, 1.0, 4, 300, 1),
        (6, 6, 0.9, 2, 2000, 0.4),
    ],
)
def test_copies_counted_once_cost_at_most_three_points(
    good, copies, rate, num_classes, num_items, answered
):
    rng = np.random.default_rng(0)
    crowd = crowds.copiers(rng, good, copies, rate, num_classes)
    crowd = crowd.where((crowd.item < num_items) & (rng.random(len(crowd.item)) < answered))
    answers = crowd.annotations()
    found = find_copiers(answers)
    assert found.group.tolist() == [-1] * good + [0] * (1 + copies)
    assert (found.agreement > found.expected + 0.2).all()

    def accuracy(label):
        result = aggregation.run(dataclasses.replace(answers, label=label), method="one_coin")
        return np.mean((result.probabilities.argmax(1) == crowd.truth)[:num_items])

    once = Groups(found.group, found.standing).count_once(answers)
    assert accuracy(once) >= accuracy(np.where(answers.annotator > good, -1, answers.label)) - 0.03


def test_many_classes_and_padding():
    answers = crowds.copiers(np.random.default_rng(0), 4, 2, 1.0, 100).annotations()
    item, annotator = np.append(answers.item, 0), np.append(answers.annotator, 0)
    found = copiers.search(Annotations(item, annotator, np.append(answers.label, -1), 2000, 9, 100))
    assert found.group.tolist() == [-1] * 4 + [0] * 3 + [-1] * 2
    assert found.shared.tolist() == [2000] * 3 and (found.agreement == 1).all()


@pytest.mark.parametrize("change", [{"min_shared": 2001}, {"margin": 1e4}])
def test_constants_are_obeyed(change):
    answers = crowds.copiers(np.random.default_rng(0)).annotations()
    assert (copiers.search(answers, Constants(**change)).group < 0).all()


def test_no_statistic_is_compiled_without_a_candidate(monkeypatch):
    monkeypatch.delattr(copiers, "Panels")
    assert not grouped(crowds.plain(np.random.default_rng(0), [0.7] * 5, 3)).any()
    assert copiers.search(Annotations.from_matrix(np.full((3, 2), -1))).pairs.shape == (0, 2)
