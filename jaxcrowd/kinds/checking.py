"""What a sample of gold shows about a job's labels, for every kind."""

import dataclasses
import functools

import numpy as np

from jaxcrowd.inference import design
from jaxcrowd.inference.population import Interval, Population
from jaxcrowd.io import names
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, quoted
from jaxcrowd.kinds import accepting, randomness
from jaxcrowd.kinds.estimate import Estimate
from jaxcrowd.kinds.outcomes import Outcome

MIN_GOLD = 10
DRAW_ONE = "`jaxcrowd sample` draws a sheet for an expert, which comes back as --gold"
_SEEN_BEFORE = (
    "if the saved model has learned from this gold, the gold cannot test it and the promise does "
    "not hold; then leave out --model, or use a fresh sample"
)
_NUM_FOLDS = 5
# Real crowds have had from about half to three times the wrong labels that the model expected.
_UNVERIFIED_FACTORS = np.array([0.5, 3.0])


@dataclasses.dataclass(frozen=True)
class Check:
    """A job's answered items, their predictions, and the gold that tests them.

    Attributes:
        predicted: `[I, V]`. If `verified`, a sampled item's row has not seen its own gold.
        known, is_known: The true values `[I, V]`, and the items that have them.
        answered, sampled: `[I]` bool. Figures are about the first; the second check them.
        drawing: How the sample was drawn; None if there is none to rely on.
        why_not: Why the gold that there is gives no guarantee.
        gold_wrong: How many of the sample's labels came out wrong when held out.
        source: `[I]`, the job's item of each row, if an item has several.
    """

    estimate: Estimate
    outcome: Outcome
    predicted: np.ndarray
    known: np.ndarray
    is_known: np.ndarray
    answered: np.ndarray
    sampled: np.ndarray
    drawing: randomness.Drawing | None = None
    why_not: str | None = None
    gold_wrong: int = 0
    source: np.ndarray | None = None

    @property
    def units(self) -> np.ndarray:
        """`[I]`: a number that the rows which were asked, or drawn, together share."""
        if self.drawing is not None:
            return self.drawing.units
        return np.arange(len(self.answered)) if self.source is None else self.source

    @property
    def verified(self) -> bool:
        return self.drawing is not None

    @property
    def num_gold(self) -> int:
        return int(self.sampled.sum())

    @property
    def num_items(self) -> int:
        return int(self.answered.sum())

    @property
    def num_labels(self) -> int:
        return self.num_items * self.confidence.shape[1]

    @property
    def notices(self) -> list[str]:
        if self.drawing is None:
            return [Caution(f"{self.why_not}. {DRAW_ONE}")] if self.why_not else []
        if self.is_known[self.answered].all():
            return ["every answered item has gold"]
        notice = f"figures checked by {count(self.num_gold, 'gold item')}"
        if self.drawing.cluster:
            notice += f", which come in whole sets with one {quoted(self.drawing.cluster)},"
        notice += " hold if those were drawn at random"
        if self.drawing.flaw:
            notice = Caution(f"{notice}, but {self.drawing.flaw}")
        return [notice, *[Caution(_SEEN_BEFORE)] * self.estimate.has_history]

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """`[I, S]`."""
        return self.outcome.confidence(self.predicted).astype(float)

    @functools.cached_property
    def mistakes(self) -> np.ndarray:
        """`[I, S]` bool, on the sample."""
        found = np.zeros(self.confidence.shape, bool)
        rows = self.sampled
        found[rows] = self.outcome.mistakes(self.predicted[rows], self.known[rows])
        return found

    @property
    def is_wrong(self) -> np.ndarray:
        """`[I]`: the sampled items with any mistake."""
        return self.mistakes.sum(1) > 0

    @functools.cached_property
    def population(self) -> Population:
        """Of the items' values."""
        return self._population(self.predicted, self.known, (0.0, 1.0))

    def wrong_labels(self, level: float = 0.95) -> Interval:
        """How many labels are wrong. Those that gold has fixed are right."""
        return self._wrong((1 - self.confidence).sum(1), self.mistakes.sum(1), level)

    def wrong_items(self, level: float = 0.95) -> Interval:
        """How many items have a wrong label."""
        return self._wrong(1 - self.confidence.prod(1), self.is_wrong, level)

    def accept(self, precision: float) -> accepting.Acceptance:
        """The items whose labels can be taken as they are, at this `precision`."""
        tested = np.flatnonzero(self.sampled & self.verified)
        is_thinned = False
        if self.drawing is not None and self.drawing.cluster:
            # The test needs independent items, so it takes one of each set.
            units, is_thinned = self.drawing.units, True
            tested = design.one_of_each(
                units, self.sampled, np.bincount(units[self.answered]).max()
            )
        ranking = accepting.Ranking(
            self.confidence.prod(1),
            self.is_wrong,
            tested,
            self.answered & ~self.is_known,
            is_thinned,
        )
        return accepting.accept(ranking, self.is_known, precision)

    def _wrong(self, expected: np.ndarray, seen: np.ndarray, level: float) -> Interval:
        unchecked = self.answered & ~self.is_known
        if self.verified:
            scale = 0.0, float(max(seen.max(), 1))
            population = self._population(expected[:, None], seen[:, None], scale)
            # The labels come from a fit to all the gold, whose own noise calls for a wider prior.
            found = population.mean(np.flatnonzero(self.answered), is_uniform=True).interval(level)
            ends = np.array(found)[:, 0] * self.num_items - seen.sum()
        else:
            total = expected[unchecked].sum()
            # A count's square root has a standard error of a half.
            roots = np.sqrt(_UNVERIFIED_FACTORS * total)
            roots += np.array([-1, 1]) * design.normal_quantile(level) / 2
            ends = np.array([total, *np.maximum(roots, 0) ** 2])
        per_item = self.confidence.shape[1] if seen.dtype != bool else 1
        return Interval(*ends.clip(0, unchecked.sum() * per_item).round(6).tolist())

    def _population(self, predicted: np.ndarray, known: np.ndarray, scale: tuple) -> Population:
        assert self.drawing is not None
        weights = np.zeros(len(known))
        weights[self.sampled] = 1 / self.drawing.chance[self.sampled]
        units = self.drawing.units
        return Population(predicted, known, self.is_known, weights, units, scale).tuned()


