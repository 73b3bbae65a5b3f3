"""Every container and dtype gives the result of a clean NumPy array."""

import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from sklearn_mi import EDGE, KSG, mutual_info, pairwise_mutual_info
from sklearn_mi._data.frames import get_column_names, read_container
from sklearn_mi.feature_selection import (
    FeaturewiseMI,
    MISelector,
    mutual_info_classif,
    mutual_info_regression,
)

ROW_COUNT = 1000
LATENT, NOISE, UNIFORM = np.random.default_rng(0).normal(size=(3, ROW_COUNT))
TARGET = LATENT + 0.5 * NOISE
INTEGERS = (2500 + 500 * LATENT).astype(int)
IS_MISSING = UNIFORM > 1.3
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(INTEGERS, "D")
LABELS = np.array(["low", "mid", "high"])[np.digitize(LATENT, [-0.5, 1])]


def estimate_mi(x, y=TARGET, **options):
    return mutual_info(x, y, estimator=EDGE(), **options)


def mask_values(values, dtype=None):
    return pd.Series(values, dtype=dtype).mask(IS_MISSING)


COMPLETE_MI, INCOMPLETE_MI = estimate_mi(INTEGERS), estimate_mi(mask_values(INTEGERS))
ORDERED = pd.CategoricalDtype([f"size {v}" for v in np.unique(INTEGERS)], ordered=True)
ORDINAL_COLUMNS = {
    "float": (INTEGERS, float),
    "nullable integer": (INTEGERS, "Int16"),
    "integer near 2**62": (INTEGERS + 2**62, "Int64"),
    "unsigned integer": (INTEGERS.astype("u8") + 2**63, "UInt64"),
    "datetime": (DAYS, None),
    "time zone": (DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo"), None),
    "date": (DAYS.date, object),
    "time": (pd.to_datetime(INTEGERS, unit="s").time, object),
    "duration": (DAYS - DAYS[0], None),
    "decimal": ([Decimal(v) / 100 for v in INTEGERS.tolist()], object),
    "ISO date": (DAYS.strftime("%Y-%m-%d"), None),
    "ISO timestamp in UTC": (DAYS.strftime("%Y-%m-%dT%H:%M:%SZ"), None),
    "ISO timestamp with offset": (DAYS.strftime("%Y-%m-%d %H:%M:%S+05:30"), None),
    "integer text": (INTEGERS.astype(str), None),
}


def test_reference_is_near_the_true_mi():
    assert pytest.approx(np.log(5) / 2, abs=0.08) == COMPLETE_MI


@pytest.mark.parametrize("name", ORDINAL_COLUMNS)
def test_ordinal_dtypes(name, convert_frame):
    values, dtype = ORDINAL_COLUMNS[name]
    complete = convert_frame(pd.DataFrame({"x": pd.Series(values, dtype=dtype)}))
    incomplete = convert_frame(pd.DataFrame({"x": mask_values(values, dtype)}))
    assert estimate_mi(complete) == pytest.approx(COMPLETE_MI)
    assert estimate_mi(incomplete) == pytest.approx(INCOMPLETE_MI)


@pytest.mark.parametrize("name", ORDINAL_COLUMNS)
def test_new_rows_are_encoded_like_the_fitted_ones(name, convert_frame):
    frame = pd.DataFrame({"x": mask_values(*ORDINAL_COLUMNS[name])})
    scores = [
        KSG().fit(convert(X[:700]), TARGET[:700]).score(convert(X[700:]), TARGET[700:])
        for X, convert in (
            (
                frame.reset_index(drop=True),
                lambda f: convert_frame(f.reset_index(drop=True)),
            ),
            (mask_values(INTEGERS).to_frame(), np.asarray),
        )
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_nominal_dtypes(dtype, convert_frame):
    frame = convert_frame(pd.DataFrame({"x": mask_values(LABELS, dtype)}))
    expected = estimate_mi(np.where(IS_MISSING, None, LABELS))
    assert estimate_mi(frame) == pytest.approx(expected)
    assert expected > 0.3


SIZES = mask_values([f"size {v}" for v in INTEGERS], ORDERED)
INCOMPLETE_COLUMNS = {
    "ordered category": SIZES,
    "polars Enum": pl.Series(
        SIZES.astype(object).replace(np.nan, None).tolist(),
        dtype=pl.Enum(ORDERED.categories),
    ),
    "ordered dictionary": pa.array(SIZES),
    "pd.cut": pd.cut(mask_values(INTEGERS), np.arange(0.5, 5000)),
    "intervals": mask_values(pd.IntervalIndex.from_arrays(INTEGERS, INTEGERS + 0.5)),
    "periods": mask_values(DAYS.to_period("D")),
    "pandas sparse": mask_values(INTEGERS).astype("Sparse[float]"),
    "polars Int128": pl.Series(
        [
            None if m else v + 2**100
            for v, m in zip(INTEGERS.tolist(), IS_MISSING, strict=True)
        ],
        dtype=pl.Int128,
    ),
    "integer text with a word": pd.Series(
        np.where(IS_MISSING, "?", INTEGERS.astype(str))
    ),
    "pandas Arrow dictionary": pa.chunked_array([pa.array(SIZES)]).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "months": np.ma.array(INTEGERS.astype("M8[M]"), mask=IS_MISSING),
    "masked integers": np.ma.array(INTEGERS, mask=IS_MISSING),
    "masked floats": np.ma.array(INTEGERS, float, mask=IS_MISSING),
    "list": np.where(IS_MISSING, None, INTEGERS).tolist(),
    "record batch": pa.record_batch({"x": pa.array(INTEGERS, mask=IS_MISSING)}),
}


@pytest.mark.parametrize("name", INCOMPLETE_COLUMNS)
def test_types_of_one_library(name):
    assert estimate_mi(INCOMPLETE_COLUMNS[name]) == pytest.approx(INCOMPLETE_MI)


TARGETS = {
    "pyarrow array": (pa.array(INTEGERS), INTEGERS),
    "pyarrow chunks": (pa.chunked_array([LABELS[:9], LABELS[9:]]), LABELS),
    "pyarrow dictionary": (pa.array(LABELS).dictionary_encode(), LABELS),
    "time-zoned index": (DAYS.tz_localize("UTC"), INTEGERS),
    "period index": (DAYS.to_period("D"), INTEGERS),
    "string array": (pd.array(LABELS, dtype="string"), LABELS),
    "categorical": (pd.Categorical(LABELS), LABELS),
    "NumPy strings": (LABELS.astype("T"), LABELS),
    "polars booleans": (pl.Series(LATENT > 0), LATENT > 0),
    "bfloat16": (
        torch.tensor(LATENT).bfloat16(),
        torch.tensor(LATENT).bfloat16().float().numpy(),
    ),
    "tensor with gradient": (torch.tensor(LATENT, requires_grad=True), LATENT),
}


@pytest.mark.parametrize("name", TARGETS)
def test_one_dimensional_containers(name):
    container, array = TARGETS[name]
    expected = estimate_mi(TARGET, array)
    assert estimate_mi(TARGET, container) == pytest.approx(expected)
    assert estimate_mi(container, TARGET) == pytest.approx(expected)
    assert mutual_info_regression(TARGET, container) == pytest.approx(
        mutual_info_regression(TARGET, array)
    )


@pytest.mark.parametrize("name", ["column_names", "get_columns", "to_frame", "columns"])
def test_column_names_that_are_attributes(name, convert_frame):
    frame = convert_frame(pd.DataFrame({name: INTEGERS, "label": LABELS}))
    assert mutual_info_regression(frame, TARGET)[0] == pytest.approx(COMPLETE_MI)
    assert MISelector(1).fit(frame, TARGET).get_feature_names_out().tolist() == [name]
    assert np.shape(pairwise_mutual_info(frame)) == (2, 2)
    assert estimate_mi(frame) > 0.6


@pytest.mark.parametrize(
    "names",
    [pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")]), ["a", 1], ["a", "a"]],
    ids=["MultiIndex", "mixed types", "repeated"],
)
def test_unusual_pandas_names(names):
    frame = pd.DataFrame(np.c_[np.digitize(LATENT, [0, 1]), NOISE], columns=names)
    array, options = frame.to_numpy(), {"discrete_features": [0]}
    assert EDGE().fit(frame[:700], TARGET[:700]).score(frame[700:], TARGET[700:]) > 0.4
    assert pairwise_mutual_info(frame).columns.tolist() == list(names)
    if frame.columns.is_unique:
        by_name = mutual_info_regression(frame, TARGET, discrete_features=[names[0]])
        assert by_name == pytest.approx(
            mutual_info_regression(array, TARGET, **options)
        )


@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}], ids=["list", "struct"])
def test_nested_column_is_named(cell, convert_frame):
    frame = convert_frame(pd.DataFrame({"a": LATENT, "items": [cell] * ROW_COUNT}))
    with pytest.raises(TypeError, match="X column 'items'"):
        mutual_info_regression(frame, TARGET)


