"""Encoding of a DataFrame as numeric arrays and a JSON description that preserves dtypes."""

import datetime as dt
import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from intertemporal.errors import InputError

# The type, encoder and decoder of each cell type that JSON lacks. Subtypes come first.
_CELL_CODECS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "NA": (type(pd.NA), lambda _: None, lambda _: pd.NA),
    "NaT": (type(pd.NaT), lambda _: None, lambda _: pd.NaT),
    "float": (float, str, float),
    "complex": (complex, str, complex),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": (dt.timedelta, lambda x: pd.Timedelta(x).value, pd.Timedelta),
    "period": (pd.Period, lambda x: [str(x), x.freqstr], lambda x: pd.Period(*x)),
    "interval": (
        pd.Interval,
        lambda x: _encode_cell([x.left, x.right, x.closed]),
        lambda x: pd.Interval(*_decode_cell(x)),
    ),
    "list": (list, lambda x: [*map(_encode_cell, x)], lambda x: [*map(_decode_cell, x)]),
    "tuple": (tuple, lambda x: [*map(_encode_cell, x)], lambda x: (*map(_decode_cell, x),)),
    "dict": (dict, lambda x: _encode_cell([*x.items()]), lambda x: dict(_decode_cell(x))),
}


def encode_frame(
    frame: pd.DataFrame, prefix: str
) -> tuple[list[dict[str, Any]], dict[str, np.ndarray]]:
    """Return a description of each column of `frame`, and the arrays, named `prefix`_0 onwards.

    The index is not encoded.
    """
    descriptions, arrays = [], {}
    for index, (name, column) in enumerate(frame.items()):
        variable = f"{prefix}_{index}"
        try:
            description, arrays[variable] = _encode_column(column)
            descriptions.append({"name": _encode_cell(name), "variable": variable, **description})
        except TypeError as error:
            raise InputError(
                f"Cannot save the column {name!r}: {error}. Leave it out of columns=, or convert "
                "it with .astype(str) before fitting."
            ) from error
    return descriptions, arrays


def decode_frame(
    descriptions: list[dict[str, Any]], arrays: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """Return the DataFrame that `descriptions` and `arrays` encode."""
    return pd.DataFrame(
        {_decode_cell(x["name"]): _decode_column(x, arrays[x["variable"]]) for x in descriptions}
    )


def _encode_column(column: pd.Series) -> tuple[dict[str, Any], np.ndarray]:
    dtype = column.dtype
    description: dict[str, Any] = {"dtype": str(dtype)}
    if isinstance(dtype, pd.CategoricalDtype):
        levels, values = _encode_column(pd.Series(dtype.categories))
        description |= {"ordered": dtype.ordered, "levels": levels, "order": values.tolist()}
        return description, column.cat.codes.to_numpy()
    if isinstance(dtype, pd.DatetimeTZDtype):
        zone = str(dtype.tz)
        description, timestamps = _encode_column(column.dt.tz_convert(None))
        return description | {"zone": zone}, timestamps
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        storage_dtype = {"b": "int8", "m": "int64", "M": "int64"}.get(dtype.kind, dtype)
        return description, column.to_numpy().astype(
            "float32" if dtype == "float16" else storage_dtype
        )
    if dtype == "object":  # Compared as text, since 1, 1.0 and True are equal and lists unhashable.
        codes, texts = pd.factorize(np.array([json.dumps(_encode_cell(x)) for x in column], object))
        return description | {"values": [*map(json.loads, texts)]}, codes
    codes, unique_values = pd.factorize(column, use_na_sentinel=False)
    return description | {"values": [*map(_encode_cell, unique_values)]}, codes


def _decode_column(description: dict[str, Any], array: np.ndarray) -> pd.Series:
    if "levels" in description:
        levels = _decode_column(description["levels"], np.array(description["order"]))
        return pd.Series(pd.Categorical.from_codes(array, levels, description["ordered"]))
    if "values" in description:
        values = pd.Series([*map(_decode_cell, description["values"])], dtype=object)
        if description["dtype"] != "str" or pd.Series([""]).dtype != object:  # pandas 2 has no str.
            values = values.astype(description["dtype"])
        return values.take(array).reset_index(drop=True)
    column = pd.Series(array.astype(description["dtype"]))
    if "zone" in description:
        return column.dt.tz_localize("UTC").dt.tz_convert(description["zone"])
    return column


def _encode_cell(cell: Any) -> Any:
    if isinstance(cell, np.generic):
        cell = pd.Series([cell]).tolist()[0] if cell.dtype.kind in "mM" else cell.item()
    if cell is None or isinstance(cell, str | int) or (isinstance(cell, float) and isfinite(cell)):
        return cell
    for type_name, (cell_type, encode, _) in _CELL_CODECS.items():
        if isinstance(cell, cell_type):
            return {type_name: encode(cell)}
    raise TypeError(f"it contains a {type(cell).__name__}")


def _decode_cell(cell: Any) -> Any:
    if not isinstance(cell, dict):
        return cell
    ((type_name, value),) = cell.items()
    return _CELL_CODECS[type_name][2](value)
