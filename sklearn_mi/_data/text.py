"""Recognize measurements that are stored as text.

Read as categories with few rows each, they would score about 0 without any message.
"""

import datetime
import re
from collections import Counter
from itertools import takewhile

import numpy as np

from .._typing import UserInput
from .config import CONFIG
from .frames import FactorizedColumn

_INTEGER = re.compile(r"\s*[-+]?\d{1,15}\s*")
_FLOAT = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_ISO_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d.*)?")
_QUANTITY = re.compile(
    r"""[-+(<>~\u2212\s]* ([A-Z]?[$€£¥₹] | USD | EUR | GBP | CHF | Rs\.?)? [-\u2212\s]*
    (?! \d+ \.\d+ \.\d{4} | \d+ \.\d+ \.\d\d?\b )  # a telephone or version number
    ( \d{1,3} (,\d\d)* ([,.']\d{3})+ | (\d\d?\s)? \d{1,3}\s\d{3} | \d+ )  # 3,317
    ([.,]\d+)? ([eE][-+]?\d+)? [-)]? (?!(st|nd|rd|th)$) \s*
    (?P<unit> [%$€£°]\w? | [^\W\d]{2,4} | (?<=\s)[^\W\d].{0,7} )?""",
    re.VERBOSE,
)
_TIME = re.compile(
    r"""(\d+\sdays?,?\s)? -?\d+ :\d\d (:\d\d)? (\.\d+)? (\s?[AaPp][Mm])?  # 01:29:40
    | (\d+\s?(d|h|min|m|s)\s?)+ | P(\d+D)?T([\d.]+[HMS])+  # 5h 48m, PT58M9S
    | ([A-Za-z]+,\s)? (  # a weekday
        \d{4} [-/.] \d\d? [-/.] \d\d? | [0-3]?\d [-/.] [0-3]?\d [-/.] (\d\d){1,2}
        | \d\d? [-/\s] [A-Za-z]{3,9} [-/\s] \d{2,4}  # 21 June 2023
        | [A-Za-z]{3,9}\.? \s\d\d?,? \s\d{4}  # June 21, 2023
    ) ([\sT:] \d\d?.*)?""",
    re.VERBOSE,
)
_MAX_INSPECTED_LEVELS = 200


def _has_sparse_levels(column: FactorizedColumn) -> bool:
    """Return whether the levels have too few rows each to be estimated one by one."""
    rows_per_level = CONFIG.rows_per_level
    return len(column.levels) > max(rows_per_level, len(column.codes) / rows_per_level)


def is_integer_text(column: FactorizedColumn) -> bool:
    """Return whether the text is integers that may be measurements or codes.

    One word such as "?" may stand for a missing value. Without it, text that never
    repeats is an identifier, and repeated integers from 0 or 1 are class labels.
    """
    if column.is_categorical or not _has_sparse_levels(column):
        return False
    texts = [level for level in column.levels if isinstance(level, str)]
    if not (texts and _are_integers(texts)):
        return False
    numbers = [int(text) for text in texts if _INTEGER.fullmatch(text)]
    if len(numbers) < len(texts):
        return True
    rows_per_level = int(np.count_nonzero(column.codes >= 0)) / len(numbers)
    return rows_per_level > 1 and not (
        min(numbers) in (0, 1) and rows_per_level >= CONFIG.min_rows_per_code
    )


def _are_integers(levels: list[UserInput]) -> bool:
    """Return whether all are numbers or integer text, but for one word at most."""
    others = (v for v in levels if not _is_number(v))
    first, second = next(others, ""), next(others, None)
    return second is None and isinstance(first, str) and not re.search(r"\d", first)


def parse_text(
    column: FactorizedColumn,
    levels: list[UserInput],
    column_name: str,
    expects_numbers: bool,
) -> list[UserInput]:
    """Return the non-missing ``levels`` as numbers or dates, or else unchanged.

    Raise ValueError for other measurements, whose format is ambiguous. Few levels stay
    categories, unless a fitted encoding ``expects_numbers``.
    """
    is_sparse = _has_sparse_levels(column)
    if not (expects_numbers or is_sparse):
        return levels
    timestamps = list(takewhile(bool, map(_parse_timestamp, levels)))
    if len(timestamps) == len(levels):
        return timestamps
    if _are_integers(levels):
        if not (
            is_integer_text(column)
            or (expects_numbers and any(map(_is_number, levels)))
        ):
            return levels
        return [float(level) if _is_number(level) else np.nan for level in levels]
    inspected = levels[:: len(levels) // _MAX_INSPECTED_LEVELS + 1]
    # Measurements share a few units, and addresses or postal codes do not.
    formats = Counter(map(_classify_format, inspected))
    del formats[None]
    usual_count = sum(count for _, count in formats.most_common(3))
    if not is_sparse or usual_count < CONFIG.majority * len(inspected):
        return levels
    invalid = [level for level in levels if _classify_format(level) is None]
    if formats.keys() == {"integer"} and any(re.search(r"\d", str(v)) for v in invalid):
        return levels  # identifiers, some of which hold letters
    unparsed = (
        v for v in levels if not (_FLOAT.fullmatch(str(v)) or _parse_timestamp(v))
    )
    examples = invalid[:3] or [next(unparsed, levels[0])]
    raise ValueError(
        f"{column_name} holds numbers or dates as text, with cells such as "
        f"{', '.join(map(repr, examples))}. Convert it, with NaN for missing values. "
        "If the values are labels, give the column the category dtype."
    )


def _classify_format(level: UserInput) -> str | None:
    """Return "integer", "time" or a quantity's unit, or None for any other text."""
    if _is_number(level):
        return "integer"
    if _TIME.fullmatch(text := str(level).strip()):
        return "time"
    match = _QUANTITY.fullmatch(text)
    return (match["unit"] or "") if match else None


def _parse_timestamp(level: UserInput) -> datetime.datetime | None:
    """Return the time of ISO 8601 text, or None for any other level."""
    if not (isinstance(level, str) and _ISO_TIMESTAMP.fullmatch(level)):
        return None
    try:
        return datetime.datetime.fromisoformat(level)
    except ValueError:
        return None


def _is_number(level: UserInput) -> bool:
    """Return whether the level is a number, or text for an integer."""
    return isinstance(level, int | float) or bool(_INTEGER.fullmatch(str(level)))
