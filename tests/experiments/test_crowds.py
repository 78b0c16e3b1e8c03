import jax
import numpy as np
import pytest

from jaxcrowd.experiments.crowds import CROWDS, paper_crowd, simulate


def test_hard_pairs_follow_the_paper():
    confusion = paper_crowd("ind_h", num_classes=10).confusion
    right = confusion.diagonal(axis1=1, axis2=2)
    np.testing.assert_allclose(right[0], [1, 1, 0, 1, 1, 0, 1, 0, 0, 0])
    np.testing.assert_allclose(right[1], 0.5)
    np.testing.assert_allclose(right[2], [0.5, 0.5, 0.5, 1, 1, 1, 0.5, 1, 0.5, 0.5])
    np.testing.assert_allclose(right[3], [1, 1, 1, 1, 1, 0, 1, 0, 1, 1])
    np.testing.assert_allclose(right[4], 0.6)
    assert confusion[0].argmax(0).tolist() == [0, 1, 0, 3, 4, 3, 6, 4, 6, 1]


@pytest.mark.parametrize(
    ("expertise", "num_classes", "first", "low"),
    [
        ("hard_pairs", 10, None, 0.2),
        ("cat_dog", 2, [0.8, 0.6], 0.55),
        ("benign_malignant", 2, [0.6, 0.9], 0.6),
    ],
)
def test_sizes_and_accuracies(expertise, num_classes, first, low):
    crowds = {
        name: paper_crowd(name, num_classes=num_classes, expertise=expertise) for name in CROWDS
    }
    assert [(len(c.confusion), len(c.copies)) for c in crowds.values()] == [
        (5, 0),
        (10, 0),
        (5, 5),
        (10, 2),
    ]
    for crowd in crowds.values():
        np.testing.assert_allclose(crowd.confusion.sum(1), 1)
    np.testing.assert_allclose(crowds["ind_l"].confusion.diagonal(axis1=1, axis2=2), low)
    assert first is None or crowds["ind_h"].confusion[0].diagonal().tolist() == first


def test_answers_follow_the_matrices_and_juniors_copy():
    crowd, truth = paper_crowd("corr_h", num_classes=10), np.arange(40_000) % 10
    answers = np.asarray(jax.jit(simulate)(jax.random.key(0), crowd, truth))
    np.testing.assert_array_equal(answers[:, 5:], answers[:, [0, 0, 2, 2, 2]])
    found = np.zeros((5, 10, 10))
    np.add.at(found, (np.arange(5), answers[:, :5], truth[:, None]), 1 / 4000)
    np.testing.assert_allclose(found, crowd.confusion, atol=0.035)
    assert not found[crowd.confusion == 0].any()
