"""Convert left and right options, and the chosen side, to sooner and later."""

import numpy as np
import pandas as pd

from intertemporal.data.checks import CellLocator
from intertemporal.data.io.formats.tables import map_distinct
from intertemporal.data.io.parsers.answers import AnswerCoding, decode_answers, normalize_code
from intertemporal.data.io.stacking import StackedTable

SIDE_OFFER_COLUMNS = ("amount_left", "delay_left", "amount_right", "delay_right")
_SIDES = ("right", "left")


def sort_options_by_delay(
    frame: pd.DataFrame, locate: CellLocator
) -> tuple[pd.DataFrame, CellLocator]:
    """Return `frame` with sooner and later options and `side_later`, and `locate` adapted to it."""
    is_right_later = (frame["delay_right"] > frame["delay_left"]).to_numpy()
    columns = {}
    for quantity in ("amount", "delay"):
        left_values, right_values = frame[f"{quantity}_left"], frame[f"{quantity}_right"]
        columns[f"{quantity}_sooner"] = np.where(is_right_later, left_values, right_values)
        columns[f"{quantity}_later"] = np.where(is_right_later, right_values, left_values)

    def locate_by_side(index: int, name: str) -> str:
        quantity, _, option = name.partition("_")
        side = "right" if is_right_later[index] == (option == "later") else "left"
        return locate(index, f"{quantity}_{side}")

    return frame.drop(columns=list(SIDE_OFFER_COLUMNS)).assign(
        **columns, side_later=_format_sides(is_right_later)
    ), locate_by_side


def decode_side_answers(
    stacked: StackedTable, frame: pd.DataFrame, right: object, missing: object
) -> tuple[np.ndarray, str]:
    """Return `chose_later` and its coding in words. Add `side_later` to `frame` if absent."""
    chose_right, description = decode_answers(
        stacked.cells["side_chosen"],
        stacked.locate_cell,
        AnswerCoding(right, missing, labels=_SIDES),
    )
    if "side_later" not in frame:
        # Its values are words, or else those of the side chosen.
        side_by_cell = pd.Series(chose_right, stacked.cells["side_chosen"]).dropna()
        mapping = {
            normalize_code(cell): side
            for cell, side in side_by_cell[~side_by_cell.index.duplicated()].items()
        }
        mapping |= {"right": 1.0, "left": 0.0}
        later_side = map_distinct(
            stacked.cells["side_later"],
            lambda cell: mapping.get(normalize_code(cell), np.nan),
            np.nan,
        )
        stacked.reject_cells(
            np.isnan(later_side), "side_later", "{} is not a side. Write left or right."
        )
        frame["side_later"] = _format_sides(later_side == 1)
    chose_later = np.where(
        np.isnan(chose_right), np.nan, chose_right == (frame["side_later"] == "right")
    )
    return chose_later, f"{description}, matched to the side of the later option"


def _format_sides(is_right: np.ndarray) -> np.ndarray:
    return np.array(["left", "right"], dtype=object)[is_right.astype(int)]
