"""The headers and answer codings of the field's tools."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from intertemporal.data.features import STANDARD_COLUMNS
from intertemporal.data.io.parsers.answers import ONE_IS_LATER


@dataclass(frozen=True)
class ToolLayout:
    """A tool's headers, in the order of the standard columns with `-` for none, and its coding.

    No layout defines a time unit. In one without a sooner delay, the sooner amount is immediate.
    """

    name: str
    header_text: str
    answer_mapping: Mapping[str, float] = field(default_factory=lambda: ONE_IS_LATER)
    requires_participant: bool = False
    """Whether the other headers are too generic to identify the layout and its coding."""

    @property
    def headers(self) -> dict[str, str]:
        """The header of each standard column that the layout has."""
        pairs = zip(STANDARD_COLUMNS, self.header_text.split(), strict=True)
        return {name: header for name, header in pairs if header != "-"}


_B_IS_LATER = ONE_IS_LATER | {"b": 1.0, "a": 0.0}
_FALSE_IS_LATER = {"0": 1.0, "f": 1.0, "1": 0.0, "t": 0.0}

LAYOUTS = (
    ToolLayout(
        "hBayesDM",
        "subjID amount_sooner delay_sooner amount_later delay_later choice",
        requires_participant=True,
    ),
    ToolLayout("Vincent's toolbox", "- A DA B DB R", _B_IS_LATER),
    ToolLayout("DARC", "- RA DA RB DB R", _B_IS_LATER),
    ToolLayout("tempodisco", "id val_imm - val_del del imm_chosen", _FALSE_IS_LATER),
    ToolLayout(
        "beezdiscounting", "id ss_amount - ll_amount delay choice", requires_participant=True
    ),
    ToolLayout("ADOpy", "- r_ss t_ss r_ll t_ll choice"),
    ToolLayout("ADOpy", "- r_ss t_ss r_ll t_ll response"),
    ToolLayout("Ericson et al.", "Subject X1 T1 X2 T2 LaterOptionChosen"),
)
