"""The example job: scikit-learn's digits, labelled by a simulated crowd."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.api.example_judges import judges_example
from jaxcrowd.api.example_scores import pairs_example, ratings_example
from jaxcrowd.errors import InputError
from jaxcrowd.io.atomic import atomic_path

_NUM_ANNOTATORS, _NUM_ANSWERED, _NUM_UNANSWERED, _NUM_GOLD = 20, 1200, 300, 60
_SPAMMER, _COPIER, _COPIED, _NEWCOMER = 6, 13, 3, 19


class Example(NamedTuple):
    """The example job as polars DataFrames.

    Attributes:
        annotations: `item,annotator,label`: three to five answers on each of 1,200 images.
        features: `item` and the pixels of those images, and of 300 that nobody has labelled.
        gold: `item,label` for 60 of the answered items, drawn at random.
        new_features: 297 more images, for `predict`.
        truth: `item,label` for every image, to see how good the results are.
    """

    annotations: pl.DataFrame
    features: pl.DataFrame
    gold: pl.DataFrame
    new_features: pl.DataFrame
    truth: pl.DataFrame


def example(
    folder: str | os.PathLike[str] | None = None, *, judges: bool = False, kind: str = "choice"
) -> Any:
    """Makes an `Example`, always the same, and writes it as CSV files if given a `folder`.

    The images are real handwritten digits (Alpaydin and Kaynak, 1998); the crowd is simulated.
    `w07` is a spammer, `w14` copies `w04`, and `w20` has only just begun.

    With `judges` it is a `JudgesExample`: a simulated panel that grades four simulated systems.
    With the `kind` "rating" or "pairs" it is a `ScoresExample`, simulated too.
    """
    offered: dict[str, Callable[[], Any]] = {"choice": judges_example}
    if not judges:
        offered = {"choice": _digits_example, "rating": ratings_example, "pairs": pairs_example}
    if kind not in offered:
        raise InputError(
            f"there is no example of --kind {kind}{' with --judges' * judges}; there are "
            "'choice', with or without --judges, 'rating' and 'pairs'"
        )
    job = offered[kind]()
    if folder is not None:
        _write(job, Path(folder))
    return job


def _digits_example() -> Example:
    from sklearn.datasets import load_digits

    # The legacy generator is the one whose stream NumPy promises never to change.
    random = np.random.RandomState(0)
    digits = load_digits()
    order = random.permutation(len(digits.target))
    pixels, truth = digits.data[order].astype(int), digits.target[order]
    items = pl.Series("item", [f"img{n:04}" for n in range(len(truth))])
    split = _NUM_ANSWERED + _NUM_UNANSWERED
    varying = np.flatnonzero(pixels[:_NUM_ANSWERED].std(axis=0))
    features = pl.DataFrame({"item": items, **{f"pixel{n}": pixels[:, n] for n in varying}})
    labels = pl.DataFrame({"item": items, "label": truth})

    answers = _crowd(random, pixels[:_NUM_ANSWERED], truth[:_NUM_ANSWERED])
    item, annotator = np.nonzero(answers >= 0)
    annotations = pl.DataFrame(
        {
            "item": items.gather(item),
            "annotator": [f"w{n + 1:02}" for n in annotator],
            "label": answers[item, annotator],
        }
    )
    gold = labels[np.sort(np.random.RandomState(0).choice(_NUM_ANSWERED, _NUM_GOLD, replace=False))]
    return Example(annotations, features[:split], gold, features[split:], labels)


def _crowd(random: np.random.RandomState, pixels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """`[items, annotators]` answers, -1 for none.

    An honest annotator sees the image through noise of their own and names the digit whose
    average image is nearest, so look-alike digits get confused and hard images fool several.
    """
    shape = (len(truth), _NUM_ANNOTATORS)
    averages = np.stack([pixels[truth == digit].mean(axis=0) for digit in range(10)])
    seen = 0.25 * pixels + 0.75 * averages[truth]
    blur = random.uniform(7, 14, _NUM_ANNOTATORS)
    views = seen[:, None] + blur[:, None] * random.randn(*shape, pixels.shape[1])
    answers = (views @ averages.T - (averages**2).sum(axis=1) / 2).argmax(axis=2)
    answers[:, _SPAMMER] = random.randint(10, size=len(truth))
    answers[:, _COPIER] = answers[:, _COPIED]

    keenness = random.uniform(1, 2.5, _NUM_ANNOTATORS)
    keenness[[_COPIER, _NEWCOMER]] = 1e-9
    turn = (random.exponential(size=shape) / keenness).argsort(axis=1).argsort(axis=1)
    asked = turn < random.randint(3, 5, size=(len(truth), 1))
    asked[:, _COPIER] = asked[:, _COPIED] & (random.rand(len(truth)) < 0.8)
    asked[-4:, _NEWCOMER] = ~asked[-4:, _COPIER]
    return np.where(asked, answers, -1)


def _write(job: Any, folder: Path) -> None:
    files = {
        folder / f"{name}.csv": table.write_csv().encode() for name, table in job._asdict().items()
    }
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} exists and is not the example's; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error
    for path, content in files.items():
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)
