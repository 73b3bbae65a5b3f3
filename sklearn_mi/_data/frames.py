"""The boundary with containers: the only module that imports narwhals."""

import sys
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array

from .._stats.hashing import tabulate_salts
from .._stats.levels import Levels
from .._typing import Array, UserInput

MAX_EXACT_INTEGER = 2**53  # in a float
# Fewer or longer strings are faster to factorize with a dictionary.
_MIN_HASHED_STRINGS, _MAX_HASHED_BYTES = 500, 256


class FactorizedColumn(NamedTuple):
    """Indices into a list of Python objects. A missing value is -1 or a level.

    The flags are what the dtype declares.
    """

    codes: Array
    levels: list[UserInput]
    is_categorical: bool = False
    is_ordinal: bool = False


# An array holds numbers, dates or durations.
type Column = Array | FactorizedColumn
type Names = list[Hashable] | None


def format_column_name(names: Names, index: int, width: int, variable: str) -> str:
    """Return a column's name for a message, such as ``X column 'age'``."""
    if names is not None:
        return f"{variable} column {names[index]!r}"
    return variable if width == 1 else f"{variable} column {index}"


def read_container(
    data: UserInput, variable: str, allows_1d: bool
) -> tuple[Array | sparse.sparray | list[Column], Names]:
    """Return a 2-D matrix of numbers or a list of columns, and any column names."""
    if numbers := _read_plain_numbers(data, allows_1d):
        return numbers
    if is_dask_collection(data) or dependencies.is_polars_lazyframe(data):
        raise TypeError(
            f"{variable} is lazy. Only the default EDGE and the column scores read "
            "Dask collections in chunks: here, call .compute() or .collect() first."
        )
    frame = _wrap_container(data)
    names = None if isinstance(frame, nw.Series) else get_column_names(data)
    if isinstance(frame, nw.Series) and allows_1d and len(frame):
        columns: list[UserInput] = [frame]
        names = [frame.name] if frame.name else None
    elif isinstance(frame, nw.DataFrame) and min(frame.shape) > 0:
        dtype, *other_dtypes = set(frame.schema.values())
        # Converting a whole frame is ten times faster than converting each column.
        if not other_dtypes and (matrix := _convert_numbers(frame, dtype)) is not None:
            return matrix, names
        columns = list(frame.iter_columns())
    elif names:
        columns = [data[name] for name in names]
    else:
        matrix = convert_to_array(data)
        matrix = matrix.reshape(-1, 1) if allows_1d and matrix.ndim == 1 else matrix
        if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind == "c":
            # Raises with the wording that scikit-learn's estimator checks expect.
            check_array(matrix, dtype=None, accept_sparse=True, input_name=variable)
        if sparse.issparse(matrix) or matrix.dtype.kind in "iuf":
            return matrix, None
        columns = list(matrix.T)
    return [
        _read_column(column, format_column_name(names, j, len(columns), variable))
        for j, column in enumerate(columns)
    ], names


def _read_plain_numbers(data: UserInput, allows_1d: bool) -> tuple[Array, Names] | None:
    """Read a valid array or pandas container of one NumPy dtype, without narwhals."""
    if type(data) is np.ndarray:
        is_valid = data.size and (data.ndim == 2 or (data.ndim == 1 and allows_1d))
        if is_valid and data.dtype.kind in "iuf":
            return data.reshape(len(data), -1), None
        return None
    if allows_1d and dependencies.is_pandas_series(data):
        dtypes, names = {data.dtype}, [data.name] if data.name else None
    elif dependencies.is_pandas_dataframe(data):
        dtypes, names = set(data.dtypes.tolist()), data.columns.tolist()
    else:
        return None
    dtype = dtypes.pop() if len(dtypes) == 1 and len(data) else None
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return data.to_numpy().reshape(len(data), -1), names
    return None