def check(estimate: Estimate, stratum: np.ndarray | None = None, *, shares: bool = False) -> Check:
    """Tests an estimate on its gold. Each `stratum [I]` may have been sampled at its own rate.

    `shares` asks for classes or levels, also where the kind's usual figure is a mean.
    """
    job, outcome = estimate.job, estimate.kind.outcome(estimate, shares=shares)
    predicted, answered = outcome.predicted(estimate), job.num_answers > 0
    if job.gold is None:
        nothing = np.zeros(len(answered), bool)
        known = np.broadcast_to(False, predicted.shape)
        return Check(estimate, outcome, predicted, known, nothing, answered, nothing)
    known, is_known = outcome.known(job.gold, predicted.shape[1])
    eligible = answered & ~is_control(job)
    sampled = eligible & is_known
    found = Check(estimate, outcome, predicted, known, is_known, answered, sampled)
    is_census = found.num_gold == eligible.sum() > 0
    if found.num_gold < MIN_GOLD and not is_census:
        why_not = (
            f"gold gives the whole label of {count(found.num_gold, 'answered item')}, which is too "
            f"few to check anything; that takes at least {MIN_GOLD}, and better 100"
        )
        return dataclasses.replace(found, why_not=why_not)
    drawing = randomness.by_columns(job.item_data, eligible, sampled, stratum)
    held_out = dataclasses.replace(found, predicted=_held_out(found, drawing))
    found = dataclasses.replace(found, gold_wrong=int(held_out.mistakes.sum()))
    drawing = drawing if is_census else _with_flaw(held_out, drawing)
    if drawing.is_plain:
        why_not = f"the {found.num_gold:,} gold items are no random sample, and give no guarantee"
        return dataclasses.replace(found, why_not=f"{why_not}: {drawing.flaw}")
    return dataclasses.replace(found, predicted=held_out.predicted, drawing=drawing)


def is_control(job: Job) -> np.ndarray:
    """`[I]`: an export's control items, where the user's own gold is the sample."""
    if (gold := job.question.known) is None:
        return np.zeros(len(job.items), bool)
    return names.lookup(gold.items.tail(gold.num_controls), job.items) >= 0


def _held_out(found: Check, drawing: randomness.Drawing) -> np.ndarray:
    """The predictions, with those of the sample made without their own gold (cross-fitting)."""
    predicted, rows = np.array(found.predicted), np.flatnonzero(found.sampled)
    if not drawing.cluster and (at_hand := found.outcome.cross_fitted(found.estimate)) is not None:
        predicted[rows] = at_hand[rows]
        return predicted
    units, slot = np.unique(drawing.units[rows], return_inverse=True)
    fold = np.random.RandomState(0).permutation(len(units))[slot] % _NUM_FOLDS
    for items in (rows[fold == number] for number in np.unique(fold)):
        predicted[items] = found.outcome.predicted(found.estimate.without_gold_of(items))[items]
    return predicted


def _with_flaw(found: Check, drawing: randomness.Drawing) -> randomness.Drawing:
    """`found` has the held-out predictions."""
    confidence, sampled = found.confidence.prod(1), found.sampled
    if drawing.flaw:
        return drawing
    if found.is_wrong[sampled].mean() > 0.9 and confidence[sampled].mean() > 0.5:
        flaw = "the crowd is wrong on nearly all of them, as on a list of corrections"
        return drawing._replace(flaw=flaw, is_plain=True)
    if not randomness.by_answers(
        found.estimate, found.predicted, confidence, sampled, drawing
    ).flaw:
        return drawing
    # Holding gold out shifts its predictions a little, so the last word is a fit without any of it.
    blind = found.outcome.predicted(found.estimate.without_gold_of(np.flatnonzero(sampled)))
    confidence = found.outcome.confidence(blind).astype(float).prod(1)
    return randomness.by_answers(found.estimate, blind, confidence, sampled, drawing)
