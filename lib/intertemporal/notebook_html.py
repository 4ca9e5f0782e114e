"""The display of tables in notebooks, in which users' text is never interpreted as markup."""

from collections.abc import Iterable
from html import escape
from typing import Any, ClassVar

import pandas as pd


def wrap_html(body: str, heading: Iterable[str] = (), notes: Iterable[str] = ()) -> str:
    """Return the HTML `body` between the plain-text lines of `heading` and of `notes`.

    The CSS classes keep MathJax from reading a user's dollar signs as a formula.
    """
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        + _format_paragraph(heading, "font-size: 0.85em; line-height: 1.5")
        + f'<div style="overflow-x: auto">{body}</div>'
        + _format_paragraph(notes, "font-size: 0.8em; margin-top: 0.5em")
        + "</div>"
    )


def _format_paragraph(lines: Iterable[str], style: str) -> str:
    text = "<br>".join(map(escape, lines))
    return text and f'<p style="{style}">{text}</p>'


class AnnotatedTable(pd.DataFrame):
    """A DataFrame that prints the sentences of `.attrs["notes"]` below itself."""

    _format_options: ClassVar[dict[str, Any]] = {}
    """Arguments of both `to_string` and `to_html`."""

    def __repr__(self) -> str:
        return "\n".join([self.to_string(**self._format_options), *self.attrs.get("notes", [])])

    def _repr_html_(self) -> str:
        table = self.to_html(border=0, **self._format_options)
        body = f'<div style="white-space: nowrap">{table}</div>'
        return wrap_html(body, notes=self.attrs.get("notes", []))


class _MathEscapedTable(pd.DataFrame):
    @property
    def _constructor(self) -> type:
        return type(self)

    def _repr_html_(self) -> str | None:
        html = super()._repr_html_()
        return html and wrap_html(html)


def escape_math(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` as a type that MathJax ignores, if a label has a dollar sign or a backslash.

    pandas escapes HTML, but not those two characters.
    """
    labels = "".join(map(str, [*table.index, *table.columns]))
    if "$" not in labels and "\\" not in labels:
        return table
    result = _MathEscapedTable(table)
    result.attrs = table.attrs
    return result
