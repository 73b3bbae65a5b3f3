"""Which estimators to fit on a sample, and which estimates are significant."""

import time
from collections import defaultdict
from functools import cached_property
from types import UnionType

import numpy as np

from .._base import Z_95, BaseMI, Estimate
from .._callbacks import create_task, delegate_task, is_observed
from .._compression import is_wide, share_compressions
from .._copula import GaussianCopula
from .._data.config import CONFIG as DATA_CONFIG
from .._data.discreteness import count_continuous_columns
from .._data.row_groups import find_cells
from .._data.sample import Sample
from .._data.table import Table
from .._edge.estimator import EDGE
from .._ksg import KSG
from .._mixture import MixtureMI
from .._neural.autoregressive import AutoregressiveMI
from .._neural.base import BaseNeuralMI
from .._neural.crossfit import MAX_COLUMNS
from .._neural.embedding import EmbeddingMI
from .._neural.local_choice import has_local_dependence
from .._serial.dependence import measure_dependence
from .._stats.entropy import is_sample_complete
from .._stats.hashing import hash_rows
from .._typing import UserInput
from .._univariate import compute_column_pvalues
from .config import CONFIG
from .screens import compute_quartile_pvalue, estimate_slice_mi
from .selection import compute_lower_limit, compute_normal_pvalue, compute_null_pvalue

# Limits on time: beyond each, a candidate is unlikely to improve the estimate.
_MAX_KSG_ROWS = 1500
_MIN_NETWORK_ROWS = 100
_MIN_RETRY_ROWS_PER_COLUMN = 200
_SKIP_CONTRASTIVE_MI = 5.0  # nats that are already found
_MAX_COPULA_PAIR_ROWS = 20_000
_MAX_COLUMN_STEPS = 30_000  # a variable near a manifold would improve indefinitely
_DECISIVE_RATIO = 1.5  # between two estimates, of which the higher is then trusted
_SHORT_RUN_DIVISOR = 4  # of the steps, after a decisive density model
_MIN_NETWORK_SECONDS = 0.2
_TRAINING_FRACTION = 0.75  # of the remaining time; evaluation takes the rest
_FIRST_NETWORK_FRACTION = 0.3  # of the training time, if a second network is likely
_PAIR_CANDIDATES = 3  # for Bonferroni's correction, even if a screen spares EDGE
_BOUND = EmbeddingMI.__name__


