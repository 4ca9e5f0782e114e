"""An unused column of a table, with its distinct values and the trials that it accompanies."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from intertemporal.data.formatting import convert_to_text
from intertemporal.data.groups import find_varying_rows
from intertemporal.data.io.parsers.numerals import is_blank, parse_numeral
from intertemporal.data.io.schemas import column_terms as terms
from intertemporal.data.io.schemas.headers import normalize_words

_MAX_LEVEL_COUNT = 2_000
"""A column with more distinct values is a measurement, and only this many are inspected."""

MAX_LABEL_COUNT = 100
"""A column with more distinct values holds free text, not labels."""


@dataclass(frozen=True)
class TrialContext:
    """The trial data that the reader has parsed. Arrays have one entry per row of the table.

    A field left as `None` is unknown. Without `amounts`, every row counts as a gain; without
    `delay_sooner`, as immediate; without `delay_unit`, columns of time units are not checked.
    """

    participants: ArrayLike
    amounts: ArrayLike | None = None
    """One or two columns of signed amounts: the sooner, then the later."""
    delay_sooner: ArrayLike | None = None
    delay_later: ArrayLike | None = None
    chose_later: ArrayLike | None = None
    delay_unit: str | None = None
    has_cell_unit: ArrayLike = False
    """A mask of the rows whose delay cells state a unit, which overrides any unit column."""
    is_sooner_delay_assumed: bool = True
    """Whether the sooner delay is 0 only because neither the table nor the user specified one."""

    @cached_property
    def participant_codes(self) -> np.ndarray:
        """An integer for each row's participant."""
        return pd.factorize(pd.Series(self.participants))[0]


class Column:
    """One unused column. Properties named `level_*` have one entry per distinct value."""

    def __init__(self, cells: pd.Series, context: TrialContext) -> None:
        self.cells, self.context, self.name = cells, context, str(cells.name)
        self.tokens = tokenize(self.name)

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, list[object]]:
        try:
            codes, levels = pd.factorize(self.cells)
        except TypeError:  # Unhashable cells, such as lists.
            codes, levels = pd.factorize(self.cells.astype(str))
        values = levels[:_MAX_LEVEL_COUNT].tolist()
        is_nonblank = np.array([*(not is_blank(value) for value in values), False])
        new_codes = np.where(is_nonblank, is_nonblank.cumsum() - 1, -1)
        codes = new_codes[np.where(codes < len(values), codes, -1)]
        return codes, [
            value for value, is_included in zip(values, is_nonblank, strict=False) if is_included
        ]

    @property
    def levels(self) -> list[object]:
        """The distinct values that are not blank."""
        return self._factorized[1]

    @cached_property
    def level_texts(self) -> list[str]:
        """The levels as lower-case text."""
        return [convert_to_text(level).casefold() for level in self.levels]

    @cached_property
    def level_tokens(self) -> list[set[str]]:
        """The words of each level that is a short label, and none for a sentence or a number."""
        if len(self.levels) > MAX_LABEL_COUNT and self.name not in terms.PATH_COLUMNS:
            return [set()] * len(self.levels)
        labels = (x if isinstance(x, str) and len(x) <= 60 else "" for x in self.levels)
        return [tokens if len(tokens := tokenize(x)) <= 6 else set() for x in labels]

    @cached_property
    def level_numbers(self) -> np.ndarray:
        """The levels as numbers, without any percent sign. NaN for other text."""
        pairs = [parse_numeral(text.removesuffix("%")) for text in self.level_texts]
        return np.array([comma if np.isnan(point) else point for point, comma in pairs])

    @cached_property
    def varies_within_participant(self) -> bool:
        """Whether some participant has two values. A blank counts as a value."""
        return bool(find_varying_rows(self._factorized[0], self.context.participant_codes).any())

    def broadcast_levels(self, level_values: ArrayLike, blank_value: object = False) -> np.ndarray:
        """Broadcast `level_values` to the rows, with `blank_value` for blank cells."""
        return np.array([*np.asarray(level_values), blank_value])[self._factorized[0]]

    def match_labels(self, labels: Collection[str]) -> np.ndarray:
        """Return a mask of the levels that contain one of `labels` and no negation."""
        return np.array(
            [not x.isdisjoint(labels) and not x & terms.NEGATION for x in self.level_tokens], bool
        )

    def match_offers(self, pattern: re.Pattern[str]) -> np.ndarray:
        """Return a mask of the levels that match `pattern`, except a constant instruction."""
        texts = self.level_texts
        return np.array(
            [bool(pattern.search(x)) and (len(texts) > 1 or " or " in x) for x in texts], bool
        )

    def match_flag(self, labels: set[str]) -> np.ndarray:
        """Return a mask of the true levels, if this is a boolean column named by `labels`."""
        is_flag = (
            bool(self.tokens & labels)
            and self.tokens <= labels | terms.FLAG_FILLER
            and set(self.level_texts) <= terms.TRUE | terms.FALSE
        )
        return np.array([is_flag and text in terms.TRUE for text in self.level_texts], bool)

    def format_filter(self, row_mask: np.ndarray) -> str:
        """Return the source of a dict that selects `row_mask` by this column's values."""
        values = [
            "" if pd.isna(value) is True else value
            for value in self.cells[row_mask].unique().tolist()
        ]
        text = repr(values[0]) if len(values) == 1 else repr(values[:40])
        return f"{{{self.name!r}: {text if len(values) <= 40 else text[:-1] + ', ...]'}}}"

    def format_exclusion(self, row_mask: np.ndarray, remainder: str) -> str:
        """Return the advice to exclude `row_mask`. `remainder` describes the other rows."""
        if row_mask.all():
            return f"The table has no {remainder}."
        return f"Keep the {remainder} with where={self.format_filter(~row_mask)}."


def tokenize(text: str) -> set[str]:
    """Return the lower-case words and digit runs of `text`."""
    return set(re.findall(r"\d+|[^\W\d]+", normalize_words(text).replace("warm up", "warmup")))


def is_participant_header(header: str) -> bool:
    """Return whether `header` names a participant identifier, as `subjID` and `PersonRef` do."""
    tokens = tokenize(header)
    return bool(tokens & terms.PARTICIPANT) and tokens <= terms.PARTICIPANT | terms.IDENTIFIER
