"""Decode a column of answers as 1 (later), 0 (sooner) or NaN (missed)."""

import re
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from math import isnan, nan

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from intertemporal.data.checks import CellLocator, reject_cells
from intertemporal.data.formatting import convert_to_text, format_values
from intertemporal.data.io.formats.tables import map_distinct
from intertemporal.data.io.parsers.numerals import BLANK_TEXTS, parse_numeral
from intertemporal.data.io.schemas.headers import normalize_name
from intertemporal.errors import InputError

MISSING_ANSWER_CODES = BLANK_TEXTS | {"none", "undefined", "[]"}
ONE_IS_LATER = {"1": 1.0, "0": 0.0}
YES_IS_LATER = ONE_IS_LATER | {"yes": 1.0, "t": 1.0, "no": 0.0, "f": 0.0}

_BOOLEAN_CODES = {"true": "1", "false": "0"}
_ANSWER_WORDS = {
    "later": {
        **dict.fromkeys(["later", "ll", "largerlater", "delayed", "delay"], 1.0),
        **dict.fromkeys(["sooner", "ss", "smallersooner", "immediate", "now", "today"], 0.0),
    },
    "right": {
        **dict.fromkeys(["right", "arrowright", "rightarrow"], 1.0),
        **dict.fromkeys(["left", "arrowleft", "leftarrow"], 0.0),
    },
}
_SINGLE_KEY_LIST = re.compile(r"\['([^']+)'\]")  # How PsychoPy may write a key press.
_SENTINEL_CODES = ("99", "999", "9999", "-9", "-99", "-999")
_TIMEOUT_LABEL = re.compile(
    r"time ?d?[ _-]?out|miss(ed|ing)?|too[ _-]?(slow|late)|no[ _-]?resp(onse)?"
)
_MISSING_ADVICE = "If it marks a missed trial, say so with missing=[{}]."


def normalize_code(value: object) -> str:
    """Return the canonical spelling of `value`: `"1"` for `1`, `1.0`, `"1,0"` and `True`."""
    text = convert_to_text(value).casefold()
    if match := _SINGLE_KEY_LIST.fullmatch(text):
        text = match[1]
    for number in parse_numeral(text):
        if not isnan(number):
            return convert_to_text(number)
    word = normalize_name(text)
    return _BOOLEAN_CODES.get(
        text, word if any(word in mapping for mapping in _ANSWER_WORDS.values()) else text
    )


@dataclass(frozen=True)
class AnswerCoding:
    """What is known about a column of answers before its cells are read.

    `positive_value` is the value that the user says means 1, and `default_mapping` is the coding
    that the layout or header defines. `labels` names 1 and 0; the first label is also the name of
    the user's argument.
    """

    positive_value: object = None
    missing: object = ()
    default_mapping: Mapping[str, float] = field(default_factory=dict)
    labels: tuple[str, str] = ("later", "sooner")


