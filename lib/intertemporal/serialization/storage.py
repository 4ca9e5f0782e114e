"""Encoding and decoding of fits, in the format of book/manual/saved-fits.md.

Every release opens every earlier format. A change to what is written, or to what it means, takes a
new `format_keys.VERSION`, a conversion of the older ones on reading, and new files in
tests/serialization/saved.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.hierarchical.estimator import build_hierarchy
from intertemporal.inference.population.draws import PopulationDraws
from intertemporal.inference.population.hierarchy import Hierarchy
from intertemporal.inference.population.parameter_draws import HierarchicalDraws
from intertemporal.inference.setup import Setup
from intertemporal.inference.trial_values import compute_choice_probabilities, iterate_log_densities
from intertemporal.models import Model, Prior
from intertemporal.models.observation import BinaryChoice, ObservationModel
from intertemporal.parallel.snapshots import snapshot_model
from intertemporal.postestimation.shared_columns import ExtraColumns, select_shared_columns
from intertemporal.serialization import declarations, frames, netcdf
from intertemporal.serialization import format_keys as keys
from intertemporal.serialization.file_output import write_file
from intertemporal.serialization.format_keys import decode_attributes, encode_attributes

_MAX_FILE_COUNT = 1_000_000


def save_estimate(
    estimate: Estimate, setup: Setup, path: str | os.PathLike[str], columns: ExtraColumns = None
) -> None:
    """Write a fit, with the columns that it used and those in `columns`."""
    data = select_shared_columns(estimate, columns)

    def serialize_estimate() -> bytes:
        buffer = netcdf.write_container(*_encode_estimate(estimate, setup, data))
        try:
            _deserialize_estimate(buffer, "the file", setup.model)
        except InputError as error:
            raise InputError(
                f"The fit was not saved, because it would not load: {error}"
            ) from error
        return buffer.getvalue()

    write_file(_check_path(path), serialize_estimate, netcdf.is_saved_fit)


def load_estimate(
    path: str | os.PathLike[str],
    model: Model | None,
    observation_model: type[ObservationModel] | None,
) -> tuple[Estimate, Setup, str]:
    """Return a saved fit and the release that saved it, after verifying the saved predictions."""
    try:
        source = _check_path(path).open("rb")
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    with source:
        return _deserialize_estimate(source, path, model, observation_model)


def _deserialize_estimate(
    source: BinaryIO,
    path: str | os.PathLike[str],
    model: Model | None,
    observation_model: type[ObservationModel] | None = None,
) -> tuple[Estimate, Setup, str]:
    arrays, release = netcdf.read_container(source, path)
    try:
        description = json.loads(arrays["description"].tobytes())
        restored_model = snapshot_model(
            declarations.decode_model(description["model"], model, observation_model)
        )
        estimate, setup = _decode_estimate(description, arrays, restored_model)
        predictions_match = all(
            np.allclose(x, arrays[key], rtol=0, atol=1e-6, equal_nan=True)
            for key, x in _compute_checks(estimate).items()
        )
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise netcdf.build_corrupt_file_error(path) from error
    if not predictions_match:
        advice = f"Open it with intertemporal {release}, and report this as a bug."
        raise InputError(
            f"{restored_model.name} does not give the choice probabilities saved in {path}. "
            + (
                advice
                if model is observation_model is None
                else "Pass the model as it was when it was fitted."
            )
        )
    return estimate, setup, str(release)


def _check_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`path` must be a path, such as 'fit.nc'; got {type(path).__name__}.")
    return Path(path).expanduser()


def _compute_checks(estimate: Estimate) -> dict[str, np.ndarray]:
    """Return predictions at the first draw, which depend on all the code that a result does."""
    checks = {"check": compute_choice_probabilities(estimate, 1)}
    if estimate.design.model.observation_model is not BinaryChoice:
        rows, log_density = estimate.design.fitted_rows, np.full(len(checks["check"]), np.nan)
        for block, terms in iterate_log_densities(estimate, estimate.responses, rows, 1):
            log_density[block] = terms[0]
        checks["check_log_density"] = log_density
    return checks


def _encode_estimate(
    estimate: Estimate, setup: Setup, data: pd.DataFrame
) -> tuple[dict[str, Any], netcdf.Variables]:
    design = estimate.design
    description = {
        "model": declarations.encode_model(setup.model),
        **encode_attributes(setup, keys.SETUP_KEYS),
        "fixed": {name: float(value) for name, value in setup.fixed.items()},
        "priors": _encode_priors(setup.priors),
        "formulas": dict(setup.formulas),
        **encode_attributes(design.choices, keys.CHOICES_KEYS),
        "skipped_file_count": len(design.choices.skipped_files),
        "ignore_columns": [x for x in map(str, data) if x in design.choices.ignore_columns],
        "groups": list(design.groups),
        "coordinates": design.space.coordinates,
        "interval_method": estimate.interval_method,
    }
    arrays = {
        "used": design.fitted_mask,
        **_compute_checks(estimate),
        "typical_interval": design.scale[0],
        "typical_amount": design.scale[1],
    }
    if not isinstance(estimate, HierarchicalDraws):
        variable_keys = {
            k: x for k, x in keys.ESTIMATE_VARIABLE_KEYS.items() if hasattr(estimate, x)
        }
        arrays |= encode_attributes(estimate, variable_keys)
    else:
        population, hierarchy = estimate.population, estimate.population.hierarchy
        description["population"] = {
            **encode_attributes(population, keys.POPULATION_KEYS),
            **encode_attributes(setup, keys.POPULATION_SETUP_KEYS),
            "terms": _encode_priors(compute_term_priors(hierarchy)),
            "own": hierarchy.effect_term_indices,
            "spread_terms": hierarchy.spread_model.names,
        }
        arrays |= encode_attributes(population, keys.POPULATION_VARIABLE_KEYS)
        arrays["columns"] = np.array([x.column for x in hierarchy.terms])
        arrays["column_size"] = _get_column_sizes(hierarchy)
    # netCDF reads a dimension of size 0 as unlimited.
    variables: netcdf.Variables = {
        key: (keys.VARIABLE_DIMENSIONS[key], array) for key, array in arrays.items() if array.size
    }
    tables = {
        "data": data,
        "diagnostics": estimate.diagnostics,
        "doubts": pd.DataFrame(estimate.identifiability_flags, columns=design.space.coordinates),
    }
    for key, table in tables.items():
        description[key], columns = frames.encode_frame(table, key)
        variables |= {name: ((keys.TABLE_DIMENSIONS[key],), x) for name, x in columns.items()}
    return description, variables


def _encode_priors(priors: Mapping[str, Prior]) -> dict[str, dict[str, Any]]:
    return {name: encode_attributes(prior, keys.PRIOR_KEYS) for name, prior in priors.items()}


def _get_column_sizes(hierarchy: Hierarchy) -> np.ndarray:
    return np.array([term.design_matrix.scales[term.column_index] for term in hierarchy.terms])


def compute_term_priors(hierarchy: Hierarchy) -> dict[str, Prior]:
    """Return the marginal prior of each term of `hierarchy`, as a user would pass it."""
    mean, sd, spread = hierarchy.prior.compute_marginals()
    spreads = dict(zip(hierarchy.effect_term_indices, spread, strict=False))
    return {
        term.name: Prior(mean[i] / size, sd[i] / size, spreads[i] / size if i in spreads else None)
        for i, (term, size) in enumerate(
            zip(hierarchy.terms, _get_column_sizes(hierarchy), strict=True)
        )
    }


def _pin_term_priors(setup: Setup, hierarchy: Hierarchy, saved: dict[str, Any]) -> Setup:
    """Return `setup` with the `saved` prior of each formula term whose default differs from it."""
    changed_priors = {}
    for name, prior in compute_term_priors(hierarchy).items():
        current_values, saved_values = (
            np.array([*x.values()], float)
            for x in (encode_attributes(prior, keys.PRIOR_KEYS), saved[name])
        )
        if ":" in name and not np.allclose(
            current_values, saved_values, rtol=1e-9, atol=0, equal_nan=True
        ):
            changed_priors[name] = declarations.decode_prior(saved[name])
    return replace(setup, priors={**setup.priors, **changed_priors}) if changed_priors else setup


def _decode_estimate(
    description: dict[str, Any], arrays: dict[str, np.ndarray], model: Model
) -> tuple[Estimate, Setup]:
    setup = Setup(
        model=model,
        fixed=description["fixed"],
        priors={
            name: declarations.decode_prior(prior) for name, prior in description["priors"].items()
        },
        formulas=description["formulas"],
        **decode_attributes(description, keys.SETUP_KEYS),
    )
    data, diagnostics, flags = (
        frames.decode_frame(description[name], arrays) for name in keys.TABLE_DIMENSIONS
    )
    choices_options = decode_attributes(description, keys.CHOICES_KEYS)
    choices_options["ignore_columns"] = description.get("ignore_columns", ())
    choices_options["skipped_files"] = {
        f"file {index + 1}": "path and reason not saved"
        for index in range(min(description.get("skipped_file_count", 0), _MAX_FILE_COUNT))
    }
    choices = Choices(data, **choices_options)
    design = setup.build_design(choices)
    fields = decode_attributes(arrays, keys.ESTIMATE_VARIABLE_KEYS)
    if saved := description.get("population"):
        saved = {"legacy": True, **saved, "divergences": tuple(saved["divergences"])}
        setup = replace(setup, **decode_attributes(saved, keys.POPULATION_SETUP_KEYS))
        hierarchy = build_hierarchy(setup, design)
        pinned_setup = _pin_term_priors(setup, hierarchy, saved["terms"])
        if pinned_setup is not setup:
            setup, hierarchy = pinned_setup, build_hierarchy(pinned_setup, design)
        arrays["diverged"] = arrays["diverged"].astype(bool)
        arrays.setdefault("spread_coefficients", arrays["coefficients"][..., :0])
        population = PopulationDraws(
            hierarchy,
            **decode_attributes(saved, keys.POPULATION_KEYS),
            **decode_attributes(arrays, keys.POPULATION_VARIABLE_KEYS),
        )
        fields = {
            "population": population,
            "draws": hierarchy.compute_participant_points(population.effects),
        }
    estimate_types = {x.interval_method: x for x in setup.estimator.estimate_types}
    estimate = estimate_types[description.get("interval_method", next(iter(estimate_types)))](
        design=design,
        responses=design.read_responses(),
        diagnostics=diagnostics.set_axis(design.groups),
        identifiability_flags=flags.to_numpy(str),
        seed=setup.seed if setup.estimator.uses_priors else None,
        **fields,
    )
    return estimate, setup
