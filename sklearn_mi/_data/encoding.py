"""Encode one column of any type as floats, with NaN for a missing value."""

import datetime
import math
import numbers
from dataclasses import replace
from decimal import Decimal
from hashlib import blake2b
from itertools import compress

import numpy as np

from .._state import fitted_state
from .._typing import Array, UserInput
from .frames import MAX_EXACT_INTEGER, Column, FactorizedColumn, factorize_array
from .text import is_integer_text, parse_text

# Matched by name, so that pandas is not imported.
_MISSING_TYPES = ("NoneType", "NAType", "NaTType")


@fitted_state
class ColumnEncoding:
    """How a column was encoded, so that later rows are encoded alike.

    ``origin`` is subtracted from dates, durations and integers beyond 2**53.
    ``categories`` are in the order of their codes. Fitted state holds an array of their
    hashes in place of the list. They are ranked if ``is_ordinal``, and are the column's
    numbers, less ``origin``, if ``is_numeric``.
    """

    origin: int | np.datetime64 | np.timedelta64 | None = None
    categories: list[UserInput] | Array | None = None
    is_ordinal: bool = False
    is_numeric: bool = False

    @property
    def is_nominal(self) -> bool:
        return self.categories is not None and not self.is_ordinal

    @property
    def category_count(self) -> int:
        return 0 if self.categories is None else len(self.categories)

    def hash_categories(self) -> ColumnEncoding:
        """Return the encoding without its labels, for storage in fitted state."""
        if not isinstance(self.categories, list):
            return self
        return replace(self, categories=hash_labels(self.categories))


PLAIN_NUMBERS = ColumnEncoding()


def fit_encoding(
    column: Column, column_name: str, is_declared: bool
) -> tuple[Array, ColumnEncoding, bool]:
    """Return a column's floats, its encoding, and whether its numbers may be codes.

    They may if the column ``is_declared`` discrete, or holds integers as text.
    """
    numbers = _convert_to_numbers(column, column_name, is_declared)
    if numbers is not None:
        origin = _choose_origin(numbers)
        if origin is None or not is_declared:
            encoding = PLAIN_NUMBERS if origin is None else ColumnEncoding(origin)
            is_text = isinstance(column, FactorizedColumn) and is_integer_text(column)
            return _subtract_origin(numbers, origin), encoding, is_declared or is_text
    if not isinstance(column, FactorizedColumn):
        column = factorize_array(column)
    if column.is_ordinal and not is_declared:
        ranks = np.where(column.codes < 0, np.nan, column.codes)
        return ranks, ColumnEncoding(None, column.levels, is_ordinal=True), False
    codes, categories = order_by_frequency(column)
    return codes, ColumnEncoding(None, categories), False


def apply_encoding(column: Column, column_name: str, encoding: ColumnEncoding) -> Array:
    """Encode new rows. An unseen category takes the code after the last."""
    if encoding.categories is None or encoding.is_numeric:
        numbers = _convert_to_numbers(column, column_name, False, expects_numbers=True)
        if numbers is None:
            raise ValueError(f"{column_name} holds labels, but did not in fit.")
        is_temporal = isinstance(encoding.origin, np.datetime64 | np.timedelta64)
        if (numbers.dtype.kind in "mM") != is_temporal and np.any(numbers == numbers):
            raise ValueError(f"{column_name} has dtype {numbers.dtype}, unlike in fit.")
        column = _subtract_origin(numbers, encoding.origin)
        if encoding.categories is None:
            return column
    if not isinstance(column, FactorizedColumn):
        column = factorize_array(column)
    hashes = np.asarray(encoding.hash_categories().categories).tolist()
    known = {key: code for code, key in enumerate(hashes)}
    keys = hash_labels(column.levels).tolist()
    if known.keys().isdisjoint(keys):  # the fitted labels may have been read as text
        keys = hash_labels([str(level) for level in column.levels]).tolist()
    codes = np.array([*(known.get(key, len(hashes)) for key in keys), np.nan])
    codes[:-1][_find_missing(column.levels)] = np.nan
    return codes.take(column.codes)


def order_by_frequency(
    column: FactorizedColumn, weight: Array | None = None
) -> tuple[Array, list[UserInput]]:
    """Return float codes and their categories, the most frequent first.

    Ties are ordered by text, so the row order never decides a code.
    """
    levels = column.levels
    counts = np.bincount(column.codes + 1, weight, len(levels) + 1)[1:].tolist()
    order = [
        j for j, count in enumerate(counts) if count and not _is_missing(levels[j])
    ]
    order.sort(key=lambda index: str(levels[index]))
    order.sort(key=counts.__getitem__, reverse=True)  # stable
    codes = np.full(len(levels) + 1, np.nan)
    codes[order] = np.arange(len(order))
    return codes.take(column.codes), [levels[index] for index in order]


def hash_labels(labels: list[UserInput]) -> Array:
    """Return a 64-bit BLAKE2 digest of each label, the same in every process."""
    texts = (_format_label(label).encode(errors="surrogatepass") for label in labels)
    digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, dtype="<u8")


