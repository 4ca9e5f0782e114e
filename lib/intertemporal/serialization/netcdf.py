"""The netCDF container of a saved fit: a JSON description and named arrays."""

import json
import os
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from intertemporal.errors import InputError
from intertemporal.serialization.format_keys import FORMAT, VARIABLE_DIMENSIONS, VERSION

Variables = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""The dimensions and the values of each variable."""
_READ_ERRORS = (OSError, KeyError, RuntimeError, TypeError, ValueError)


def write_container(description: dict[str, Any], variables: Variables) -> BytesIO:
    """Return the file in memory, because HDF5 crashes the interpreter if a write to disk fails."""
    import h5netcdf

    text = json.dumps(description, default=np.generic.item).encode()
    variables = variables | {
        "description": (VARIABLE_DIMENSIONS["description"], np.frombuffer(text, np.uint8))
    }
    buffer = BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        file.attrs.update(
            format=FORMAT, format_version=VERSION, library_version=version("intertemporal")
        )
        for name, (dimensions, array) in variables.items():
            for dimension, size in zip(dimensions, array.shape, strict=True):
                if dimension not in file.dimensions:
                    file.dimensions[dimension] = size
            is_boolean = array.dtype == bool  # netCDF has no boolean type; this is xarray's coding.
            variable = file.create_variable(
                name,
                dimensions,
                data=array.astype("int8") if is_boolean else array,
                fletcher32=True,
                compression=None if "draw" in dimensions else "gzip",
            )
            if is_boolean:
                variable.attrs["dtype"] = "bool"
    return buffer


def is_saved_fit(path: Path) -> bool:
    """Return whether the file at `path` has the `format` attribute of a saved fit."""
    import h5py

    try:
        with path.open("rb") as source, h5py.File(source) as file:
            return np.array_equal(np.ravel(file.attrs["format"]).astype(str), [FORMAT])
    except _READ_ERRORS:
        return False


def build_corrupt_file_error(path: str | os.PathLike[str]) -> InputError:
    """Return the error for a file at `path` that cannot be parsed."""
    return InputError(
        f"{path} is truncated or damaged, or is not a saved fit. Open a file that Fit.save wrote; "
        "if this is one, copy it again from the original."
    )


def read_container(
    source: BinaryIO, path: str | os.PathLike[str]
) -> tuple[dict[str, np.ndarray], str]:
    """Return every array in `source`, and the release that wrote it. `path` is for errors."""
    import h5netcdf
    import h5py

    try:
        with h5py.File(source) as hdf:
            is_self_contained = all(_is_stored_dataset(hdf, name) for name in hdf)
        if not is_self_contained:
            raise InputError(
                f"{path} is not a saved fit: it has links, groups or data in other files. Open a "
                "file that Fit.save wrote."
            )
        with h5py.File(source) as hdf, h5netcdf.File(hdf, "r") as file:
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{path} is not a saved fit. Open a file that Fit.save wrote.")
            format_version, release = file.attrs["format_version"], file.attrs["library_version"]
            if format_version > VERSION:
                raise InputError(
                    f"{path} was saved by intertemporal {release} in format version "
                    f"{format_version}, which is newer than this release reads ({VERSION}). "
                    "Upgrade intertemporal."
                )
            return {name: array[...] for name, array in file.variables.items()}, release
    except InputError:
        raise
    except _READ_ERRORS as error:
        raise build_corrupt_file_error(path) from error


def _is_stored_dataset(file: Any, name: str) -> bool:
    """Return whether `name` is an array stored inside the HDF5 `file`. No link is followed."""
    import h5py

    if not isinstance(file.get(name, getlink=True), h5py.HardLink):
        return False
    item = file[name]
    return isinstance(item, h5py.Dataset) and not (item.is_virtual or item.external)
