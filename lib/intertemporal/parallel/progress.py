"""The progress bar of every long computation."""

from typing import Any


def create_progress_bar(is_visible: bool, **options: Any) -> Any:
    """Return a tqdm bar with `options`. If `is_visible`, it appears after a delay of 1 s."""
    from tqdm.auto import tqdm  # In a notebook this loads ipywidgets.

    if not is_visible:  # Passing False would override the environment variable TQDM_DISABLE.
        options["disable"] = True
    return tqdm(delay=1, leave=False, **options)
