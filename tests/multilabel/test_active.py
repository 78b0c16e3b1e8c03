import numpy as np

from jaxcrowd.active.cria import choose, suggest
from jaxcrowd.multilabel import from_tensor


def test_choices_follow_equations_10_to_12_among_what_can_be_asked():
    tensor = np.random.default_rng(0).normal(size=(9, 5, 4))
    votes, askable = tensor.mean(2), np.ones(tensor.shape, bool)
    order = np.ptp(votes, axis=1).argsort()
    askable[order[0]] = False
    askable[order[1], votes[order[1]].argmax()] = False
    chosen = choose(tensor, askable, num_queries=3, num_labels=2)
    np.testing.assert_array_equal(chosen.item, order[1:4])
    for query, item in enumerate(order[1:4]):
        labels = (-votes[item]).argsort()[int(query == 0) :][:2]
        np.testing.assert_array_equal(chosen.labels[query], labels)
        assert chosen.annotator[query] == tensor[item, labels].sum(0).argmax()


def test_suggest_offers_each_open_entry_once_and_nothing_else(crowd):
    allowed, gold = np.zeros((240, 12), bool), np.zeros_like(crowd.truth)
    allowed[:20, :3], gold[0] = True, crowd.truth[0]
    options = {"allowed": allowed, "gold": gold, "features": crowd.features}
    item, annotator, label = suggest(from_tensor(crowd.answers), budget=10_000, **options)
    offered = np.zeros(crowd.answers.shape, int)
    np.add.at(offered, (item, label, annotator), 1)
    np.testing.assert_array_equal(
        offered, (crowd.answers == 0) & allowed[:, None] & (gold == 0)[..., None]
    )
    first = suggest(from_tensor(crowd.answers), budget=7, **options)[0]
    assert first.tolist() == item[:7].tolist() and len(set(first)) == 3
