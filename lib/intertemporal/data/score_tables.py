"""The heading of a table of scores."""

import pandas as pd

from intertemporal.data.choices import Choices
from intertemporal.data.formatting import format_count


def label_scores(table: pd.DataFrame, unit: str, choices: Choices) -> pd.DataFrame:
    """Return `table` with a heading that states `unit` and the skipped row count of `choices`."""
    table.attrs["n_skipped"] = choices.n_skipped
    skipped = (
        f"; {format_count(choices.n_skipped, 'other row')} skipped" if choices.n_skipped else ""
    )
    return table.rename_axis(columns=f"(time in {unit}{skipped})")
