"""The keys of the saved format, each with the attribute that it stores.

Keys are part of the format and never change within a version. Attributes may be renamed freely.
"""

from collections.abc import Mapping
from typing import Any

FORMAT, VERSION = "intertemporal fit", 3

SETUP_KEYS = {
    "method": "method",
    "lkj": "lkj",
    "pooled": "pooled",
    "time_scale": "time_scale",
    "max_steps": "max_steps",
    "seed": "seed",
}
CHOICES_KEYS = {
    "delay_unit": "delay_unit",
    "n_dropped": "n_dropped",
    "n_skipped": "n_skipped",
    "n_excluded": "n_excluded",
    "layout": "layout",
    "coding": "coding",
}
MODEL_OPTION_KEYS = {"rule": "rule", "link": "link", "utility": "utility"}
PARAMETER_KEYS = {"name": "name", "exceeds": "exceeds", "repaired": "repaired"}
CONSTANT_KEYS = {
    "name": "name",
    "symbol": "symbol",
    "meaning": "meaning",
    "value": "value",
    "unit": "unit",
}
DIMENSION_KEYS = {"time": "time", "money": "money", "power": "power", "log": "log"}
PRIOR_KEYS = {"mean": "mean", "sd": "sd", "spread": "spread", "unit": "unit"}
POPULATION_KEYS = {"steps": "steps", "divergences": "divergences"}
POPULATION_SETUP_KEYS = {"common_lapse_formula": "common_lapse_formula", "legacy": "legacy"}
ESTIMATE_VARIABLE_KEYS = {"draws": "draws", "covariance": "covariance"}
POPULATION_VARIABLE_KEYS = {
    "coefficients": "coefficients",
    "root": "root",
    "effects": "effects",
    "diverged": "diverged",
    "spread_coefficients": "spread_coefficients",
}

VARIABLE_DIMENSIONS = {
    "description": ("character",),
    "used": ("trial",),
    "check": ("trial",),
    "check_log_density": ("trial",),
    "typical_interval": ("group",),
    "typical_amount": ("group",),
    "draws": ("chain", "draw", "group", "coordinate"),
    "covariance": ("group", "coordinate", "coordinate_2"),
    "coefficients": ("chain", "draw", "term"),
    "root": ("chain", "draw", "varying", "varying_2"),
    "effects": ("chain", "draw", "group", "effect"),
    "diverged": ("chain", "draw"),
    "spread_coefficients": ("chain", "draw", "spread_term"),
    "columns": ("term", "trial"),
    "column_size": ("term",),
}
"""The netCDF dimensions of each variable, apart from the columns of the tables."""
TABLE_DIMENSIONS = {"data": "trial", "diagnostics": "group", "doubts": "group"}


def encode_attributes(source: object, keys: Mapping[str, str]) -> dict[str, Any]:
    """Return the attributes of `source` by their `keys`."""
    return {key: getattr(source, attribute) for key, attribute in keys.items()}


def decode_attributes(saved: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    """Return keyword arguments from `saved`. A key that an older version lacks is omitted."""
    return {attribute: saved[key] for key, attribute in keys.items() if key in saved}