@pytest.mark.parametrize(
    ("cells", "quoted"),
    [
        (["?", "refused", *INTEGERS[2:].astype(str)], "'\\?', 'refused'"),
        ([f"{v:.3f}".replace("-", "\u2212") for v in LATENT], "\u2212"),
        ([f"({-v:.2f})" if v < 0 else f"{v:.2f}" for v in LATENT], "'\\("),
        ([f"CHF {v / 7:.2f}" for v in INTEGERS], "CHF"),
        ([f"{v:,}".replace(",", " ") for v in INTEGERS], " "),
        ([f"{v} sq ft" for v in INTEGERS], "sq ft"),
        ([f"{v // 60}h {v % 60}m" for v in INTEGERS], "h "),
        (DAYS.strftime("%a, %d %b %Y 12:00:00 GMT"), "GMT"),
        (["0000-00-00", *DAYS[1:].strftime("%Y-%m-%d")], "'0000-00-00'"),
        ([*LATENT[1:].round(3).astype(str), "n/a"], "'n/a'"),
        ([*INTEGERS[1:].tolist(), "<500"], "'<500'"),
        ([*DAYS[1:].strftime("%Y-%m-%d"), "unknown"], "'unknown'"),
        ([f"{v} EUR" for v in INTEGERS], "EUR"),
        ([f"{v}kg" for v in INTEGERS], "kg"),
        ([str(datetime.timedelta(seconds=v)) for v in INTEGERS.tolist()], "0:"),
    ],
)
def test_measurements_as_text_name_the_column_and_a_cell(cells, quoted):
    with pytest.raises(ValueError, match=f"X column 'size'.*{quoted}"):
        mutual_info_regression(pd.DataFrame({"size": cells}), TARGET)
    assert (
        mutual_info_regression(
            [[str(c)] for c in cells], TARGET, discrete_features=True
        )
        < 0.35
    )


