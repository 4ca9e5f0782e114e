"""Decode answers that quote the chosen option, as survey tools export: `$55 in 117 days`."""

import re
from math import nan

import numpy as np
import pandas as pd

from intertemporal.data.checks import CellLocator, reject_cells
from intertemporal.data.io.parsers.answers import AnswerCoding, decode_answers
from intertemporal.data.io.parsers.numerals import parse_numeral
from intertemporal.data.io.parsers.quantities import MAX_QUANTITY_LENGTH, parse_delay, parse_money

_NO_OFFER = (nan,) * 4


def decode_offer_answers(
    cells: pd.Series, trials: pd.DataFrame, unit: str, locate: CellLocator, coding: AnswerCoding
) -> tuple[np.ndarray, str]:
    """Decode `cells` as `decode_answers` does. A cell may also quote an option of `trials`."""
    if cells.dtype.kind in "biuf" or coding.positive_value is not None:
        return decode_answers(cells, locate, coding)
    codes, levels = pd.factorize(cells)
    offers = [_parse_offer(str(cell), unit) for cell in levels]
    if all(offer is _NO_OFFER for offer in offers):
        return decode_answers(cells, locate, coding)
    amounts, delays = np.hsplit(np.array([*offers, _NO_OFFER])[codes], 2)
    is_sooner, is_later = (
        np.isclose(amounts, trials[[f"amount_{option}"]]).any(axis=1)
        & np.isclose(delays, trials[[f"delay_{option}"]]).any(axis=1)
        for option in ("sooner", "later")
    )
    problem = "{} is neither option of this question. Check the questions and their order."
    reject_cells(~np.isnan(amounts).all(axis=1) & ~is_sooner & ~is_later, cells, locate, problem)
    return decode_quoted_answers(cells, is_sooner, is_later, locate, coding)


def decode_quoted_answers(
    cells: pd.Series,
    is_sooner: np.ndarray,
    is_later: np.ndarray,
    locate: CellLocator,
    coding: AnswerCoding,
) -> tuple[np.ndarray, str]:
    """Decode `cells`, where `is_sooner` and `is_later` mask those that quote each option."""
    labels = cells.astype(object).mask(is_sooner, "sooner").mask(is_later, "later")
    return decode_answers(labels, locate, coding)[0], "each answer quotes the option chosen"


def _parse_offer(text: str, unit: str) -> tuple[float, ...]:
    """Return the amount in `text` under each decimal mark, then its delay in `unit` under each."""
    for space in re.finditer(r"\s", text[:MAX_QUANTITY_LENGTH]):
        amount, delays = parse_money(text[: space.start()]), parse_delay(text[space.end() :], unit)
        if amount and not np.isnan(delays).all():
            return (*parse_numeral(amount[0]), *delays)
    return _NO_OFFER
