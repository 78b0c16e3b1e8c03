import dataclasses

import numpy as np
import pytest

from benchmarks.multilabel_accuracy import one_answer_each, taggers, with_copies
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.multilabel import cells, copies, from_tensor, run, to_tensor
from jaxcrowd.multilabel.layouts import unpadded


@pytest.fixture(scope="module")
def copied():
    """Four good taggers, a poor one and five copies of that one."""
    rng = np.random.default_rng(0)
    answers, truth = taggers(rng, [0.85] * 4 + [0.63])
    return with_copies(rng, answers, 5), truth


@pytest.mark.parametrize("ticks", [False, True])
def test_a_group_s_answer_is_that_of_its_representative(ticks):
    rng = np.random.default_rng(0)
    tensor = rng.choice([-1, 0, 1], (30, 4, 8)) * (rng.random((30, 1, 8)) < 0.7)
    a = unpadded(dataclasses.replace(from_tensor(tensor), untagged_is_no=ticks))
    groups = Groups(np.array([0, 1, -1, 0, 0, 1, 0, -1]), rng.random(8))
    tensor, once = to_tensor(a), copies.count_once(a, groups)
    expected = np.zeros_like(tensor)
    for item, label in np.ndindex(30, 4):
        who = np.flatnonzero(tensor[item, label])
        said = (tensor[item, label, who] > 0).astype(int)
        for row in set(groups.representatives(np.zeros_like(who), who, said)):
            members = who[groups.voice[who] == groups.voice[who[row]]]
            expected[item, label, members[groups.standing[members].argmax()]] = 2 * said[row] - 1
    np.testing.assert_array_equal(to_tensor(once), expected)
    assert once.untagged_is_no == ticks and len(once.value) < len(a.value)


def test_names_do_not_settle_a_tie_between_members():
    tensor = np.random.default_rng(0).choice([-1, 1], (30, 4, 2))
    forward, backward = (
        to_tensor(copies.count_once(from_tensor(t), Groups.of(np.zeros(2, int))))
        for t in (tensor, tensor[:, :, ::-1])
    )
    np.testing.assert_array_equal(forward, backward[:, :, ::-1])


def test_groups_that_share_a_member_are_joined():
    earlier = Groups(np.array([0, 0, -1, -1, -1, -1]), np.array([0.5, 0.6, 0, 0, 0, 0]))
    found = Groups(np.array([-1, 1, 1, -1, 0, 0]), np.array([0, 0.9, 0.8, 0, 0.1, 0.2]))
    group, standing = earlier.joined(found)
    assert group.tolist() == [0, 0, 0, -1, 1, 1]
    assert standing.tolist() == [0.5, 0.6, 0.8, 0, 0.1, 0.2]


def test_five_copies_change_nothing(copied):
    answers, truth = copied
    alone, result = run(from_tensor(answers[:, :, :5])), run(from_tensor(answers))
    assert (result.present == truth).mean() > 0.95
    np.testing.assert_allclose(result.probabilities, alone.probabilities, atol=1e-3)
    assert result.groups.group.tolist() == [-1] * 4 + [0] * 6
    assert "6 annotators in 1 group copy" in result.description and "copy" not in alone.description
    assert result.counts.sum(axis=(1, 2)) == pytest.approx(truth.size)


def test_loose_copies_in_lists_of_ticks_count_once_under_any_names(copied, monkeypatch):
    monkeypatch.setattr(cells, "MAX_EXPLICIT_ENTRIES", 0)
    answers = with_copies(np.random.default_rng(1), copied[0][:, :, :5], 5, 0.1)
    forward, backward = (
        run(dataclasses.replace(from_tensor(tensor), untagged_is_no=True))
        for tensor in (answers, answers[::-1, ::-1, ::-1])
    )
    assert (forward.present == copied[1]).mean() > 0.95
    np.testing.assert_allclose(forward.probabilities, backward.probabilities[::-1, ::-1], atol=1e-3)


def test_a_later_batch_remembers_the_group_and_how_poor_it_is(copied):
    answers, _ = copied
    model = run(from_tensor(answers)).model
    later = np.zeros((7, 6, 10), int)
    later[0, :, 0], later[0, :, 4:] = 1, -1
    later[np.arange(1, 7), :, np.arange(4, 10)] = [1, 1, -1, -1, -1, -1]
    result = run(from_tensor(later), model=model, update=False)
    assert result.present[0].all()
    np.testing.assert_allclose(result.probabilities[1:], result.probabilities[[1] * 6], atol=1e-6)
    assert result.probabilities[1:].max() < 0.7
    sparse = one_answer_each(np.random.default_rng(0), answers)
    assert (run(from_tensor(sparse), model=model).groups.group[4:] == 0).all()


def test_copiers_new_to_an_applied_model_count_once(copied):
    answers, truth = copied
    model = run(from_tensor(answers[:, :, :5])).model.reindex([*range(5), *[-1] * 5], range(6))
    assert (run(from_tensor(answers), model=model, update=False).present == truth).mean() > 0.95
