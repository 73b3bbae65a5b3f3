"""The fitted compression of two variables."""

from collections.abc import Sequence

from .._typing import Array
from .basis import fit_basis, screen_columns
from .directions import Directions
from .logistic import refit_for_labels
from .pairs import Calibration, calibrate_critic
from .search import SubspaceSearch

# These limit time and memory.
_MAX_TRAINING_ROWS = 20_000
_MAX_TEST_ROWS = 2048


class Compression:
    """The canonical pairs of the centered float32 ``features`` of x and of y.

    The rows are in shuffled order. ``train`` and ``test`` have a column of row indices
    for each fold. ``axes`` has the weights of x and of y, (n_folds, n_pairs,
    n_features), and ``correlations`` their held-out correlations, (n_pairs,).
    """

    def __init__(
        self, features: Sequence[Array], train: Array, test: Array, design_effect: float
    ) -> None:
        train, test = train[:_MAX_TRAINING_ROWS], test[:_MAX_TEST_ROWS]
        bases = [fit_basis(matrix) for matrix in features]
        columns = screen_columns(features, bases, design_effect)
        variables = [
            Directions(*arguments, train)
            for arguments in zip(features, bases, columns, bases[::-1], strict=True)
        ]
        search = SubspaceSearch(variables, train, test, len(train) / design_effect)
        subspaces = search.find_best_subspaces()
        self._choices = list(zip(variables, subspaces, strict=True))
        fit = search.fits[subspaces]
        weights = map(Directions.expand_weights, variables, fit.weights, strict=True)
        fit = fit._replace(weights=list(weights))
        self._held_out = [matrix[test.T] for matrix in features]
        ridges = [variable.select_directions(s)[1] for variable, s in self._choices]
        self._fit = refit_for_labels(
            fit, features, self._held_out, train, ridges, search.test_count
        )
        self.axes = [matrix.mT for matrix in self._fit.weights]
        self.correlations = self._fit.correlations

    def calibrate_critic(self) -> Calibration:
        return calibrate_critic(self._held_out, self._fit)

    def select_inputs(self) -> list[Array | None]:
        """Return each variable's (n_features, n_inputs) directions for a network.

        None stands for the features themselves.
        """
        return [
            variable.select_inputs(subspace) for variable, subspace in self._choices
        ]
