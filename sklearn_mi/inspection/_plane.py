"""The information plane of a network, as it trains."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Number
from typing import Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state
from skorch.callbacks import Callback
from skorch.dataset import get_len
from torch import is_tensor, nn
from torch.utils.data import default_collate

from .._data.frames import convert_to_array, is_frame
from .._edge.estimator import EDGE
from .._stats.entropy import compute_entropy
from .._stats.hashing import hash_rows
from .._stats.linalg import compute_whitener, find_leading_subspace
from .._typing import Array, UserInput
from .._validation import (
    POSITIVE_INTEGER,
    POSITIVE_REAL,
    Constraints,
    HasMethods,
    check_parameters,
)
from ._activations import preserve_module_state, read_activations

_GRID_COUNT = 16  # Monte Carlo draws: more take longer, and give the same mean
_VARIANCE_TOLERANCE = 1e-7  # of float32, relative to the total variance
_CONSTRAINTS: Constraints = {
    "layers": [Iterable],
    "epochs": [POSITIVE_INTEGER, Iterable],
    "estimator": [HasMethods("fit"), None],
    "bandwidth": [POSITIVE_REAL],
    "relative": ["boolean"],
    "n_components": [POSITIVE_INTEGER],
    "max_samples": [POSITIVE_INTEGER],
    "batch_size": [POSITIVE_INTEGER],
}


@dataclass(repr=False, eq=False)
class InformationPlane(Callback):  # type: ignore[misc]
    """Record I(X; T) and I(T; Y) for the output T of each named layer.

    Pass it to a skorch net as a callback, or call :meth:`record` from any torch loop.
    The weights, buffers, modes and random state are left as they were. See
    :doc:`/information-plane` for what the two numbers mean.

    Parameters
    ----------
    layers : list of str
        Names from ``module.named_modules()``. Outputs of any shape are flattened.
    X, y : array-like or tensor, optional
        The rows to measure on, best held out from training. By default, a skorch
        net's validation rows, or its training rows if it has none.
    epochs : int or list of int, default=1
        As a callback, record at every this many epochs, or after these. Epoch 0 is
        the untrained net.
    estimator : estimator, optional
        Estimates I(T; Y). By default, :class:`~sklearn_mi.EDGE`.
    bandwidth : float, default=2.0
        The width of the cells of EDGE's hash, at which I(X; T) is counted.
    relative : bool, default=True
        Whether ``bandwidth`` is in units of the layer's current spread, so that
        growth of the weights changes nothing, or in units of one activation.
    n_components : int, default=64
        A wider layer is reduced to this many principal components for I(T; Y).
    max_samples : int, default=5000
        Larger data is reduced to a fixed random subset.
    batch_size : int, default=500
        Rows in each forward pass.
    random_state : int, default=0
        Seeds the hash and the subset, which are the same at every epoch.

    Attributes
    ----------
    epochs_ : ndarray of shape (n_records,)
        When each record was made.
    layers_ : list of str
        The layers' names.
    mi_input_ : ndarray of shape (n_records, n_layers)
        I(X; T) in nats. NaN where the activations were not finite.
    mi_target_ : ndarray of shape (n_records, n_layers)
        I(T; Y), likewise.

    Examples
    --------
    >>> import torch
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_mi.inspection import InformationPlane
    >>> X, y = load_digits(return_X_y=True)
    >>> model = torch.nn.Sequential(torch.nn.Linear(64, 20), torch.nn.ReLU())
    >>> plane = InformationPlane(["1"], X, y).record(model)
    >>> print(plane.mi_target_.shape, 1 < plane.mi_target_[0, 0] < 2.31)
    (1, 1) True
    """

    layers: list[str]
    X: UserInput = None
    y: UserInput = None
    _: KW_ONLY
    epochs: UserInput = 1
    estimator: UserInput = None
    bandwidth: float = 2.0
    relative: bool = True
    n_components: int = 64
    max_samples: int = 5000
    batch_size: int = 500
    random_state: int | np.random.RandomState | None = 0

    def initialize(self) -> Self:
        """Check the parameters and delete all records. skorch calls this in ``fit``.

        Returns
        -------
        self
            With no records.
        """
        check_parameters(type(self).__name__, vars(self), _CONSTRAINTS)
        names = [self.layers] if isinstance(self.layers, str) else list(self.layers)
        if not names:
            raise ValueError("layers must name at least one layer.")
        self.layers_ = names
        # skorch takes any name without a final underscore for a parameter.
        self._seed_ = check_random_state(self.random_state or 0).randint(2**31)
        self.epochs_ = np.empty(0, dtype=int)
        self.mi_input_, self.mi_target_ = np.empty((2, 0, len(names)))
        return self

    def record(
        self,
        module: nn.Module,
        X: UserInput = None,
        y: UserInput = None,
        *,
        epoch: int | None = None,
    ) -> Self:
        """Measure each layer now, and add a row to the results.

        Parameters
        ----------
        module : torch.nn.Module
            The network.
        X, y : array-like or tensor, optional
            By default, those given to the constructor. A dict ``X`` is passed to the
            module as keywords. One column of integers in ``y`` is treated as classes.
        epoch : int, optional
            By default, the number of earlier records.

        Returns
        -------
        self
            With one more record.
        """
        if not hasattr(self, "epochs_"):
            self.initialize()
        if X is None and y is None:
            X, y = self.X, self.y
        if X is None or y is None:
            raise ValueError("Pass X and y, to record or to InformationPlane.")
        # A list of arrays, unlike one of rows, holds several inputs of the module.
        is_row_list = isinstance(X, list) and isinstance(X[0], list | tuple | Number)
        if is_row_list or is_frame(X):
            X = np.asarray(X)
        y = convert_to_array(y) if is_tensor(y) else np.asarray(y)
        if get_len(X) != len(y):
            raise ValueError(f"X has {get_len(X)} rows, but y has {len(y)}.")
        rows = self._draw_rows(len(y))
        target = y[rows]
        if target.dtype.kind in "iu" and target.size == len(rows):
            target = target.astype(str)
        batches = np.split(rows, range(self.batch_size, len(rows), self.batch_size))
        outputs = read_activations(module, self.layers_, X, batches)
        points = np.array([self._measure_layer(layer, target) for layer in outputs])
        epoch = len(self.epochs_) if epoch is None else epoch
        self.epochs_ = np.append(self.epochs_, epoch)
        self.mi_input_ = np.vstack([self.mi_input_, points[:, 0]])
        self.mi_target_ = np.vstack([self.mi_target_, points[:, 1]])
        return self

    def on_epoch_begin(self, net: UserInput, **kwargs: UserInput) -> None:
        """Record the untrained net. Called by skorch."""
        if len(net.history) == 1:
            self._record_net(net, 0, **kwargs)

    def on_epoch_end(self, net: UserInput, **kwargs: UserInput) -> None:
        """Record the chosen epochs. Called by skorch."""
        self._record_net(net, len(net.history), **kwargs)

    def _record_net(
        self,
        net: UserInput,
        epoch: int,
        dataset_train: UserInput,
        dataset_valid: UserInput,
        **_: UserInput,
    ) -> None:
        is_listed = np.iterable(self.epochs)
        if not (epoch in self.epochs if is_listed else epoch % self.epochs == 0):
            return
        X, y = self.X, self.y
        if X is None and y is None:
            data = dataset_train if dataset_valid is None else dataset_valid
            with preserve_module_state(net.module_):  # a data set may augment at random
                X, y = default_collate([data[i] for i in self._draw_rows(len(data))])
        self.record(net.module_, X, y, epoch=epoch)

    def _draw_rows(self, row_count: int) -> Array:
        rng = np.random.default_rng(self._seed_)
        size = min(row_count, self.max_samples)
        return np.sort(rng.choice(row_count, size, replace=False))

    def _measure_layer(self, outputs: Array, target: Array) -> tuple[float, float]:
        """Return I(X; T) and I(T; Y) of (n, p) ``outputs``, which are overwritten."""
        with np.errstate(invalid="ignore", over="ignore"):
            outputs -= outputs[0].copy()  # dead units become exact zeros
            outputs -= outputs.mean(axis=0)
            squared_norms = np.einsum("ij,ij->i", outputs, outputs)
        rms_norm = float(np.sqrt(squared_norms.mean(dtype=float)))
        if not np.isfinite(rms_norm):
            return np.nan, np.nan  # training diverged, which is not an error here
        if rms_norm == 0:
            return 0.0, 0.0
        outputs /= rms_norm
        unit = 1 if self.relative else np.sqrt(outputs.shape[1]) / rms_norm
        rng = np.random.default_rng(self._seed_)
        input_mi = _estimate_input_mi(outputs, self.bandwidth * unit, rng)
        reduced = _reduce_width(outputs, self.n_components, rng)
        estimator = EDGE() if self.estimator is None else clone(self.estimator)
        return input_mi, estimator.fit(reduced, target).mi_


def _estimate_input_mi(
    centered: Array, bandwidth: float, rng: np.random.Generator
) -> float:
    """Return I(X; h(T)) for EDGE's hash h of (n, p) activations, over random grids.

    Each input falls in one cell, so the sum over the dependence graph (Noshad, Zeng and
    Hero, 2019) is the cells' entropy. A grid has ln n axes, so that its occupied cells
    stay fewer than the rows.
    """
    row_count, width = centered.shape
    axis_count = _GRID_COUNT * max(1, round(np.log(row_count)))
    projection = rng.standard_normal((width, axis_count), dtype=np.float32)
    cells = np.floor(centered @ projection / bandwidth + rng.random(axis_count))
    hashes = map(hash_rows, np.hsplit(cells, _GRID_COUNT))
    return float(np.mean([compute_entropy(np.unique_counts(h).counts) for h in hashes]))


def _reduce_width(centered: Array, count: int, rng: np.random.Generator) -> Array:
    """Return (n, p) activations on about ``count`` principal axes, if p exceeds it."""
    if centered.shape[1] <= count:
        return centered
    reduced: Array = centered @ find_leading_subspace(centered, count, rng)
    covariance = (reduced.T @ reduced).astype(float) / len(reduced)
    # Ranks would amplify the rounding error of an empty direction to full size.
    min_variance = _VARIANCE_TOLERANCE * covariance.trace()
    whitener = compute_whitener(covariance, min_variance=min_variance)
    components: Array = reduced @ whitener
    return components[:, ::-1]
