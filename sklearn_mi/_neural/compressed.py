"""The start of a network that takes a few directions of each wide variable."""

from collections.abc import Sequence

import numpy as np

from .._compression import Calibration
from .._state import fitted_state
from .._typing import Array
from .state import StackedStart


@fitted_state
class CompressedStart(StackedStart):
    """``projections`` has each variable's (n_features, n_inputs) directions, or None.

    ``is_correlated`` refers to those inputs, and ``axes`` to the features.
    """

    projections: Sequence[Array | None]
    calibration: Calibration

    def compress_features(self, features: Sequence[Array]) -> list[Array]:
        """Return each variable's inputs, followed by the variates of every fold."""
        compressed: list[Array] = []
        for k, matrix in enumerate(features):
            axes = self.axes[k].reshape(-1, matrix.shape[1]).astype(matrix.dtype)
            inputs = project_features(matrix, self.projections[k])
            compressed.append(np.append(inputs, matrix @ axes.T, axis=1))
        return compressed

    def describe_inputs(self) -> tuple[list[Array], list[Array]]:
        """Return the inputs' standard deviations, and axes that select the variates."""
        stds = [
            design.stds if projection is None else np.ones(projection.shape[1])
            for design, projection in zip(self.designs, self.projections, strict=True)
        ]
        shape, count = self.correlations.shape, self.correlations.size
        selectors = (np.eye(count, len(s) + count, len(s)) for s in stds)
        return stds, [s.reshape(*shape, s.shape[1]) for s in selectors]


def project_features(features: Array, projection: Array | None) -> Array:
    return features if projection is None else features @ projection
