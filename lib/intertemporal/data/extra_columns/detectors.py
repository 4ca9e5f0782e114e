"""The detectors of columns that change the meaning of a trial.

Each detector inspects the header and the distinct values of one column that is not entirely blank,
and returns a `Finding` or `None`. A new kind of column needs one entry in `DETECTORS`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from intertemporal.data.extra_columns.column import MAX_LABEL_COUNT, Column
from intertemporal.data.io.parsers.numerals import parse_numeral
from intertemporal.data.io.parsers.quantities import (
    UNIT_NAMES,
    parse_currency,
    parse_delay,
    parse_duration,
)
from intertemporal.data.io.schemas import column_terms as terms
from intertemporal.data.io.schemas.headers import (
    AMBIGUOUS_UNIT_NAMES,
    normalize_name,
    normalize_words,
)

_MIN_Z_SCORE = 3.0
"""The association with `chose_later` that a probability needs under an uninformative header."""

_LOSS_SENTENCE = re.compile(r"\b(lose|losing|pay|paying|owe|loss of) [$€£¥]?\d", re.IGNORECASE)
_PROBABILITY_SENTENCE = re.compile(
    r"(?<![\d.])\d\d?(\.\d+)? ?% (chance|probability)", re.IGNORECASE
)


@dataclass(frozen=True)
class Finding:
    """The invalid rows, the error message (`{}` is replaced by the value), and the fix."""

    row_mask: np.ndarray
    message: str
    fix: str


def _detect_probability(column: Column) -> Finding | None:
    tokens = column.tokens
    if tokens & terms.MODEL_OUTPUT:
        return None
    is_symbol = terms.PROBABILITY_SYMBOL.fullmatch(normalize_name(column.name))
    is_named = bool(terms.PROBABILITY_HEADER.search(normalize_words(column.name)))
    is_parsed = is_named or is_symbol or "odds" in tokens or len(column.levels) <= MAX_LABEL_COUNT
    numbers = column.level_numbers if is_parsed else np.full(len(column.levels), np.nan)
    valid_numbers = numbers[~np.isnan(numbers)]
    is_percent = any(text.endswith("%") for text in column.level_texts)
    certainty_value = 100 if is_percent or (valid_numbers > 1).any() else 1
    is_in_range = len(valid_numbers) > 0 and valid_numbers.min() >= 0 and valid_numbers.max() <= 100
    if is_symbol:
        # `p` may also number the participants, or hold a model's unrounded predictions.
        steps = valid_numbers * (100 if certainty_value == 1 else 0.2)
        is_round = np.allclose(steps, steps.round()) or (
            certainty_value == 1 and len(valid_numbers) <= 8
        )
        is_named |= bool(
            is_round and ((valid_numbers > 0) & (valid_numbers < certainty_value)).any()
        )
    if "odds" in tokens and len(valid_numbers):
        risky_mask = numbers > 0
    elif (is_named and is_in_range) or _resembles_probability(column, certainty_value, is_percent):
        risky_mask = numbers < certainty_value
    else:
        risky_mask = column.match_offers(_PROBABILITY_SENTENCE)
        if tokens & terms.TRIAL_TYPE or column.varies_within_participant:
            risky_mask |= column.match_labels(terms.RISK)
        if column.varies_within_participant:
            risky_mask |= column.match_flag(terms.RISK)
    if tokens & {"risk"} and not is_named and 0 in numbers and certainty_value not in numbers:
        risky_mask = risky_mask & (numbers > 0)  # A risk of 0 is a certain reward.
    row_mask = column.broadcast_levels(risky_mask)
    if not row_mask.any():
        return None
    message = "{} marks a reward with a probability below 1, and the models are of certain amounts."
    return Finding(row_mask, message, column.format_exclusion(row_mask, "certain trials"))


def _resembles_probability(column: Column, certainty_value: float, is_percent: bool) -> bool:
    """Return whether `column` has a few round fractions that vary by trial and predict choices."""
    if not 2 <= len(column.levels) <= 12 or column.tokens & terms.MEASUREMENT:
        return False
    numbers, context = column.level_numbers, column.context
    if not (
        numbers.min() >= 0 and numbers.max() <= certainty_value and column.varies_within_participant
    ):
        return False
    if column.tokens & terms.RISK:
        return bool(numbers.max() > 10 or (numbers % 1).any())
    if (
        numbers.min() == 0
        or numbers.max() != certainty_value
        or not np.allclose((numbers * 20 / certainty_value + 0.5) % 1, 0.5)
    ):
        return False
    values = pd.Series(column.broadcast_levels(numbers, np.nan))
    design_columns = [] if context.delay_later is None else [np.asarray(context.delay_later, float)]
    if context.amounts is not None:
        amounts = np.asarray(context.amounts, float).reshape(len(values), -1).T
        design_columns += [*amounts, amounts[0] / np.where(amounts[-1] == 0, np.nan, amounts[-1])]
    with np.errstate(invalid="ignore", divide="ignore"):
        if any(abs(values.rank().corr(pd.Series(other).rank())) > 0.9 for other in design_columns):
            return False
        if is_percent or context.chose_later is None:
            return is_percent
        correlation = values.corr(pd.Series(np.asarray(context.chose_later, float)))
    return bool(correlation * np.sqrt(values.count()) > _MIN_Z_SCORE)


def _detect_unsigned_loss(column: Column) -> Finding | None:
    if column.tokens & terms.FEEDBACK:
        return None
    loss_mask = column.match_labels(terms.LOSS) & ~column.match_labels(terms.GAIN)
    if loss_mask.any() and not column.varies_within_participant:  # Not a group like "weight loss".
        allowed_tokens = terms.LOSS | terms.LOSS_QUALIFIER
        loss_mask &= [
            column.name in terms.PATH_COLUMNS
            or all(x in allowed_tokens or x.isdigit() for x in tokens)
            for tokens in column.level_tokens
        ]
    loss_mask |= column.match_flag(terms.LOSS)
    loss_mask |= column.match_offers(_LOSS_SENTENCE)
    if column.varies_within_participant or column.tokens & terms.TRIAL_TYPE:
        loss_mask |= [text in terms.LOSS_LABELS for text in column.level_texts]
    if column.match_flag(terms.GAIN).any() and column.varies_within_participant:
        loss_mask |= ~column.match_flag(terms.GAIN)
    is_sign = column.tokens & terms.SIGN and len(column.levels) <= 3
    if is_sign or set(column.level_texts) in terms.SIGN_PAIRS:
        loss_mask |= [text in terms.NEGATIVE for text in column.level_texts]
    if not loss_mask.any():
        return None
    row_mask = loss_row_mask = column.broadcast_levels(loss_mask)
    if column.context.amounts is not None:
        amounts = np.asarray(column.context.amounts, float).reshape(len(row_mask), -1)
        row_mask = row_mask & (amounts >= 0).all(axis=1) & (amounts > 0).any(axis=1)
    return Finding(
        row_mask,
        "{} marks a loss, but the amounts are positive and would be read as gains.",
        f"Mark these rows as losses with losses={column.format_filter(loss_row_mask)}.",
    )


def _detect_sooner_delay(column: Column) -> Finding | None:
    context, tokens = column.context, column.tokens
    if tokens & terms.TIMING:
        return None
    is_named = bool(terms.FRONT_END_HEADER.search(normalize_words(column.name))) or (
        context.is_sooner_delay_assumed
        and (
            normalize_name(column.name) in terms.SOONER_DELAY_KEYS
            or bool(tokens & terms.DELAY and tokens & terms.SOONER)
        )
    )
    if is_named:
        numerals = [(parse_duration(text) or (text, ""))[0] for text in column.level_texts]
        row_mask = column.broadcast_levels(
            [x not in terms.FALSE and 0 not in parse_numeral(x) for x in numerals]
        )
    elif context.is_sooner_delay_assumed and context.delay_unit and context.delay_later is not None:
        # Under any header: durations in words, each shorter than the later delay of its row.
        if tokens & terms.MEASUREMENT or not all(map(parse_duration, column.level_texts)):
            return None
        level_delays = [parse_delay(text, context.delay_unit)[0] for text in column.level_texts]
        delays = column.broadcast_levels(level_delays, 0.0)
        row_mask = (delays > 0) & (delays < 0.9 * np.asarray(context.delay_later)).all()
    else:
        return None
    if context.delay_sooner is not None:
        row_mask &= np.asarray(context.delay_sooner) == 0
    return Finding(
        row_mask,
        "{} looks like a sooner delay, but the sooner amount would be read as immediate.",
        "Count both delays from the moment of choice, and pass "
        f"columns={{'delay_sooner': {column.name!r}}}.",
    )


def _detect_time_unit(column: Column) -> Finding | None:
    context = column.context
    if context.delay_unit is None or column.tokens & terms.OTHER_UNIT or len(column.levels) > 20:
        return None
    units = [UNIT_NAMES.get(re.sub(r"\.|\(s\)", "", text), "") for text in column.level_texts]
    if not column.tokens & terms.UNIT:  # Short values such as "d" and "s" may be key presses.
        is_explicit = [x not in AMBIGUOUS_UNIT_NAMES for x in column.level_texts]
        if not (all(units) and any(is_explicit)):
            return None
    row_mask = column.broadcast_levels([unit not in ("", context.delay_unit) for unit in units])
    row_mask &= ~np.asarray(context.has_cell_unit)
    is_sooner = bool(column.tokens & terms.SOONER)
    delays = context.delay_sooner if is_sooner else context.delay_later
    if delays is not None:
        row_mask &= np.asarray(delays) != 0
    option = "_sooner" if is_sooner else "_later" if column.tokens & terms.LATER else ""
    return Finding(
        row_mask,
        f"this says {{}}, but the delays are being read as {context.delay_unit}.",
        f"Read each row's unit with columns={{'delay{option}_unit': {column.name!r}}}.",
    )


def _detect_currency(column: Column) -> Finding | None:
    if not 2 <= len(column.levels) <= 50 or column.tokens & terms.DEMOGRAPHIC:
        return None
    symbols = [parse_currency(text) for text in column.level_texts]
    if not (all(symbols) or "currency" in column.tokens):
        return None
    names = [symbol or text for symbol, text in zip(symbols, column.level_texts, strict=True)]
    row_mask = column.broadcast_levels([name != names[0] for name in names])
    return Finding(
        row_mask,
        f"the currency {{}} differs from {column.levels[0]!r}, and amounts are not converted.",
        column.format_exclusion(row_mask, "trials of one currency"),
    )


def _detect_practice(column: Column) -> Finding | None:
    practice_mask = column.match_labels(terms.PRACTICE) | column.match_flag(terms.PRACTICE_FLAG)
    if column.tokens & terms.TRIAL_PHASE:
        practice_mask |= np.array([x in terms.PRACTICE_PHASE for x in column.level_texts], bool)
    if column.tokens & terms.PRACTICE and "this" in column.tokens:  # A PsychoPy loop counter.
        practice_mask[:] = True
    if not practice_mask.any() or not (
        column.varies_within_participant or column.name in terms.PATH_COLUMNS
    ):
        return None
    row_mask = column.broadcast_levels(practice_mask)
    message = "{} marks a practice trial, which would be pooled with the task."
    return Finding(row_mask, message, column.format_exclusion(row_mask, "task's trials"))


DETECTORS: Mapping[str, Callable[[Column], Finding | None]] = {
    "practice": _detect_practice,
    "probability": _detect_probability,
    "loss": _detect_unsigned_loss,
    "sooner_delay": _detect_sooner_delay,
    "time_unit": _detect_time_unit,
    "currency": _detect_currency,
}
