"""Parse amounts with a currency, and delays with a time unit."""

import re
from collections.abc import Callable
from math import nan
from unicodedata import category

from intertemporal.data.io.parsers.numerals import normalize_typography, parse_numeral
from intertemporal.units import SECONDS_PER_UNIT

QuantityParser = Callable[[str], tuple[str, str] | None]
"""Splits a cell into its numeral and its unit, or returns `None` for another kind of text."""

MAX_QUANTITY_LENGTH = 60
"""The maximum number of characters in an amount or a delay."""

NOW = "now"
"""The pseudo-unit of "today", which is 0 in every time unit."""

_NUMERAL = r"[\d.,](?:[\d.,'’ ]*[\d.,])?"
_MONEY = re.compile(
    rf"([-+]?) ?([^\d.,+\-]*?) ?([-+]?)({_NUMERAL})(?:(?<=[.,])[-–])? ?([^\d.,+\-]*)"
)
_CURRENCY_ALIASES = {
    "$": "usd us$ dollar dollars",
    "€": "eur euro euros",
    "£": "gbp pound pounds",
    "₹": "inr rupee rupees",
    "¥": "￥",
    "¢": "cent cents ct",
}
_ISO_CODES = (
    "aud brl cad chf cny czk dkk hkd huf ils jpy krw mxn nok nzd pln rmb rub sek sgd try zar"
)
_CURRENCIES = {
    **{name: name.upper() for name in _ISO_CODES.split()},
    **{name: name for name in ("kr", "zł", "kč", "元", "円", "yen", "yuan", "pence")},
    **{name: sign for sign, names in _CURRENCY_ALIASES.items() for name in names.split()},
}

_UNIT_ABBREVIATIONS = {
    "seconds": "s sec",
    "minutes": "min",
    "hours": "h hr",
    "days": "d",
    "weeks": "w wk",
    "months": "mo mth mon",
    "years": "y yr",
}
UNIT_NAMES = {
    name + plural: unit
    for unit, names in _UNIT_ABBREVIATIONS.items()
    for name in (unit[:-1], *names.split())
    for plural in ("", "s")[: 1 + (len(name) > 1)]
}
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMERAL_BY_WORD = {word: str(n) for n, word in enumerate(_NUMBER_WORDS.split())} | {
    "a": "1",
    "an": "1",
}
_DELAY = re.compile(
    rf"(?:(?:in|after) )?(?:([-+]?{_NUMERAL})[ _-]?|([a-z]+) )([a-z]+)\.?(?:\(s\))?"
    r"(?: from (?:now|today)| later)?"
)
_NAMED_DELAYS = {
    **dict.fromkeys(
        ["now", "right now", "today", "tonight", "immediate", "immediately"], ("0", NOW)
    ),
    "tomorrow": ("1", "days"),
}


def parse_currency(text: str) -> str | None:
    """Return the canonical form of the currency `text`: `€` for `€`, `EUR` and `euros`."""
    if symbol := _CURRENCIES.get(text.casefold()):
        return symbol
    has_symbol = 0 < len(text) <= 3 and category(text[-1]) == "Sc"  # Also A$, R$ and HK$.
    return text.upper() if has_symbol and (len(text) == 1 or text[:-1].isalpha()) else None


def parse_money(cell: str) -> tuple[str, str] | None:
    """Split `cell` into its numeral and its currency, or return `None`.

    `-$5`, `$-5` and the accounting form `($5)` give `("-5", "$")`; `(5)` gives `("-5", "")`.
    """
    if len(cell) > MAX_QUANTITY_LENGTH:
        return None
    text = normalize_typography(cell)
    parenthesized = re.fullmatch(r"([^\d(]*)\((.*)\)([^\d)]*)", text)
    match = _MONEY.fullmatch("".join(parenthesized.groups()).strip() if parenthesized else text)
    if not match:
        return None
    outer_sign, prefix, inner_sign, numeral, suffix = (part.strip() for part in match.groups())
    sign = outer_sign + inner_sign + "-" * bool(parenthesized)
    units = {parse_currency(name) for name in (prefix, suffix) if name}
    if len(sign) > 1 or len(units) > 1 or None in units:
        return None
    return sign + numeral, "".join(map(str, units))


def parse_duration(cell: str) -> tuple[str, str] | None:
    """Split `cell` into its numeral and its time unit, or return `None`.

    `in 2 weeks` gives `("2", "weeks")`, and `today` gives `("0", NOW)`.
    """
    if len(cell) > MAX_QUANTITY_LENGTH:
        return None
    text = normalize_typography(cell).casefold()
    if text in _NAMED_DELAYS:
        return _NAMED_DELAYS[text]
    match = _DELAY.fullmatch(text)
    if match and match[3] in UNIT_NAMES and (numeral := match[1] or _NUMERAL_BY_WORD.get(match[2])):
        return numeral, UNIT_NAMES[match[3]]
    return None


def parse_money_or_percent(cell: str) -> tuple[str, str] | None:
    """Split `cell` as `parse_money` does, except that `40%` gives `("40", "%")`."""
    return (cell.strip()[:-1], "%") if cell.strip().endswith("%") else parse_money(cell)


def parse_delay(text: str, unit: str) -> tuple[float, ...]:
    """Return a delay `text` such as `in 3 weeks` in `unit`, under each decimal mark, or NaN."""
    if not (delay := parse_duration(text)):
        return nan, nan
    scale = 0 if delay[1] == NOW else SECONDS_PER_UNIT[delay[1]] / SECONDS_PER_UNIT[unit]
    return tuple(scale * number for number in parse_numeral(delay[0]))
