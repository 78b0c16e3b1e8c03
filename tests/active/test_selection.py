import tracemalloc

import numpy as np
import pytest

from jaxcrowd.active.beliefs import _collapsed_posterior
from jaxcrowd.active.candidates import Candidates
from jaxcrowd.active.gain import Channels
from jaxcrowd.active.selection import most_informative
from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.annotator_model import AnnotatorModel, Confusion
from jaxcrowd.quality.subtasks import choice_subtasks, tag_subtasks


def vote(annotations):
    counts = np.full((annotations.num_items, annotations.num_classes), 0.1)
    np.add.at(counts, (annotations.item, annotations.label), 1)
    return counts / counts.sum(axis=1, keepdims=True)


def select(annotations, budget, *, gold=None, groups=None, cap=None, beliefs=None, **available):
    tagged = isinstance(annotations, MultiLabelAnnotations)
    subtasks_fn = tag_subtasks if tagged else choice_subtasks
    return most_informative(
        subtasks_fn(annotations, vote(annotations) if beliefs is None else beliefs, gold),
        Candidates(annotations, by_label=tagged and not annotations.untagged_is_no, **available),
        budget=budget,
        groups=Groups.of(np.full(annotations.num_annotators, -1) if groups is None else groups),
        max_per_annotator=cap,
    )


def crowd(seed, *, num_items=200, num_annotators=10, density=0.35):
    """Annotator 0 guesses; the others are right four times in five."""
    rng = np.random.default_rng(seed)
    shape = (num_items, num_annotators)
    skilled = rng.random(shape) < np.where(np.arange(num_annotators), 0.7, 0)
    matrix = np.where(skilled, rng.integers(3, size=(num_items, 1)), rng.integers(3, size=shape))
    return np.where(rng.random(shape) < density, matrix, -1)


def pairs_of(queries):
    return list(zip(queries.item.tolist(), queries.annotator.tolist(), strict=True))


def test_gain_equals_the_literal_sum():
    rng = np.random.default_rng(0)
    usage, belief = rng.dirichlet(np.ones(4), 5), rng.dirichlet(np.ones(4))
    model = Confusion(rng.uniform(0.1, 0.9, (5, 4)), usage, usage, usage, belief)
    confusion = usage[:, :, None] * model.slip[:, None, :]
    confusion[:, range(4), range(4)] = model.recall
    joint = confusion * belief
    answer = joint.sum(axis=2)
    doubt_after = 1 - ((joint / answer[..., None]) ** 2).sum(axis=2)
    literal = 1 - belief @ belief - (answer * doubt_after).sum(axis=1)
    np.testing.assert_allclose(Channels(model).gain(belief, np.arange(5)), literal)


def test_each_answer_is_weighed_by_the_record_on_other_items():
    annotations = Annotations.from_matrix(crowd(0, num_items=15, num_annotators=4, density=0.7))
    (subtask,) = choice_subtasks(annotations, beliefs := vote(annotations))
    model = AnnotatorModel.of(subtask).confusion()
    literal = np.tile(model.prior, (15, 1))
    for item, who, label in zip(subtask.item, subtask.annotator, subtask.label, strict=True):
        for true, own in enumerate(beliefs[item]):
            weight, usage = model.weight[who, true], model.usage[who]
            recall = (model.recall[who, true] * weight - own * (label == true)) / (weight - own)
            slip = (1 - recall) * usage[label] / (1 - usage[true])
            literal[item, true] *= recall if label == true else slip
    literal /= literal.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(_collapsed_posterior(subtask, model), literal)


@pytest.mark.parametrize("seed", range(6))
def test_a_budget_past_the_supply_gives_each_open_pair_once(seed):
    rng = np.random.default_rng(seed)
    matrix = crowd(seed, num_items=30, num_annotators=[6, 80][seed % 2])
    offered, present = rng.random(matrix.shape) < 0.9, rng.random(matrix.shape[1]) < 0.95
    gold = np.where(rng.random(30) < 0.2, 0, -1)
    annotations = Annotations.from_matrix(matrix)
    queries = select(annotations, 10**9, gold=gold, annotators=present, pairs=np.nonzero(offered))
    is_open = (matrix < 0) & offered & present & (gold < 0)[:, None]
    assert sorted(pairs_of(queries)) == [tuple(pair) for pair in np.argwhere(is_open)]
    assert (np.diff(queries.gain) <= 0).all()


def test_the_batch_goes_to_doubtful_items_and_is_spread_over_good_annotators():
    annotations = Annotations.from_matrix(crowd(1))
    queries = select(annotations, 90)
    confidence = vote(annotations).max(axis=1)
    assert confidence[queries.item].mean() < confidence.mean() - 0.15
    assert len(set(queries.item)) > 45
    load = np.bincount(queries.annotator, minlength=10)
    assert load[0] == 0 and np.count_nonzero(load) >= 6 and load.max() <= 2 * 90 / 10


def test_the_cap_on_an_annotator_holds():
    queries = select(Annotations.from_matrix(crowd(2)), 100, cap=3)
    assert np.bincount(queries.annotator).tolist() == [3] * 10


def test_a_copying_group_is_heard_once_an_item():
    matrix = crowd(3)
    groups = np.array([-1, 0, 0, 0, *[-1] * 6])
    for item, annotator in pairs_of(select(Annotations.from_matrix(matrix), 100, groups=groups)):
        assert groups[annotator] < 0 or (matrix[item, 1:4] < 0).all()
        matrix[item, annotator] = 0


def test_an_item_that_a_vote_is_sure_of_on_one_answer_is_asked_again():
    matrix = np.array([[0, 0, 0, -1]] * 10 + [[1, 1, 1, -1]] * 10 + [[1, -1, -1, -1]])
    beliefs = np.eye(2)[matrix[:, 0]]
    assert select(Annotations.from_matrix(matrix), 1, beliefs=beliefs).item.tolist() == [20]


@pytest.mark.parametrize("untagged_is_no", [False, True])
def test_multilabel_never_asks_what_is_known(untagged_is_no):
    columns = map(np.array, ([0, 1], [0, 1], [0, 1, 1], [0, 0, 1], [1, -1, 1]))
    annotations = MultiLabelAnnotations(*columns, 2, 2, 2, untagged_is_no)
    queries = select(annotations, 99, beliefs=np.full((2, 2), 0.5))
    asked = sorted(zip(*(column.tolist() for column in queries[:3]), strict=True))
    if untagged_is_no:
        assert [row[:2] for row in asked] == [(0, 1), (1, 0)]
    else:
        assert asked == [(0, 0, 1), (0, 1, 0), (0, 1, 1), (1, 0, 0), (1, 0, 1)]


def test_memory_follows_the_answers():
    rng = np.random.default_rng(0)
    num_items, num_annotators = 50_000, 20_000
    item = np.repeat(np.arange(num_items), 2)
    annotator = (item * 7 + np.tile([0, 1], num_items)) % num_annotators
    label = rng.integers(2, size=len(item))
    tracemalloc.start()
    queries = select(Annotations(item, annotator, label, num_items, num_annotators, 2), 50)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(queries.item) == 50 and peak < 50e6
