"""Power spectra of signal frames."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from scipy import fft, signal
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._migrations import VersionedEstimator
from .._typing import Array, UserInput
from .._validation import POSITIVE_INTEGER, POSITIVE_REAL
from ._base import FLOAT_DTYPES


@dataclass(kw_only=True, repr=False, eq=False)
class PowerSpectrum(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    VersionedEstimator,
):
    """The one-sided power spectral density of each row, a frame of a real signal.

    A silent frame gives exact zeros, which the estimators treat as a point mass and
    :class:`LogTransformer` keeps finite.

    Parameters
    ----------
    window : str, tuple or array-like, default="hann"
        Anything that :func:`scipy.signal.periodogram` takes.
    n_fft : int, optional
        Pad each frame with zeros to this length. By default, no padding.
    n_bands : int, optional
        Average the bins into this many bands of near-equal width.
    sampling_rate : float, default=1.0
        Samples per second. It sets ``frequencies_`` and the unit of the density.

    Attributes
    ----------
    frequencies_ : ndarray of shape (n_bins,)
        The center of each output bin or band.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mi.preprocessing import PowerSpectrum
    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(8000) / 8000)
    >>> frames = np.lib.stride_tricks.sliding_window_view(tone, 64)[::32]
    >>> spectrum = PowerSpectrum(sampling_rate=8000)
    >>> power = spectrum.fit_transform(frames)
    >>> print(power.shape, spectrum.frequencies_[power[0].argmax()])
    (249, 33) 1000.0
    """

    window: UserInput = "hann"
    n_fft: int | None = None
    n_bands: int | None = None
    sampling_rate: float = 1.0

    _parameter_constraints: ClassVar = {
        "window": [str, Real, "array-like", None],
        "n_fft": [POSITIVE_INTEGER, None],
        "n_bands": [POSITIVE_INTEGER, None],
        "sampling_rate": [POSITIVE_REAL],
    }

    def fit(self, X: UserInput, y: UserInput = None) -> Self:
        """Learn the frame length.

        Parameters
        ----------
        X : array-like of shape (n_frames, frame_length)
            One frame per row.
        y : ignored
            Accepted for pipelines.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._check_parameters()
        X = validate_data(self, X, dtype=FLOAT_DTYPES)
        n_fft = X.shape[1] if self.n_fft is None else self.n_fft
        check_scalar(n_fft, "n_fft", Integral, min_val=X.shape[1])
        bins = fft.rfftfreq(n_fft, 1 / self.sampling_rate)
        n_bands = len(bins) if self.n_bands is None else self.n_bands
        check_scalar(n_bands, "n_bands", Integral, max_val=len(bins))
        self._compute_periodogram(X[:1])  # raises on an invalid window
        self._edges = np.arange(n_bands + 1) * len(bins) // n_bands
        self._n_features_out = n_bands
        self.frequencies_ = self._average_bands(bins)
        return self

    def transform(self, X: UserInput) -> Array:
        """Return the spectrum of each frame.

        Parameters
        ----------
        X : array-like of shape (n_frames, frame_length)
            One frame per row.

        Returns
        -------
        ndarray of shape (n_frames, n_bins)
            Power per unit of frequency.
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=FLOAT_DTYPES, reset=False)
        power = self._average_bands(self._compute_periodogram(X))
        return power.astype(X.dtype, copy=False)

    def _compute_periodogram(self, X: Array) -> Array:
        options = self.sampling_rate, self.window, self.n_fft
        return np.asarray(signal.periodogram(X, *options, detrend=False)[1])

    def _average_bands(self, bins: Array) -> Array:
        sums = np.add.reduceat(bins, self._edges[:-1], axis=-1)
        return np.asarray(sums / np.diff(self._edges))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = FLOAT_DTYPES
        return tags
