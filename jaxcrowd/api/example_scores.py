"""The examples of scores: simulated systems, rated by a simulated crowd or compared by judges."""

from typing import NamedTuple

import numpy as np
import polars as pl

_SYSTEMS = {"alder": 1.0, "birch": 0.7, "cedar": 0.1, "dogwood": 0.0, "elm": -0.6, "fir": -1.2}
_NUM_PROMPTS, _NUM_GOLD, _RATINGS_AN_ITEM, _PAIRS_A_PROMPT = 80, 120, 5, 6
# Each rater's offset, slope and noise.
_RATERS = {
    "steady_1": (0.1, 1.0, 0.35),
    "steady_2": (-0.1, 1.1, 0.4),
    "steady_3": (0.0, 0.9, 0.4),
    "steady_4": (0.0, 1.0, 0.45),
    "harsh": (-0.8, 1.0, 0.4),
    "lenient": (0.8, 1.0, 0.4),
    "noisy": (0.0, 1.0, 1.1),
    "spammer": (0.0, 0.0, 1.3),
}
# Each judge's skill, and their log-odds in favour of the left side.
_JUDGES = {
    "steady_1": (1.6, 0.0),
    "steady_2": (1.4, 0.0),
    "steady_3": (1.2, 0.0),
    "leftward": (1.4, 1.5),
    "spammer": (0.0, 0.0),
}
_TIE_MARGIN = 0.3


class ScoresExample(NamedTuple):
    """An example of ratings or of pairs, as polars DataFrames.

    Attributes:
        annotations: `item,annotator,rating`, or `prompt,judge,left,right,winner`.
        items: The `system` and `prompt` of each rated response, or each compared system's `family`.
        gold: An expert's answers on 120 random responses, or matchups.
        truth: `item,score` for every item, to see how good the results are.
    """

    annotations: pl.DataFrame
    items: pl.DataFrame
    gold: pl.DataFrame
    truth: pl.DataFrame


def _qualities(random: np.random.RandomState) -> np.ndarray:
    """`[systems, prompts]`: how good each response is."""
    skill = np.array(list(_SYSTEMS.values()))[:, None]
    return skill + 0.8 * random.randn(len(skill), _NUM_PROMPTS)


def ratings_example() -> ScoresExample:
    """Five of eight raters, who are named for their habits, give each response 1 to 5."""
    random = np.random.RandomState(0)
    score = np.clip(3 + 0.8 * _qualities(random).ravel(), 1, 5).round(2)
    rows = [(f"{name}-{n:02}", name, f"p{n:02}") for name in _SYSTEMS for n in range(_NUM_PROMPTS)]
    items = pl.DataFrame(rows, ["item", "system", "prompt"], orient="row")
    offset, slope, noise = np.array(list(_RATERS.values())).T
    seen = 3 + offset + slope * (score[:, None] - 3) + noise * random.randn(len(score), len(noise))
    item, rater = np.nonzero(random.rand(*seen.shape).argsort(1) < _RATINGS_AN_ITEM)
    annotations = {
        "item": items["item"].gather(item),
        "annotator": pl.Series(list(_RATERS)).gather(rater),
        "rating": np.clip(np.rint(seen[item, rater]), 1, 5).astype(int),
    }
    truth = items.select("item", score=score)
    gold = truth[np.sort(random.permutation(len(truth))[:_NUM_GOLD])]
    return ScoresExample(pl.DataFrame(annotations), items, gold, truth)


def pairs_example() -> ScoresExample:
    """Five judges, who are named for their habits, compare six pairs of systems on each prompt."""
    random = np.random.RandomState(0)
    quality, systems = _qualities(random), pl.Series(list(_SYSTEMS))
    pairs = np.transpose(np.triu_indices(len(systems), 1))
    chosen = random.rand(_NUM_PROMPTS, len(pairs)).argsort(1)[:, :_PAIRS_A_PROMPT]
    prompt, sides = np.repeat(np.arange(_NUM_PROMPTS), _PAIRS_A_PROMPT), pairs[chosen.ravel()]

    def battles(skill: float, bias: float, noise: float) -> pl.DataFrame:
        left, right = np.where(random.rand(len(sides), 1) < 0.5, sides, sides[:, ::-1]).T
        lead = skill * (quality[left, prompt] - quality[right, prompt]) + bias
        lead += noise * random.logistic(size=len(lead))
        winner = np.select([lead > _TIE_MARGIN, lead < -_TIE_MARGIN], ["left", "right"], "tie")
        columns = {"left": systems.gather(left), "right": systems.gather(right), "winner": winner}
        return pl.DataFrame({"prompt": [f"p{n:02}" for n in prompt], **columns})

    annotations = pl.concat(
        battles(*habits, 1.0).insert_column(1, pl.lit(name).alias("judge"))
        for name, habits in _JUDGES.items()
    )
    gold = battles(2.0, 0.0, 0.0)[np.sort(random.permutation(len(sides))[:_NUM_GOLD])]
    items = pl.DataFrame({"item": systems, "family": ["north", "south", "west"] * 2})
    truth = pl.DataFrame({"item": systems, "score": list(_SYSTEMS.values())})
    return ScoresExample(annotations, items, gold, truth)
