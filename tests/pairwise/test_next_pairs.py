import dataclasses

import numpy as np

from benchmarks.pair_crowds import crowd
from benchmarks.pairs_replay import active_curve, tau
from jaxcrowd.active.pairs import next_pairs
from jaxcrowd.annotations import Comparisons
from jaxcrowd.pairwise import run


def job(items=30, matchups=600):
    rng = np.random.default_rng(0)
    truth = crowd(rng, items, 6)._replace(skill=np.array([0, 0.5, 1, 1, 1.5, 2]))
    return truth.compare(rng, matchups)


def topics(count):
    c = job(5, 150 * count // 2)
    shift = 5 * (c.matchup % count)
    return Comparisons.from_outcomes(
        c.left + shift, c.right + shift, c.outcome, annotator=c.annotator
    )


def test_a_third_fewer_comparisons_give_as_good_an_order():
    gains = []
    for rng in map(np.random.default_rng, range(4)):
        truth = crowd(rng, 60, 10, spread=2.0, skills=0.5)
        chosen = active_curve(rng, truth, 150, 4)[-1]
        gains.append(chosen - tau(run(truth.compare(rng, 900)), truth.score))
    assert np.mean(gains) > 0


def test_suggestions_are_spread_and_reach_new_items():
    c = dataclasses.replace(job(), num_items=33)
    result = run(c)
    found = next_pairs(c, result, budget=100)
    assert len(found.gain) == 100 and (np.diff(found.gain) <= 0).all() and found.gain[-1] > 0
    assert (found.left != found.right).all()
    assert {30, 31, 32} <= {*found.left[:10], *found.right[:10]}
    assert len(set(map(frozenset, zip(*found[:2], strict=True)))) > 70
    loads = np.bincount(found.annotator, minlength=6)
    assert loads[0] == 0 and np.count_nonzero(loads) > 1 and loads.argmax() > 3
    assert 0.3 < (np.append(found.left, found.right) >= 30).nonzero()[0].mean() / 200 < 0.7
    np.testing.assert_array_equal(found, next_pairs(c, result, budget=100))


def test_limits_on_annotators_are_kept():
    c = job()
    result = run(c, method="win_rate")
    found = next_pairs(c, result, budget=50, annotators=np.arange(6) < 3, max_per_annotator=4)
    assert np.bincount(found.annotator).tolist() == [4, 4, 4]
    available = np.array([0, 1, 2, 3, 4, 5]), np.array([0, 0, 0, 1, 1, 2])
    found = next_pairs(c, result, budget=20, available=available)
    assert len(found.gain) == 20 and set(found.annotator) == {0, 1}
    assert (available[1][np.stack(found[:2])] == found.annotator).all()
    assert not len(next_pairs(c, result, budget=5, annotators=np.zeros(6, bool)).gain)


def test_only_an_arena_repeats_an_annotator_s_pair():
    c = Comparisons.from_outcomes([0] * 9, [1] * 9, [0, 1, 1] * 3)
    assert len(next_pairs(c, run(c), budget=7).gain) == 7
    c = job(220, 1000)
    available = np.tile(np.arange(10), 6), np.repeat(np.arange(6), 10)
    found = next_pairs(c, run(c), budget=1000, available=available)
    old, new = (
        [(min(a, b), max(a, b), who) for a, b, who in zip(*rows, strict=True)]
        for rows in ((c.left, c.right, c.annotator), found[:3])
    )
    assert 250 < len(set(new) - set(old)) == len(new)


def test_two_groups_are_linked_and_many_topics_are_not():
    for count, is_linked in ((2, True), (8, False)):
        c = topics(count)
        found = next_pairs(c, run(c), budget=40)
        across = found.left // 5 != found.right // 5
        assert len(across) == 40 and across[0] == across.any() == is_linked
