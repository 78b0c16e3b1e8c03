"""Labels become class codes: spellings are merged, gaps are marked, free text is refused."""

import dataclasses

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.notices import Caution, Misfit, count, listing, quoted
from jaxcrowd.io.refusals import Ambiguity

MAX_CLASSES = 10_000
MANY_CLASSES = 500
_FEW_CLASSES = 50
GAP_WORDS = ["na", "n/a", "#n/a", "<na>", "null", "nil", "\\n", "-", "--", "?", ".", "*", "skipped"]


@dataclasses.dataclass(frozen=True)
class Spelling:
    """Which labels are the same class, and which are no answer."""

    exact: bool = False
    missing: tuple[object, ...] = ()

    def key(self, labels: pl.Series) -> pl.Series:
        """Text that is equal for labels of the same class."""
        text = names.as_text(labels)
        if self.exact:
            return text
        key = pl.first().str.normalize("NFKC").str.replace_all("[\u200b\ufeff]", "")
        key = key.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
        key = key.str.replace("^\u2212", "-")
        key = key.str.replace(r"(\pL)\.$", "$1")  # As language models end a one-word verdict.
        return (
            text.to_frame().select(key.str.replace(r"^\+?(-?\d+)(\.0+|,00?)?$", "$1")).to_series()
        )

    def is_missing(self, labels: pl.Series) -> np.ndarray:
        words = self.key(pl.Series([str(word) for word in self.missing], dtype=pl.String))
        named = self.key(labels).is_in(words.to_list() + ["nan"] * (not self.exact))
        return named.fill_null(False).to_numpy()

    def find(self, classes: pl.Series, labels: pl.Series) -> np.ndarray:
        """The position of each label among `classes`, or -1."""
        position = {key: code for code, key in enumerate(self.key(classes))}
        return np.array([position.get(key, -1) for key in self.key(labels)], np.int32)


def encode_labels(
    values: pl.Series, spelling: Spelling, notices: list[str]
) -> tuple[np.ndarray, pl.Series]:
    """A class code for each label, -1 for no answer, and the sorted classes."""
    codes, distinct = names.factorize(names.tidy(values) if values.dtype.is_float() else values)
    missing = spelling.is_missing(distinct)
    is_text = not (distinct.dtype.is_numeric() or distinct.dtype == pl.Boolean)
    if is_text or missing.any():
        uses = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    if missing.any():
        notices.append(
            f"{count(uses[missing].sum(), 'label')} spelled "
            f"{listing(sorted(names.as_text(distinct.filter(missing))))} read as no answer"
        )
    blank = names.tidy(distinct).is_null().to_numpy()
    spelled = distinct.scatter(np.flatnonzero(missing | blank), None)
    if not is_text:
        class_of, classes = names.encode(spelled)
    elif spelling.exact:
        class_of, classes = names.in_order(*names.factorize(names.as_text(spelled)))
    else:
        class_of, classes = names.encode(merged(names.as_text(spelled), uses, spelling, notices))
    return names.recode(codes, class_of), classes


def merged(text: pl.Series, uses: np.ndarray, spelling: Spelling, notices: list[str]) -> pl.Series:
    """Each spelling replaced by the commonest one of its class."""
    table = pl.DataFrame({"text": text, "key": spelling.key(text), "uses": uses})
    commonest = pl.col("text").sort_by("uses", "text", descending=True).first().over("key")
    is_whole = pl.col("key").str.contains(r"^-?\d+$")
    table = table.with_columns(
        name=pl.when(is_whole).then("key").otherwise(commonest.str.strip_chars()).replace("", None)
    )
    changed = table.filter(pl.col("text") != pl.col("name"), pl.len().over("key") > 1)
    if changed.height:
        groups = changed.sort("name", "text").group_by("name", maintain_order=True).agg("text")
        shown = [
            f"{listing(texts, limit=4)} as {quoted(name)}" for name, texts in groups[:6].rows()
        ]
        notices.append(
            f"merged the spellings {'; '.join(shown)}{'; ...' * (groups.height > 6)} "
            "(--exact-labels keeps them apart)"
        )
    numbers_respelled = table.select((is_whole & (pl.col("text") != pl.col("key"))).any()).item()
    return names.narrowed(table["name"]) if numbers_respelled else table["name"]


