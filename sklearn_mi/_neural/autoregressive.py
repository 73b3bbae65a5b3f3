"""MI from autoregressive models of one variable, with and without the other."""

from dataclasses import dataclass, replace
from typing import Literal, override

import numpy as np
from numpy.random import Generator

from .._base import Estimate, fit_clone
from .._copula import GaussianCopula
from .._data.sample import Sample
from .._stats.saturation import compute_rank_ceiling
from .._typing import Array
from .._validation import StrOptions
from .crossfit import Matrices, StackedMI
from .design import DesignMatrix
from .docs import inherit_docstring
from .encoding import Data
from .folds import Fold
from .gaussian import fit_triangular_regression
from .local import MAX_BINS, LocalStart, bound_rank_loss, fit_local_regressions
from .local_choice import has_local_dependence, has_local_layout, should_model_x
from .state import AutoregressiveStart, NetworkState, StackedStart, order_variables
lazy from .networks.autoregressive import AutoregressiveNetwork
lazy from .networks.density import DensityNetwork
lazy from .networks.local import LocalNetwork
lazy from .networks.training import Schedule, TrainingResult

_MAX_MODELED_COLUMNS = 1000
_MAX_CHEAP_COLUMNS = 12  # a variable this narrow is quick to model as well
_LOCAL_BATCH_BINS = 1024
_LOCAL_VALIDATION_BATCHES = 16
_LOCAL_TOLERANCE = 3e-4  # nats a bin


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class AutoregressiveMI(StackedMI):
    """The mean of log q(y | x) - log q(y), with one column modeled after another.

    Both densities start from a Gaussian model, and a masked network learns the rest: a
    mixture for each number, and probabilities for labels, counts, point masses and
    missing values. The modeled variable first passes through a learned invertible map.
    Variables of similar width are each modeled in turn. It needs no negatives, so it
    stays accurate at high MI. The narrower variable may have up to 1,000 columns. See
    :doc:`/choosing`.

    Parameters
    ----------
    local : bool or "auto", default="auto"
        Treat the columns as the bins of two spectra, in order: one small network
        models every bin from its neighbors. "auto" does so from 48 columns, if the
        data has that structure. See :doc:`/spectra`.
    {parameters}

    Attributes
    ----------
    {attributes}

    Notes
    -----
    {notes}

    Examples
    --------
    >>> from sklearn_mi import AutoregressiveMI
    >>> from sklearn_mi.datasets import make_gaussian
    >>> X, Y, truth = make_gaussian(n_features=4, correlation=0.99, random_state=0)
    >>> model = AutoregressiveMI(max_steps=20, random_state=0).fit(X, Y)
    >>> round(truth), round(model.mi_)
    (8, 8)
    """

    local: bool | Literal["auto"] = "auto"

    _parameter_constraints = StackedMI._parameter_constraints | {
        "local": ["boolean", StrOptions({"auto"})]
    }

    @override
    def _fit(self, sample: Sample) -> Estimate:
        estimate = super()._fit(sample)
        starts = [network.start for network in self._state.networks]
        if not (starts and isinstance(starts[0], LocalStart)):
            return estimate
        bin_count = starts[0].scales.shape[1]
        loss = bound_rank_loss(estimate.value, bin_count, self.effective_sample_size_)
        return replace(estimate, underfitting=estimate.underfitting + loss)

    @override
    def _fit_starts(
        self, sample: Sample, matrices: Matrices, fold: Fold
    ) -> dict[bool, StackedStart]:
        if self._is_local(sample):
            return self._fit_local_start(sample, matrices, fold)
        pairs = {
            k: order_variables(matrices, k) for k in self._choose_directions(matrices)
        }
        return {
            k: self._fit_start(p, fold, sample.design_effect) for k, p in pairs.items()
        }

    def _is_local(self, sample: Sample) -> bool:
        if self.local != "auto":
            return bool(self.local)
        if not has_local_layout(sample):
            return False
        return has_local_dependence(sample, fit_clone(GaussianCopula(), sample).mi_)

    def _fit_local_start(
        self, sample: Sample, matrices: Matrices, fold: Fold
    ) -> dict[bool, StackedStart]:
        if not has_local_layout(sample, min_bins=2):
            raise ValueError(
                f"local=True needs 2 to {MAX_BINS:,} ordinal columns in X and in Y."
            )
        x, y = map(_get_values, matrices)
        is_swapped = should_model_x(x, y)
        context, target = order_variables((x, y), is_swapped)
        row_count = len(fold.train) / sample.design_effect
        fits = [
            fit_local_regressions(context, target, rows, sample.design_effect)
            for rows in fold.train.T
        ]
        slopes, scales = (
            np.concatenate(np.stack(a, axis=1)) for a in zip(*fits, strict=True)
        )
        no_pairs = [np.zeros((len(fits), 0))] * 3
        start = self._make_start(
            order_variables(matrices, is_swapped), no_pairs, [], row_count
        )
        return {is_swapped: LocalStart(**vars(start), slopes=slopes, scales=scales)}

    @override
    def _train_network(
        self,
        state: NetworkState,
        data: Data,
        fold: Fold,
        schedule: Schedule,
        rng: Generator,
    ) -> TrainingResult:
        if isinstance(state.start, LocalStart):
            # Every bin of a row is an example for the shared weights.
            bin_count = state.start.scales.shape[1]
            schedule = schedule._replace(
                batch_size=max(2, _LOCAL_BATCH_BINS // bin_count),
                tolerance=_LOCAL_TOLERANCE * bin_count,
            )
            row_count = _LOCAL_VALIDATION_BATCHES * schedule.batch_size
            fold = fold._replace(validation=fold.validation[:row_count])
        return super()._train_network(state, data, fold, schedule, rng)

    def _choose_directions(self, matrices: Matrices) -> list[bool]:
        """Return ``is_swapped`` for each network to train, the most important first."""
        x_width, y_width = (len(set(m.spec.source_columns)) for m in matrices)
        narrow, wide = sorted((x_width, y_width))
        if narrow > _MAX_MODELED_COLUMNS:
            raise ValueError(
                f"AutoregressiveMI models at most {_MAX_MODELED_COLUMNS:,} columns; "
                f"X has {x_width:,} and Y {y_width:,}. Reduce one, or use EmbeddingMI."
            )
        # The density of a single column is known, so modeling it cannot overestimate.
        if narrow == 1 < wide or wide > max(_MAX_CHEAP_COLUMNS, 2 * narrow):
            return [x_width < y_width]
        return [x_width < y_width, x_width >= y_width]

    @override
    def _compute_ceiling(self, matrices: Matrices, fold: Fold) -> float:
        width = min(len(set(m.spec.source_columns)) for m in matrices)
        return compute_rank_ceiling(len(matrices[0].features), width)

    @override
    def _fit_start(
        self, matrices: Matrices, fold: Fold, design_effect: float
    ) -> AutoregressiveStart:
        x, y = matrices
        start = super()._fit_start(matrices, fold, design_effect)
        encoding, sizes = y.spec.encoding, y.spec.category_sizes
        values = _get_values(y)
        # The conditional model of each fold, and then its marginal one.
        slopes, scales, pair_count = [], [], start.correlations.shape[1]
        for omitted in (0, pair_count):
            for rows, axes in zip(fold.train.T, start.axes[0], strict=True):
                variates = x.features[rows] @ axes[omitted:].T
                fit = fit_triangular_regression(variates, values[rows])
                slopes.append(np.pad(fit.weights.T, [(0, 0), (omitted, 0)]))
                scales.append(fit.scale)
        _, code_indices, value_indices = np.intersect1d(
            encoding.code_columns, encoding.value_columns, return_indices=True
        )
        codes, coded_values = y.codes[:, code_indices], values[:, value_indices]
        totals = np.bincount(codes.ravel(), coded_values.ravel(), len(sizes))
        return AutoregressiveStart(
            **vars(start),
            slopes=np.stack(slopes),
            scales=np.stack(scales),
            is_mapped=np.asarray(y.has_density.all(axis=0)),
            category_means=totals / np.maximum(sizes, 1),
        )

    @override
    def _build_network(self, state: NetworkState, rng: Generator) -> DensityNetwork:
        if isinstance(state.start, LocalStart):
            return LocalNetwork(state.start, rng)
        assert isinstance(state.start, AutoregressiveStart)
        return AutoregressiveNetwork(state.start, rng)

    @override
    def _select_inputs(self, matrices: Matrices, start: StackedStart) -> Data:
        x, y = matrices
        if isinstance(start, LocalStart):
            return [_get_values(x), x.norms, _get_values(y), y.has_density]
        basic = y.features[:, : len(y.spec.source_columns)]
        return [x.features, x.norms, basic, y.has_density, y.codes]


def _get_values(matrix: DesignMatrix) -> Array:
    return matrix.features[:, : matrix.spec.encoding.value_count]
