"""`CrowdClassifier`: `fit` in scikit-learn's conventions."""

from typing import Any, Self

import flax.linen as nn
import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from jaxcrowd.api.fit import fit
from jaxcrowd.autofit.task import ClassTask
from jaxcrowd.errors import InputError
from jaxcrowd.features.tables import ItemFeatures, read_features
from jaxcrowd.io import names
from jaxcrowd.io.answers.classes import Spelling
from jaxcrowd.io.formats import frames, sources
from jaxcrowd.io.layouts import columns
from jaxcrowd.io.notices import listing
from jaxcrowd.kinds import kind_of, read_job
from jaxcrowd.kinds.base import Kind
from jaxcrowd.learning.method import Method


class CrowdClassifier(ClassifierMixin, BaseEstimator):
    """A classifier trained on several annotators' answers; works with `clone` and `Pipeline`.

    `y` is a matrix with a row for each row of `X` and a column for each annotator, in which NaN,
    None or `missing` is no answer; or a long table of item, annotator and label, whose items are
    row numbers of `X` or, if `X` is a pandas frame, the labels of its index.

    Args:
        method, network, num_epochs: As for `jaxcrowd.fit`.
        kind: "choice" (the default), or "tags", for which `predict` gives a 0 or 1 for each class.
            Ratings and pairs have no classes, so need `jaxcrowd.fit`.
        multilabel: The same as `kind="tags"`.
        missing: A label that means no answer, such as -1.
        random_state: The seed.

    Attributes:
        classes_: The classes, in the order of the columns of `predict_proba`.
        estimated_accuracy_: An estimate from held-out items.
        classifier_: The `Classifier`, which can be saved.
    """

    kind: str | None = None  # For an estimator that was pickled without it.

    def __init__(
        self,
        *,
        method: str | Method = "auto",
        network: nn.Module | None = None,
        num_epochs: int | None = None,
        kind: str | None = None,
        multilabel: bool = False,
        missing: object = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.network = network
        self.num_epochs = num_epochs
        self.kind = kind
        self.multilabel = multilabel
        self.missing = missing
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        seed = self.random_state
        options: Any = {"kind": self.kind, "multilabel": self.multilabel, "missing": self.missing}
        _check_classes(kind_of(options))
        if sources.is_path(y) or frames.is_frame(y):
            _check_classes(_detected(y, options))
        self.classifier_ = fit(
            _answers(X, y),
            _features(X, keyed=_is_long(y)),
            method=self.method,
            network=self.network,
            num_epochs=self.num_epochs,
            seed=int(np.random.default_rng().integers(2**31)) if seed is None else seed,
            **options,
        )
        self.classes_ = np.array(self.classifier_.classes)
        self.estimated_accuracy_ = self.classifier_.estimated_accuracy
        self.n_features_in_ = int(np.prod(np.shape(X)[1:]))
        if frames.is_frame(X):
            self.feature_names_in_ = np.array([str(title) for title in X.columns], object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.classifier_.predict_proba(_features(X, keyed=False))

    def predict(self, X: Any) -> np.ndarray:
        task_type = kind_of({"kind": self.kind, "multilabel": self.multilabel}).task_type()
        return task_type.labels(self.predict_proba(X), self.classes_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on true labels; given a matrix of answers, the share that it agrees with."""
        if _is_long(y):
            raise InputError("score takes true labels or a matrix of answers, not a long table")
        predicted = self.predict(X)
        if np.ndim(y) <= predicted.ndim:  # Answers have one more axis, for the annotators.
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        job = read_job(_answers(X, y), missing=self.missing)
        item, label = job.annotations.item, job.annotations.label
        given = Spelling().find(pl.Series(self.classifier_.classes), job.classes)[label]
        row = job.items.to_numpy()[item]
        weights = None if sample_weight is None else np.asarray(sample_weight)[row]
        agrees = (given >= 0) & (self.classes_[given] == predicted[row])
        return float(np.average(agrees, weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _check_classes(kind: Kind) -> None:
    if not issubclass(task := kind.task_type(), ClassTask):
        raise InputError(
            f"CrowdClassifier predicts classes, and {kind.title} answers have none; "
            f"jaxcrowd.fit(answers, features, kind={kind.name!r}) learns a {task.noun} from them"
        )


def _detected(y: Any, options: Any) -> Kind:
    """The kind that a table's own columns show, if it can be read as it stands."""
    try:
        return read_job(y, **options).kind
    except InputError:  # It may yet be a matrix; if not, `fit` says what is wrong.
        return kind_of(options)


def _is_long(y: Any) -> bool:
    if sources.is_path(y):
        return True
    if not frames.is_frame(y) or len(np.shape(y)) != 2:
        return False
    table = frames.from_frame(y, "y")
    return all(columns.candidates(table, role) for role in ("item", "annotator"))


def _answers(X: Any, y: Any) -> Any:
    """A long table as it is; anything else as a matrix whose rows go with those of `X`."""
    if y is None:
        raise InputError("CrowdClassifier requires y to be passed, but the target y is None")
    if _is_long(y):
        return y
    if len(y) != np.shape(X)[0]:
        raise InputError(
            f"X has {np.shape(X)[0]} rows and y has {len(y)}. A matrix of answers needs a row for "
            "each row of X; a long table needs the columns item, annotator and label"
        )
    return np.asarray(y, object) if frames.is_frame(y) else y


def _features(X: Any, *, keyed: bool) -> Any:
    """Every column of a frame is a feature, whatever its name; only an index names the rows."""
    if not frames.is_frame(X):
        return X
    titles = [str(title) for title in X.columns]
    cells = frames.from_frame(X.reset_index(drop=True) if frames.is_pandas(X) else X, "X").frame
    if text := [
        title for title, dtype in zip(titles, cells.dtypes, strict=True) if dtype == pl.String
    ]:
        raise InputError(f"the columns {listing(text)} of X are text; encode them as numbers first")
    read = read_features(cells.cast(pl.Float32).to_numpy())
    items = None
    if keyed and frames.is_pandas(X):
        if not X.index.is_unique:
            raise InputError("the index of X repeats labels, so cannot name the items of y")
        items = names.tidy(frames.series_of(X.index.tolist()))
    return ItemFeatures(read.values, items, titles, "X", read.notices)
