"""Variational lower bounds, from a critic of true and mismatched pairs."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from numbers import Real
from typing import override

import numpy as np
from numpy.random import Generator

from .._typing import UserInput
from .._validation import POSITIVE_INTEGER, Interval, StrOptions
from .base import DECAY_RATE
from .config import CONFIG
from .docs import inherit_docstring
from .encoding import Data, Encodings
from .folds import Fold
from .sequential import SequentialMI
from .state import NetworkState
lazy from .networks import bounds, critics
lazy from .networks.training import Trainer
lazy from .networks.variational import Negatives, VariationalNetwork

# The fields of Negatives, by whether the critic is separable: it then scores all pairs
# in one matrix product, where any other takes time for each pair.
_DEFAULT_NEGATIVES = {True: (None, 2047, 2048), False: (7, 127, 128)}
_PAPER_BATCH_SIZE = 128  # the thresholds of Algorithm 1 assume it
_MAX_STD_BATCHES = 16


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class VariationalMI(SequentialMI):
    """A critic, and the bound that a subclass creates.

    Parameters
    ----------
    critic : {"separable", "joint"}, torch module or callable, default="separable"
        ``"separable"`` is an inner product of two networks, so negatives are cheap;
        against one column of labels it is a softmax classifier's log q(y | x) / q(y).
        ``"joint"`` is one network on each pair. A custom module is copied, and called
        as ``critic(x, y)`` on paired rows, with one float for each column; it returns
        a score for each row. A callable builds one from the two column counts.
    n_negatives : int, optional
        The number of other rows' y that each x is paired with; in training, at most
        the rest of the batch. By default a separable critic trains on the whole batch
        and is evaluated on 2,047; any other trains on 7 and is evaluated on 127.
    {parameters}

    Attributes
    ----------
    {attributes}
    batch_std_ : float
        After ``fit``, the standard deviation of estimates from 128 held-out rows.
    """

    critic: UserInput = "separable"
    n_negatives: int | None = None

    _parameter_constraints = SequentialMI._parameter_constraints | {
        "critic": [StrOptions({"separable", "joint"}), callable],
        "n_negatives": [POSITIVE_INTEGER, None],
    }

    def _create_bound(self) -> bounds.DVBound:
        raise NotImplementedError

    def _choose_negatives(self) -> Negatives:
        default = Negatives(*_DEFAULT_NEGATIVES[self.critic == "separable"])
        if self.n_negatives is None:
            return default
        size = min(self.n_negatives + 1, max(default.block_size, self.batch_size))
        size = max(_PAPER_BATCH_SIZE, size)
        return Negatives(self.n_negatives, self.n_negatives, size)

    @override
    def _build_network(self, state: NetworkState, rng: Generator) -> VariationalNetwork:
        x, y = encodings = state.encodings
        is_label = y.column_count == len(y.atoms) == 1 and not y.is_continuous.any()
        architecture = self._make_architecture(rng)
        quadratic = None
        critic: critics.Critic
        if callable(self.critic):
            critic = critics.CustomCritic(encodings, self.critic)
        elif self.critic == "separable" and is_label:
            critic = critics.SoftmaxCritic(encodings, architecture)
        else:
            is_joint = self.critic == "joint"
            create_critic = critics.JointCritic if is_joint else critics.SeparableCritic
            critic = create_critic(encodings, architecture)
            if self.gaussian_start and x.value_count and y.value_count:
                quadratic = critics.QuadraticCritic(encodings)
        bound, negatives = self._create_bound(), self._choose_negatives()
        return VariationalNetwork(critic, quadratic, bound, negatives)

    @override
    def _store_diagnostics(self, trainer: Trainer, data: Data, fold: Fold) -> None:
        super()._store_diagnostics(trainer, data, fold)
        batch_count = max(1, len(fold.test) // _PAPER_BATCH_SIZE)
        batches = np.array_split(fold.test, batch_count)[:_MAX_STD_BATCHES]
        estimates = (trainer.module_.estimate_pointwise(data, b) for b in batches)
        self.batch_std_ = float(np.std([e.values.mean() for e in estimates]))

    @override
    def _fit_constant(self) -> None:
        super()._fit_constant()
        self.batch_std_ = 0.0

    @override
    def _should_swap_variables(self, encodings: Encodings) -> bool:
        return not callable(self.critic) and super()._should_swap_variables(encodings)

    @override
    def _seed_torch(self, rng: Generator) -> AbstractContextManager[None]:
        return critics.seed_torch(rng) if callable(self.critic) else nullcontext()


@inherit_docstring
class DV(VariationalMI):
    """The Donsker-Varadhan bound: mean f(x, y) - log mean exp f(x, y').

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn_mi import DV
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, y, truth = make_gaussian(5000, correlation=0.75, random_state=0)
    >>> abs(DV(max_epochs=1, random_state=0).fit(X, y).mi_ - truth) < 0.05
    True
    """

    @override
    def _create_bound(self) -> bounds.DVBound:
        return bounds.DVBound()


@inherit_docstring
class NWJ(VariationalMI):
    """The Nguyen-Wainwright-Jordan bound: mean f(x, y) - mean exp(f(x, y') - 1).

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn_mi import NWJ
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, y, truth = make_gaussian(5000, correlation=0.75, random_state=0)
    >>> abs(NWJ(max_epochs=1, random_state=0).fit(X, y).mi_ - truth) < 0.05
    True
    """

    @override
    def _create_bound(self) -> bounds.DVBound:
        return bounds.NWJBound()


@inherit_docstring
class InfoNCE(VariationalMI):
    """The contrastive bound: how well the critic identifies the true y among N.

    It cannot exceed log N, which is ``ceiling_``. Within a nat of that, it sets
    ``saturated_`` and warns.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn_mi import InfoNCE
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, y, truth = make_gaussian(5000, correlation=0.75, random_state=0)
    >>> abs(InfoNCE(max_epochs=1, random_state=0).fit(X, y).mi_ - truth) < 0.05
    True
    """

    @override
    def _create_bound(self) -> bounds.DVBound:
        return bounds.InfoNCEBound()

    @override
    def _is_near_ceiling(self, value: float, ceiling: float) -> bool:
        # With few negatives the ceiling is under the 1 nat that the shared rule needs.
        return value > max(ceiling - 1, ceiling / 2)


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class MINE(VariationalMI):
    """The Donsker-Varadhan bound, trained with a less biased gradient.

    The gradient divides its term of the negatives by a moving average of their mean
    exponential. The term of the true pairs gets the same factor, so that the scores do
    not drift upward at high MI. ``partial_fit`` with ``gaussian_start=False`` omits
    that factor, as the paper does.

    Parameters
    ----------
    ema_decay : float, default=0.9
        The decay of the moving average in the gradient's denominator.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn_mi import MINE
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, y, truth = make_gaussian(5000, correlation=0.75, random_state=0)
    >>> abs(MINE(max_epochs=1, random_state=0).fit(X, y).mi_ - truth) < 0.05
    True
    """

    ema_decay: float = 0.9

    _parameter_constraints = VariationalMI._parameter_constraints | {
        "ema_decay": [DECAY_RATE],
    }

    @override
    def _create_bound(self) -> bounds.DVBound:
        is_in_fit = not self._state.networks  # a stream stores its state beforehand
        return bounds.MINEBound(
            self.ema_decay,
            is_shift_invariant=is_in_fit or self.gaussian_start,
            max_excess=CONFIG.max_average_excess if is_in_fit else np.inf,
        )


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class SMILE(VariationalMI):
    """The Donsker-Varadhan value with clipped negatives, which reduces its variance.

    The critic is trained as a classifier, with the Jensen-Shannon loss.

    Parameters
    ----------
    tau : float, optional
        The scores of negatives are clipped to [-tau, tau]. A small value biases a good
        critic upward, by as much as tau. By default it is about the highest score of
        the true pairs, at least 5, so that no single negative can outweigh the rest.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn_mi import SMILE
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, y, truth = make_gaussian(5000, correlation=0.75, random_state=0)
    >>> abs(SMILE(max_epochs=1, random_state=0).fit(X, y).mi_ - truth) < 0.05
    True
    """

    tau: float | None = None

    _parameter_constraints = VariationalMI._parameter_constraints | {
        "tau": [Interval(Real, 0, np.inf, closed="both"), None],
    }

    @override
    def _create_bound(self) -> bounds.DVBound:
        return bounds.SMILEBound(self.tau)
