"""Whether multi-label answers agree more than chance, measured without a model of the annotators.

An answer's residual is its yes (1) or no (0), less its class's share of yeses scaled by how much
its annotator ticks. Kappa is the mean product of two residuals on one item and class, divided by
what perfect agreement would give.
"""

from typing import NamedTuple

import numpy as np

from jaxcrowd.annotations import MultiLabelAnnotations
from jaxcrowd.multilabel.layouts import vote_counts

# Trust falls as the upper bound on kappa goes from the second of these to the first ...
_NEAR_CHANCE, _ABOVE_CHANCE = 0.1, 0.2
# ... unless an answer's kappas with the other answers, or with gold, provably add up to this.
_ENOUGH_SUPPORT = 0.3
_MIN_TRUST = 0.05  # Keeps the ranking of the items.
# Standard errors in a bound: for the crowd, and for the best of many annotators.
_CROWD_ERRORS, _ANNOTATOR_ERRORS = 2.5, 4.0
_PSEUDO_TICKS = 5.0
PEERS, GOLD = range(2)


class Agreement(NamedTuple):
    """Sums that add up over batches. With v = p (1 - p), for a class's share of yeses p:

    Attributes:
        products: `[peers or gold, annotators]`, of an answer's residual and another's, or gold's.
        perfect: The sum of v over those pairs.
        noise: The sum of v ** 2 over them: the variance of `products` under chance.
        compared: The sum of v over the answers that are in such a pair.
        num_items: With two answers or more.
    """

    products: np.ndarray
    perfect: np.ndarray
    noise: np.ndarray
    compared: np.ndarray
    num_items: np.ndarray

    @property
    def kappa(self) -> float:
        return float(self.products[PEERS].sum() / max(self.perfect[PEERS].sum(), 1e-9))

    @property
    def is_near_chance(self) -> bool:
        return self._highest_kappa < _NEAR_CHANCE

    @property
    def trust(self) -> float:
        """The weight of a model of the annotators against the shares of yeses, up to 1.

        It is 1 also where the answers are too few to show that agreement is near chance.
        """
        possible = (self._highest_kappa - _NEAR_CHANCE) / (_ABOVE_CHANCE - _NEAR_CHANCE)
        proven = np.sqrt(self._lowest_support / _ENOUGH_SUPPORT)
        return float(np.clip(max(possible, proven), _MIN_TRUST, 1))

    @property
    def _highest_kappa(self) -> float:
        products, perfect, noise, _ = self._of_crowd()[:, PEERS]
        if not perfect:
            return 1.0
        most = products + _CROWD_ERRORS * _error(_NEAR_CHANCE * perfect, perfect, noise)
        # Shares of yeses that come from few items absorb some of the agreement.
        return float(most / perfect + 1 / max(float(self.num_items), 1))

    @property
    def _lowest_support(self) -> float:
        """A lower bound on an answer's summed kappas, for the crowd or its best annotator."""

        def least(sums: np.ndarray, num_errors: float) -> float:
            products, perfect, noise, compared = sums
            bound = products - num_errors * _error(np.abs(products), perfect, noise)
            return np.max(bound / np.maximum(compared, 1e-9), initial=0)

        # Somebody who is reliably wrong is informative too.
        own = np.stack([np.abs(self.products), *self[1:4]])
        return max(least(self._of_crowd(), _CROWD_ERRORS), least(own, _ANNOTATOR_ERRORS))

    def _of_crowd(self) -> np.ndarray:
        """`[field, peers or gold]`. The annotators' sums hold each pair of peers twice."""
        return np.sum(self[:4], axis=2) / [2, 1]

    def warning(self) -> str:
        return (
            f"the annotators agree about as often as chance (kappa {round(self.kappa, 2) + 0:.2f})"
            ", so the probabilities were moved towards each class's share of yeses. Gold labels "
            "(--gold) would show whether anybody is right; clearer instructions may raise agreement"
        )


def _error(products: np.ndarray, perfect: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The standard error of a sum of products with that mean. For a rare class it is Poisson's."""
    return np.sqrt(noise + products * np.maximum(1 - 4 * noise / np.maximum(perfect, 1e-9), 0))


def measure_agreement(
    a: MultiLabelAnnotations, yes_rate: np.ndarray, gold: np.ndarray
) -> Agreement:
    """From unpadded answers, without spelling out the implied noes."""
    item, who, yes = a.item[a.pair], a.annotator[a.pair], a.value > 0
    shape, size, rate = (a.num_items, a.num_classes), a.num_annotators, yes_rate.astype(float)
    variance = rate * (1 - rate)

    def over_answers(of_cells: np.ndarray | float, of_classes: np.ndarray) -> np.ndarray:
        of_cells = np.broadcast_to(of_cells, shape)
        if a.untagged_is_no:
            of_items = np.einsum("ik,k->i", of_cells, of_classes)
            return np.bincount(a.annotator, of_items[a.item], size)
        return np.bincount(who, of_cells[item, a.label] * of_classes[a.label], size)

    def sums(residuals: np.ndarray, partners: np.ndarray) -> np.ndarray:
        products = np.bincount(who, yes * residuals[item, a.label], size)
        products = products - scale * over_answers(residuals, rate)
        weights = (partners, variance), (partners, variance**2), (partners > 0, variance)
        return np.stack([products, *(over_answers(*each) for each in weights)])

    ticks = np.bincount(who, yes, size)
    scale = (ticks + _PSEUDO_TICKS) / (over_answers(1.0, rate) + _PSEUDO_TICKS)
    residuals, answers = vote_counts(a)
    if a.untagged_is_no:
        residuals -= np.bincount(a.item, scale[a.annotator], shape[0])[:, None] * rate
    else:
        np.subtract.at(residuals, (item, a.label), (scale[who] * rate[a.label]).astype(np.float32))
    peers = sums(residuals, np.maximum(answers - 1, 0))
    # That took each answer with itself too.
    peers[0] -= ticks - 2 * scale * np.bincount(who, yes * rate[a.label], size)
    peers[0] -= scale**2 * over_answers(1.0, rate**2)
    peers[0] *= peers[1] > 0
    with_gold = np.zeros_like(peers)
    if gold.any():
        known = gold != 0
        mean = ((gold > 0).sum(axis=0) + rate) / (known.sum(axis=0) + 1)
        with_gold = sums(known * ((gold > 0) - mean.astype(np.float32)), known)
    num_items = np.asarray((answers > 1).any(axis=1).sum(), float)
    products, perfect, noise, compared = np.stack([peers, with_gold], axis=1)
    return Agreement(products, perfect, noise, compared, num_items)
