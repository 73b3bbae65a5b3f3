import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import settings

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=25
)
settings.load_profile("quick")


@pytest.fixture(params=["pandas", "pandas-arrow", "polars", "pyarrow"])
def convert_frame(request):
    """Return a function that converts a pandas frame to each library in turn."""
    return {
        "pandas": lambda frame: frame,
        "pandas-arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        "polars": pl.from_pandas,
        "pyarrow": pa.table,
    }[request.param]


@pytest.fixture
def rng():
    return np.random.default_rng(0)