@pytest.mark.parametrize("template", ["{}", "user_{}", "{}A", "SKU-{}"])
def test_identifiers_are_nominal(template):
    identifiers = [template.format(3 * rank) for rank in TARGET.argsort().argsort()]
    assert estimate_mi(identifiers) == 0


LABEL_FORMATS = {
    "ZIP code": lambda k, code: f"{code:05d}",
    "ZIP code or a word": lambda k, code: f"{code:05d}" if k else "unknown",
    "invoice": lambda k, code: f"{code}" if k > 5 else f"C{code}",
    "Dutch postal code": lambda k, code: f"{code % 9999} {chr(65 + k % 26)}R",
    "address": lambda k, code: f"{code % 999} Road{chr(97 + k % 26)}",
    "version": lambda k, code: f"{k % 9}.{k // 9}.{code % 9}",
    "IPv4": lambda k, code: f"10.{k}.{code % 255}.1",
    "telephone": lambda k, code: f"555.{k + 100}.{code % 9000 + 1000}",
}


@pytest.mark.parametrize("name", LABEL_FORMATS)
def test_labels_with_digits_are_nominal(name):
    rng = np.random.default_rng(0)
    index, codes = rng.integers(200, size=ROW_COUNT), rng.choice(99_999, 200)
    text = [LABEL_FORMATS[name](k, codes[k]) for k in index]
    classes = rng.integers(2, size=200)[index]
    assert mutual_info_classif(text, classes) > 0.6
    assert mutual_info_classif(classes, text) > 0.6


@pytest.mark.parametrize("convert", [pd.Series, list])
def test_one_long_string_costs_only_its_own_length(convert):
    text = convert([f"document {i}" for i in range(ROW_COUNT - 1)] + ["x" * 100_000])
    tracemalloc.start()
    mutual_info_regression(text, TARGET)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 5e6


def test_nearly_unique_classes_are_refused():
    with pytest.raises(ValueError, match="mutual_info_regression"):
        mutual_info_classif(LATENT, (1e4 * TARGET).astype(int))


@pytest.mark.filterwarnings("ignore:No features")
def test_empty_selection_keeps_its_rows(convert_frame):
    frame = convert_frame(pd.DataFrame({"a": UNIFORM, "b": UNIFORM[::-1]}))
    assert MISelector().fit_transform(frame, TARGET).shape == (ROW_COUNT, 0)


def test_feature_names_are_checked(convert_frame):
    frame = pd.DataFrame({"a": LATENT, "b": LABELS})
    for model in (EDGE(), FeaturewiseMI()):
        assert model.fit(convert_frame(frame), TARGET).feature_names_in_.tolist() == [
            "a",
            "b",
        ]
        with pytest.raises(ValueError, match="feature names should match"):
            model.score(convert_frame(frame[["b", "a"]]), TARGET)


CELLS = st.sampled_from(
    [
        st.integers(-(2**63), 2**63 - 1),
        st.floats(allow_infinity=False),
        st.text("ab\0"),
        st.booleans(),
        st.dates(),
    ]
)


