"""``partial_fit`` by prequential evaluation: score each new batch, then train on it."""

from dataclasses import replace
from typing import Self, override

import numpy as np
from numpy.random import Generator

from .._base import BaseMI, Estimate, choose_target
from .._callbacks import report_fit
from .._data.sample import Sample, check_row_count
from .._data.seen_rows import SeenRows, shorten_hashes
from .._serial.dependence import measure_design_effect
from .._stats.seeds import make_rng
from .._typing import Array, UserInput
from .folds import shuffle_rows
from .state import StreamState

# Below this probability of two equal rows, 32-bit hashes collide about as often.
_NEGLIGIBLE_PROBABILITY = 1e-9
_MAX_COMPARED_ROWS = 10_000


class StreamingMI(BaseMI):
    """Adds ``partial_fit``, and records which rows the stream has seen."""

    _stream: StreamState | None = None

    def _start_stream(self, sample: Sample) -> None:
        """Reset the fitted attributes, and learn what the first rows fix."""
        self._fit_constant()

    def _fit_batch(
        self, sample: Sample, rows: Array, is_new: Array, rng: Generator
    ) -> Estimate | None:
        """Train on the shuffled ``rows``, of which ``is_new`` masks the unseen ones.

        Return None if no batch has been scored yet. ``_stream`` and ``_seen_rows``
        still describe the earlier calls.
        """
        raise NotImplementedError

    def partial_fit(
        self, X: UserInput, y: UserInput = None, *, Y: UserInput = None
    ) -> Self:
        """Take one training step on each batch of these rows.

        Each batch is scored before it is trained on. ``mi_`` is the moving average of
        those estimates, so it follows an MI that changes over the stream.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            The next rows. The first call fixes the quantiles and the categories, so
            give it typical rows. Rows given before are trained on, but not scored.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Numbers or labels.
        Y : array-like, optional
            Another name for ``y``.

        Returns
        -------
        self
            With ``trace_`` and ``smoothed_trace_`` extended.
        """
        self._check_parameters()
        is_first = not hasattr(self, "mi_") or self._is_constant
        target = choose_target(self, y, Y)
        sample = self._prepare_sample(X, target, reset=is_first, mode="batch")
        return self._partial_fit_sample(sample, is_first)._warn_if_saturated()

    @override
    def _fit_sample(self, sample: Sample) -> Self:
        self._stream = None
        return super()._fit_sample(sample)

    def _partial_fit_sample(self, sample: Sample, is_first: bool) -> Self:
        """Continue the stream with a prepared sample, or restart it if ``is_first``."""
        check_row_count(sample)
        if is_first or self._is_constant:
            self._stream, self._seen_rows = None, SeenRows(np.empty(0, np.uint32), 0)
            self._store_columns(sample)
            self._start_stream(sample)
        stream = self._stream or StreamState(
            int(make_rng(self.random_state).integers(2**32)),
            _estimate_collision_probability(sample) > _NEGLIGIBLE_PROBABILITY,
        )
        hashes, row_count = self._seen_rows.row_hashes, self._seen_rows.row_count
        rng = np.random.default_rng([stream.seed, row_count])
        rows = shuffle_rows(sample, rng)
        is_new: Array = np.ones(sample.n_rows, dtype=bool)
        if not stream.rows_recur:
            exact, rounded = shorten_hashes(sample.hash_at_both_precisions())[:, rows]
            is_new = _insert_hashes(hashes, exact)[1]
            # Values with a large offset are distinct only at full precision.
            is_lossless = len(np.unique(rounded)) == len(np.unique(exact))
            hashes, is_added = _insert_hashes(hashes, rounded if is_lossless else exact)
            is_new &= is_added
        with report_fit(self):
            estimate = self._fit_batch(sample, rows, is_new, rng)
            self._stream, self._is_constant = stream, False
            self._seen_rows = replace(
                self._seen_rows, row_hashes=hashes, row_count=row_count + sample.n_rows
            )
            design_effect = measure_design_effect(sample)
            earlier_size = self.effective_sample_size_ if row_count else 0.0
            self.effective_sample_size_ = earlier_size + sample.n_rows / design_effect
            if estimate is None:
                return self
            stderr = estimate.stderr * design_effect**0.5
            return self._store_estimate(replace(estimate, stderr=stderr))


def _insert_hashes(seen: Array, hashes: Array) -> tuple[Array, Array]:
    """Add ``hashes`` to the sorted ``seen``. Mask each new one's first occurrence."""
    unique, first_indices = np.unique(hashes, return_index=True)
    positions = seen.ravel().searchsorted(unique)
    is_absent = positions == seen.ravel().searchsorted(unique, side="right")
    is_new = np.zeros(len(hashes), dtype=bool)
    is_new[first_indices[is_absent]] = True
    return np.insert(seen, positions[is_absent], unique[is_absent]), is_new


def _estimate_collision_probability(sample: Sample) -> float:
    """Return the probability that two rows are equal, for independent columns."""
    rows = np.unique(sample.row_hashes, return_index=True)[1][:_MAX_COMPARED_ROWS]
    probability = 1.0
    for column in [*sample.x.values[rows].T, *sample.y.values[rows].T]:
        counts = np.unique(column, return_counts=True)[1]
        probability *= int(counts @ (counts - 1)) / max(1, len(rows) * (len(rows) - 1))
    return probability
