"""SMILE at low MI and the flow at high MI: Algorithm 1 of Shin and Kim (2024)."""

from dataclasses import dataclass, replace
from numbers import Real
from operator import methodcaller
from typing import ClassVar, override

import numpy as np
from numpy.random import Generator

from .._base import Estimate, MITags, clone_with_seed
from .._callbacks import create_task, delegate_task
from .._data.sample import Sample
from .._migrations import PickledState
from .._stats.seeds import make_rng
from .._typing import Array, RandomSeed, UserInput
from .._validation import POSITIVE_INTEGER, Constraints, Interval
from . import smoothing
from .base import AT_LEAST_TWO, DECAY_RATE, TRAINING_CONSTRAINTS, compute_sample_ceiling
from .config import CONFIG
from .flow import FlowMI
from .migration import upgrade_combined_state
from .references import compare_with_references
from .streaming import StreamingMI
from .variational import SMILE

_CHOICES = ("smile", "average", "flow")  # by twice the flow's weight
_FORWARDED = "batch_size", "max_epochs", "cv", "rank", "device", "callbacks", "verbose"


@dataclass(kw_only=True, repr=False, eq=False)
class CombinedMI(StreamingMI):
    """Choose between SMILE and a flow, or average them.

    SMILE is chosen if the flow exceeds it by less than ``t1`` and its batch estimates
    have a standard deviation under ``t2``. The flow is chosen if the difference is
    ``t1`` or more and that deviation is over ``t3``, or if SMILE is saturated.
    Otherwise the two are averaged.

    Parameters
    ----------
    smile : SMILE, optional
        By default, ``SMILE()``.
    flow : FlowMI, optional
        By default, ``FlowMI()``.
    alpha : float, default=0.99
        The decay of the moving means and variance of a trace.
    t1, t2, t3 : float, default=0.5, 1.0, 0.5
        The thresholds, in nats, meant for batches of 128 rows.
    batch_size, max_epochs, cv, rank, device, callbacks, verbose : optional
        If given, set on both components. See :class:`SMILE`.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of X to treat as categories.
    missing : {"category", "drop"}, default="category"
        Keep a missing value in X as a value of its own, or use complete rows only.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    random_state : int, RandomState or Generator, optional
        Seeds each component that has no seed of its own.

    Attributes
    ----------
    mi_, raw_mi_, stderr_, saturated_, effective_sample_size_
        As for :class:`SMILE`.
    smile_, flow_ : estimator
        The fitted components, each with its own ``history_`` and ``callbacks_``.
    choice_ : {"smile", "flow", "average"}
        What ``mi_`` is. ``fit`` decides on held-out rows; ``partial_fit`` decides anew
        at each step, and this is the last.
    trace_, smoothed_trace_ : ndarray of shape (n_steps,)
        The combined estimate from each training batch, and its moving average.
    choices_ : ndarray of str, of shape (n_steps,)
        The choice at each of those steps.

    Examples
    --------
    >>> from sklearn_mi import CombinedMI
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, Y, truth = make_gaussian(n_features=8, correlation=0.99, random_state=0)
    >>> estimator = CombinedMI(max_epochs=1, random_state=0).fit(X, Y)
    >>> round(truth), round(estimator.mi_), estimator.choice_
    (16, 16, 'flow')
    """

    smile: SMILE | None = None
    flow: FlowMI | None = None
    alpha: float = 0.99
    t1: float = 0.5
    t2: float = 1.0
    t3: float = 0.5
    batch_size: int | None = None
    max_epochs: int | None = None
    cv: UserInput = None
    rank: bool | None = None
    device: UserInput = None
    callbacks: list[UserInput] | None = None
    verbose: int | None = None
    random_state: RandomSeed = None

    _parameter_constraints: ClassVar[Constraints] = TRAINING_CONSTRAINTS | {
        "smile": [SMILE, None],
        "flow": [FlowMI, None],
        "alpha": [DECAY_RATE],
        "t1": [Interval(Real, -np.inf, np.inf, closed="both")],
        "t2": [Interval(Real, 0, np.inf, closed="both")],
        "t3": [Interval(Real, 0, np.inf, closed="both")],
        "batch_size": [AT_LEAST_TWO, None],
        "max_epochs": [POSITIVE_INTEGER, None],
        "rank": ["boolean", None],
        "verbose": ["verbose", None],
    }

    @override
    def __sklearn_tags__(self) -> MITags:
        return replace(super().__sklearn_tags__(), trains_networks=True)

    @override
    def _check_parameters(self) -> None:
        super()._check_parameters()
        for component in filter(None, (self.smile, self.flow)):
            component._check_parameters()

    @override
    def _upgrade_from_version_1(self, state: PickledState) -> None:
        super()._upgrade_from_version_1(state)
        upgrade_combined_state(state)

    @override
    def _fit_constant(self) -> None:
        seed = int(make_rng(self.random_state).integers(2**31))
        self.smile_ = clone_with_seed(self.smile or SMILE(), seed)
        self.flow_ = clone_with_seed(self.flow or FlowMI(), seed)
        self._configure_components()
        empty: Array = np.empty(0)
        self.trace_ = self.smoothed_trace_ = self.choices_ = empty
        self.choice_ = "smile"

    def _configure_components(self) -> None:
        options = {k: v for k in _FORWARDED if (v := getattr(self, k)) is not None}
        for name, component in (("smile", self.smile_), ("flow", self.flow_)):
            component.set_params(**options)
            component._uses_references = False
            component._checkpoint_prefix = f"{self._checkpoint_prefix}{name}_"

    @override
    def _fit(self, sample: Sample) -> Estimate:
        self._fit_constant()
        smile, flow = self.smile_, self.flow_
        fit_component = methodcaller("_fit_sample", sample)
        if delegate_task(create_task(self, "smile"), self, smile, fit_component)[1]:
            flow.set_params(max_epochs=1)  # a stop request; the estimate needs the flow
        delegate_task(create_task(self, "flow"), self, flow, fit_component)
        self._is_constant = not flow.validation_losses_
        self._combine_traces()
        difference, variance = flow.raw_mi_ - smile.raw_mi_, smile.batch_std_**2
        thresholds = self.t1, self.t2, self.t3
        weight = smoothing.choose_flow_weight(difference, variance, thresholds)
        self.choice_ = "flow" if smile.saturated_ else _CHOICES[int(2 * weight)]
        # Both are evaluated on the same rows, so their errors are fully correlated.
        stderr = self._mix_values(smile.stderr_, flow.stderr_)
        value = self._mix_values(smile.raw_mi_, flow.raw_mi_)
        underfitting = self._mix_values(smile.underfitting_, flow.underfitting_)
        estimate = Estimate(value, stderr, flow.saturated_, underfitting)
        if self._is_constant:
            return estimate
        example_count = smile._example_count + flow._example_count
        return compare_with_references(estimate, sample, example_count)

    @override
    def _score(self, sample: Sample) -> float:
        smile, flow = (c._score_sample(sample) for c in (self.smile_, self.flow_))
        return self._mix_values(smile, flow)

    @override
    def _fit_batch(
        self, sample: Sample, rows: Array, is_new: Array, rng: Generator
    ) -> Estimate | None:
        self._configure_components()  # such as device, which may change in a stream
        if self.smile_.batch_size != self.flow_.batch_size:
            raise ValueError("partial_fit needs the same batch_size in smile and flow.")
        row_count = self._seen_rows.row_count
        fit_component = methodcaller("_partial_fit_sample", sample, row_count == 0)
        # The traces must stay aligned, so a stop request cannot skip the flow.
        for name, component in (("smile", self.smile_), ("flow", self.flow_)):
            delegate_task(create_task(self, name), self, component, fit_component)
        self._combine_traces()
        if not len(self.choices_):
            return None
        self.choice_ = str(self.choices_[-1])
        limit = compute_sample_ceiling(sample, row_count)
        value = float(np.clip(self.smoothed_trace_[-1], -limit, limit))
        stderr = smoothing.compute_moving_stderr(self.trace_, self.alpha)
        return Estimate(value, stderr, self.flow_.saturated_)

    def _combine_traces(self) -> None:
        """Set the traces and ``choices_``, from those of the components."""
        step_count = min(len(self.smile_.trace_), len(self.flow_.trace_))
        smile, flow = self.smile_.trace_[:step_count], self.flow_.trace_[:step_count]
        thresholds = self.t1, self.t2, self.t3
        weights = smoothing.compute_flow_weights(smile, flow, self.alpha, thresholds)
        smile_means = smoothing.compute_moving_average(smile, self.alpha)
        weights[smile_means > self.smile_.ceiling_ - CONFIG.ceiling_margin] = 1.0
        self.trace_ = smile + weights * (flow - smile)
        self.smoothed_trace_ = smoothing.compute_moving_average(self.trace_, self.alpha)
        self.choices_ = np.take(_CHOICES, (2 * weights).astype(int))

    def _mix_values(self, smile: float, flow: float) -> float:
        flow_weight = _CHOICES.index(self.choice_) / 2
        return (1 - flow_weight) * smile + flow_weight * flow
