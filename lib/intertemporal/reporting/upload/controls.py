"""The controls of the upload form, and the arguments of `read_choices` that they set."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from ipywidgets import HTML, Accordion, Checkbox, Dropdown, SelectMultiple, Text, VBox

from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.data.io.formats.tables import CellTable
from intertemporal.data.io.schemas import side_columns
from intertemporal.errors import InputError
from intertemporal.models import CATALOGUE
from intertemporal.reporting.upload import contents
from intertemporal.reporting.upload.messages import (
    ARGUMENT_LABELS,
    COLUMN_LABELS,
    CONSTANT_LABEL,
    NO_COLUMN_LABEL,
    OTHER_LABELS,
    REPEATED_ID_LABELS,
    format_cell,
)
from intertemporal.units import SECONDS_PER_UNIT

CONSTANT, NO_COLUMN = "<constant>", "<no column>"
_MAX_GROUP_COUNT = 12
_MAX_ANSWER_COUNT = 12
_AUTOMATIC = ("as the files say", None)
_OFFER_COLUMNS = (*OFFER_COLUMNS, *side_columns.SIDE_OFFER_COLUMNS)
_LABELS = {
    **ARGUMENT_LABELS,
    **COLUMN_LABELS,
    **OTHER_LABELS,
    "unit": ARGUMENT_LABELS["delay_unit"],
    "check": ARGUMENT_LABELS["check_coding"],
    **{f"{name}_constant": f"{COLUMN_LABELS[name]} is always" for name in _OFFER_COLUMNS},
}
_WIDGET_FACTORIES: dict[tuple[str, ...], Callable[..., Any]] = {
    (*COLUMN_LABELS, "sheet", "later", "right"): partial(Dropdown, options=[_AUTOMATIC]),
    ("participant_prefix", "group"): partial(Dropdown, options=[("none", None)]),
    ("unit",): partial(
        Dropdown, options=[_AUTOMATIC, *((unit, unit) for unit in SECONDS_PER_UNIT)]
    ),
    ("encoding",): partial(
        Dropdown,
        options=[
            ("UTF-8", None),
            ("Excel's plain CSV (Windows-1252)", "cp1252"),
            ("Excel's Unicode text (UTF-16)", "utf-16"),
        ],
    ),
    ("decimal",): partial(Dropdown, options=[_AUTOMATIC, ("point", "."), ("comma", ",")]),
    ("repeated_ids",): partial(
        Dropdown, options=[_AUTOMATIC, *((y, x) for x, y in REPEATED_ID_LABELS.items())]
    ),
    ("sign",): partial(
        Dropdown,
        options=[("all", None), ("gains", "amount_later > 0"), ("losses", "amount_later < 0")],
    ),
    ("model",): lambda **style: Dropdown(options=[*CATALOGUE], value="hyperbolic", **style),
    ("missing", "missing_rows", "where", "losses", "ignore_columns"): partial(
        SelectMultiple, rows=5
    ),
    ("all_losses", "drop_equal_delays"): partial(Checkbox, indent=False),
    ("check",): partial(Checkbox, value=True, indent=False),
    tuple(f"{x}_constant" for x in _OFFER_COLUMNS): partial(Text, placeholder="a number"),
}
_SECTIONS = {
    "File format": ["sheet", "encoding", "decimal"],
    "Columns": ["participant", *OFFER_COLUMNS, "chose_later"],
    "Options on the left and right": [
        *side_columns.SIDE_OFFER_COLUMNS,
        "side_chosen",
        "right",
        "side_later",
    ],
    "Identifiers and units": [
        *("participant_prefix", "repeated_ids"),
        *("delay_unit", "delay_sooner_unit", "delay_later_unit"),
    ],
    "Missed trials": ["missing", "missing_rows"],
    "Rows, losses and other columns": [
        *("where", "losses", "all_losses", "sign", "ignore_columns", "drop_equal_delays", "check"),
    ],
}
_LIST_HINT = "<small>Ctrl-click, or ⌘-click, to select several entries or to clear one.</small>"


class FormControls:
    """The `widgets` by name, and the collapsible `sections` that show most of them."""

    def __init__(self, base_options: Mapping[str, Any]) -> None:
        self._base_options = base_options
        self._tables: Sequence[CellTable] = []
        self._values, self._value_counts = contents.list_values(self._tables)
        self.widgets = {
            name: create_widget(
                description=_LABELS[name],
                style={"description_width": "12.5em"},
                layout={"width": "min(97%, 34em)"},
            )
            for names, create_widget in _WIDGET_FACTORIES.items()
            for name in names
        }
        self._defaults = {name: widget.value for name, widget in self.widgets.items()}
        self.sections = {title: self._create_section(title) for title in _SECTIONS}

    def _create_section(self, title: str) -> Any:
        names = [x for name in _SECTIONS[title] for x in (name, f"{name}_constant")]
        children = [self.widgets[name] for name in names if name in self.widgets]
        if any(isinstance(child, SelectMultiple) for child in children):
            children.append(HTML(_LIST_HINT))
        layout = {"width": "min(97%, 38em)"}
        return Accordion([VBox(children)], titles=[title], layout=layout)

    def open_sections(self, message: str) -> None:
        """Expand each section that contains a control named in `message`."""
        for title, names in _SECTIONS.items():
            if any(f"“{label}”" in message for label in (title, *map(_LABELS.get, names))):
                self.sections[title].selected_index = 0

    def load_files(self, uploads: Iterable[Mapping[str, Any]]) -> None:
        """Offer the sheets, the headers and the values of `uploads`."""
        tables = []
        try:
            with contents.store_uploads(uploads) as paths:
                self._set_options(
                    "sheet", [_AUTOMATIC, *_build_options(contents.list_sheets(paths))]
                )
                sheet, encoding = (
                    self.widgets[name].value or self._base_options.get(name, default)
                    for name, default in (("sheet", None), ("encoding", "utf-8-sig"))
                )
                tables = contents.read_tables(paths, sheet, encoding)
        finally:  # If the files are unreadable, clear the lists of the previous files.
            self._set_tables(tables)

    def _set_tables(self, tables: Sequence[CellTable]) -> None:
        self._tables = tables
        self._values, self._value_counts = contents.list_values(tables)
        headers = _build_options(header for header, count in self._value_counts.items() if count)
        for name in COLUMN_LABELS:
            extra_options = [(CONSTANT_LABEL, CONSTANT)] * (name in _OFFER_COLUMNS)
            extra_options += [(NO_COLUMN_LABEL, NO_COLUMN)] * (name == "participant")
            self._set_options(name, [_AUTOMATIC, *headers, *extra_options])
        self._set_options("participant_prefix", [("none", None), *headers])
        self._set_options("ignore_columns", _build_options(self._values))
        self.update_value_lists()

    def update_value_lists(self) -> None:
        """Update the lists that depend on which columns contain the trials."""
        for name in _OFFER_COLUMNS:
            is_constant = self.widgets[name].value == CONSTANT
            self.widgets[f"{name}_constant"].layout.display = None if is_constant else "none"
        column_headers = contents.find_columns(self._tables, self._build_columns())
        counts = self._value_counts
        answer_headers = [x for x, count in counts.items() if 0 < count <= _MAX_ANSWER_COUNT]
        if answer_header := column_headers.get("chose_later") or column_headers.get("side_chosen"):
            answer_headers = [answer_header]
        answers = _build_options(
            x for header in answer_headers for x in self._values.get(header, ()) if x
        )
        for name in ("later", "right"):
            self._set_options(name, [_AUTOMATIC, *answers])
        self._set_options("missing", answers)
        headers = sorted(
            self._values, key=lambda x: (x in column_headers.values(), counts[x] < 2, counts[x])
        )
        other_headers = [header for header in headers if header not in column_headers.values()]
        self._set_options("where", self._list_cells(headers))
        for name in ("losses", "missing_rows"):
            self._set_options(name, self._list_cells(other_headers))
        groups = _build_options(x for x in other_headers if 2 <= counts[x] <= _MAX_GROUP_COUNT)
        groups += _build_options(contents.list_name_columns(self._tables))
        self._set_options("group", [("none", None), *groups])

    def _list_cells(self, headers: Iterable[str]) -> list[tuple[str, Any]]:
        cells = ((header, value) for header in headers for value in self._values[header])
        return [(format_cell(*cell), cell) for cell in cells]

    def _set_options(self, name: str, options: Sequence[tuple[str, Any]]) -> None:
        """Set the `options` of the list `name`, and retain the selected values that remain."""
        widget = self.widgets[name]
        if list(widget.options) == list(options):
            return
        selection, option_values = widget.value, [value for _, value in options]
        widget.options = options
        if isinstance(widget, SelectMultiple):
            widget.value = [value for value in selection if value in option_values]
        else:
            widget.index = option_values.index(selection) if selection in option_values else 0

    def _build_columns(self) -> dict[str, Any]:
        """Return `columns` and `constants`: the base options, overridden by the controls."""
        columns = dict(self._base_options.get("columns") or {})
        constants = dict(self._base_options.get("constants") or {})
        for name in COLUMN_LABELS:
            if (header := self.widgets[name].value) == CONSTANT:
                columns.pop(name, None)
                constants[name] = self.widgets[f"{name}_constant"].value.strip()
            elif header is not None:
                constants.pop(name, None)
                columns[name] = None if header == NO_COLUMN else header
        return {"columns": columns, "constants": constants}

    def build_read_options(self) -> dict[str, Any]:
        """Return the arguments of `read_choices`: the base options, overridden by the controls."""
        values = {name: widget.value for name, widget in self.widgets.items()}
        options = self._build_columns()
        for name, constant in options["constants"].items():
            if constant == "":
                raise InputError(f"Enter a number in “{_LABELS[f'{name}_constant']}”.")
        if prefix := values["participant_prefix"]:
            column_headers = contents.find_columns(self._tables, options)
            if "participant" not in column_headers:
                raise InputError(f"“{_LABELS['participant_prefix']}” needs a “Participant” column.")
            options["columns"]["participant"] = [prefix, column_headers["participant"]]
        missing: Any = list(values["missing"])
        if values["missing_rows"]:
            missing = {"chose_later": missing, **_group_cells(values["missing_rows"])}
        names = ("later", "right", "sheet", "encoding", "decimal", "repeated_ids")
        options |= {
            name: values[name] for name in (*names, "drop_equal_delays", "ignore_columns")
        } | {
            "delay_unit": values["unit"],
            "missing": missing,
            "where": _group_cells(values["where"]),
            "losses": values["all_losses"] or _group_cells(values["losses"]),
        }
        options = {
            **self._base_options,
            **{name: value for name, value in options.items() if value},
        }
        return options if values["check"] else options | {"check_coding": False}

    def describe_settings(self) -> list[str]:
        """Return each control of a collapsible section that is not at its default."""
        settings = []
        for name in (name for names in _SECTIONS.values() for name in names):
            widget = self.widgets[name]
            if widget.value == self._defaults[name]:
                continue
            if isinstance(widget, Checkbox):
                text = "on" if widget.value else "off"
            elif widget.value == CONSTANT:
                text = f"always {self.widgets[f'{name}_constant'].value}"
            else:
                text = ", ".join(widget.label) if isinstance(widget.label, tuple) else widget.label
            settings.append(f"{_LABELS[name]} ({text})")
        return settings


def _build_options(values: Iterable[str]) -> list[tuple[str, Any]]:
    """Return options whose labels are the distinct `values`."""
    return [(value, value) for value in dict.fromkeys(values)]


def _group_cells(cells: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for header, value in cells:
        grouped.setdefault(header, []).append(value)
    return grouped