def _wrap_container(data: UserInput) -> UserInput:
    """Return a narwhals frame or series if possible, and otherwise ``data``."""
    pandas, pyarrow = dependencies.get_pandas(), dependencies.get_pyarrow()
    if isinstance(data, np.ndarray) or is_dask_collection(data):
        return data
    if dependencies.is_pandas_dataframe(data):  # narwhals refuses duplicate names
        data = data.set_axis(range(data.shape[1]), axis=1)
    elif pandas and isinstance(data, pandas.MultiIndex):
        data = data.to_frame(index=False)
    elif pandas and isinstance(
        data, pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        data = pandas.Series(data)
    elif pyarrow and isinstance(data, pyarrow.Array):
        data = pyarrow.chunked_array([data])
    elif pyarrow and isinstance(data, pyarrow.RecordBatch):
        data = pyarrow.table(data)
    return nw.from_native(data, allow_series=True, pass_through=True)


def is_frame(data: UserInput) -> bool:
    return isinstance(_wrap_container(data), nw.DataFrame)


def is_dask_collection(data: UserInput) -> bool:
    if isinstance(data, np.ndarray):
        return False
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(data)


def load_lazy_data(data: UserInput) -> UserInput:
    """Return a Dask collection or a polars lazy frame in memory, or else ``data``."""
    if dependencies.is_polars_lazyframe(data):
        return data.collect()
    return data.compute() if is_dask_collection(data) else data


def get_header(data: UserInput) -> UserInput:
    """Return ``data``, or a frame with its columns that scikit-learn can inspect."""
    if dependencies.is_dask_dataframe(data):
        return data._meta
    is_converted = is_frame(data) and not dependencies.is_pandas_dataframe(data)
    return _wrap_container(data).to_native() if is_converted else data


def get_column_names(data: UserInput) -> Names:
    """Return the column names of a frame or of a structured array."""
    if isinstance(data, np.ndarray):
        return list(data.dtype.names) if data.dtype.names else None
    if dependencies.is_pandas_dataframe(data):
        return list(data.columns)
    frame = _wrap_container(data)
    return list(frame.columns) if isinstance(frame, nw.DataFrame) else None


def convert_to_2d(data: UserInput) -> UserInput:
    """Return one column as a table of one column, and any other table unchanged."""
    if is_dask_collection(data) or get_column_names(data) is not None:
        return data
    wrapped = _wrap_container(data)
    if isinstance(wrapped, nw.Series):
        return wrapped.to_frame().to_native()
    if isinstance(wrapped, nw.LazyFrame):
        return data
    array = convert_to_array(data)
    return array.reshape(-1, 1) if array.ndim == 1 else array


def convert_to_array(data: UserInput) -> Array | sparse.sparray:
    """Convert a list, a tensor or a masked array. A sparse matrix is unchanged."""
    if sparse.issparse(data):
        return data
    if isinstance(data, np.ma.MaskedArray):
        if data.dtype.kind in "fmM":
            return np.where(data.mask, np.array(None, data.dtype), data.data)
        return np.array(data.tolist(), dtype=object)  # masked values become None
    if "torch" in sys.modules and isinstance(data, sys.modules["torch"].Tensor):
        data = data.detach().cpu().to_dense()
        # NumPy has no bfloat16 or float8.
        data = data.float() if data.is_floating_point() and data.itemsize < 4 else data
    if isinstance(data, list | tuple):
        # NumPy would turn a mixed list into fixed-width text.
        objects = np.array(data, dtype=object)
        if not set(map(type, objects.flat)) <= {int, float, np.int64, np.float64}:
            return objects
    return data if isinstance(data, np.memmap) else np.asarray(data)


def _convert_numbers(data: UserInput, dtype: nw.dtypes.DType) -> Array | None:
    """Return a frame or series of floats or integers as an array, if that is exact."""
    if not (dtype.is_float() or dtype.is_integer()) or dtype in (nw.Int128, nw.UInt128):
        return None
    values: Array = data.to_numpy()
    # Integers with missing values arrive as floats.
    is_rounded = dtype.is_integer() and values.dtype.kind == "f"
    if is_rounded and np.any(np.abs(values) >= MAX_EXACT_INTEGER):
        return None
    return None if values.dtype == object else values


def _read_column(column: UserInput, column_name: str) -> Column:
    """Convert a narwhals series or a 1-D array."""
    try:
        if isinstance(column, nw.Series):
            return _read_series(column)
        column = _unbox_floats(convert_to_array(column))
        return column if column.dtype.kind in "iufcmM" else factorize_array(column)
    except TypeError as error:
        raise TypeError(
            f"Each argument must be a string, a date or a number, but {column_name} "
            f"holds other objects ({error})."
        ) from error


def _unbox_floats(values: Array) -> Array:
    """Return a 1-D array of float objects as floats, and any other unchanged."""
    are_floats = values.dtype == object and all(type(v) is float for v in values)
    return values.astype(float) if are_floats else values


def _read_series(series: UserInput) -> Column:
    dtype, native = series.dtype, series.to_native()
    if dtype.is_nested():
        raise TypeError(f"dtype {dtype}: expand it into one column per item")
    if (numbers := _convert_numbers(series, dtype)) is not None:
        return numbers
    if dtype.is_temporal() or dtype in (nw.Object, nw.Unknown):  # or pandas' sparse
        values = _unbox_floats(series.to_numpy())
        if values.dtype.kind in "iufcmM":
            return values
    is_categorical = dtype in (nw.Categorical, nw.Enum)
    if (
        is_categorical
        and dependencies.is_pandas_series(native)
        and native.dtype != "category"
    ):
        return _read_series(_wrap_container(series.to_arrow()))  # an Arrow dictionary
    is_ordinal = is_categorical and nw.is_ordered_categorical(series)
    if dependencies.is_pandas_like_series(native):
        native = series.to_pandas()
        if is_ordinal:  # with the categories that these rows lack
            codes, uniques = native.cat.codes.to_numpy(), native.cat.categories
        else:
            codes, uniques = native.array.factorize()
        levels = uniques.tolist()
    elif dependencies.is_pyarrow_chunked_array(native) and dtype != nw.Unknown:
        if native.null_count == len(native):  # whose dictionaries cannot be unified
            return np.full(len(native), np.nan)
        encoded = native.dictionary_encode().unify_dictionaries().combine_chunks()
        codes = encoded.indices.cast("int64").fill_null(-1).to_numpy()
        levels = encoded.dictionary.to_pylist()
    elif is_categorical or dtype == nw.String:
        codes, levels = _factorize_polars_text(native)
    elif dtype == nw.Boolean:
        codes, levels, *_ = factorize_array(series.to_numpy())
    else:
        codes, levels, *_ = factorize_array(np.fromiter(series.to_list(), object))
    return FactorizedColumn(codes.astype(np.intp), levels, is_categorical, is_ordinal)


def _factorize_polars_text(series: UserInput) -> tuple[Array, list[UserInput]]:
    """Return the codes and the levels of strings or categories, through an Enum."""
    enum = dependencies.get_polars().Enum
    if series.dtype != enum:
        levels = series.unique().to_list()
        series = series.cast(enum([level for level in levels if level is not None]))
    codes = series.to_physical().to_numpy()  # floats, if a value is missing
    if codes.dtype.kind == "f":
        codes = np.nan_to_num(codes, nan=-1)
    return codes, series.dtype.categories.to_list()


def factorize_array(values: Array) -> FactorizedColumn:
    """Factorize a 1-D array. Numeric levels are in ascending order, with NaN last."""
    if values.dtype.kind in "SU" and (text := _factorize_text(values)):
        return text
    if values.dtype.kind not in "biuf":
        if values.dtype.str.endswith("[ns]"):  # tolist would return integers
            values = values.astype(values.dtype.str.replace("ns", "us"))
        index: dict[UserInput, int] = defaultdict(count().__next__)
        codes = np.fromiter(
            map(index.__getitem__, values.tolist()), np.intp, len(values)
        )
        return FactorizedColumn(codes, list(index))
    levels = Levels(values)
    return FactorizedColumn(levels.codes, levels.values.tolist())


def _factorize_text(values: Array) -> FactorizedColumn | None:
    """Factorize many fixed-width strings by a hash, unless two of them collide."""
    if (
        len(values) < _MIN_HASHED_STRINGS
        or not 0 < values.itemsize <= _MAX_HASHED_BYTES
    ):
        return None
    character_type = np.uint32 if values.dtype.kind == "U" else np.uint8
    characters: Array = np.ascontiguousarray(values)[:, None].view(character_type)
    hashes = characters[:, 0]
    if characters.shape[1] > 1:
        multipliers = tabulate_salts(characters.shape[1]).astype(np.uint32) | 1
        hashes = np.einsum("ij,j->i", characters, multipliers)
    levels = Levels(hashes)
    rows = np.empty(len(levels), dtype=np.intp)
    rows[levels.codes] = np.arange(len(values))
    if not np.array_equal(characters[rows].take(levels.codes, axis=0), characters):
        return None
    return FactorizedColumn(levels.codes, values[rows].tolist())


def concatenate_frames(blocks: Sequence[UserInput]) -> UserInput:
    """Stack the rows of frames or series. pandas categories may differ between them."""
    if dependencies.is_pandas_dataframe(convert_to_2d(blocks[0])):
        frames = [convert_to_2d(block) for block in blocks]
        stacked = dependencies.get_pandas().concat(frames, ignore_index=True)
        dtypes = frames[0].dtypes.items()
        lost = [k for k, dtype in dtypes if dtype == "category" != stacked[k].dtype]
        return stacked.astype(dict.fromkeys(lost, "category"))
    return nw.concat([_wrap_container(block) for block in blocks]).to_native()


def select_frame_columns(frame: UserInput, indices: Array) -> UserInput:
    """Return some columns of a frame or structured array, and always all its rows."""
    if isinstance(frame, np.ndarray):
        return frame[
            [name for j, name in enumerate(frame.dtype.names or ()) if j in indices]
        ]
    if len(indices) or dependencies.is_pandas_dataframe(frame):
        return _safe_indexing(get_header(frame), indices, axis=1)
    return _wrap_container(frame).drop(get_column_names(frame)).to_native()


def label_matrix(
    matrix: UserInput,
    templates: Sequence[UserInput],
    row_names: Names,
    column_names: Names,
) -> UserInput:
    """Return ``matrix`` as a frame like the first among ``templates``, if any."""
    template = next(filter(is_frame, templates), None)
    if template is None:
        return matrix
    if dependencies.is_pandas_dataframe(template):  # the only library with an index
        return type(template)(matrix, index=row_names, columns=column_names)
    # narwhals misreads a list of names whose first is empty, so pass a mapping.
    schema = None
    if column_names is not None:
        schema = dict.fromkeys(map(str, column_names), nw.Float64())
    backend = _wrap_container(template).implementation
    return nw.from_numpy(matrix, schema, backend=backend).to_native()
