"""The default multi-label method: annotator reliability, then features and label correlations."""

import dataclasses
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from jaxcrowd.aggregation.canonical import canonical_items
from jaxcrowd.aggregation.copiers import find_tag_copiers
from jaxcrowd.annotations import Array
from jaxcrowd.dependence.groups import Groups
from jaxcrowd.dependence.twins import hedge
from jaxcrowd.multilabel import context, copies
from jaxcrowd.multilabel.answer_fit import fit_answers
from jaxcrowd.multilabel.answer_model import AnswerModel, weigh_answers
from jaxcrowd.multilabel.answer_sums import AnswerSums, LinkedSums
from jaxcrowd.multilabel.cells import Cells, index_cells
from jaxcrowd.multilabel.chance import Agreement, measure_agreement
from jaxcrowd.multilabel.context import Correlations, PriorFit
from jaxcrowd.multilabel.history import History
from jaxcrowd.multilabel.layouts import vote_counts
from jaxcrowd.multilabel.problem import Problem, TagAggregator, TagFit
from jaxcrowd.numerics.padding import bucket, pad_rows
from jaxcrowd.numerics.smoother import out_of_fold

_CERTAIN = 30.0  # Log-odds of a gold label.
# While annotators are fitted, each cell's prior moves this many log-odds towards its vote. That
# keeps the latent classes identified where answers are few.
_VOTE_LOG_ODDS = 1.0
_NEW_CLASS_NOES = 10.0  # Pseudo-counts: a class that no earlier batch had is probably rare.
_LOGIT_SLOPE = 4.0  # The slope of the logit at a probability of one half.
_NOTICEABLE = 0.05
_MAX_FITTED_CELLS = 1 << 21  # The covariates' weights are fitted to a sample of this size.


class _Auto(TagAggregator):
    def fit(self, problem: Problem) -> TagFit:
        fit = self.model_fn(problem)
        return fit._replace(description=self.title + fit.description)


def _fit(problem: Problem) -> TagFit:
    problem.require_result_room()
    found = find_tag_copiers(problem.annotations)
    groups = Groups(found.group, found.standing)
    fit = _fit_groups(problem, groups)

    def relabel(as_copies: Groups) -> np.ndarray:
        return _fit_groups(problem, as_copies).probabilities

    remedy = "answers from two more annotators would settle it"
    probabilities, doubts = hedge(fit.probabilities, groups, found.twins, relabel, remedy)
    return fit._replace(probabilities=probabilities, warnings=(*fit.warnings, *doubts))