class CandidateEstimators:
    """The estimators that ``parent`` has fitted on one sample, by class name."""

    def __init__(self, parent: BaseMI, sample: Sample, max_time: float | None) -> None:
        self.deadline = time.monotonic() + (max_time or np.inf)
        self.parent, self.sample = parent, sample
        self.widths = [_count_varying_columns(t) for t in (sample.x, sample.y)]
        self.is_countable = _is_countable(sample, self.widths)
        self.is_stopped = self._is_screened = False
        self.models: dict[str, BaseMI] = {}
        self.margins: dict[str, float] = {}  # for ``select_estimate``
        self.seconds: dict[str, float] = defaultdict(float)

    def fit_all(self, seed: int, device: UserInput, verbose: int) -> None:
        """Fit each estimator that may improve on those before it."""
        x, y, row_count = self.sample.x, self.sample.y, self.sample.n_rows
        is_numeric_pair = (
            max(self.widths) == 1
            and row_count <= _MAX_COPULA_PAIR_ROWS
            and any(map(count_continuous_columns, (x, y)))
        )
        is_small = (
            is_numeric_pair and self.parent.effective_sample_size_ < _MAX_KSG_ROWS
        )
        if is_small and _has_plain_ranks(self.sample):
            return self._fit_screened_pair(seed)
        self._fit_model(EDGE(random_state=seed))
        if is_numeric_pair or not self.is_countable:
            self._fit_model(GaussianCopula())
        if is_small:
            self._fit_model(KSG(n_neighbors=CONFIG.n_neighbors))
        is_too_wide = x.n_columns + y.n_columns > MAX_COLUMNS
        if row_count >= _MIN_NETWORK_ROWS and not (is_too_wide or self.is_countable):
            with share_compressions():
                self._fit_networks(random_state=seed, device=device, verbose=verbose)

    def _fit_screened_pair(self, seed: int) -> None:
        """Fit the copula and KSG, and the far slower EDGE only if they fall short."""
        self._is_screened, row_count = True, self.sample.n_rows
        k = round(row_count**CONFIG.neighbor_exponent)
        margin = CONFIG.neighbor_margin / (k * row_count) ** 0.5
        self.margins[KSG.__name__] = margin = min(margin, CONFIG.max_neighbor_margin)
        self._fit_model(copula := GaussianCopula())
        self._fit_model(ksg := KSG(n_neighbors=k))
        if self.is_stopped:
            return
        is_sharp = ksg.raw_mi_ > max(CONFIG.min_sharp_mi, copula.raw_mi_ + margin)
        if self._may_miss_dependence():
            self._fit_model(EDGE(random_state=seed))
        elif is_sharp and k > KSG.n_neighbors:
            self._fit_model(KSG())

    def _may_miss_dependence(self) -> bool:
        """Return whether a pair shows more than the copula and KSG have found."""
        x, y = self.sample.x.levels, self.sample.y.levels
        ranked = sorted(self.models, key=lambda name: -self.models[name].raw_mi_)
        best = next(filter(self.is_significant, ranked), None)
        found = 0 if best is None else self.models[best].raw_mi_
        if estimate_slice_mi(x, y) > CONFIG.min_slice_fraction * found:
            return True
        return best is None and compute_quartile_pvalue(x, y) < CONFIG.quartile_level

    def _fit_networks(self, **options: UserInput) -> None:
        """Fit a contrastive bound, then density models unless the bound suffices."""
        rival_mi = self._get_highest_mi(BaseMI)
        if has_local_dependence(self.sample, rival_mi):
            self._fit_network(AutoregressiveMI(local=True, **options))
        known_mi = self._get_highest_mi(BaseMI)
        is_local = known_mi > rival_mi
        can_model = is_local or not is_wide(min(self.widths))
        if known_mi < _SKIP_CONTRASTIVE_MI or not can_model:
            is_shared = known_mi > CONFIG.max_contrastive_mi
            self._fit_bound(_FIRST_NETWORK_FRACTION if is_shared else 1, options)
        elif is_local and is_wide(min(self.widths)):
            return
        if self._may_underestimate():
            self._fit_densities(options)
        elif self._may_hide_misfit():
            self._fit_network(MixtureMI(random_state=options["random_state"]))

    def _fit_densities(self, options: dict[str, UserInput]) -> None:
        """Fit the mixture, then the autoregressive network if a variable is narrow."""
        mixture = MixtureMI(random_state=options["random_state"])
        self._fit_network(mixture, _FIRST_NETWORK_FRACTION)
        if is_wide(width := min(self.widths)):
            return
        steps = min(AutoregressiveMI.max_steps, _MAX_COLUMN_STEPS // width)
        others = self._get_highest_mi(EDGE | GaussianCopula | EmbeddingMI)
        if self._get_highest_mi(BaseMI) > _DECISIVE_RATIO * others:
            steps //= _SHORT_RUN_DIVISOR
        self._fit_network(AutoregressiveMI(local=False, max_steps=steps, **options))

    def _get_highest_mi(self, kind: type | UnionType) -> float:
        return max(m.raw_mi_ for m in self.models.values() if isinstance(m, kind))

    def _fit_bound(self, time_fraction: float, options: dict[str, UserInput]) -> None:
        """Fit EmbeddingMI, and again with almost no penalty if it finds nothing."""
        self._fit_network(EmbeddingMI(**options), time_fraction)
        can_retry = self.sample.n_rows >= _MIN_RETRY_ROWS_PER_COLUMN * sum(self.widths)
        if can_retry and _BOUND in self.models and not self.is_significant(_BOUND):
            penalty, rate = CONFIG.retry_penalty, CONFIG.retry_learning_rate
            self._fit_network(
                EmbeddingMI(penalty=penalty, learning_rate=rate, **options)
            )

    def _may_underestimate(self) -> bool:
        """Return whether the bound has not run, or is too high to be tight."""
        is_compressed = is_wide(max(self.widths))
        max_mi = (
            CONFIG.max_compressed_mi if is_compressed else CONFIG.max_contrastive_mi
        )
        bound = self.models.get(_BOUND)
        return bound is None or bound.saturated_ or bound.raw_mi_ >= max_mi

    def _may_hide_misfit(self) -> bool:
        """Return whether the bound on a wide variable has a flat learning curve.

        Its critic may then have stayed Gaussian, which only a density model can check.
        """
        bound = self.models[_BOUND]
        is_flat = bound.underfitting_ < Z_95 * bound.stderr_
        return is_flat and is_wide(max(self.widths)) and self.is_significant(_BOUND)

    def _fit_network(self, model: BaseMI, time_fraction: float = 1) -> None:
        seconds = _TRAINING_FRACTION * (self.deadline - time.monotonic())
        if isinstance(model, BaseNeuralMI):
            model._uses_references = False
        if seconds > _MIN_NETWORK_SECONDS:
            max_time = time_fraction * seconds if seconds < np.inf else None
            self._fit_model(model.set_params(max_time=max_time))

    def _fit_model(self, model: BaseMI) -> None:
        """Fit ``model`` as a task of the parent. Of two of a class, keep the better."""
        if self.is_stopped:
            return
        name, start = type(model).__name__, time.monotonic()
        if is_observed(self.parent):
            task = create_task(self.parent, name)
            _, self.is_stopped = delegate_task(
                task, self.parent, model, lambda _: model._fit_sample(self.sample)
            )
        else:
            model._fit_sample(self.sample)
        self.seconds[name] += time.monotonic() - start
        previous = self.models.setdefault(name, model)
        if previous is not model:
            old, new = (compute_lower_limit(get_estimate(m)) for m in (previous, model))
            self.models[name] = model if new > old else previous

    def is_saturated(self, chosen: Estimate) -> bool:
        """Return whether the MI may be far above ``chosen``, on all the evidence."""
        if (bound := self.models.get(_BOUND)) is None:
            return chosen.is_saturated
        low, high = bound.confidence_interval()
        if not bound.saturated_:
            return chosen.is_saturated and compute_lower_limit(chosen) > high
        # The copula falls back on a contrastive bound too, so it must be well above.
        copula_floor = _DECISIVE_RATIO * bound.raw_mi_
        floors = {MixtureMI: low, AutoregressiveMI: low, GaussianCopula: copula_floor}
        return not any(
            model.raw_mi_ > floors.get(type(model), np.inf) and not model.saturated_
            for model in self.models.values()
        )

    def is_significant(self, name: str) -> bool:
        """Return whether a model rejects independence, at a Bonferroni level."""
        model = self.models[name]
        level = CONFIG.counting_level if self.is_countable else CONFIG.network_level
        level /= _PAIR_CANDIDATES if self._is_screened else len(self.models)
        estimate, row_count = get_estimate(model), self.parent.effective_sample_size_
        if not isinstance(model, KSG):
            if compute_null_pvalue(estimate, row_count) < level:
                return True
        elif self._is_screened and compute_normal_pvalue(estimate) < level:
            return True
        # Few effective rows widen an interval, although their changes show dependence.
        if isinstance(model, EDGE) and model.mi_ > 0 and self._is_credible:
            return True
        # The error of EDGE includes its bias, which would hide a weak dependence.
        is_pair = self.sample.x.n_columns == self.sample.y.n_columns == 1
        is_nonparametric = not isinstance(model, GaussianCopula)
        is_tested = is_pair and is_nonparametric and EDGE.__name__ in self.models
        return is_tested and model.mi_ > 0 and self._pair_pvalue < level

    @cached_property
    def _is_credible(self) -> bool:
        return bool(measure_dependence(self.sample).combine_columns().is_credible[0])

    @cached_property
    def _pair_pvalue(self) -> float:
        return float(compute_column_pvalues(self.sample)[0])


def get_estimate(model: BaseMI) -> Estimate:
    return Estimate(model.raw_mi_, model.stderr_, model.saturated_, model.underfitting_)


def _has_plain_ranks(sample: Sample) -> bool:
    """Return whether two ordered columns have independent rows of equal weight."""
    x, y = sample.x, sample.y
    if sample.policy.block_size != 1 or sample.weight is not None:
        return False
    if any(t.n_columns > 1 or (t.is_nominal[0] and len(t.levels) > 2) for t in (x, y)):
        return False
    if x.levels.is_untied or y.levels.is_untied:
        return True
    # Few distinct rows may hide duplicates, which few neighbors take for dependence.
    return len(find_cells(x, y)) >= min(sample.n_rows, DATA_CONFIG.min_continuous_rows)


def _count_varying_columns(table: Table) -> int:
    """Return the number of columns that vary, in a table that is not constant."""
    if table.n_columns == 1:
        return 1
    values, first = table.values, table.values[0]
    is_equal = (values == first) | (np.isnan(values) & np.isnan(first))
    return int(np.sum(~is_equal.all(axis=0)))


def _is_countable(sample: Sample, widths: list[int]) -> bool:
    """Return whether each variable acts as one column, or their table is dense."""
    if max(widths) == 1:
        return True
    row_count = sample.n_rows
    n_unique = [len(np.unique(hash_rows(t.values))) for t in (sample.x, sample.y)]
    pairs = zip(widths, n_unique, strict=True)
    if all(width == 1 or count**2 <= row_count for width, count in pairs):
        return True
    cell_counts = np.unique(sample.row_hashes, return_counts=True)[1]
    return n_unique[0] * n_unique[1] <= row_count or is_sample_complete(cell_counts)
