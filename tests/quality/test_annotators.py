from types import SimpleNamespace

import numpy as np
import pytest

from jaxcrowd.annotations import Annotations, MultiLabelAnnotations
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.quality.annotator_model import AnnotatorModel
from jaxcrowd.quality.confusion import confusion_cells, swapped_tags
from jaxcrowd.quality.copying import shared_answers
from jaxcrowd.quality.records import records
from jaxcrowd.quality.spam import peer_support
from jaxcrowd.quality.subtasks import Subtask, choice_subtasks, tag_subtasks
from jaxcrowd.quality.verdicts import Verdict, judge


def crowd(seed, *, num_classes=4, num_items=300, accuracy=(0.8,) * 8):
    rng = np.random.default_rng(seed)
    truth = rng.integers(num_classes, size=(num_items, 1))
    shape = (num_items, len(accuracy))
    wrong = (truth + rng.integers(1, num_classes, size=shape)) % num_classes
    return rng, truth[:, 0], np.where(rng.random(shape) < np.array(accuracy), truth, wrong)


def judged(matrix, truth, *, groups=None, gold=None):
    """With the truth as the consensus, which leaves these tests free of any aggregator."""
    annotations = Annotations.from_matrix(matrix)
    groups = Groups.of(np.full(matrix.shape[1], -1) if groups is None else groups)
    (asked,) = choice_subtasks(annotations, np.eye(annotations.num_classes)[truth], gold)
    model = AnnotatorModel.of(asked.checkable(groups))
    record = records([asked], annotations.annotator, model, groups, np.not_equal)
    rulings = judge(record, groups.group)
    return SimpleNamespace(**record._asdict(), **rulings._asdict(), verdict=rulings.verdict)


@pytest.mark.parametrize("num_classes", [2, 4, 30])
def test_every_kind_of_spammer_is_flagged_and_nobody_else(num_classes):
    rng, truth, matrix = crowd(0, num_classes=num_classes)
    matrix[:, 0] = rng.integers(num_classes, size=len(truth))
    matrix[:, 1] = 1
    matrix[:, 2] = rng.random(len(truth)) < 0.2
    record = judged(matrix, truth)
    assert list(record.verdict) == [Verdict.SPAMMER] * 3 + [Verdict.OK] * 5
    assert record.spam_score[:3].min() > 0.9 > 0.55 > record.spam_score[3:].max()


def test_a_spammers_copies_do_not_hide_it():
    rng, truth, matrix = crowd(1, accuracy=(0.75,) * 7)
    matrix[:, :4] = rng.integers(4, size=(len(truth), 1))
    assert (
        judged(matrix, truth, groups=[0, 0, 0, 0, -1, -1, -1]).verdict[:4] == Verdict.SPAMMER
    ).all()


def test_low_accuracy_is_told_from_spam():
    _, truth, matrix = crowd(8, accuracy=(0.5, 0.62, 0.75, *[0.85] * 6))
    assert list(judged(matrix, truth).verdict[:3]) == [Verdict.VERY_WEAK, Verdict.WEAK, Verdict.OK]


def test_a_spammer_who_is_never_right_by_chance_still_has_a_score():
    _, truth, matrix = crowd(9)
    matrix[:, 0] = 4
    assert judged(matrix, truth).spam_score[0] > 0.99


def test_swapped_classes_are_worse_than_chance():
    _, truth, matrix = crowd(2, num_classes=2)
    matrix[:, 0] = 1 - matrix[:, 0]
    assert judged(matrix, truth).verdict[0] == Verdict.CONTRARY


@pytest.mark.parametrize("num_classes", [3, 4])
def test_a_careful_annotator_who_swaps_two_of_several_classes_is_no_spammer(num_classes):
    rng, truth, matrix = crowd(2, num_classes=num_classes)
    matrix[:, 0] = np.array([1, 0, 2, 3])[matrix[:, 0]]
    matrix[:, 1] = rng.integers(num_classes, size=len(matrix))
    verdicts = judged(matrix, truth).verdict.tolist()
    assert verdicts == [Verdict.SWAPPER, Verdict.SPAMMER, *[Verdict.OK] * 6]


def test_one_answer_to_a_batch_of_one_class_is_no_spam():
    _, truth, matrix = crowd(3, num_items=1000, accuracy=(1, 0.8, 0.8, 0.8))
    matrix[truth != 0, 0] = -1
    assert judged(matrix, truth).verdict[0] == Verdict.ONE_SIDED


def test_answers_that_nobody_can_check_do_not_count():
    _, truth, matrix = crowd(4)
    matrix[:100, 1:] = matrix[103:, 0] = -1
    record = judged(matrix, truth)
    assert (record.answers[0], record.checked[0], record.verdict[0]) == (103, 3, Verdict.TOO_FEW)
    assert np.isnan(record.spam_score[0])
    record = judged(matrix, truth, gold=np.where(np.arange(300) < 50, truth, -1))
    assert (record.checked[0], record.gold_answers[0], record.verdict[0]) == (53, 50, Verdict.OK)
    assert record.gold_accuracy[0] == (matrix[:50, 0] == truth[:50]).mean()


