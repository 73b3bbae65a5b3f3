"""The public AutoMI estimator."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypedDict, override

from .._base import BaseMI, Estimate, MITags
from .._data.sample import Sample
from .._edge.codes import allow_for_codes
from .._edge.estimator import EDGE
from .._stats.seeds import resolve_seed
from .._typing import RandomSeed, UserInput
from .._validation import POSITIVE_REAL
from .candidates import CandidateEstimators, get_estimate
from .selection import describe_agreement, make_zero_estimate, select_estimate


class CandidateReport(TypedDict):
    """One value of the public ``estimates_``."""

    mi: float
    stderr: float
    seconds: float
    verdict: str


@dataclass(kw_only=True, repr=False, eq=False)
class AutoMI(BaseMI):
    """Run the estimators that suit the data, and keep the best supported estimate.

    :class:`EDGE`, :class:`GaussianCopula` and :class:`KSG` handle one-column pairs
    and dense tables in milliseconds, without loading torch. Other data goes on
    to :class:`EmbeddingMI`, which compresses wide variables. If the MI is high, or the
    columns are bins of spectra, density models follow: a mixture of Gaussians, and
    :class:`AutoregressiveMI`. Of the estimates that pass a test of independence, the
    one whose 95% interval has the highest lower end is chosen. If none passes, the
    result is exactly 0. See :doc:`/choosing` and :doc:`/wide-data`.

    Parameters
    ----------
    max_time : float, optional
        Seconds to spend. Networks stop, or are left out, to keep to it. It does not
        cut short EDGE, GaussianCopula or the first import of torch. Once it stops a
        network, the result depends on the speed of the machine.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns of X to treat as labels.
    missing : {"category", "drop"}, default="category"
        Whether a missing value in X is a value of its own, or its row is left out.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`.
    block_size : int, optional
        Rows this far apart are independent. By default it is estimated; 1 ignores the
        order of the rows. See :doc:`/time-series`.
    device : str or torch.device, default="cpu"
        Where to train the networks.
    verbose : int, default=0
        Show a progress bar for each network.
    random_state : int, RandomState or Generator, optional
        Seeds the estimators. None is the same as 0.

    Attributes
    ----------
    mi_ : float
        The estimate in nats, never negative.
    raw_mi_ : float
        The same before clipping at 0.
    stderr_ : float
        The chosen estimator's standard error, widened by any higher estimate.
    underfitting_ : float
        The nats that more rows would plausibly add. It raises the interval's upper end.
    saturated_ : bool
        Whether the estimate is about the most that this many rows can show.
    effective_sample_size_ : float
        The number of independent rows that the data is worth.
    estimates_ : dict
        For the name of each estimator that ran, a dict of its unclipped ``"mi"``, its
        ``"stderr"``, its ``"seconds"``, and the ``"verdict"`` on it in words.
        ``pandas.DataFrame(model.estimates_).T`` shows it as a table.
    best_estimator_ : estimator
        The chosen estimator, fitted. ``score`` evaluates new rows with it.

    Examples
    --------
    >>> from sklearn_mi import AutoMI
    >>> from sklearn_mi.datasets import make_sine
    >>> X, y, truth = make_sine(5000, noise=0.5, random_state=0)
    >>> model = AutoMI().fit(X, y)
    >>> low, high = model.confidence_interval()
    >>> low < truth < high
    True
    >>> {name: row["verdict"] for name, row in model.estimates_.items()}
    {'EDGE': 'chosen', 'GaussianCopula': 'lower than EDGE'}
    """

    max_time: float | None = None
    device: UserInput = "cpu"
    verbose: int = 0
    random_state: RandomSeed = None

    _parameter_constraints: ClassVar = {"max_time": [POSITIVE_REAL, None]}

    @override
    def __sklearn_tags__(self) -> MITags:
        tags = super().__sklearn_tags__()
        tags.trains_networks = True
        return tags

    @override
    def _fit_sample(self, sample: Sample) -> Self:
        super()._fit_sample(sample)
        if self._is_constant:
            self.estimates_: dict[str, CandidateReport] = {}
            self.best_estimator_: BaseMI = EDGE()._fit_sample(sample)
        best = self.best_estimator_  # reads new rows as this estimator does
        best.discrete_features = self.discrete_features
        best.block_size = self.block_size
        best.missing, best.duplicates = self.missing, self.duplicates
        return self

    @override
    def _fit(self, sample: Sample) -> Estimate:
        candidates = CandidateEstimators(self, sample, self.max_time)
        candidates.fit_all(resolve_seed(self.random_state), self.device, self.verbose)
        models = candidates.models
        estimates = {name: get_estimate(model) for name, model in models.items()}
        best, selected = select_estimate(
            estimates, candidates.is_significant, candidates.margins
        )
        self.best_estimator_, self.estimates_ = models[best], {}
        for name, estimate in estimates.items():
            comparison = f"{describe_agreement(estimate, estimates[best])} {best}"
            verdict = "chosen" if name == best else comparison
            self.estimates_[name] = CandidateReport(
                mi=estimate.value,
                stderr=estimate.stderr,
                seconds=candidates.seconds[name],
                verdict=verdict if selected else "no evidence of dependence",
            )
        if selected is None:
            return allow_for_codes(make_zero_estimate(estimates.values()), sample)
        selected = replace(selected, is_saturated=candidates.is_saturated(selected))
        return allow_for_codes(selected, sample)

    @override
    def _score(self, sample: Sample) -> float:
        return self.best_estimator_._score(sample)
