"""Conversion of the LaTeX in a model's declaration to plain text."""

import re
import unicodedata

_GROUP_PATTERN = r"\{([^{}]*)\}"
_COMMAND_TEXTS = {
    "left": "",
    "right": "",
    "quad": "",
    ",": " ",
    "ln": " ln ",
    "ell": "ℓ",
    "sqrt": "√",
}
_UNICODE_GREEK_NAMES = {"varepsilon": "epsilon", "lambda": "lamda"}
_ACCENTS = {"bar": "\u0304", "tilde": "\u0303", "hat": "\u0302"}


def convert_latex_to_text(latex: str) -> str:
    r"""Convert `\frac{1}{1 + \kappa D}` to `1/(1 + κD)`. Return unsupported `latex` unchanged."""
    text = re.sub(r"\\(text|mathrm|operatorname)" + _GROUP_PATTERN, r"\2", latex)
    text = re.sub(r"\\([A-Za-z]+|,)( (?=[A-Za-z]))?", _replace_command, text)
    text = re.sub(r"\\(bar|tilde|hat)(?: ?(\w)|\{(\w)\})", _replace_accent, text)
    previous_text = None
    while text != previous_text:  # From the innermost braces outwards.
        previous_text = text
        text = re.sub(
            rf"(ln *)?\\frac{_GROUP_PATTERN}{_GROUP_PATTERN}( *(?=\w))?", _replace_fraction, text
        )
        text = re.sub(rf"([_^√]){_GROUP_PATTERN}( ?(?=\w))?", _replace_script, text)
    if re.search(r"[\\{}]", text):
        return latex
    text = re.sub(r"(?<=\() +| +(?=\))|(?<=ln) +(?=\()|(?<= ) +", "", text)
    return text.replace("-", "−").strip()


def _replace_command(match: re.Match[str]) -> str:
    name = match[1]
    if name in _COMMAND_TEXTS:
        return _COMMAND_TEXTS[name]
    case = "CAPITAL" if name[0].isupper() else "SMALL"
    try:
        return unicodedata.lookup(f"GREEK {case} LETTER {_UNICODE_GREEK_NAMES.get(name, name)}")
    except KeyError:
        return match[0]


def _replace_accent(match: re.Match[str]) -> str:
    return (match[2] or match[3]) + _ACCENTS[match[1]]


def _replace_fraction(match: re.Match[str]) -> str:
    log, numerator, denominator, factor = match.groups()
    text = f"{_parenthesise(numerator)}/{_parenthesise(denominator)}"
    return text if log is None and factor is None else f"{log or ''}({text}){factor or ''}"


def _replace_script(match: re.Match[str]) -> str:
    return match[1] + _parenthesise(match[2]) + " " * (match[3] is not None)


def _parenthesise(text: str) -> str:
    """Return `text` in parentheses, unless it is a number or one letter."""
    text = text.strip()
    return text if re.fullmatch(r"\d+|Δ?\w[\u0300-\u036f]?", text) else f"({text})"