def _format_label(label: UserInput) -> str:
    """Return text on which equal labels agree, such as 1, 1.0 and True."""
    if isinstance(label, str):
        return f"text:{label}"
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, int | float | Decimal) and math.isfinite(label):
        return f"number:{label.as_integer_ratio()}"
    is_date = isinstance(label, datetime.date)
    return f"object:{_convert_to_utc(label) if is_date else label}"


def _is_missing(level: UserInput) -> bool:
    if type(level) is str:
        return False
    return bool(type(level).__name__ in _MISSING_TYPES or level != level)


def _find_missing(levels: list[UserInput]) -> Array:
    return np.fromiter(map(_is_missing, levels), bool, len(levels))


def _convert_to_numbers(
    column: Column, column_name: str, is_declared: bool, expects_numbers: bool = False
) -> Array | None:
    """Return numbers, dates or durations, or None for a column of categories.

    Integers beyond 2**53 are Python objects, with NaN for a missing value.
    """
    if not isinstance(column, FactorizedColumn):
        if column.dtype.kind == "c":
            raise ValueError(f"Complex data not supported in {column_name}.")
        # Months and years have no fixed number of seconds.
        has_months = column.dtype.str.endswith(("[M]", "[Y]"))
        return column.astype(f"{column.dtype.kind}8[s]") if has_months else column
    is_present = [not _is_missing(level) for level in column.levels]
    levels = list(compress(column.levels, is_present))
    is_boolean = {type(level) for level in levels} in ({bool}, {np.bool_})
    if (column.is_categorical or is_boolean) and not expects_numbers:
        return None
    if not is_declared and any(isinstance(level, str) for level in levels):
        levels = parse_text(column, levels, column_name, expects_numbers)
    converted = _convert_objects(levels)
    if converted is None:
        return None
    missing = np.nan if converted.dtype == object else None
    numbers = np.full(len(is_present) + 1, missing, dtype=converted.dtype)
    numbers[:-1][is_present] = converted
    return numbers.take(column.codes)


def _convert_objects(levels: list[UserInput]) -> Array | None:
    """Convert Python objects that are all of one ordinal type."""
    if str in (types := set(map(type, levels))):
        return None

    def are_instances(*classes: type) -> bool:
        return all(issubclass(level_type, classes) for level_type in types)

    type_names = {level_type.__name__ for level_type in types}
    if type_names == {"Period"}:
        return _convert_objects([level.start_time for level in levels])
    if type_names == {"Interval"}:
        ends = _convert_objects([end for v in levels for end in (v.left, v.right)])
        if ends is not None and ends.dtype.kind == "f":  # an end may be infinite
            ends = ends.clip(-np.finfo(float).max / 4, np.finfo(float).max / 4)
        return None if ends is None else ends[::2] + (ends[1::2] - ends[::2]) / 2
    if types and are_instances(np.timedelta64, datetime.timedelta):
        return np.array(levels, dtype="m8[us]")
    if types and are_instances(np.datetime64, datetime.date):
        return np.array([_convert_to_utc(level) for level in levels], dtype="M8[us]")
    if types == {datetime.time}:
        return np.array([f"1970-01-01T{level}" for level in levels], dtype="M8[us]")
    if not are_instances(numbers.Real, Decimal, np.bool_):
        return None
    floats = np.array(levels, dtype=float)
    is_exact = not are_instances(numbers.Integral) or has_exact_floats(floats)
    return floats if is_exact else np.array([int(v) for v in levels], dtype=object)


def _convert_to_utc(moment: UserInput) -> UserInput:
    if not isinstance(moment, datetime.datetime) or moment.tzinfo is None:
        return moment
    return moment.astimezone(datetime.UTC).replace(tzinfo=None)


def has_exact_floats(integers: Array) -> bool:
    """Return whether a cast to float keeps these whole numbers distinct."""
    largest = max(int(integers.max(initial=0)), -int(integers.min(initial=0)))
    return largest < MAX_EXACT_INTEGER


def _choose_origin(values: Array) -> int | np.datetime64 | np.timedelta64 | None:
    if values.dtype.kind in "mM":
        return np.fmin.reduce(values)  # type: ignore[return-value]
    if values.dtype.kind == "f" or (
        values.dtype != object and has_exact_floats(values)
    ):
        return None
    # The median, since a sentinel such as 0 may be far from the other values.
    present = values[values == values]
    return int(np.partition(present, len(present) // 2)[len(present) // 2])


def _subtract_origin(
    values: Array, origin: int | np.datetime64 | np.timedelta64 | None
) -> Array:
    """Return floats. Dates and durations become seconds."""
    if isinstance(origin, int):
        values = values.astype(object) - origin
    elif origin is not None and not np.isnan(values).all():
        values = (values - origin) / np.timedelta64(1, "s")
    elif origin is not None or values.dtype.kind in "mM":
        values = np.full(len(values), np.nan)
    return values.astype(float, copy=False)