def decode_answers(
    cells: pd.Series, locate: CellLocator, coding: AnswerCoding
) -> tuple[np.ndarray, str]:
    """Return `cells` as 1, 0 or NaN under `coding`, and a description of the coding applied."""
    positive_value, (label, other_label) = coding.positive_value, coding.labels
    word_mapping = _ANSWER_WORDS[label]
    declared_codes = normalize_codes(coding.missing)
    if is_list_like(positive_value) or (
        positive_value is not None and normalize_code(positive_value) in declared_codes
    ):
        raise InputError(f"{label}={positive_value!r} must be one value, and not one of missing=.")
    level_indices, levels = pd.factorize(cells)
    codes = [*map(normalize_code, levels), ""]
    # A key named "none" or "na" is an answer if the user says that it is.
    missing_codes = (MISSING_ANSWER_CODES | declared_codes) - (
        {normalize_code(positive_value)} if positive_value is not None else set()
    )
    counts: Counter[str] = Counter()
    cell_by_code: dict[str, object] = {}
    for value, cell, count in zip(codes, levels, np.bincount(level_indices + 1)[1:], strict=False):
        if value not in missing_codes:
            counts[value] += count
            cell_by_code.setdefault(value, cell)
    observed_codes = [value for value, _ in counts.most_common()]
    observed_text = format_values(cell_by_code.values())
    advice = (
        f"For another coding, pass the value that means the {label} option as {label}=. "
        + _MISSING_ADVICE
    )

    def check_codes(allowed: Container[str], problem: str) -> None:
        is_invalid = np.array(
            [value not in missing_codes and value not in allowed for value in codes]
        )
        reject_cells(is_invalid[level_indices], cells, locate, problem)

    if positive_value is not None:
        mapping = _infer_mapping(normalize_code(positive_value), observed_codes, word_mapping)
        is_contradicted = any(
            word_mapping.get(value, number) != number for value, number in mapping.items()
        )
        if (
            len(observed_codes) > 1 and normalize_code(positive_value) not in observed_codes
        ) or is_contradicted:
            check_codes(
                (),
                f"{label}={positive_value!r} does not fit this column, which holds "
                f"{observed_text}. Pass the value that means the {label} option.",
            )
        check_codes(
            mapping, f"{{}} is a third answer, besides {format_values(mapping)}. {_MISSING_ADVICE}"
        )
    elif any(value in word_mapping for value in observed_codes):
        mapping = word_mapping
        check_codes(
            word_mapping,
            f"{{}} is neither {label!r} nor {other_label!r}. {advice}",
        )
    elif mapping := dict(coding.default_mapping):
        positive_text, negative_text = (
            _format_code(mapping, number, observed_codes) for number in (1, 0)
        )
        check_codes(
            mapping,
            f"{{}} is not {positive_text} ({label}) or {negative_text} ({other_label}). {advice}",
        )
    else:
        check_codes(
            (),
            f"cannot tell which of {observed_text} means that the {label} option was chosen. "
            f"Pass that value as {label}=.",
        )
    numbers = np.array([nan if value in missing_codes else mapping[value] for value in codes])
    descriptions = [
        f"{convert_to_text(cell_by_code[value])} = {name}"
        for number, name in ((1, label), (0, other_label))
        for value in cell_by_code
        if mapping[value] == number
    ]
    descriptions += [
        f"{value} = missed" for value in sorted(declared_codes.intersection(codes) - {""})
    ]
    return numbers[level_indices], ", ".join(descriptions) or "no answers"


def normalize_codes(values: object) -> set[str]:
    """Return the set of canonical codes of `values`, which is one value or a list."""
    if isinstance(values, Mapping):
        raise InputError(f"Expected a value or a list of values; got the dict {values!r}.")
    return set(map(normalize_code, values if is_list_like(values) else [values]))  # type: ignore


def match_codes(cells: pd.Series, values: object) -> np.ndarray:
    """Return the mask of `cells` that hold one of `values`. `None` and `""` match an empty cell."""
    expected = normalize_codes(values)
    matches_blank = bool(expected & {"", "nan", "none"})
    return map_distinct(
        cells, lambda x: normalize_code(x) in expected or (x == "" and matches_blank), matches_blank
    )


def _format_code(
    mapping: Mapping[str, float], number: float, observed_codes: Container[str]
) -> str:
    """Return the code for `number` in `mapping`, preferring one of `observed_codes`."""
    spellings = [value for value in mapping if mapping[value] == number]
    return max(spellings, key=lambda value: value in observed_codes).upper()


def _infer_mapping(
    positive_code: str, observed_codes: list[str], answer_words: Container[str]
) -> dict[str, float]:
    """Return the mapping in which `positive_code` is 1 and one of `observed_codes` is 0.

    That code is `0` beside `1`, or one of `answer_words`, or else the most frequent other code.
    """
    # Beside a code of one digit, 99 marks a missed trial even if it is the only other value.
    sentinels = _SENTINEL_CODES if len(positive_code) == 1 else ()
    others = [
        value for value in observed_codes if value != positive_code and value not in sentinels
    ]
    others = [value for value in others if not _TIMEOUT_LABEL.fullmatch(value)]
    others.sort(
        key=lambda value: (positive_code, value) != ("1", "0") and value not in answer_words
    )
    return {positive_code: 1.0, **dict.fromkeys(others[:1], 0.0)}
