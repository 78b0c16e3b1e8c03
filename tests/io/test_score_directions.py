"""Files of ratings and pairs that could be read the wrong way round, or on mixed scales."""

import polars as pl
import pytest

from jaxcrowd import InputError
from jaxcrowd.kinds import read_job


def winners(job):
    a = job.annotations
    rows = zip(job.items[a.left], job.items[a.right], a.outcome, strict=True)
    return sorted((x, y) if won == 1 else (y, x) if won == 0 else ("tie",) for x, y, won in rows)


@pytest.mark.parametrize("title", ["loser", "Worse answer", "rejected"])
@pytest.mark.parametrize("is_named", [False, True])
def test_a_column_of_losers(title, is_named):
    table = pl.DataFrame(
        {"model_a": ["x", "z", "x"], "model_b": ["y", "y", "z"], title: ["y", "z", "tie"]}
    )
    job = read_job(table, kind="pairs", label=title if is_named else None)
    assert winners(job) == [("tie",), ("x", "y"), ("y", "z")]


@pytest.mark.parametrize(("title", "sign"), [("Ranks", -1), ("order", -1), ("rank_score", 1)])
def test_the_last_word_says_whether_low_gold_is_good(title, sign):
    table = pl.DataFrame({"chosen": ["x"], "rejected": ["y"]})
    gold = pl.DataFrame({"item": ["x", "y"], title: [1, 2]})
    assert read_job(table, kind="pairs", gold=gold).gold.tolist() == [sign, 2 * sign]


@pytest.mark.parametrize(
    ("rankings", "items"),
    [
        (["k=5 > base", "base > k=9 = k=5"], ["base", "k=5", "k=9"]),
        (["a > b=c", "c > b > a"], ["a", "b", "c"]),
        (["a>b=c"], ["a", "b", "c"]),
    ],
)
def test_an_equals_sign_is_a_tie_or_part_of_a_name(rankings, items):
    assert read_job(pl.DataFrame({"ranking": rankings}), kind="pairs").items.to_list() == items


@pytest.mark.parametrize(
    "cells", [["1.5 million", "900", "4000"], ["2 hours", "30 minutes", "45 s"]]
)
def test_mixed_units_are_no_captions(cells):
    table = pl.DataFrame({"item": "a", "annotator": ["x", "y", "z"], "rating": cells})
    with pytest.raises(InputError, match="may not be on one scale"):
        read_job(table, kind="rating")
