"""Results depend neither on the order of the rows nor on any name.

Codes follow the sorted names, so a renaming permutes the items, annotators and classes.
"""

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import jaxcrowd
from jaxcrowd import Annotations, aggregation, multilabel
from jaxcrowd.aggregation.canonical import canonical, canonical_items
from jaxcrowd.multilabel import auto
from jaxcrowd.multilabel.host import FEATURE_METHODS
from jaxcrowd.numerics import smoother

ITEMS, ANNOTATORS, CLASSES = 60, 7, 3
pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
few = settings(max_examples=3, phases=[Phase.generate])
seeds = st.integers(0, 2**32 - 1)


def names(size):
    word = st.text("abXY9é", min_size=1, max_size=4).map("n{}".format)
    return st.lists(word, min_size=size, max_size=size, unique_by=str.lower).map(np.array)


namings = st.tuples(names(ITEMS), names(ANNOTATORS), names(CLASSES))
PLAIN = [np.array([f"n{code:02}" for code in range(n)]) for n in (ITEMS, ANNOTATORS, CLASSES)]


def probabilities(naming, codes, order, *, value=None, features=None, **options):
    """`[items, classes]` in the order of the codes, from a frame of names."""
    roles = "item", "annotator", "label"
    frame = pl.DataFrame({r: n[c] for r, n, c in zip(roles, naming, codes, strict=True)})
    if value is not None:
        frame = frame.with_columns(value=value)
    if features is not None:
        options["features"] = pl.DataFrame(features).with_columns(item=naming[0])
    found = jaxcrowd.aggregate(frame[order], **options)
    items = [found.items.index(name) for name in naming[0]]
    return found.probabilities[np.ix_(items, [found.classes.index(name) for name in naming[2]])]


def assert_invariant(rng, naming, codes, **options):
    order = rng.permutation(len(codes[0]))
    plain = probabilities(PLAIN, codes, np.sort(order), **options)
    np.testing.assert_allclose(probabilities(naming, codes, order, **options), plain, atol=1e-3)


@pytest.mark.parametrize("method", aggregation.METHODS)
@few
@given(seed=seeds, naming=namings)
def test_single_label_methods(simulate, method, seed, naming):
    rng = np.random.default_rng(seed)
    matrix, _ = simulate(seed, np.linspace(0.5, 0.85, ANNOTATORS), num_items=ITEMS)
    # A partial copier makes `auto` take its pseudo-random choices.
    matrix[:, 1] = np.where(rng.random(ITEMS) < 0.6, matrix[:, 0], matrix[:, 1])
    matrix[:, 2:][rng.random((ITEMS, ANNOTATORS - 2)) < 0.2] = -1
    a = Annotations.from_matrix(matrix)
    assert_invariant(rng, naming, (a.item, a.annotator, a.label), method=method)


@pytest.mark.parametrize("method", multilabel.METHODS)
@few
@given(seed=seeds, naming=namings)
def test_multi_label_methods(method, seed, naming):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(ITEMS, 1)) + rng.normal(size=(ITEMS, CLASSES)) > 0.5
    right = rng.random((ITEMS, ANNOTATORS, CLASSES)) < np.linspace(0.6, 0.9, ANNOTATORS)[:, None]
    codes = np.nonzero(rng.random(right.shape) < 0.8)
    value = np.where(right == truth[:, None], 1, -1)[codes]
    features = truth + rng.normal(size=truth.shape) if method in FEATURE_METHODS else None
    options = {"value": value, "features": features, "multilabel": True}
    assert_invariant(rng, naming, codes, method=method, **options)


@pytest.mark.parametrize("method", ["auto", "majority_vote"])
@few
@given(seed=seeds)
def test_multi_label_jobs_that_are_sampled(method, seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(ITEMS, 1)) + rng.normal(size=(ITEMS, CLASSES)) > 0.5
    right = rng.random((ITEMS, CLASSES, ANNOTATORS)) < np.linspace(0.6, 0.9, ANNOTATORS)
    tensor = np.where(right == truth[:, :, None], 1, -1) * (rng.random(right.shape) < 0.5)
    tensor[:5] = 0
    features = truth + rng.normal(size=truth.shape)
    items, classes, annotators = map(rng.permutation, tensor.shape)

    def run(tensor, features):
        return multilabel.run(multilabel.from_tensor(tensor), method=method, features=features)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(smoother, "_LANDMARKS", (10, 30))
        patch.setattr(auto, "_MAX_FITTED_CELLS", 100)
        plain = run(tensor, features).probabilities[np.ix_(items, classes)]
        renamed = run(tensor[np.ix_(items, classes, annotators)], features[items]).probabilities
    np.testing.assert_allclose(renamed, plain, atol=1e-3)


@given(seed=seeds)
def test_gold_and_one_hot_features_order_the_items_with_the_same_answers(seed):
    rng = np.random.default_rng(seed)
    features = np.eye(3, dtype=np.float32)[rng.integers(3, size=(ITEMS, 2))].reshape(ITEMS, -1)
    matrix, gold = rng.integers(2, size=(ITEMS, 2)), rng.integers(-1, 2, size=ITEMS)
    matrix[:10] = 0  # The classes and the annotators differ, so only items can tie.
    matrix[10:45] = 0, 1

    def in_order(items):
        answers, known, rows = matrix[items], gold[items], features[items]
        ranks = canonical(Annotations.from_matrix(answers), known, rows)[2]
        tags = multilabel.from_tensor(2 * answers[:, None, :] - 1)
        orders = np.argsort(ranks[2]), canonical_items(tags, known[:, None], rows)
        return [np.column_stack([answers, known, rows])[order] for order in orders]

    np.testing.assert_array_equal(in_order(np.arange(ITEMS)), in_order(rng.permutation(ITEMS)))


@given(seed=seeds, num_items=st.integers(20, 80), answered=st.floats(0.3, 1))
def test_the_canonical_job_is_the_job_renumbered_and_is_the_same_under_any_codes(
    simulate, seed, num_items, answered
):
    matrix, truth = simulate(seed, [0.7] * 5, num_items=num_items, answered=answered)
    rng = np.random.default_rng(seed)
    gold = np.where(rng.random(num_items) < 0.1, truth, -1)
    found = []
    for _ in range(2):
        items, classes = rng.permutation(num_items), np.append(rng.permutation(3), -1)
        matrix, gold = classes[matrix[items][:, rng.permutation(5)]], classes[gold[items]]
        a, new_gold, ranks = canonical(Annotations.from_matrix(matrix, num_classes=3), gold)
        dense = np.full(matrix.shape, -1)
        dense[a.item, a.annotator] = a.label
        new_class = np.append(ranks[0], -1)
        np.testing.assert_array_equal(dense[np.ix_(ranks[2], ranks[1])], new_class[matrix])
        np.testing.assert_array_equal(new_gold[ranks[2]], new_class[gold])
        found.append([a.item, a.annotator, a.label, new_gold[a.item]])
    np.testing.assert_array_equal(*found)