def test_intervals_cover_the_true_accuracy_nine_times_in_ten():
    accuracy = np.random.default_rng(5).uniform(0.5, 0.95, 1000)
    _, truth, matrix = crowd(5, num_items=60, accuracy=accuracy)
    record = judged(matrix, truth)
    covered = (record.accuracy.low <= accuracy) & (accuracy <= record.accuracy.high)
    assert 0.87 < covered.mean() < 0.93


def test_peer_support_equals_bayes_rule_without_the_answer(monkeypatch):
    monkeypatch.setattr(Subtask.chunks, "__defaults__", (28,))
    rng, truth, matrix = crowd(6, num_items=20)
    matrix[rng.random(matrix.shape) < 0.4] = -1
    beliefs = 0.8 * np.eye(4)[truth] + 0.05
    (subtask,) = choice_subtasks(Annotations.from_matrix(matrix), beliefs)
    model = AnnotatorModel.of(subtask).confusion()
    confusion = model.usage[:, :, None] * model.slip[:, None, :]
    confusion[:, range(4), range(4)] = model.recall
    np.testing.assert_allclose(confusion.sum(axis=1), 1)
    expected = []
    for item, annotator in zip(subtask.item, subtask.annotator, strict=True):
        posterior = model.prior.copy()
        for other, label in enumerate(matrix[item]):
            if other != annotator and label >= 0:
                posterior *= confusion[other, label]
        expected.append(posterior[matrix[item, annotator]] / posterior.sum())
    np.testing.assert_allclose(peer_support(subtask, model, Groups.of(np.full(8, -1))), expected)


def test_confusion_cells_count_every_answer():
    _, truth, matrix = crowd(7)
    (subtask,) = choice_subtasks(Annotations.from_matrix(matrix), np.eye(4)[truth])
    cells = confusion_cells(subtask)
    assert cells["answers"].sum() == matrix.size
    for annotator, true, given, count in zip(*cells.values(), strict=True):
        assert count == ((matrix[:, annotator] == given) & (truth == true)).sum()


def test_shared_answers_and_mistakes_are_counted():
    matrix = np.array([[0, 0, 0], [1, 1, 0], [1, 0, 0], [1, -1, 0]])
    asked = choice_subtasks(Annotations.from_matrix(matrix), np.eye(2)[[0, 0, 0, 0]])
    counts = np.array(shared_answers(asked, Groups.of([0, 0, -1]), np.not_equal))
    assert counts.T.tolist() == [[3, 2, 2, 1], [3, 2, 1, 1], [0, 0, 0, 0]]


@pytest.mark.parametrize("untagged_is_no", [False, True])
def test_tag_subtasks_tell_no_from_not_asked(untagged_is_no):
    columns = map(np.array, ([0, 0], [0, 1], [0, 1, 1], [0, 0, 1], [1, -1, 1]))
    annotations = MultiLabelAnnotations(*columns, 1, 2, 2, untagged_is_no)
    beliefs = np.array([[0.9, 0.2]])
    first, second = tag_subtasks(annotations, beliefs, np.array([[1, 0]]))
    assert (first.label.tolist(), first.gold.tolist(), second.gold.tolist()) == ([1, 0], [1], [-1])
    assert second.label.tolist() == ([0, 1] if untagged_is_no else [1])
    assert swapped_tags([first, second], 2).toarray().tolist() == [[0, 0], [1, 0]]


def test_rates_equal_the_literal_posterior_means():
    rng, _, matrix = crowd(10, num_classes=3, num_items=12, accuracy=(0.9, 0.6, 0.3))
    matrix[rng.random(matrix.shape) < 0.3] = -1
    beliefs = rng.dirichlet(np.ones(3), 12)
    model = AnnotatorModel.pooled(choice_subtasks(Annotations.from_matrix(matrix), beliefs))
    counts = np.zeros((3, 3, 3))
    for item, annotator in np.argwhere(matrix >= 0):
        counts[annotator, matrix[item, annotator]] += beliefs[item]
    for rate, right, total in [
        (model.accuracy, np.einsum("mkk->m", counts), counts.sum((1, 2))),
        (model.recall(1), counts[:, 1, 1], counts[:, :, 1].sum(1)),
        (model.precision(2), counts[:, 2, 2], counts[:, 2].sum(1)),
    ]:
        overall = (right.sum() + 20 * 2 / 3) / (total.sum() + 20)
        np.testing.assert_allclose(rate, (right + 4 * overall) / (total + 4))
