"""The errors and warnings that the library raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Invalid input. The message names the cause and the fix."""


class FitWarning(UserWarning):
    """A fit whose numbers should not be reported as they are."""


def build_unknown_name_error(kind: str, name: object, valid_names: Iterable[str]) -> InputError:
    """Return the error for a `name` of this `kind` that is not in `valid_names`, with a hint."""
    options = list(valid_names)
    close_matches = get_close_matches(str(name).lower(), options, n=1)
    hint = f" Did you mean {close_matches[0]!r}?" if close_matches else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Use one of: {', '.join(options)}.")