@given(CELLS.flatmap(lambda cell: st.lists(st.none() | cell, min_size=12, max_size=12)))
def test_libraries_agree_on_any_column(cells):
    columns = [
        cells * 3,
        pd.Series(cells * 3, dtype=object),
        pl.Series(cells * 3),
        pa.array(cells * 3),
    ]
    scores = [
        mutual_info_regression(c, np.arange(36) % 4, duplicates="keep") for c in columns
    ]
    np.testing.assert_allclose(scores, scores[0][0])


def test_dates_and_numbers_cannot_replace_each_other():
    dates, numbers = DAYS.to_frame(name="x"), pd.DataFrame({"x": INTEGERS})
    for fitted, scored in ((dates, numbers), (numbers, dates)):
        with pytest.raises(
            ValueError, match=r"X column 'x' has dtype .* unlike in fit"
        ):
            EDGE().fit(fitted, TARGET).score(scored, TARGET)


def test_declared_dates_match_at_any_resolution():
    dates = pd.DataFrame({"x": DAYS[0] + pd.to_timedelta(INTEGERS // 500, "D")})
    model = EDGE(discrete_features=True).fit(dates[:700], TARGET[:700])
    scores = [
        model.score(dates[700:].astype(unit), TARGET[700:])
        for unit in ("M8[s]", "M8[ns]")
    ]
    assert scores[0] == scores[1] > 0.5


def test_dense_integer_text_is_a_measurement():
    integers = (100 * LATENT).astype(int)
    assert estimate_mi(integers.astype(str)) == pytest.approx(estimate_mi(integers))


def test_labels_that_were_fitted_as_text_match_integers():
    codes = np.digitize(LATENT, [-1, 0, 1])[:, None]
    model = EDGE().fit(codes[:700].astype(str), TARGET[:700])
    expected = model.score(codes[700:].astype(str), TARGET[700:])
    assert model.score(codes[700:], TARGET[700:]) == expected > 0.4


@pytest.mark.parametrize(
    "convert", [pa.record_batch, lambda frame: frame.to_records(index=False)]
)
def test_selector_transforms_what_it_fits(convert):
    table = convert(pd.DataFrame({"a": UNIFORM, "b": LATENT}))
    selected = MISelector(1).fit_transform(table, TARGET)
    np.testing.assert_array_equal(selected["b"], LATENT)
    assert pairwise_mutual_info(selected).shape == (1, 1)


def test_a_column_that_leaves_no_complete_row_is_named():
    with pytest.raises(ValueError, match="X column 'b' has 1000 missing"):
        estimate_mi(pd.DataFrame({"a": LATENT, "b": np.nan}), missing="drop")


def test_class_numbers_as_text_are_nominal_on_both_variables():
    rng, frequencies = np.random.default_rng(0), 1 / np.arange(1, 501)
    x, other = rng.choice(500, (2, 500), p=frequencies / frequencies.sum()).astype(str)
    y = np.where(rng.random(500) < 0.5, x, other)
    expected = estimate_mi(pd.Categorical(x), pd.Categorical(y))
    assert estimate_mi(x, y) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    "cells",
    [
        np.where(IS_MISSING, None, LABELS),
        np.where(LABELS == "mid", "", LABELS),
        np.char.add("level ", (INTEGERS // 5).astype(str)),
        np.full(ROW_COUNT, None),
    ],
    ids=["missing", "empty string", "over 256 levels", "all missing"],
)
def test_polars_text_keeps_each_label(cells, dtype):
    # The categories of a slice include a label that its rows lack.
    series = pl.Series(["unused", *cells.tolist()], dtype=dtype)[1:]
    (column,), _ = read_container(series, "X", allows_1d=True)
    assert [[*column.levels, None][code] for code in column.codes] == cells.tolist()


def test_polars_booleans_with_missing_values():
    cells = np.where(IS_MISSING, None, LATENT > 0)
    actual = estimate_mi(pl.Series(cells.tolist(), dtype=pl.Boolean))
    assert actual == pytest.approx(estimate_mi(cells))


def test_matrix_of_a_frame_with_an_empty_name(convert_frame):
    frame = convert_frame(pd.DataFrame({"": LATENT, "target": TARGET}))
    matrix = pairwise_mutual_info(frame)
    assert get_column_names(matrix) == ["", "target"]
    expected = pairwise_mutual_info(np.c_[LATENT, TARGET])
    np.testing.assert_array_equal(np.asarray(matrix), expected)


def test_arrow_dictionary_of_only_missing_values():
    chunks = [pa.array([None] * k).dictionary_encode() for k in (7, ROW_COUNT - 7)]
    assert estimate_mi(pa.chunked_array(chunks)) == 0
