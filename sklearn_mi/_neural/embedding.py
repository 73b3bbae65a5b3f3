"""MI from learned embeddings of the two variables."""

from typing import override

import numpy as np
from numpy.random import Generator

from .._compression import fit_compression, is_wide
from .._stats.saturation import is_near_ceiling
from .compressed import CompressedStart, project_features
from .crossfit import Matrices, StackedMI
from .docs import inherit_docstring
from .encoding import Data
from .features import find_correlated_features
from .folds import Fold
from .state import NetworkState, StackedStart
lazy from .networks.embedding import EmbeddingNetwork

_CEILING_MARGIN = 2.0  # less than for other bounds, whose ceiling bias is not corrected


@inherit_docstring
class EmbeddingMI(StackedMI):
    """A contrastive estimate from learned embeddings of the two variables.

    The critic is an inner product of two networks, which start from the canonical
    correlations and learn to ignore irrelevant columns. It is trained by InfoNCE, and
    evaluated against up to 2,500 rows after Sinkhorn's scaling. It models no density,
    so it handles strongly nonlinear data, but it underestimates beyond about 4 nats. A
    variable of over 64 columns is first compressed to a few directions, whose number is
    chosen on held-out rows. See :doc:`/choosing` and :doc:`/wide-data`.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Notes
    -----
    {notes}

    Examples
    --------
    >>> from sklearn_mi import EmbeddingMI
    >>> from sklearn_mi.datasets import make_student
    >>> X, Y, truth = make_student(2000, n_features=2, df=1, random_state=0)
    >>> model = EmbeddingMI(max_steps=50, random_state=0).fit(X, Y)
    >>> abs(model.mi_ - truth) < 0.1
    True
    """

    _is_reference = True

    @override
    def _fit_start(
        self, matrices: Matrices, fold: Fold, design_effect: float
    ) -> StackedStart:
        features = [matrix.features for matrix in matrices]
        if not any(is_wide(matrix.shape[1]) for matrix in features):
            return super()._fit_start(matrices, fold, design_effect)
        compression = fit_compression(features, fold.train, fold.test, design_effect)
        projections = compression.select_inputs()
        x, y = map(project_features, features, projections, strict=True)
        correlations = np.tile(compression.correlations, (fold.train.shape[1], 1))
        start = self._make_start(
            matrices,
            [*compression.axes, correlations],
            find_correlated_features(x, y, fold.train),
            len(fold.train) / design_effect,
        )
        return CompressedStart(
            **vars(start),
            projections=projections,
            calibration=compression.calibrate_critic(),
        )

    @override
    def _select_inputs(self, matrices: Matrices, start: StackedStart) -> Data:
        x, y = matrices
        if not isinstance(start, CompressedStart):
            return [x.features, x.norms, y.features, y.norms]
        x_inputs, y_inputs = start.compress_features([x.features, y.features])
        return [x_inputs, x.norms, y_inputs, y.norms]

    @override
    def _build_network(self, state: NetworkState, rng: Generator) -> EmbeddingNetwork:
        assert state.start is not None
        return EmbeddingNetwork(state.start, rng)

    @override
    def _is_near_ceiling(self, value: float, ceiling: float) -> bool:
        return is_near_ceiling(value, ceiling, _CEILING_MARGIN)

    @override
    def _compute_ceiling(self, matrices: Matrices, fold: Fold) -> float:
        return float(np.log(min(EmbeddingNetwork.block_size, len(fold.test))))
