"""Classification of the columns that hold a parameter's standard error, interval or logarithm."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from intertemporal.arrays import Array
from intertemporal.data.io.schemas.headers import normalize_words
from intertemporal.errors import InputError
from intertemporal.units import Dimension

_WORDS_BY_KIND = {
    "invariant": "p pvalue pval z t rhat hat ess n count flag flags rank cv converged",
    "variance": "var variance",
    "spread": "se sem sd std stderr stdev stddev err error deviation mad iqr mcse width",
    "location": "low lower lo lb ll lwr lcl high upper hi ub ul upr ucl min max mean median mode "
    "map est estimate q quantile percentile",
}
_KIND_BY_WORD = {word: kind for kind, text in _WORDS_BY_KIND.items() for word in text.split()}
_INTERVAL_WORDS = {"ci", "cri", "hdi", "hpd", "conf", "interval"}
_NEUTRAL_WORDS = {"standard", "posterior", "of", "value", "bound", "limit", "r", "bulk", "tail"}
# A header with one of these is a statistic even if it names no parameter.
_STANDALONE_WORDS = {
    *("se", "sem", "sd", "std", "stderr", "stdev", "stddev", "standard", "var", "variance", "iqr"),
    *("low", "lower", "lwr", "lcl", "high", "upper", "upr", "ucl", "ci", "cri", "hdi", "hpd"),
}
_LOG_BASES = {"ln": 1.0, "log10": log(10), "log2": log(2), "log": None}
_TOKEN_PATTERN = re.compile(r"log ?10|log ?2(?!\d| \d)|log|ln|[^\W\d_]+|\d+")


@dataclass(frozen=True)
class Statistic:
    """The statistic that a column holds.

    Attributes:
        name: The parameter that it belongs to, or None if that is ambiguous.
        kind: A key of `_WORDS_BY_KIND`, or None if the header does not say.
        log_base: ln of the base of its logarithm: 0 for no logarithm, and None for an unknown base.
    """

    name: str | None
    kind: str | None = "location"
    log_base: float | None = 0.0


def _tokenize_header(header: Hashable) -> list[str]:
    return [
        token.replace(" ", "") for token in _TOKEN_PATTERN.findall(normalize_words(str(header)))
    ]


def _has_only_known_words(tokens: list[str]) -> bool:
    return all(
        x.isdigit() or x in {*_KIND_BY_WORD, *_INTERVAL_WORDS, *_NEUTRAL_WORDS} for x in tokens
    )


def _get_kind(tokens: list[str]) -> str | None:
    if not _has_only_known_words(tokens):
        return None
    kinds = {_KIND_BY_WORD[x] for x in tokens if x in _KIND_BY_WORD}
    if not kinds:  # "k 2.5%" is a quantile, but "k_ci95" could be a half-width.
        return None if _INTERVAL_WORDS & set(tokens) else "location"
    return next(kind for kind in _WORDS_BY_KIND if kind in kinds)


def classify_column(
    header: Hashable, aliases: Mapping[Any, Statistic], estimates: list[Statistic]
) -> Statistic | None:
    """Return the statistic in the column `header`, or None if it belongs to no parameter.

    `aliases` maps each name or header of a parameter to its meaning. A header that names no
    parameter, such as `se`, belongs to the table's `estimates` if there is only one.
    """
    tokens = _tokenize_header(header)
    for alias in sorted(aliases, key=lambda x: -len(str(x))):
        pattern, alias_statistic = _tokenize_header(alias), aliases[alias]
        starts = [i for i in range(len(tokens)) if tokens[i : i + len(pattern)] == pattern]
        if pattern and starts:
            other_tokens = tokens[: starts[0]] + tokens[starts[0] + len(pattern) :]
            bases = [_LOG_BASES[x] for x in other_tokens if x in _LOG_BASES]
            kind = _get_kind([x for x in other_tokens if x not in _LOG_BASES])
            return Statistic(
                alias_statistic.name, kind, bases[0] if bases else alias_statistic.log_base
            )
    is_percentile = re.fullmatch(r"[\d.]+ ?%", str(header))
    if not (is_percentile or (_STANDALONE_WORDS & set(tokens) and _has_only_known_words(tokens))):
        return None
    if len(estimates) > 1:
        return Statistic(None, None)
    return Statistic(estimates[0].name, _get_kind(tokens), estimates[0].log_base)


def rescale_statistic(
    header: Hashable, value: Array, statistic: Statistic, dimension: Dimension, factor: Array
) -> Array:
    """Convert `value`, a `statistic` of a parameter of `dimension` that scales by `factor`."""
    is_log = dimension.log or statistic.log_base != 0
    if statistic.kind == "location" and statistic.log_base is not None:
        return value + np.log(factor) / (statistic.log_base or 1) if is_log else value * factor
    if statistic.kind in ("spread", "variance"):
        return value if is_log else value * factor ** (2 if statistic.kind == "variance" else 1)
    raise InputError(
        f"The column {header!r} seems to belong to {statistic.name}, but its header does not say "
        f"how it changes with the unit. Rename it as in '{statistic.name}_se', "
        f"'{statistic.name}_low' or 'log10_{statistic.name}', or remove it with "
        f"table.drop(columns={header!r})."
    )
