"""What fits in memory, decided before anything is allocated."""

from jaxcrowd.annotations import Annotations
from jaxcrowd.errors import InputError

# In float32 values. A model holds a handful of arrays of its largest size.
_MAX_PROBABILITIES = 400_000_000
_MAX_MATRICES = 50_000_000
_MAX_LAYERED = 4_000_000
_MAX_SUBTYPES = 200_000_000
_SUBTYPES, _RESTARTS = 10, 8


def matrices_fit(annotations: Annotations) -> bool:
    """Whether there is room for a confusion matrix for each annotator."""
    return _matrix_values(annotations) <= _MAX_MATRICES


def layers_fit(annotations: Annotations) -> bool:
    """Whether `auto` can afford the matrices, which it goes over many times an iteration."""
    return _matrix_values(annotations) <= _MAX_LAYERED


def ebcc_restarts(annotations: Annotations) -> int:
    """How many restarts there is room for side by side; 0 if not even for one."""
    values = annotations.num_items * annotations.num_classes + _matrix_values(annotations)
    return min(_MAX_SUBTYPES // max(values * _SUBTYPES, 1), _RESTARTS)


def check(annotations: Annotations, method: str) -> None:
    """Refuses a job that is too large for `method`."""
    sizes = (
        f"{annotations.num_items:,} items, {annotations.num_annotators:,} annotators and "
        f"{annotations.num_classes:,} classes"
    )
    rows = max(annotations.num_items, annotations.num_annotators)
    if rows * annotations.num_classes > _MAX_PROBABILITIES:
        raise InputError(
            f"{sizes} need more than {_MAX_PROBABILITIES:,} probabilities, which is the limit: "
            "check that the label column holds classes, or split the job into batches"
        )
    if (method == "minimax_entropy" and not matrices_fit(annotations)) or (
        method == "ebcc" and not ebcc_restarts(annotations)
    ):
        raise InputError(
            f"{sizes} are too many for {method}, which keeps confusion matrices for every "
            "annotator: use auto, one_coin, mace, glad or bwa"
        )


def _matrix_values(annotations: Annotations) -> int:
    return max(annotations.num_annotators, 32) * annotations.num_classes**2
