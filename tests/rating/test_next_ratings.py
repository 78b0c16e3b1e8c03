import numpy as np

from benchmarks.rated_crowds import simulate
from benchmarks.ratings import replay
from jaxcrowd import rating
from jaxcrowd.active.candidates import Candidates
from jaxcrowd.active.ratings import next_ratings


def ask(crowd, budget, *, known=None, cap=None, **availability):
    ratings = crowd.ratings
    known = np.zeros(ratings.num_items, bool) if known is None else known
    candidates, result = Candidates(ratings, **availability), rating.run(ratings)
    return next_ratings(
        ratings, result, candidates, budget=budget, known=known, max_per_annotator=cap
    )


def test_only_open_pairs_are_asked_for_and_each_once():
    crowd, known = simulate(0, 30, 6, 3), np.arange(30) < 5
    queries = ask(crowd, 1000, known=known, annotators=np.arange(6) > 0)
    counts = np.zeros((30, 6))
    np.add.at(counts, (queries.item, queries.annotator), 1)
    np.testing.assert_array_equal(counts, ~crowd.asked & ~known[:, None] & (np.arange(6) > 0))
    assert (np.diff(queries.gain) <= 0).all() and (queries.gain > 0).all()
    assert np.bincount(ask(crowd, 1000, cap=4).annotator).tolist() == [4] * 6


def test_a_batch_starts_with_unrated_items_and_spreads():
    crowd = simulate(0, 200, 20, 3)
    crowd.asked[7] = False
    queries = ask(crowd, 60)
    assert queries.item[0] == 7 and len(np.unique(queries.item)) > 45
    assert np.bincount(queries.annotator).max() <= 10
    assert crowd.noise[queries.annotator].mean() < np.median(crowd.noise)


def test_a_copy_of_somebody_who_has_answered_comes_last():
    crowd = simulate(0, 200, 5, 5)
    crowd.answers[:, 3:] = crowd.truth[:, None] + np.random.default_rng(1).normal(0, 0.6, (200, 1))
    crowd.asked[:10, [0, 4]] = False
    queries = ask(crowd, 20)
    assert queries.annotator.tolist() == [0] * 10 + [4] * 10
    assert queries.gain[10] < 0.1 * queries.gain[9]


def test_four_chosen_answers_an_item_beat_five_random_ones():
    chosen = [replay(simulate(seed, 200, 30, 2), 4)[-1] for seed in range(3)]
    crowds = [simulate(seed, 200, 30, 5) for seed in range(3)]
    assert np.mean(chosen) < np.mean([crowd.rmse(rating.run(crowd.ratings)) for crowd in crowds])
