"""The default multi-label method: annotator reliability, then features and label correlations."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.aggregation.canonical import canonical_items
from jaxcrowd.annotations import Array
from jaxcrowd.multilabel.answer_fit import fit_answers
from jaxcrowd.multilabel.answer_model import weigh_answers
from jaxcrowd.multilabel.cells import Cells, index_cells
from jaxcrowd.multilabel.context import as_log_odds, fit_prior, from_other_labels, no_other_label
from jaxcrowd.multilabel.layouts import vote_counts
from jaxcrowd.multilabel.problem import Problem, TagAggregator
from jaxcrowd.numerics.kernel_ridge import out_of_fold
from jaxcrowd.numerics.padding import bucket, pad_rows

_CERTAIN = 30.0  # Log-odds of a gold label.
# While annotators are fitted, each cell's prior moves this many log-odds towards its vote. That
# keeps the latent classes identified where answers are few.
_VOTE_LOG_ODDS = 1.0
_LOGIT_SLOPE = 4.0  # The slope of the logit at a probability of one half.
_NOTICEABLE = 0.05
_MAX_FITTED_CELLS = 1 << 21  # The covariates' weights are fitted to a sample of this size.


class _Auto(TagAggregator):
    def fit(self, problem: Problem) -> tuple[np.ndarray, str]:
        """Describes the covariates that got a weight; the last two are the other labels'."""
        probabilities, weights = self.model_fn(problem)
        text, useful = self.title, weights > _NOTICEABLE
        if useful[-2:].any():
            text += " and how labels go together"
        if len(useful) > 2:
            text += "; the features helped" if useful[:-2].any() else "; the features did not help"
        return probabilities, text


def _fit(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities `[items, classes]`, and the weights of the covariates."""
    problem.require_result_room()
    a = problem.annotations
    rows = -(-bucket(a.num_items * a.num_classes) // a.num_classes)
    rows = min(rows, bucket(a.num_items))
    cells = index_cells(a, num_items=rows, num_annotators=bucket(a.num_annotators))
    yes_rate, vote = _tally(problem, rows)
    gold = pad_rows(problem.gold, rows)
    base, evidence = _answer_evidence(cells, yes_rate, vote, gold, bucket(a.num_annotators))
    informed = problem.answered | gold[: a.num_items].any(axis=1)
    from_features = None
    if problem.features is not None:
        beliefs = np.asarray(_beliefs(base, evidence))[: a.num_items]
        from_features = pad_rows(feature_prediction(problem, beliefs, informed), rows)
    sample = np.arange(rows)
    if evidence.size > _MAX_FITTED_CELLS:
        sample[: a.num_items] = canonical_items(a, problem.gold, problem.features)
        sample = sample[:: -(-evidence.size // _MAX_FITTED_CELLS)]
    informed = pad_rows(informed, rows)
    probabilities, weights = _with_context(base, evidence, informed, sample, from_features)
    return np.array(probabilities)[: a.num_items], np.asarray(weights)


def feature_prediction(problem: Problem, beliefs: np.ndarray, informed: np.ndarray) -> np.ndarray:
    """Each item's probabilities less the mean, predicted leave-one-out from its features."""
    known = informed & problem.has_features
    if known.sum() < 2:
        return np.zeros(beliefs.shape, np.float32)
    features, centred = problem.require_features(), beliefs - beliefs[known].mean(axis=0)
    # The kernel is tuned on a sample.
    order = canonical_items(problem.annotations, problem.gold, features)
    shift = out_of_fold(features[order], centred[order], known[order])[np.argsort(order)]
    return np.where(problem.has_features[:, None], shift, 0).astype(np.float32)


def _tally(problem: Problem, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each class's share of yeses, and each cell's vote: 1, -1, or 0 if unanswered."""
    yeses, answers = vote_counts(problem.annotations)
    total = np.broadcast_to(answers.sum(axis=0, dtype=float), yeses.shape[1])
    said = yeses.sum(axis=0, dtype=float)
    pooled = (said.sum() + 0.5) / (total.sum() + 1)
    yes_rate = np.clip((said + 2 * pooled) / (total + 2), 1e-7, 1 - 1e-4).astype(np.float32)
    # A split vote leans to yes: people overlook labels more often than they invent them.
    vote = np.where(yeses >= answers / 2, np.int8(1), np.int8(-1)) * (answers > 0)
    return yes_rate, pad_rows(vote, rows)


@partial(jax.jit, static_argnames="num_annotators")
def _answer_evidence(
    cells: Cells, yes_rate: Array, vote: Array, gold: Array, num_annotators: int
) -> tuple[jax.Array, jax.Array]:
    """Each class's prior log-odds, and what its own answers or gold say of each cell."""
    prior = jax.nn.sigmoid(jax.scipy.special.logit(yes_rate) + _VOTE_LOG_ODDS * vote)
    prior = jnp.where(gold != 0, gold > 0, prior)
    model = fit_answers(cells, yes_rate, prior, num_annotators=num_annotators).value
    base, evidence = weigh_answers(model, cells, yes_rate, len(vote))
    return base, jnp.where(gold != 0, _CERTAIN * gold, evidence)


@jax.jit
def _beliefs(prior: jax.Array, evidence: jax.Array) -> jax.Array:
    return jax.nn.sigmoid(prior + evidence)


@jax.jit
def _with_context(
    base: jax.Array,
    evidence: jax.Array,
    informed: Array,
    sample: Array,
    from_features: Array | None,
) -> tuple[jax.Array, jax.Array]:
    """Probabilities, and the weights of the covariates."""
    answered, covariates, alone = informed.astype(float), [], base
    if from_features is not None:
        covariates = [as_log_odds(from_features, base), _LOGIT_SLOPE * jnp.asarray(from_features)]
        alone, _ = fit_prior(covariates, base, evidence, answered, sample)
    beliefs = _beliefs(alone, evidence)
    from_labels = from_other_labels(beliefs, _beliefs(base, evidence), answered)
    covariates += [as_log_odds(from_labels, base), _LOGIT_SLOPE * no_other_label(beliefs)]
    prior, weights = fit_prior(covariates, base, evidence, answered, sample)
    # An item without answers has no other labels to go by.
    return _beliefs(jnp.where(informed[:, None], prior, alone), evidence), weights


AUTO = _Auto("auto weighed each annotator's reliability", _fit, uses_features=True)
