"""The four transformations of Shin and Kim (2024), section 3.1."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import ClassVar, override

import numpy as np
from sklearn.utils import Tags, assert_all_finite

from .._typing import Array, UserInput
from .._validation import POSITIVE_REAL, Interval
from ._base import InvertibleTransformer


@dataclass(kw_only=True, repr=False, eq=False)
class LogTransformer(InvertibleTransformer):
    """The natural logarithm, kept finite and invertible at zero.

    Below a floor the logarithm is continued by its tangent, so zero becomes
    ``log(floor) - 1`` and no two values are merged. Negative values raise an error.

    Parameters
    ----------
    floor : float, optional
        By default, the smallest positive value of each column in ``fit``.

    Attributes
    ----------
    floor_ : ndarray of shape (n_features,)
        The floor of each column.

    Examples
    --------
    >>> from sklearn_mi.preprocessing import LogTransformer
    >>> LogTransformer().fit_transform([[0], [1], [100]]).round(2).ravel()
    array([-1.  ,  0.  ,  4.61])
    """

    floor: float | None = None

    _parameter_constraints: ClassVar = {"floor": [POSITIVE_REAL, None]}

    @override
    def _fit(self, X: Array) -> None:
        if self.floor is None:
            minimum = np.where(X > 0, X, np.inf).min(axis=0).astype(float)
            self.floor_ = np.where(np.isinf(minimum), 1, minimum)
        else:
            self.floor_ = np.full(X.shape[1], float(self.floor))

    @override
    def _apply_map(self, X: Array) -> Array:
        floored: Array = np.maximum(X, self.floor_)
        result: Array = X / floored
        result -= 1  # the tangent, which is 0 above the floor
        result += np.log(floored, out=floored)
        return result

    @override
    def _invert_map(self, X: Array) -> Array:
        # Rounded as ``transform`` rounds it, so that zeros come back exactly.
        image_of_zero = (np.log(self.floor_) - 1).astype(X.dtype)
        tangent = np.maximum(X - image_of_zero, 0)
        return np.where(tangent < 1, tangent * self.floor_, np.exp(X))

    @override
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


@dataclass(repr=False, eq=False)
class ExponentTransformer(InvertibleTransformer):
    """Raise each value to a power, keeping its sign so that the map is invertible.

    Parameters
    ----------
    exponent : float, default=2
        Positive. 2 makes the tails heavier; 0.5 turns powers into amplitudes.

    Examples
    --------
    >>> from sklearn_mi.preprocessing import ExponentTransformer
    >>> ExponentTransformer().fit_transform([[-2, 3]])
    array([[-4.,  9.]])
    """

    exponent: float = 2.0

    _parameter_constraints: ClassVar = {"exponent": [POSITIVE_REAL]}

    @override
    def _apply_map(self, X: Array) -> Array:
        return _raise_to_power(X, self.exponent)

    @override
    def _invert_map(self, X: Array) -> Array:
        return _raise_to_power(X, 1 / self.exponent)


@dataclass(repr=False, eq=False)
class DiagonalScaler(InvertibleTransformer):
    """Multiply each column by its own gain, as a filter does to a spectrum.

    Parameters
    ----------
    gains : array-like of shape (n_features,), optional
        None may be zero.
    condition_number : float, default=1000
        Without ``gains``, they rise geometrically from 1 to this.

    Attributes
    ----------
    gains_ : ndarray of shape (n_features,)
        The gains in use.

    Examples
    --------
    >>> from sklearn_mi.preprocessing import DiagonalScaler
    >>> DiagonalScaler(condition_number=100).fit_transform([[1, 1, 2]])
    array([[  1.,  10., 200.]])
    """

    gains: UserInput = None
    _: KW_ONLY
    condition_number: float = 1e3

    _parameter_constraints: ClassVar = {
        "gains": ["array-like", Real, None],
        "condition_number": [Interval(Real, 1, None, closed="left")],
    }

    @override
    def _fit(self, X: Array) -> None:
        width = X.shape[1]
        gains = np.geomspace(1, self.condition_number, width)
        if self.gains is not None:
            gains = np.array(self.gains, dtype=float, ndmin=1)
        assert_all_finite(gains, input_name="gains")
        if gains.shape != (width,):
            raise ValueError(f"gains has shape {gains.shape}, for {width} columns.")
        if not gains.all():
            raise ValueError("gains contains a zero, so the map is not invertible.")
        self.gains_ = gains

    @override
    def _apply_map(self, X: Array) -> Array:
        return np.asarray(X * self.gains_)

    @override
    def _invert_map(self, X: Array) -> Array:
        return np.asarray(X / self.gains_)


@dataclass(repr=False, eq=False)
class CircularShift(InvertibleTransformer):
    """Move the columns to the right, cyclically. Names move with their columns.

    Parameters
    ----------
    shift : int, default=1
        The number of positions. A negative shift moves to the left.

    Examples
    --------
    >>> from sklearn_mi.preprocessing import CircularShift
    >>> CircularShift(1).fit_transform([[1, 2, 3]])
    array([[3., 1., 2.]])
    """

    shift: int = 1

    _parameter_constraints: ClassVar = {"shift": [Integral]}

    @override
    def _apply_map(self, X: Array) -> Array:
        return np.roll(X, self.shift, axis=1)

    @override
    def _invert_map(self, X: Array) -> Array:
        return np.roll(X, -self.shift, axis=1)

    def get_feature_names_out(self, input_features: UserInput = None) -> Array:
        """Return the names of the input columns, in their new order.

        Parameters
        ----------
        input_features : array-like of str, optional
            The input names. By default, those seen in ``fit``.

        Returns
        -------
        ndarray of str
            The output names.
        """
        names: Array = super().get_feature_names_out(input_features)
        return np.roll(names, self.shift)


def _raise_to_power(X: Array, exponent: float) -> Array:
    result: Array = np.abs(X)
    result **= exponent
    return np.asarray(np.copysign(result, X, out=result))
