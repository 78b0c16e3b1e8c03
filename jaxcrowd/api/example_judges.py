"""The second example: simulated systems do sums, and a simulated panel of judges grades them."""

from typing import NamedTuple

import numpy as np
import polars as pl

_NUM_PROMPTS = 400
# Each system's skill, and whether it sounds sure of itself.
_SYSTEMS = {
    "alder": (1.9, False),
    "birch": (1.1, False),
    "cedar": (0.0, True),
    "dogwood": (0.4, False),
}
# Each judge's noise, and how far a sure tone sways it.
_JUDGES = {
    "judge_a": (0.5, 1.0),
    "judge_b": (0.6, 1.2),
    "judge_c": (0.8, 0.8),
    "judge_d": (1.0, 1.3),
    "judge_e": (1.3, 0.9),
}


class JudgesExample(NamedTuple):
    """The example of judges as polars DataFrames.

    Attributes:
        annotations: `item,judge,verdict`: five judges pass or fail each of 1,600 responses.
        items: `item,system,prompt,response`.
        truth: `item,label` for every response, to stand in for an expert.
    """

    annotations: pl.DataFrame
    items: pl.DataFrame
    truth: pl.DataFrame


def judges_example() -> JudgesExample:
    """The judges share a weakness for a sure tone, which flatters the worst system."""
    random = np.random.RandomState(0)
    left, right = np.divmod(random.permutation(88 * 88)[:_NUM_PROMPTS], 88) + np.array(12)
    skill, is_sure = (np.array(each)[:, None] for each in zip(*_SYSTEMS.values(), strict=True))
    shape = len(_SYSTEMS), _NUM_PROMPTS
    passes = skill - 1.5 * random.randn(_NUM_PROMPTS) + random.logistic(size=shape) > 0
    product = left * right + ~passes * random.choice([-20, -10, 10, 20], shape)
    noise, sway = np.array(list(_JUDGES.values())).T
    looks = 2.0 * passes - 1 + 0.35 * random.randn(*shape)
    seen = (
        looks[..., None]
        + 1.1 * is_sure[..., None] * sway
        + noise * random.randn(*shape, len(noise))
    )

    rows = [
        (
            f"{system}-{n + 1:03}",
            system,
            f"What is {left[n]} times {right[n]}?",
            ("I have checked it twice: it is {}." if is_sure[s] else "It is {}.").format(
                product[s, n]
            ),
        )
        for s, system in enumerate(_SYSTEMS)
        for n in range(_NUM_PROMPTS)
    ]
    items = pl.DataFrame(rows, ["item", "system", "prompt", "response"], orient="row")
    words = np.array(["fail", "pass"])
    annotations = items.select("item").join(
        pl.DataFrame({"judge": list(_JUDGES)}), how="cross", maintain_order="left_right"
    )
    return JudgesExample(
        annotations.with_columns(verdict=words[(seen > 0).ravel() * 1]),
        items,
        items.select("item", label=words[passes.ravel() * 1]),
    )