def _fit_groups(problem: Problem, groups: Groups) -> TagFit:
    history = None if problem.history is None else History.of(problem.history)
    problem, groups = _with_copiers_once(problem, groups, history)
    a = problem.annotations
    rows = -(-bucket(a.num_items * a.num_classes) // a.num_classes)
    rows = min(rows, bucket(a.num_items))
    votes, yes_rate, vote = _tally(problem, history)
    agreement, judged = _agreement(problem, yes_rate, history)
    if judged.is_near_chance:
        vote[:] = 0  # It would lend skill to those who guess.
    base, evidence, answers = _weigh(problem, yes_rate, pad_rows(vote, rows), history)
    probabilities, correlations, prior = _add_context(problem, base, evidence, history)
    if (trust := judged.trust) < 1:
        probabilities *= trust
        probabilities += (1 - trust) * yes_rate
    num_counted = np.bincount(a.annotator, minlength=a.num_annotators)
    num_counted += 0 if history is None else history.num_counted
    state = History(votes, groups, num_counted, agreement, answers, correlations, prior.last(2))
    description = _describe(np.asarray(prior.weights), groups)
    warnings = (judged.warning(),) if trust < 1 else ()
    return TagFit(probabilities, description, state.arrays(), groups, warnings)


def _describe(weights: np.ndarray, groups: Groups) -> str:
    """Names the covariates that got a weight, of which the last two are the other labels'."""
    text, useful = "", weights > _NOTICEABLE
    if useful[-2:].any():
        text += " and how labels go together"
    if len(useful) > 2:
        text += "; the features helped" if useful[:-2].any() else "; the features did not help"
    if (groups.group >= 0).any():
        text += f". {groups.sentence}"
    return text


def _with_copiers_once(
    problem: Problem, groups: Groups, history: History | None
) -> tuple[Problem, Groups]:
    if history is not None:
        groups = history.groups.joined(groups)
    a = copies.count_once(problem.annotations, groups)
    if history is not None:
        stand_in = groups.stand_ins(history.num_counted)
        a = dataclasses.replace(a, annotator=stand_in[a.annotator])
    return problem._replace(annotations=a), groups


def _tally(problem: Problem, history: History | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each class's yeses and answers, its share of yeses, and each cell's vote, -1 to 1."""
    yeses, answers = vote_counts(problem.annotations)
    total = np.broadcast_to(answers.sum(axis=0, dtype=float), yeses.shape[1])
    votes = np.stack([yeses.sum(axis=0, dtype=float), total])
    if history is not None:
        is_new = (history.votes[1] == 0) & (total > 0)
        votes = history.votes + (problem.learn | is_new) * votes
        votes[1] += _NEW_CLASS_NOES * is_new
    said, total = votes
    pooled = (said.sum() + 0.5) / (total.sum() + 1)
    yes_rate = np.clip((said + 2 * pooled) / (total + 2), 1e-7, 1 - 1e-4).astype(np.float32)
    vote = np.where(yeses > answers / 2, np.float16(1), np.float16(-1))
    # A split vote leans to yes: people overlook labels more often than they invent them. That
    # fades as a class's share goes from 40% to a half, where it is a question of yes or no.
    np.copyto(vote, np.clip(5 - 10 * yes_rate, 0, 1), where=yeses == answers / 2)
    # A lone answer must not confirm itself.
    return votes, yes_rate, vote * (answers > 1)


def _agreement(
    problem: Problem, yes_rate: np.ndarray, history: History | None
) -> tuple[Agreement, Agreement]:
    """The sums of all batches, and those by which to judge this one."""
    batch = measure_agreement(problem.annotations, yes_rate, problem.gold)
    if history is None:
        return batch, batch
    total = jax.tree.map(np.add, history.agreement, batch)
    # A good record does not vouch for a batch that shows the crowd to have stopped agreeing.
    stopped = batch.trust < 1 and not history.agreement.is_near_chance
    return total, batch if stopped else total


def _weigh(
    problem: Problem, yes_rate: np.ndarray, vote: np.ndarray, history: History | None
) -> tuple[jax.Array, jax.Array, LinkedSums]:
    """The result of `_answer_evidence`, with as many rows as `vote`, and the sums to keep."""
    a, size = problem.annotations, bucket(problem.annotations.num_annotators)
    earlier = None if history is None else history.answers
    cells = index_cells(
        a,
        num_items=len(vote),
        num_annotators=size,
        earlier_links=None if earlier is None else earlier.keys(a.num_classes),
        keep_implied=earlier is not None and earlier.sums.annotator_exposure is not None,
    )
    padded = None if earlier is None else earlier.padded(len(cells.link_class), size)
    gold = pad_rows(problem.gold, len(vote))
    base, evidence, model, sums = _answer_evidence(
        cells, yes_rate, vote, gold, padded, num_annotators=size, learn=problem.learn
    )
    return base, evidence, LinkedSums.of(sums, model, cells, a)


def _add_context(
    problem: Problem, base: jax.Array, evidence: jax.Array, history: History | None
) -> tuple[np.ndarray, Correlations, PriorFit]:
    """The result of `_with_context`, without padding."""
    a, rows = problem.annotations, len(evidence)
    informed = problem.answered | problem.gold.any(axis=1)
    from_features = None
    if problem.features is not None:
        beliefs = np.asarray(_beliefs(base, evidence))[: a.num_items]
        from_features = pad_rows(feature_prediction(problem, beliefs, informed), rows)
    sample = np.arange(rows)
    if evidence.size > _MAX_FITTED_CELLS:
        sample[: a.num_items] = canonical_items(a, problem.gold, problem.features)
        sample = sample[:: -(-evidence.size // _MAX_FITTED_CELLS)]
    earlier = (None, None) if history is None else (history.correlations, history.prior)
    # What features say is not saved, so their weights are always fitted to the batch.
    learn = problem.learn or from_features is not None
    probabilities, correlations, prior = _with_context(
        base, evidence, pad_rows(informed, rows), sample, from_features, *earlier, learn=learn
    )
    return np.array(probabilities)[: a.num_items], correlations, prior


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


@partial(jax.jit, static_argnames=("num_annotators", "learn"))
def _answer_evidence(
    cells: Cells,
    yes_rate: Array,
    vote: Array,
    gold: Array,
    history: AnswerSums | None,
    *,
    num_annotators: int,
    learn: bool,
) -> tuple[jax.Array, jax.Array, AnswerModel, AnswerSums]:
    """Each class's prior log-odds, what its own answers or gold say of each cell, and the fit."""
    prior = jax.nn.sigmoid(jax.scipy.special.logit(yes_rate) + _VOTE_LOG_ODDS * vote)
    prior = jnp.where(gold != 0, gold > 0, prior)
    model, sums = fit_answers(
        cells, yes_rate, prior, num_annotators=num_annotators, history=history, learn=learn
    ).value
    base, evidence = weigh_answers(model, cells, yes_rate, sums.num_answers, len(vote))
    return base, jnp.where(gold != 0, _CERTAIN * gold, evidence), model, sums


@jax.jit
def _beliefs(prior: jax.Array, evidence: jax.Array) -> jax.Array:
    return jax.nn.sigmoid(prior + evidence)


@partial(jax.jit, static_argnames="learn")
def _with_context(
    base: jax.Array,
    evidence: jax.Array,
    informed: Array,
    sample: Array,
    from_features: Array | None,
    correlations: Correlations | None,
    fit: PriorFit | None,
    *,
    learn: bool,
) -> tuple[jax.Array, Correlations, PriorFit]:
    """Probabilities, and the two states: as they were, or with this batch if it is to `learn`."""
    answered, covariates, alone = informed.astype(float) * learn, [], base
    if from_features is not None:
        covariates = [
            context.as_log_odds(from_features, base),
            _LOGIT_SLOPE * jnp.asarray(from_features),
        ]
        of_features = context.fit_prior(covariates, base, evidence, answered, sample)
        alone = context.prior_log_odds(covariates, base, of_features)
    beliefs, targets = _beliefs(alone, evidence), _beliefs(base, evidence)
    correlations = context.correlate(beliefs, targets, answered, correlations)
    from_labels = context.from_other_labels(beliefs, targets, answered, correlations)
    covariates += [
        context.as_log_odds(from_labels, base),
        _LOGIT_SLOPE * context.no_other_label(beliefs),
    ]
    if learn or fit is None:
        fit = context.fit_prior(covariates, base, evidence, answered, sample, fit)
    # A class that the fit has never met has no mean to measure its covariates from.
    prior = jnp.where(fit.num_items[-1] > 0, context.prior_log_odds(covariates, base, fit), base)
    # An item without answers has no other labels to go by.
    return _beliefs(jnp.where(informed[:, None], prior, alone), evidence), correlations, fit


AUTO = _Auto("auto weighed each annotator's reliability", _fit, uses_features=True)
