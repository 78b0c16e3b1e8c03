import itertools

import numpy as np
import pytest
import scipy.stats

from jaxcrowd.inference import acceptance
from jaxcrowd.kinds.accepting import Ranking, accept


def run(confidence, wrong, tested, precision=0.9):
    is_known = np.bincount(tested, minlength=len(wrong)) > 0
    accepted, notice = accept(Ranking(confidence, wrong, tested, ~is_known), is_known, precision)
    assert accepted[is_known].all()
    return accepted & ~is_known, notice


@pytest.mark.parametrize(("checked", "unchecked"), [(200, 5000), (200, 30), (60, 10**6)])
def test_a_single_cut_is_the_exact_test(checked, unchecked):
    """With no other cut to share the risk with, the level is 10%."""
    confidence, allowed = np.ones(checked + unchecked), unchecked // 10
    for mistakes in range(0, 18):
        total = mistakes + allowed + 1
        p_value = max(
            scipy.stats.binom.cdf(mistakes, checked, 0.1),
            scipy.stats.hypergeom.cdf(mistakes, checked + unchecked, total, checked),
        )
        taken, _ = run(confidence, np.arange(len(confidence)) < mistakes, np.arange(checked))
        assert taken.sum() == unchecked * (p_value < 0.1), mistakes
        if p_value > 0.5:
            break


def test_the_chance_of_passing_any_cut_equals_a_count_of_all_outcomes():
    checked, passes = np.array([3, 3, 7, 11]), np.arange(16) <= np.array([[0], [0], [1], [3]])
    outcomes = np.array(list(itertools.product([0, 1], repeat=11)))
    chances = np.where(outcomes, 0.4, 0.6).prod(1)
    literal = chances @ passes[range(4), outcomes.cumsum(1)[:, checked - 1]].any(1)
    found = acceptance.any_cut_chance(passes, np.diff(checked, prepend=0), 0.4)
    assert found == pytest.approx(literal, abs=1e-5)


def test_tail_probabilities_hold_for_much_gold():
    count = np.arange(50_001.0)[None]
    found = acceptance._cdf((50_000 - count) * 0.05, (count + 1) * 0.95, count >= 0)[0]
    np.testing.assert_allclose(found, scipy.stats.binom.cdf(count[0], 50_000, 0.05), atol=2e-3)


def test_the_promise_holds_where_every_label_is_just_too_often_wrong():
    rng, broken = np.random.default_rng(0), []
    for _ in range(60):
        wrong = rng.random(5000) < 0.105
        taken, _ = run(rng.random(5000), wrong, np.arange(200))
        broken.append(wrong[taken].sum() > 0.1 * taken.sum())
    assert 0 < np.mean(broken) <= 0.1


def test_an_early_mistake_does_not_stop_it():
    confidence = np.linspace(1, 0.5, 4000)
    wrong = (np.arange(4000) >= 3000) | (np.arange(4000) < 40)
    taken, notice = run(confidence, wrong, np.arange(0, 4000, 20))
    assert taken.sum() > 2800 and wrong[taken].mean() < 0.1 and "90% confidence" in notice
    assert confidence[taken].min() > confidence[~taken & (np.arange(4000) % 20 > 0)].max()


def test_it_says_how_much_gold_is_needed_and_that_much_does():
    right = np.zeros(5000, bool)
    taken, notice = run(np.ones(5000), right, np.arange(44), 0.95)
    assert not taken.any() and "at least 45 gold" in notice and "--size 200" in notice
    assert run(np.ones(5000), right, np.arange(46), 0.95)[0].sum() == 4954

    wrong, confidence = np.arange(5000) % 14 == 0, np.full(5000, 0.93)
    taken, notice = run(confidence, wrong, np.arange(70))
    assert not taken.any()
    assert run(confidence, wrong, np.arange(int(notice.split("--size ")[1].split()[0])))[0].any()
    assert "too low for more gold to help" in run(confidence, wrong, np.arange(200), 0.97)[1]
