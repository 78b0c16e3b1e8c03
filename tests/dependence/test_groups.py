import collections

import numpy as np
import pytest

from jaxcrowd.dependence.groups import Groups, link, numbered


@pytest.mark.parametrize("seed", range(5))
def test_a_group_gives_its_commonest_answer_through_its_best_member(seed):
    rng = np.random.default_rng(seed)
    groups = Groups(rng.integers(-1, 2, 9), rng.integers(3, size=9) / 3)
    item, annotator = rng.permutation(np.argwhere(rng.random((20, 9)) < 0.6)).T
    label = rng.integers(3, size=len(item))
    expected = []
    for n, group in enumerate(groups.group[annotator]):
        peers = np.flatnonzero((item == item[n]) & (groups.group[annotator] == group))
        votes = collections.Counter(label[peers])
        rank = {m: (votes[label[m]], groups.standing[annotator[m]], -annotator[m]) for m in peers}
        expected.append(n if group < 0 else max(rank, key=rank.get))
    assert groups.representatives(item, annotator, label).tolist() == expected


def test_links_join_whole_groups():
    leader = link(np.arange(7), np.array([5, 3]), np.array([6, 1]))
    assert numbered(leader).tolist() == [-1, 0, -1, 0, -1, 1, 1]
    assert link(leader, np.array([6]), np.array([3])).tolist() == [0, 1, 2, 1, 4, 1, 1]
