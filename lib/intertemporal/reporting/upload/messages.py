"""The labels of the upload form's controls, and the library's errors reworded to name them."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

COLUMN_LABELS = {
    "participant": "Participant",
    "amount_sooner": "Sooner amount",
    "delay_sooner": "Sooner delay",
    "amount_later": "Later amount",
    "delay_later": "Later delay",
    "chose_later": "Answer",
    "amount_left": "Left amount",
    "delay_left": "Left delay",
    "amount_right": "Right amount",
    "delay_right": "Right delay",
    "side_chosen": "Side chosen",
    "side_later": "Side of the later option",
    "delay_unit": "Unit of both delays",
    "delay_sooner_unit": "Unit of the sooner delay",
    "delay_later_unit": "Unit of the later delay",
}
"""The label of the control for each key of `columns=`."""

ARGUMENT_LABELS = {
    "delay_unit": "Delays are in",
    "later": "Later is coded as",
    "right": "Right is coded as",
    "missing": "Missed is coded as",
    "where": "Keep only rows with",
    "losses": "Losses are rows with",
    "ignore_columns": "Irrelevant columns",
    "repeated_ids": "A repeated identifier is",
    "drop_equal_delays": "Leave out trials with equal delays",
    "check_coding": "Stop if the coding looks reversed",
    "sheet": "Sheet",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
    "columns": "Columns",
    "constants": "Columns",
}
"""The label of the control, or section, for each argument of `read_choices`."""

OTHER_LABELS = {
    "participant_prefix": "Participant's site or group",
    "missing_rows": "Missed are rows with",
    "all_losses": "All amounts are losses",
    "sign": "Trials to fit",
    "model": "Model",
    "group": "Compare groups by",
}
CONSTANT_LABEL = "the same on every trial"
NO_COLUMN_LABEL = "each file is one person"
REPEATED_ID_LABELS = {"same_person": "the same person", "different_people": "different people"}

_REWRITES = {
    r" (to|with) read_choices(?=[.,])": "",
    r"read_choices\(\.\.\., ([^()]*)\)": r"\1",
    r"Rename them, or pass a map from .*?'LL amount'}\.": "Choose them under “Columns”.",
    r" For trials with no answers, add .*? to it\.": "",
    r"use constants=": f"choose “{CONSTANT_LABEL}” as its column",
    r"where={header: value}": "where=",
    r"Fit each with choices\.select.*?ignore_columns='sign'\.": (
        f"Fit each alone, with “{OTHER_LABELS['sign']}”."
    ),
    r"To estimate their difference in a hierarchical fit, .*?; to merge them,": (
        f"To estimate their difference, choose it in “{OTHER_LABELS['group']}”; to fit one, use "
        "where=; to merge them,"
    ),
    r"in row \d+ of choices\.frame, which": "for a trial that",
    r"with choices\.select(?=\.)": "with where=",
    r"Formulas need method='hierarchical', and so several participants\.": (
        f"A comparison needs a hierarchical fit of several participants. Set "
        f"“{OTHER_LABELS['group']}” to none."
    ),
    r"Name the 27 columns in item order, .*?\]}\.": "Name the items' columns mcq1 to mcq27.",
    r"Read them with read_indifference\.": "This form reads only choices.",
    r"name its encoding: .*?'Unicode text'\.": "choose its encoding in encoding=.",
    r", as columns or with questions=": " as columns",
    r"pass the files or the directory": "choose the files",
}
_STRING_PATTERN = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_VALUE_PATTERN = (
    rf"{_STRING_PATTERN}|\{{(?:{_STRING_PATTERN}|[^{{}}])*\}}"
    rf"|\[(?:{_STRING_PATTERN}|[^\[\]])*\]|True|False|-?\d+"
)
_TOKEN = re.compile(
    rf"{_STRING_PATTERN}"
    rf"|(?:\b(?P<verb>[Pp]ass|with) )?\b(?P<argument>[a-z_]+)=(?P<value>{_VALUE_PATTERN})?"
    rf"|(?<![\w/-])(?P<column>{'|'.join(x for x in COLUMN_LABELS if '_' in x)})(?!\w|\.\w)"
    r"|(?P<pass>\b[Pp]ass\b)"
)
# A full stop inside a quoted string does not end a sentence.
_SENTENCE = re.compile(rf"((?:{_STRING_PATTERN}|[\s\S])+?)(?:(?<=\.) (?=[A-Z(])|\Z)")
_PYTHON_SYNTAX = re.compile(
    r"\b[a-z_]+=|\w\(\)|\b(?:read|score)_[a-z]+\b"
    r"|\b(?:fit|choices|frame)\.[a-z_]{5,}"
)
_FALLBACK_ADVICE = "The form has no control for this. Correct the files, or read them in Python."


def format_form_message(message: str) -> str:
    """Return `message` with each argument replaced by its control, and no other Python.

    A later sentence that advises something for which there is no control is removed.
    """
    for pattern, replacement in _REWRITES.items():
        message = re.sub(pattern, replacement, message)
    first_sentence, *later_sentences = (
        _TOKEN.sub(_format_token, x) for x in _SENTENCE.findall(message) or [""]
    )
    advice = [
        x
        for x in later_sentences
        if not _PYTHON_SYNTAX.search(re.sub(rf"{_STRING_PATTERN}|“.*?”", "", x))
    ]
    return " ".join([first_sentence, *(advice or [_FALLBACK_ADVICE] * bool(later_sentences))])


def _format_token(token: re.Match[str]) -> str:
    if token["column"]:
        return f"“{COLUMN_LABELS[token['column']]}”"
    if token["pass"]:
        return "Choose" if token[0] == "Pass" else "choose"
    argument, verb = token["argument"], token["verb"]
    if argument not in ARGUMENT_LABELS:
        return token[0]
    if token["value"]:
        with suppress(ValueError, SyntaxError):
            settings = _list_settings(argument, ast.literal_eval(token["value"]))
            template = "“{}” to {}" if verb else "“{}” set to {}"
            prefix = {"Pass": "Set ", "pass": "set ", "with": "by setting "}.get(verb, "")
            return prefix + " and ".join(template.format(*setting) for setting in settings)
    prefix = {"Pass": "Use ", "pass": "use ", "with": "with "}.get(verb, "")
    return f"{prefix}“{ARGUMENT_LABELS[argument]}”"


def _list_settings(argument: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield the label and the value of each control that corresponds to `argument=value`."""
    match argument, value:
        case "columns", _:
            for name, header in value.items():
                if name == "participant" and isinstance(header, list):
                    yield OTHER_LABELS["participant_prefix"], format_value(header[0])
                    header = header[-1]
                yield COLUMN_LABELS[name], format_value(header or NO_COLUMN_LABEL)
        case "constants", _:
            yield from ((COLUMN_LABELS[x], f"“{CONSTANT_LABEL}”, with its value") for x in value)
        case "losses", True:
            yield OTHER_LABELS["all_losses"], format_value(value)
        case "missing", dict():
            yield OTHER_LABELS["missing_rows"], format_value(value)
        case "repeated_ids", _:
            yield ARGUMENT_LABELS[argument], format_value(REPEATED_ID_LABELS[value])
        case _:
            yield ARGUMENT_LABELS[argument], format_value(value)


def format_cell(header: str, value: Any) -> str:
    """Return the entry of a list of the form for `value` in the column `header`."""
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return f"{header}: {text or '(empty)'}"


def format_value(value: Any) -> str:
    """Return an argument's `value` as the form's controls show it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        value = [
            format_cell(header, cell)
            for header, cells in value.items()
            for cell in (cells if isinstance(cells, list) else [cells])
            if cell is not ...
        ]
    return ", ".join(f"“{x}”" for x in (value if isinstance(value, list) else [value]))
