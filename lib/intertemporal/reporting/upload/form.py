"""A notebook form: upload a study's files, and download its report."""

import os
import re
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from intertemporal.data import read_choices
from intertemporal.errors import FitWarning, InputError
from intertemporal.inference.estimate import format_names
from intertemporal.models import get_model
from intertemporal.notebook_html import wrap_html
from intertemporal.postestimation import summary
from intertemporal.reporting.context import ReportContext
from intertemporal.reporting.text.group_comparison import describe_comparisons
from intertemporal.reporting.upload import contents
from intertemporal.reporting.upload.messages import format_form_message

_PLACEHOLDER_TEXT = (
    "The upload form appears here when this page runs as a notebook, on Binder or in JupyterLab."
)
_MIME_TYPES = {
    "report.html": "text/html",
    "tables.xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_MAIN_CONTROLS = ("picker", "unit", "later", "model", "group", "run", "result")
_FORMAT_CONTROLS = ("sheet", "encoding")
_SAMPLER_ADVICE = re.compile(r"; (raise max_steps|fix a flagged parameter|let the lapse be free).*")
_ERROR_STYLE = "border-left: 4px solid var(--jp-error-color1, #d32f2f); padding-left: 0.6em"


def upload_form(fit: Callable[..., Any], **options: Any) -> "UploadForm":
    """Return a form that reads uploaded files, fits a model, and links to the report and tables.

    Args:
        fit: `intertemporal.fit`, or any function of the choices and a model's name that returns
            a `Fit`, such as `partial(it.fit, seed=1)`. If the user chooses a group to compare,
            it also receives `formulas=`.
        options: Further arguments for `read_choices`. The form's controls override them.

    The form shows itself as the last expression of a cell, and its `.fit` is the latest result.
    In a built page, which has no kernel, it is one sentence that says where to find it.
    """
    return UploadForm(fit, options)


class UploadForm:
    """The controls of the form, by name, and the latest `fit`."""

    def __init__(self, fit_function: Callable[..., Any], read_options: dict[str, Any]) -> None:
        from intertemporal.plots.explorer import STATIC_FLAG

        self._fit_function = fit_function
        self._is_busy = False
        self.fit: Any = None
        self.controls: dict[str, Any] = {}
        self.widget = (
            None if os.environ.get(STATIC_FLAG) == "1" else self._create_widget(read_options)
        )

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        if self.widget is None:
            return {"text/html": f"<p><em>{_PLACEHOLDER_TEXT}</em></p>"}
        return self.widget._repr_mimebundle_(**kwargs)

    def __repr__(self) -> str:
        return _PLACEHOLDER_TEXT

    def _create_widget(self, read_options: dict[str, Any]) -> Any:
        import ipywidgets

        from intertemporal.reporting.upload.controls import FormControls
        from intertemporal.reporting.upload.file_picker import FilePicker

        self._picker, self._settings = FilePicker(self._handle_change), FormControls(read_options)
        self.controls = self._settings.widgets | {
            "picker": self._picker.button,
            "run": ipywidgets.Button(description="Analyse", button_style="primary"),
            "result": ipywidgets.HTML(),
        }
        self.controls["run"].on_click(self._handle_click)
        for name, widget in self._settings.widgets.items():
            widget.observe(
                partial(self._handle_change, should_reload=name in _FORMAT_CONTROLS), "value"
            )
        self._handle_change()
        rows = [self.controls[name] for name in _MAIN_CONTROLS]
        return ipywidgets.VBox([*rows, *self._settings.sections.values()])

    def _show_status(self, *lines: str, error: str = "", links: str = "") -> None:
        names = [upload["name"] for upload in self._picker.receiver.value]
        if settings := self._settings.describe_settings():
            lines = (f"Settings: {'; '.join(settings)}.", *lines)
        if names:
            lines = (f"Files received: {format_names(names)}.", *lines)
        elif self._picker.is_too_large:
            error = self._picker.message
        elif not error:
            lines = (self._picker.message, *lines)
        style = "line-height: 1.4; margin: 0.5em 0; overflow-wrap: anywhere"
        text = "".join(f'<p style="{style}">{escape(line)}</p>' for line in lines)
        if error:
            text += f'<p role="alert" style="{style}; {_ERROR_STYLE}">{escape(error)}</p>'
        self.controls["result"].value = wrap_html(f'<div role="status">{text}{links}</div>')

    def _run_action(self, action: Callable[[], None]) -> None:
        """Call `action`, and show any exception in the form. A widget would only log it."""
        self.fit, self._is_busy = None, True
        try:
            action()
        except InputError as error:
            message = format_form_message(str(error))
            self._settings.open_sections(message)
            self._show_status(error=message)
        except Exception as error:
            self._show_status(error=f"The analysis failed. {type(error).__name__}: {error}")
            raise
        finally:
            self._is_busy = self.controls["run"].disabled = False

    def _handle_change(self, _: object = None, *, should_reload: bool = True) -> None:
        if not self._is_busy:  # Replacing a list's options also changes its value.
            self._run_action(partial(self._update_controls, should_reload))

    def _handle_click(self, _: object) -> None:
        # The kernel receives the second click of a double click after the first has finished.
        if self.fit is None:
            self._run_action(self._run_analysis)

    def _update_controls(self, should_reload: bool) -> None:
        self.controls["files"] = self._picker.receiver
        if should_reload and (uploads := self._picker.receiver.value):
            self._settings.load_files(uploads)
        else:
            self._settings.update_value_lists()
        self._show_status()

    def _run_analysis(self) -> None:
        self.controls["run"].disabled = True
        if not (uploads := self._picker.receiver.value):
            raise InputError(self._picker.message)
        self._show_status("Reading…")
        with contents.store_uploads(uploads) as paths:
            choices = read_choices(paths, **self._settings.build_read_options())
        if query := self.controls["sign"].value:
            choices = choices.select(query)
        model = self.controls["model"].value
        headline = repr(choices)[1:-1] + "."
        self._show_status(headline, "Fitting. This takes from seconds to a few minutes…")
        fit_options = {}
        if (group := self.controls["group"].value) is not None:
            # The other parameters take the terms of this formula. C() makes numbers into levels.
            fit_options["formulas"] = {get_model(model).parameters[0].name: f"~ C(`{group}`)"}
        with warnings.catch_warnings(
            record=True, action="always", category=FitWarning
        ) as caught_warnings:
            fit = self._fit_function(choices, model, **fit_options)
        self._show_status(headline, "Writing the report…")
        with TemporaryDirectory() as directory:
            links = _format_download_link(fit.report(Path(directory, "report.html")))
            links += _format_download_link(fit.export(Path(directory, "tables.xlsx")))
        messages = [str(x.message) for x in caught_warnings if issubclass(x.category, FitWarning)]
        self._show_status(headline, *_describe_fit(fit, messages), links=links)
        self.fit = fit


def _describe_fit(fit: Any, warning_messages: list[str]) -> list[str]:
    """Return the summary of `fit`, what `warning_messages` add to it, and any group comparison."""
    estimate = fit._estimate
    context = ReportContext(estimate, estimate.resolve_unit(None))
    lines = [
        *summary.describe_setup(estimate, context.unit),
        *estimate.describe_convergence(),
        *estimate.describe_one_sided(),
        *estimate.describe_flags(),
    ]
    remainder = " ".join(warning_messages)
    for line in lines:
        remainder = remainder.replace(line, "")
    advice = ". Try a model with fewer parameters."
    lines = [context.labels.format_message(_SAMPLER_ADVICE.sub(advice, line)) for line in lines]
    if remainder.strip():
        lines.append(format_form_message(remainder.strip()))
    return lines + [x for comparison in describe_comparisons(context) for x in comparison.sentences]


def _format_download_link(path: Path) -> str:
    data_url = f"data:{_MIME_TYPES[path.name]};base64,{b64encode(path.read_bytes()).decode()}"
    link_style = "color: var(--jp-content-link-color, revert); text-decoration: underline"
    return (
        f'<p><a download="{path.name}" style="{link_style}" href="{data_url}">'
        f"Download {path.name}</a></p>"
    )
