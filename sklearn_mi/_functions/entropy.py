"""The entropy of one or more columns, by the chain rule."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from .._base import BaseMI, SaturationWarning, check_estimator, fit_clone
from .._data.config import CONFIG
from .._data.row_groups import group_identical_rows
from .._data.sample import InputPolicy, Sample, prepare_sample
from .._data.table import Table
from .._edge.estimator import EDGE
from .._stats.entropy import estimate_discrete_entropy, estimate_spacing_entropy
from .._stats.hashing import hash_rows
from .._stats.levels import Levels
from .._typing import Array, ColumnSelection, DuplicatePolicy, MissingPolicy, UserInput
from .._validation import StrOptions, validate_keywords, warn_caller
from .units import convert_units


@validate_keywords(estimator=[BaseMI, None], units=[StrOptions({"nats", "bits"})])
def entropy(
    x: UserInput,
    *,
    estimator: BaseMI | None = None,
    units: str = "nats",
    discrete_features: ColumnSelection = "auto",
    missing: MissingPolicy = "category",
    duplicates: DuplicatePolicy = "auto",
    sample_weight: UserInput = None,
) -> float:
    """Estimate the joint entropy of the columns of ``x``.

    Discrete columns give Shannon's entropy, corrected for small samples and unobserved
    levels. Continuous columns give the differential entropy, which depends on their
    units and may be negative. Together they give H(discrete) + h(continuous |
    discrete). A point mass or a missing value in a continuous column is discrete.

    Parameters
    ----------
    x : array, series, data frame or sparse matrix
        Observations, not probabilities: one or more columns of numbers, dates, labels
        and missing values.
    estimator : estimator, optional
        Estimates the MI between each continuous column and the columns before it, which
        is subtracted from its entropy. :class:`EDGE` by default.
    units : {"nats", "bits"}, default="nats"
        The base of the logarithm is e or 2.
    discrete_features : "auto", bool, mask, indices or names, default="auto"
        Numeric columns to treat as discrete. "auto" takes those of whole numbers, and
        dates in whole seconds. Labels, and numbers that repeat at most 16 values, are
        always discrete.
    missing : {"category", "drop"}, default="category"
        Whether a missing value is a value of its own, or its row is left out.
    duplicates : {"auto", "merge", "keep"}, default="auto"
        Whether identical rows are one observation ("merge") or independent ones
        ("keep"). "auto" decides from the data. See :doc:`/weights`. It keeps rows that
        are wholly discrete.
    sample_weight : array-like of shape (n_samples,), optional
        Importance weights or counts; see :doc:`/weights`.

    Returns
    -------
    float
        The entropy. A :class:`SaturationWarning` says that the rows are too few for it.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_mi import entropy
    >>> entropy(["a", "b", "c", "d"] * 100, units="bits")
    2.0
    >>> round(entropy(np.random.default_rng(0).normal(size=5000)), 1)
    1.4
    """
    model = check_estimator(EDGE() if estimator is None else estimator, sample_weight)
    policy = InputPolicy(discrete_features, missing, duplicates).fill_defaults(
        model._get_input_policy()
    )
    sample, is_known = _read_observations(x, policy, sample_weight)
    table, nats = sample.x, 0.0
    if is_known.any():
        nats = _estimate_joint_entropy(table.values[:, is_known], sample)
    for j in np.flatnonzero(~is_known).tolist():
        nats += _estimate_column_entropy(table.values[:, j], sample)
        if is_known.any():
            known = table.select_columns(np.flatnonzero(is_known))
            pair = replace(sample, x=known, y=table.select_columns([j]))
            fitted = fit_clone(model, pair)
            nats -= fitted.mi_
            if fitted.saturated_:
                warn_caller(
                    f"{table.format_column_name(j, 'x')} is nearly a function of other "
                    "columns, so the differential entropy may be much lower.",
                    SaturationWarning,
                )
        is_known[j] = True
    return float(convert_units(nats, units))


def _read_observations(
    x: UserInput, policy: InputPolicy, sample_weight: UserInput
) -> tuple[Sample, Array]:
    """Return the independent observations, and a mask of their discrete columns."""
    if policy.duplicates == "auto" and sample_weight is None:
        # The repeats of discrete rows are what shows their entropy.
        sample = _read_rows(x, replace(policy, duplicates="keep"), None)
        is_discrete = _find_discrete_columns(sample.x, policy)
        if is_discrete.all() or group_identical_rows(sample.x, sample.x) is None:
            return replace(sample, policy=policy), is_discrete
    sample = _read_rows(x, policy, sample_weight)
    return sample, _find_discrete_columns(sample.x, policy)


def _read_rows(x: UserInput, policy: InputPolicy, sample_weight: UserInput) -> Sample:
    """Return the dense rows that count, paired with themselves."""
    sample = prepare_sample(x, None, policy, mode="pairs", sample_weight=sample_weight)
    if (table := sample.x.to_dense()) is not sample.x:
        sample = replace(sample, x=table, y=table)
    if policy.missing == "drop":
        sample = sample.drop_incomplete_rows(table)
    if sample.n_rows < 2:
        raise ValueError(f"x has {sample.n_rows} complete rows; at least 2 are needed.")
    return sample


def _find_discrete_columns(table: Table, policy: InputPolicy) -> Array:
    """Return a mask of the columns that have probabilities, and not a density."""
    max_levels = min(max(table.n_rows // 2, 1), CONFIG.rows_per_level)
    is_discrete = table.is_nominal | table.prefers_nominal
    is_discrete |= table.count_levels() <= max_levels
    is_discrete |= [encoding.is_ordinal for encoding in table.encodings]
    if isinstance(policy.discrete_features, str | None):
        is_discrete |= ~(table.values % 1 > 0).any(axis=0)
    return np.asarray(is_discrete)


def _count_observations(keys: Array, sample: Sample) -> tuple[Array, Array, Array]:
    """Return the ascending levels of (n,) keys, their weights and their Kish sizes."""
    levels = Levels(keys)
    if sample.weight is None:
        return levels.values, levels.counts * 1.0, levels.counts * 1.0
    totals = np.bincount(levels.codes, sample.weight)
    sizes = totals**2 / np.bincount(levels.codes, sample.squared_weight)
    return levels.values, totals, sizes


def _estimate_joint_entropy(values: Array, sample: Sample) -> float:
    """Return the entropy of the whole rows of (n, p) discrete ``values``."""
    _, totals, counts = _count_observations(hash_rows(values), sample)
    unique_fraction = totals[counts < 1.5].sum() / totals.sum()
    if unique_fraction > CONFIG.majority and len(totals) > CONFIG.rows_per_level:
        warn_caller(
            f"{unique_fraction:.0%} of the rows of x have a discrete value of their "
            "own, so the entropy is extrapolated. If whole numbers or dates are "
            "measurements, pass discrete_features=False for the differential entropy.",
            SaturationWarning,
        )
    return estimate_discrete_entropy(totals, counts)


def _estimate_column_entropy(column: Array, sample: Sample) -> float:
    """Return H(atom) + P(no atom) h(column | no atom). NaN is an atom too.

    An atom is a level with many times the observations of the levels around it.
    """
    levels, totals, counts = _count_observations(column.astype(float), sample)
    is_atom = np.isnan(levels)
    if counts.max() > CONFIG.rows_per_level * counts.min():
        usual = median_filter(counts, 2 * CONFIG.lattice_window + 1, mode="mirror")
        is_atom |= counts > CONFIG.rows_per_level * usual
    rest = [array[~is_atom] for array in (levels, totals, counts)]
    if len(rest[0]) < 2:
        return estimate_discrete_entropy(totals, counts)
    if not is_atom.any():
        return estimate_spacing_entropy(*rest)
    pooled = (np.append(a[is_atom], a[~is_atom].sum()) for a in (totals, counts))
    fraction = float(rest[1].sum() / totals.sum())
    density_entropy = estimate_spacing_entropy(*rest)
    return estimate_discrete_entropy(*pooled) + fraction * density_entropy