def doubt_gap_words(classes: pl.Series, spelling: Spelling, notices: list[str]) -> None:
    """Says so when a class is spelled like a gap."""
    doubtful = classes.filter(Spelling().key(classes).is_in(GAP_WORDS))
    if len(doubtful) and not spelling.missing:
        word = doubtful[0]
        flag = f"--missing={word}" if word == "--" else f"--missing '{word}'"
        notices.append(
            Caution(f"{listing(doubtful)} read as a class; if that means no answer, pass {flag}")
        )


def doubt_minus_one(classes: pl.Series, notices: list[str]) -> None:
    """For a wide table with no empty cell, where -1 is the usual way to write a gap."""
    text = set(names.as_text(classes))
    negative = {name for name in text if name.startswith("-")}
    if negative == {"-1"} and text != {"-1", "1"}:
        notices.append(
            Caution(
                "-1 was read as a class, but looks like a gap; if it means no answer, pass "
                "--missing=-1 (missing=-1 in Python)"
            )
        )


def refuse_free_text(
    item: np.ndarray, label: np.ndarray, classes: pl.Series, name: str, notices: list[str]
) -> None:
    """Refuses labels that are too many to be classes. Answers must be sorted by item."""
    if len(classes) <= _FEW_CLASSES:
        return
    same_item = item[1:] == item[:-1]
    if same_item.sum() >= _FEW_CLASSES:
        looks_free = (label[1:] == label[:-1])[same_item].mean() < 0.03
    else:
        looks_free = len(classes) > 0.8 * len(label)
    if len(classes) > (MANY_CLASSES if looks_free else MAX_CLASSES):
        raise too_many_classes(classes, name)
    if looks_free:
        notices.append(
            Misfit(
                f"annotators hardly ever agree on the {len(classes)} classes "
                f"({listing(classes, limit=3)}); if those are free text or measurements, name the "
                f"column of classes with --label{_if_ratings(classes)}"
            )
        )


def too_many_classes(classes: pl.Series, name: str) -> InputError:
    return Ambiguity(
        f"{name}: the labels make {len(classes):,} classes ({listing(classes, limit=3)}), which "
        "looks like free text, measurements or ids. Name the column of classes with --label. The "
        f"limit is {MAX_CLASSES:,} classes, or {MANY_CLASSES} if annotators hardly ever agree"
        + _if_ratings(classes),
        *([{"kind": "rating"}] if _if_ratings(classes) else []),
    )


def _if_ratings(classes: pl.Series) -> str:
    is_numeric = names.as_text(classes).str.contains(r"^[-+\u2212]?[.,]?\d[\d.,/% e+-]*$")
    return ". If they are ratings, pass --kind rating" * (2 * is_numeric.sum() > len(classes))


def find_in_model(known: pl.Series, found: pl.Series, spelling: Spelling) -> np.ndarray:
    """The position of each class `found` among those that a saved model knows, or -1."""
    code = spelling.find(known, found)
    if len(found) and (code < 0).all():
        raise InputError(
            f"the model knows the classes {listing(known)}, but these answers have "
            f"{listing(found)}; it was fitted on another task"
        )
    return code


def with_gold_classes(
    found: pl.Series, own: pl.Series, spelling: Spelling, notices: list[str], *, strict: bool
) -> tuple[np.ndarray, pl.Series]:
    """The code of each of the gold's `own` classes, and `found` with the new ones at its end."""
    code = spelling.find(found, own)
    new = own.filter(code < 0)
    if not len(new):
        return code, found
    if len(found) + len(new) > MAX_CLASSES:
        raise too_many_classes(own, "gold")
    if strict and len(new) == len(own) > 1:
        raise InputError(
            f"none of the gold labels ({listing(own, limit=4)}) is among the annotators' classes "
            f"({listing(found, limit=4)}); spell them the same way{_if_ratings(own)}"
        )
    notices.append(
        Caution(
            f"adds classes that no annotator chose: {listing(new)}. The crowd counts as wrong on "
            f"those items; if it is a remark, leave them out with --missing {quoted(new[0])}"
        )
    )
    code[code < 0] = len(found) + np.arange(len(new))
    return code, names.concatenated([found, new])
