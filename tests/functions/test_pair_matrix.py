"""The tiles of the pairwise matrix give the scores of each column against each."""

import numpy as np
import pytest
from scipy.signal import lfilter

from sklearn_mi import pairwise_mutual_info
from sklearn_mi._histogram import matrix
from sklearn_mi.feature_selection import mutual_info_regression


def draw_table(rng, row_count):
    """Return related columns of each kind, the last two autocorrelated."""
    latent = rng.normal(size=(row_count, 1))
    table = latent + rng.normal(size=(row_count, 12)) * np.geomspace(0.2, 9, 12)
    table[:, 1] = np.sin(40 * latent[:, 0])
    table[:, 2] = table[:, 2].round(1)
    table[:, 3] = table[:, 3] > 0
    table[:, 4] = table[:, 4].round().clip(-2, 2)
    table[:, 5] = np.where(table[:, 5] > 1, np.nan, table[:, 5])
    table[:, 6] = 7
    table[:, -2:] = lfilter([1], [1, -0.7], table[:, -2:], axis=0)
    return table


@pytest.mark.parametrize("weights", ["none", "counts", "importance"])
@pytest.mark.parametrize("row_count", [150, 1500])
def test_entries_equal_column_scores(row_count, weights, monkeypatch):
    monkeypatch.setattr(matrix, "_TILE_SIZES", (3, 3))
    rng = np.random.default_rng(0)
    table = draw_table(rng, row_count)
    sample_weight = {
        "counts": rng.integers(1, 3, size=row_count),
        "importance": rng.uniform(0.5, 2, size=row_count),
    }.get(weights)
    options = {"sample_weight": sample_weight, "duplicates": "keep"}
    targets, sources = [0, 3, 8, 11], [1, 2, 4, 5, 6, 7, 9, 10]
    expected = np.transpose(
        [
            mutual_info_regression(table[:, sources], table[:, j], **options)
            for j in targets
        ]
    )
    assert np.count_nonzero(expected) > 8
    rectangle = pairwise_mutual_info(table[:, sources], table[:, targets], **options)
    np.testing.assert_allclose(rectangle, expected, atol=1e-9)
    square = pairwise_mutual_info(table[:, :11], n_jobs=2, **options)
    np.testing.assert_allclose(
        square[np.ix_(sources, targets[:3])], expected[:, :3], atol=1e-9
    )
