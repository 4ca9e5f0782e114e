"""A file button that checks the size of a selection before the browser sends its contents.

Jupyter's server closes the websocket on a message above 10 MiB. The kernel never learns of it, and
the `FileUpload` that sent it waits for a reply for ever, queueing every later selection. So the
button sends only names and sizes. If those pass, a link in the browser copies the contents to a
new, hidden `FileUpload`, which sends them.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import ipywidgets
import traitlets

MAX_UPLOAD_BYTES = 10_000_000
_MAX_MESSAGE_BYTES = 10 * 2**20
_METADATA_BYTES_PER_FILE = 200
_LIMIT_MESSAGE = f"The limit is {MAX_UPLOAD_BYTES / 1e6:g} MB in all."
_NO_FILE_MESSAGE = f"No file has arrived. Choose one or more. {_LIMIT_MESSAGE}"


class _MetadataButton(ipywidgets.FileUpload):
    """The view of a `FileUpload` on a model that serialises as JSON, which omits binary buffers."""

    _model_name = traitlets.Unicode("ButtonModel").tag(sync=True)
    value: Any = traitlets.List().tag(sync=True, echo_update=False)


class FilePicker:
    """The `button`, the `receiver` of the files' contents, and a `message` for when it is empty.

    `is_too_large` is whether the latest selection exceeded the limit.
    `on_change` is called whenever `receiver.value` or `message` changes.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._links = ExitStack()
        self.message, self.is_too_large = _NO_FILE_MESSAGE, False
        self.button = _MetadataButton(
            description="Choose files", multiple=True, layout={"width": "12em"}
        )
        self.button.observe(self._handle_selection, "value")
        self._create_receiver()

    def _create_receiver(self) -> None:
        self.receiver = ipywidgets.FileUpload()
        self.receiver.observe(self._handle_contents, "value")

    def _handle_selection(self, _: object) -> None:
        self._links.close()
        self.receiver.unobserve_all()
        self.receiver.close()
        self._create_receiver()
        selection = self.button.value
        content_size = sum(file["size"] for file in selection)
        metadata_size = sum(len(x["name"].encode()) + _METADATA_BYTES_PER_FILE for x in selection)
        description = selection[0]["name"] if len(selection) == 1 else f"{len(selection):,} files"
        self.is_too_large = (
            content_size > MAX_UPLOAD_BYTES or content_size + metadata_size > _MAX_MESSAGE_BYTES
        )
        if not selection:
            self.message = _NO_FILE_MESSAGE
        elif self.is_too_large:
            self.message = (
                f"Not uploaded: {description}, {(content_size + metadata_size) / 1e6:,.1f} MB. "
                f"{_LIMIT_MESSAGE} Remove the columns that you do not need, "
                "or save the data as .xlsx, which is compressed. Then choose the files again."
            )
        else:
            self.message = f"Waiting for {description} to arrive…"
            link = ipywidgets.jsdlink((self.button, "value"), (self.receiver, "value"))
            self._links.callback(link.close)
        self._on_change()

    def _handle_contents(self, _: object) -> None:
        self._links.close()
        self._on_change()
