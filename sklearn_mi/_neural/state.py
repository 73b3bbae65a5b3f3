"""The fitted state. It holds arrays and no tensors, so unpickling needs no torch."""

from collections.abc import Sequence

from .._state import fitted_state
from .._typing import Array, UserInput
from .design import DesignSpec
from .encoding import Encodings

# A module's ``state_dict``, as arrays.
type Weights = dict[str, Array]


@fitted_state
class OptimizerState:
    """Adam's state by parameter index, and the divisor of its rate after rollbacks."""

    moments: dict[int, Weights]
    rate_divisor: float


@fitted_state
class CallbackState:
    """The skorch callbacks of one run. Only this state needs torch to be unpickled.

    ``callbacks`` are the trained copies of the estimator's ``templates``, by name.
    A stream continues from ``resume_states``, and from ``latest_weights`` if a callback
    has loaded the best ones. ``is_stopped`` means that ``EarlyStopping`` has ended it.
    """

    templates: tuple[UserInput, ...]
    callbacks: dict[str, UserInput]
    history: UserInput
    resume_states: dict[str, UserInput]
    latest_weights: Weights | None
    is_stopped: bool


@fitted_state
class StackedStart:
    """The initial model and the penalties of the networks of all folds.

    Each sequence has an item for the conditioning and for the modeled variable.
    ``axes`` has the canonical weights, (n_folds, n_pairs, n_features),
    and ``is_correlated`` marks the features that correlate with the other variable,
    (n_folds, n_features). ``correlations`` has shape (n_folds, n_pairs).
    """

    designs: Sequence[DesignSpec]
    axes: Sequence[Array]
    correlations: Array
    is_correlated: Sequence[Array]
    hidden_size: int
    penalty: float
    ridge: float


@fitted_state
class AutoregressiveStart(StackedStart):
    """Adds the Gaussian model of the target: each fold's q(y | x), then each q(y).

    ``slopes`` is (2 n_folds, n_values, n_pairs + n_values), and ``scales`` holds the
    residuals' standard deviations. ``is_mapped`` marks the values that always have a
    density. For each category, ``category_means`` has the mean value of its column.
    """

    slopes: Array
    scales: Array
    is_mapped: Array
    category_means: Array


@fitted_state
class NetworkState:
    """One network. It models X given Y if ``is_swapped``, and otherwise Y given X.

    ``encodings`` are those of the conditioning and of the modeled variable. ``weights``
    is None before training. The estimate is the sum over the networks of ``fraction``
    times their mean log density ratio, less the ``excess`` in nats by which that is
    known to overestimate.
    """

    encodings: Encodings
    is_swapped: bool
    start: StackedStart | None = None
    weights: Weights | None = None
    fraction: float = 1.0
    excess: float = 0.0
    optimizer: OptimizerState | None = None
    callbacks: CallbackState | None = None


@fitted_state
class NeuralState:
    """``rank_ceiling`` is the most MI that the fitted rows can resolve."""

    networks: Sequence[NetworkState] = ()
    rank_ceiling: float = float("inf")


@fitted_state
class StreamState:
    """If ``rows_recur``, independent rows can be equal, so no row counts as seen."""

    seed: int
    rows_recur: bool


def order_variables[Item](pair: Sequence[Item], is_swapped: bool) -> Sequence[Item]:
    """Reorder items of (X, Y) as those of the (conditioning, modeled) variables."""
    return pair[::-1] if is_swapped else pair
