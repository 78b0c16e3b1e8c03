"""The multi-label default against the vote and CRIA, without knowing how many labels items have.

python -m benchmarks.multilabel_accuracy [--parts scene,real,ticks,copiers,batches]
    [--repeats 20] [--seed 0]
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchmarks.timing import peak_memory
from jaxcrowd import metrics, multilabel
from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.experiments.config import load_config
from jaxcrowd.experiments.cria_data import TagDataset, load_crowd, subsample
from jaxcrowd.experiments.results import markdown_table

_REAL = ("duan_apple", "duan_love", "football_quiz", "snow_affect")
_METHODS = ("majority_vote", "dawid_skene", "cria_v", "auto")


def crowd(name: str, **overrides: str) -> TagDataset:
    return load_crowd(load_config(f"cria_{name}_transductive", overrides))


def probabilities(
    answers: np.ndarray, method: str, features: np.ndarray | None = None
) -> np.ndarray:
    features = features if method in ("auto", "cria_v") else None
    return multilabel.run(
        multilabel.from_tensor(answers), method=method, features=features
    ).probabilities


def calibration(chances: np.ndarray, truth: np.ndarray) -> float:
    """In points; each (item, class) is a question with two answers."""
    both = np.column_stack([1 - chances.ravel(), chances.ravel()])
    return 100 * float(metrics.calibration_error(both, (truth.ravel() > 0).astype(int)))


def with_spammers(rng: np.random.Generator, answers: np.ndarray) -> np.ndarray:
    """A third of the annotators toss a coin for every entry that they gave."""
    spammer = rng.permutation(answers.shape[2]) < answers.shape[2] // 3
    return np.where(spammer, np.abs(answers) * rng.choice([-1, 1], answers.shape), answers)


def scene(rng: np.random.Generator, repeats: int) -> str:
    whole = crowd("scene_sim")
    fifth = crowd("scene_sim", annotations="multilabel/scene_sim/annotations_20pct.csv")
    spammed = [with_spammers(rng, whole.answers) for _ in range(max(repeats // 4, 1))]
    assert whole.features is not None
    noise = rng.normal(size=whole.features.shape)
    cases = [
        ("All entries", [whole.answers], whole),
        ("A third spammers", spammed, whole),
        ("20% of entries", [fifth.answers], fifth),
        ("All entries, no features", [whole.answers], whole._replace(features=None)),
        ("A third spammers, no features", spammed, whole._replace(features=None)),
        ("All entries, random features", [whole.answers], whole._replace(features=noise)),
        ("20% of entries, no features", [fifth.answers], fifth._replace(features=None)),
    ]
    rows = []
    for name, tensors, data in cases:
        found = {m: [probabilities(t, m, data.features) for t in tensors] for m in _METHODS}
        cells = [
            np.mean([metrics.macro_f1(p > 0.5, data.truth) for p in found[m]]) for m in _METHODS
        ]
        for method in ("cria_v", "auto"):
            cells.append(
                np.mean(
                    [
                        metrics.macro_f1(metrics.top_true_k(p, data.truth), data.truth)
                        for p in found[method]
                    ]
                )
            )
        error = np.mean([calibration(p, data.truth) for p in found["auto"]])
        rows.append([name, *(f"{cell:.3f}" for cell in cells), f"{error:.1f}"])
    header = [
        "scene_sim, macro-F1",
        *_METHODS,
        "cria_v, true k",
        "auto, true k",
        "auto's calibration error",
    ]
    return markdown_table(header, rows)


def real(rng: np.random.Generator, repeats: int) -> str:
    rows, table = [], []
    for name in _REAL:
        data = crowd(name)
        for share in (1.0, 0.4):
            tensors = [
                subsample(rng, data.answers, share=share, per_item=5) for _ in range(repeats)
            ]
            found = {m: np.concatenate([probabilities(t, m) for t in tensors]) for m in _METHODS}
            # Where few answer, many votes are split: also count those as present.
            decisions = [np.concatenate([(t.sum(axis=2) >= 0) & t.any(axis=2) for t in tensors])]
            decisions += [found[m] > 0.5 for m in _METHODS]
            cells = [
                np.mean([metrics.micro_f1(part, data.truth) for part in np.split(d, repeats)])
                for d in decisions
            ]
            truths = np.tile(data.truth, (repeats, 1))
            table.append(cells + [calibration(found[m], truths) for m in ("majority_vote", "auto")])
            rows.append(f"{name}, {share:.0%}")
    table.append(list(np.array(table).mean(axis=0)))
    header = [
        "Five an item, micro-F1",
        "vote, ties yes",
        *_METHODS,
        "Calibration error: vote",
        "auto",
    ]
    text = [[*(f"{v:.3f}" for v in row[:-2]), *(f"{v:.1f}" for v in row[-2:])] for row in table]
    return markdown_table(
        header, ([name, *row] for name, row in zip([*rows, "Mean"], text, strict=True))
    )


def tick_lists(
    rng: np.random.Generator, *, num_items: int, num_classes: int, num_annotators: int
) -> tuple[MultiLabelAnnotations, np.ndarray]:
    """Up to three labels an item from a long tail, five annotators an item, a fifth spammers."""
    frequency = np.arange(1, num_classes + 1) ** -0.7
    labels = rng.choice(num_classes, (num_items, 3), p=frequency / frequency.sum())
    truth = np.zeros((num_items, num_classes), bool)
    truth[np.arange(num_items)[:, None], labels] = True
    item = np.repeat(np.arange(num_items), 5)
    annotator = np.concatenate(
        [np.sort(rng.choice(num_annotators, 5, replace=False)) for _ in range(num_items)]
    )
    spammer = np.arange(num_annotators) % 5 == 0
    sensitivity = np.where(spammer, 0, rng.uniform(0.5, 0.95, num_annotators))
    pair, place = np.nonzero(rng.random((len(item), 3)) < sensitivity[annotator, None])
    stray = np.repeat(np.arange(len(item)), rng.poisson(np.where(spammer, 3, 0.5)[annotator]))
    right = pair * num_classes + labels[item[pair], place]
    pair, label = np.divmod(
        np.union1d(right, stray * num_classes + rng.integers(num_classes, size=len(stray))),
        num_classes,
    )
    value = np.ones(len(pair), np.int8)
    return MultiLabelAnnotations(
        item, annotator, pair, label, value, num_items, num_annotators, num_classes, True
    ), truth


def ticks(rng: np.random.Generator, repeats: int) -> str:
    annotations, truth = tick_lists(rng, num_items=10_000, num_classes=2_000, num_annotators=300)
    rows = []
    for method in ("majority_vote", "auto"):
        present = multilabel.run(annotations, method=method).present
        score = 2 * np.count_nonzero(present & truth) / (np.count_nonzero(present) + truth.sum())
        rows.append([method, f"{score:.3f}", f"{peak_memory():.2f}"])
    return markdown_table(
        ["10,000 items x 2,000 classes x 300 annotators", "Micro-F1", "Peak so far, GB"], rows
    )


def taggers(
    rng: np.random.Generator, accuracy: Sequence[float], *, num_items: int = 400
) -> tuple[np.ndarray, np.ndarray]:
    """Answers `[items, 6, annotators]` and the truth, in which classes go together in pairs."""
    strength = np.repeat(rng.normal(size=(num_items, 3)), 2, axis=1)
    truth = strength + 0.4 * rng.normal(size=strength.shape) > 0.55
    right = rng.random((*truth.shape, len(accuracy))) < accuracy
    return np.where(right == truth[:, :, None], 1, -1), truth


def with_copies(
    rng: np.random.Generator, answers: np.ndarray, num_copies: int, changed: float = 0.0
) -> np.ndarray:
    """Copies of the last annotator, each with a share of the entries `changed`."""
    flips = np.where(rng.random((*answers.shape[:2], num_copies)) < changed, -1, 1)
    return np.concatenate([answers, answers[:, :, -1:] * flips], axis=2)


def one_answer_each(rng: np.random.Generator, answers: np.ndarray) -> np.ndarray:
    chosen = rng.integers(answers.shape[2], size=(len(answers), 1, 1))
    return answers * (chosen == np.arange(answers.shape[2]))


def _scores(chances: np.ndarray, truth: np.ndarray) -> list[float]:
    confidence = np.maximum(chances, 1 - chances).mean()
    return [100 * np.mean((chances > 0.5) == truth), 100 * confidence]


def _mean_table(header: list[str], cells: dict[str, list[list[float]]]) -> str:
    rows = ([name, *(f"{v:.1f}" for v in np.mean(found, axis=0))] for name, found in cells.items())
    return markdown_table(header, rows)


def copiers(rng: np.random.Generator, repeats: int) -> str:
    cells = defaultdict(list)
    for _ in range(repeats):
        answers, truth = taggers(rng, [0.85, 0.85, 0.85, 0.85, 0.63])
        cases = {
            "No copies": answers,
            "Two exact copies": with_copies(rng, answers, 2),
            "Five exact copies": with_copies(rng, answers, 5),
            "Five copies, 5% of entries changed": with_copies(rng, answers, 5, 0.05),
            "Five copies, 15% of entries changed": with_copies(rng, answers, 5, 0.15),
        }
        for name, tensor in cases.items():
            vote, auto = (
                _scores(probabilities(tensor, m), truth) for m in ("majority_vote", "auto")
            )
            cells[name].append([vote[0], *auto])
    return _mean_table(["Simulated copiers, % right", "majority_vote", "auto", "Confidence"], cells)


def batches(rng: np.random.Generator, repeats: int) -> str:
    cells = defaultdict(list)
    for _ in range(repeats):
        answers, truth = taggers(rng, [0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.5], num_items=800)
        earlier = subsample(rng, answers[:400], per_item=4)
        cases = {
            "Four answers an item": subsample(rng, answers[400:], per_item=4),
            "One answer an item": one_answer_each(rng, answers[400:]),
        }
        model = None
        for part in np.split(earlier, 4):
            model = multilabel.run(multilabel.from_tensor(part), model=model).model
        for name, later in cases.items():
            a = multilabel.from_tensor(later)
            found = [
                probabilities(later, "auto"),
                multilabel.run(a, model=model, update=False).probabilities,
                multilabel.run(a, model=model).probabilities,
                probabilities(np.concatenate([earlier, later]), "auto")[400:],
            ]
            cells[name].append([v for p in found for v in _scores(p, truth[400:])])
    ways = "Alone", "Applied", "Updated", "One job"
    header = [title for way in ways for title in (way, "Confidence")]
    return _mean_table(["Simulated later batch, % right", *header], cells)


def main() -> None:
    parts = {"ticks": ticks, "scene": scene, "real": real, "copiers": copiers, "batches": batches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name in args.parts.split(","):
        print(parts[name](np.random.default_rng(args.seed), args.repeats), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
