import dataclasses
import itertools

import numpy as np
import pytest

from benchmarks.multilabel_accuracy import one_answer_each, taggers
from jaxcrowd.multilabel import from_tensor, run, to_tensor
from jaxcrowd.multilabel.chance import measure_agreement
from jaxcrowd.multilabel.layouts import unpadded


def random_ticks(rate, num_annotators=5):
    return np.where(np.random.default_rng(0).random((400, 6, num_annotators)) < rate, 1, -1)


@pytest.mark.parametrize("ticks", [False, True])
def test_the_sums_equal_literal_ones(ticks):
    rng = np.random.default_rng(0)
    tensor = rng.choice([-1, 0, 1], (12, 3, 4)) * (rng.random((12, 1, 4)) < 0.7)
    a = unpadded(dataclasses.replace(from_tensor(tensor), untagged_is_no=ticks))
    tensor, gold, rate = to_tensor(a), rng.choice([-1, 0, 1], (12, 3)), np.array([0.2, 0.5, 0.6])
    scale = ((tensor > 0).sum((0, 1)) + 5) / (rate @ (tensor != 0).sum(0) + 5)
    residual = (tensor > 0) - rate[:, None] * scale
    of_gold = (gold > 0) - ((gold > 0).sum(0) + rate) / ((gold != 0).sum(0) + 1)
    expected = np.zeros((4, 2, 4))
    for i, k, m in np.argwhere(tensor):
        peers = [residual[i, k, n] for n in np.flatnonzero(tensor[i, k]) if n != m]
        for row, others in enumerate([peers, [of_gold[i, k]] * abs(gold[i, k])]):
            v, n = rate[k] * (1 - rate[k]), len(others)
            expected[:, row, m] += residual[i, k, m] * sum(others), n * v, n * v**2, (n > 0) * v
    np.testing.assert_allclose(measure_agreement(a, rate, gold)[:4], expected, atol=1e-4)


@pytest.mark.parametrize("rate", [0.05, 0.3, 0.5, np.linspace(0.1, 0.6, 5)], ids=str)
def test_random_ticks_stay_near_the_share_of_yeses(rate):
    result = run(from_tensor(random_ticks(rate)))
    assert np.abs(result.probabilities - np.mean(rate)).max() < 0.08
    (warning,) = result.warnings
    assert "chance" in warning and "--gold" in warning and not warning.endswith(".")


def test_gold_stays_fixed_among_random_ticks():
    gold = np.zeros((400, 6), int)
    gold[:50] = random_ticks(0.3, 1)[:50, :, 0]
    result = run(from_tensor(random_ticks(0.3)), gold=gold)
    assert result.warnings and (result.probabilities[:50] == (gold[:50] > 0)).all()


def test_a_few_good_taggers_among_guessers_are_trusted():
    answers, truth = taggers(np.random.default_rng(0), [0.9] * 2 + [0.5] * 8)
    result = run(from_tensor(answers))
    assert not result.warnings and (result.present == truth).mean() > 0.88


def test_gold_settles_a_crowd_with_one_good_tagger():
    answers, truth = taggers(np.random.default_rng(0), [0.95] + [0.5] * 4)
    alone = run(from_tensor(answers))
    result = run(from_tensor(answers), gold=np.where(truth, 1, -1) * (np.arange(400) < 50)[:, None])
    assert alone.warnings and not result.warnings
    before, after = ((each.present == truth)[50:].mean() for each in (alone, result))
    assert after > max(before + 0.1, 0.85)


def test_too_few_comparisons_are_no_evidence_of_chance():
    rng = np.random.default_rng(0)
    answers, _ = taggers(rng, [0.85] * 5)
    jobs = [one_answer_each(rng, answers)]
    jobs += [answers[n : n + size] for n, size in itertools.product(range(0, 400, 20), (1, 3, 10))]
    for job in jobs:
        rate = ((job > 0).sum((0, 2)) + 0.5) / ((job != 0).sum((0, 2)) + 1)
        assert measure_agreement(from_tensor(job), rate, np.zeros(job.shape[:2])).trust == 1


def test_a_record_of_chance_carries_over_and_a_good_one_hides_no_random_batch():
    rng = np.random.default_rng(0)
    good, random = taggers(rng, [0.85] * 5)[0], random_ticks(0.35)
    for earlier, later in (random, one_answer_each(rng, random)), (good, random):
        result = run(from_tensor(later), model=run(from_tensor(earlier)).model, update=False)
        assert result.warnings and np.abs(result.probabilities - 0.35).max() < 0.1
