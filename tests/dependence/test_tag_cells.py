import dataclasses

import numpy as np
import pytest

from jaxcrowd.aggregation.copiers import find_tag_copiers
from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.kinds import read_job


def taggers(copies, rate, lists, num_classes=6):
    """Five good taggers, a poor one, and that one's copiers."""
    rng = np.random.default_rng(0)
    shape, prevalence = (600, num_classes), 1.5 / num_classes
    truth = rng.random(shape) < prevalence * rng.uniform(0.2, 1.8, num_classes)

    def tags(hits, false_alarms):
        return rng.random(shape) < np.where(truth, hits, false_alarms * prevalence)

    columns = [tags(0.85, 0.3) for _ in range(5)] + [tags(0.55, 1.2)]
    columns += [
        np.where(rng.random((600, 1)) < rate, columns[5], tags(0.55, 1.2)) for _ in range(copies)
    ]
    ticks = np.stack(columns, axis=1).reshape(-1, num_classes)
    item, annotator = np.divmod(np.arange(len(ticks)), len(columns))
    pair, label = np.nonzero(ticks if lists else rng.random(ticks.shape) < 0.7)
    value = np.where(ticks[pair, label], 1, -1)
    sizes = 600, len(columns), num_classes
    return MultiLabelAnnotations(item, annotator, pair, label, value, *sizes, lists)


@pytest.mark.parametrize("lists", [True, False], ids=["ticks", "yes_no"])
@pytest.mark.parametrize("num_classes", [6, 50])
def test_copies_of_a_poor_tagger_are_found(lists, num_classes):
    assert (find_tag_copiers(taggers(0, 1, lists, num_classes)).group < 0).all()
    for rate in 1, 0.9:
        found = find_tag_copiers(taggers(5, rate, lists, num_classes))
        assert found.group.tolist() == [-1] * 5 + [0] * 6


@pytest.mark.parametrize("lists", [True, False], ids=["ticks", "yes_no"])
def test_names_and_order_do_not_matter(lists):
    a, rng = taggers(2, 0.9, lists), np.random.default_rng(1)
    sizes = a.num_items, a.num_annotators, a.num_classes, len(a.item), len(a.pair)
    items, annotators, classes, pairs, entries = map(rng.permutation, sizes)
    renamed = dataclasses.replace(
        a,
        item=items[a.item[pairs]],
        annotator=annotators[a.annotator[pairs]],
        pair=np.argsort(pairs)[a.pair[entries]],
        label=classes[a.label[entries]],
        value=a.value[entries],
    )
    found = find_tag_copiers(renamed).reindex(annotators)
    for first, second in zip(find_tag_copiers(a), found, strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("lists", [True, False], ids=["ticks", "yes_no"])
def test_no_ticks_at_all(lists):
    a = taggers(0, 1, lists)
    empty = dataclasses.replace(a, pair=a.pair[:0], label=a.label[:0], value=a.value[:0])
    assert (find_tag_copiers(empty).group < 0).all()


@pytest.mark.parametrize("name", ["duan_apple", "duan_love", "football_quiz", "snow_affect"])
def test_real_taggers_form_no_group(data_dir, name):
    job = read_job(data_dir / "multilabel" / name / "annotations.csv", multilabel=True)
    assert (find_tag_copiers(job.annotations).group < 0).all()
