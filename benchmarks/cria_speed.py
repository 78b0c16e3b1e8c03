"""CRIA's sweeps against the same sweeps in NumPy with a thin SVD of each unfolding.

python -m benchmarks.cria_speed [--sweeps 30] [--repeats 3]

The sizes are those of the paper's Scene and Image, with its 1,248 features, with none, and with the
294 of scene_sim. The answers are random: the cost of a sweep does not depend on them. Factoring the
features is done once, and is left out on both sides.
"""

import argparse
from collections.abc import Sequence

import jax
import numpy as np

from benchmarks.timing import measure
from jaxcrowd.experiments.results import markdown_table
from jaxcrowd.multilabel import cria, feature_space

_SCENE, _IMAGE = (700, 6, 18), (1495, 16, 15)
_CASES = [
    ("Scene", _SCENE, 1248),
    ("Scene", _SCENE, 294),
    ("Scene", _SCENE, 0),
    ("Image", _IMAGE, 1248),
    ("Image", _IMAGE, 0),
]


def numpy_cria(
    answers: np.ndarray,
    basis: np.ndarray | None,
    *,
    sweeps: int,
    alpha: Sequence[float] = (1 / 3,) * 3,
    beta: Sequence[float] = (0.1,) * 3,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Algorithm 1, literally and in float64: `X`, and each sweep's objective and relative change.

    `basis` is an orthonormal basis of the features' columns.
    """
    tensor, objectives, changes = answers.astype(float), [], []
    for _ in range(sweeps):
        fits, objective = [], 0.0
        for mode in range(3):
            moved = np.moveaxis(tensor, mode, 0)
            matrix, space = moved.reshape(len(moved), -1), basis if mode == 0 else None
            left, singular, right = np.linalg.svd(
                matrix if space is None else space.T @ matrix, full_matrices=False
            )
            singular = np.maximum(singular - alpha[mode] / beta[mode], 0)
            fit = (left * singular) @ right
            fits.append(
                np.moveaxis((fit if space is None else space @ fit).reshape(moved.shape), 0, mode)
            )
            objective += alpha[mode] * singular.sum()
        mean = sum(b * fit for b, fit in zip(beta, fits, strict=True)) / sum(beta)
        new = np.where(answers != 0, answers, mean)
        objectives.append(
            objective
            + sum(b / 2 * np.sum((new - fit) ** 2) for b, fit in zip(beta, fits, strict=True))
        )
        changes.append(np.linalg.norm(new - tensor) / np.linalg.norm(tensor))
        tensor = new
    return tensor, np.array(objectives), np.array(changes)


def compare(shape: tuple[int, int, int], num_features: int, sweeps: int, repeats: int) -> list[str]:
    rng = np.random.default_rng(0)
    answers = rng.choice(np.array([-1, 0, 1], np.int8), shape, p=[0.3, 0.6, 0.1])
    space = feature_space(rng.normal(size=(shape[0], num_features))) if num_features else None
    basis, on_device = space and np.asarray(space.basis), jax.device_put(space)
    tensors = {}

    def ours() -> None:
        tensors["ours"] = np.asarray(
            cria(answers, on_device, tolerance=-1.0, max_iterations=sweeps).value.tensor
        )

    def theirs() -> None:
        tensors["numpy"] = numpy_cria(answers, basis, sweeps=sweeps)[0]

    fast, slow = measure(ours, repeats=3 * repeats), measure(theirs, repeats=repeats)
    return [
        f"{1e3 * fast.median / sweeps:.2f}",
        f"{fast.compilation:.1f}",
        f"{1e3 * slow.median / sweeps:.1f}",
        f"{slow.median / fast.median:.1f}x",
        f"{np.abs(tensors['ours'] - tensors['numpy']).max():.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=30)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    header = [
        "Size",
        "Features",
        "ms a sweep",
        "Compilation, s",
        "NumPy, ms",
        "Ratio",
        "Largest gap",
    ]
    rows = [
        [name, str(width), *compare(shape, width, args.sweeps, args.repeats)]
        for name, shape, width in _CASES
    ]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
