"""The heading of a figure of a fit, with its convergence warnings, and abbreviated names."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from textwrap import fill

from matplotlib.figure import Figure

from intertemporal.inference.estimate import Estimate, format_names
from intertemporal.inference.population.parameter_draws import HierarchicalDraws

_LINE_WIDTH = 92
_MAX_NAME_LENGTH = 20
_CONTEXT_LENGTH = 4
_LINE_HEIGHT_INCHES = 0.17


def describe_fit(estimate: Estimate, group: int | None) -> list[str]:
    """Return the model, `group` (all participants if `None`) and any convergence failures."""
    design = estimate.design
    failures = estimate.diagnostics["trouble"]
    population = estimate.population if isinstance(estimate, HierarchicalDraws) else None
    warnings = (
        [f"NOT CONVERGED: {population.failure_message}."]
        if population and population.failure_message
        else []
    )
    if group is None:
        subject = f"{len(design.groups):,} participants"
        if failed_names := list(failures.index[failures != ""]):
            # A hierarchical fit can converge although a few participants' chains have not.
            status = "Chains have not settled" if estimate.converged else "NOT CONVERGED"
            warnings.append(f"{status} for participant {format_names(failed_names)}.")
    else:
        subject = "all trials pooled" if design.is_pooled else f"participant {design.groups[group]}"
        if failures.iloc[group]:
            warnings.append(f"NOT CONVERGED: {failures.iloc[group]}.")
        elif population and not warnings and not estimate.converged:
            warnings.append("NOT CONVERGED for other participants, on whom this estimate leans.")
    return [f"{design.model.title}: {subject}{', hierarchical' * bool(population)}", *warnings]


def describe_averaging(estimate: Estimate) -> list[str]:
    """Return a note on the parameters that vary within a participant and are shown at the mean."""
    effects = (
        estimate.population.hierarchy.effects if isinstance(estimate, HierarchicalDraws) else []
    )
    names = ", ".join(dict.fromkeys(term.parameter.name for term in effects if term.column_index))
    note = f"Each person is shown at the mean of their trials, across which {names} can change."
    return [note] if names else []


def abbreviate_name(name: str) -> str:
    """Return `name` on one line, shortened for a tick label or a title."""
    name = "".join(character if character.isprintable() else " " for character in name)
    return (
        name
        if len(name) <= _MAX_NAME_LENGTH
        else f"{name[: _MAX_NAME_LENGTH // 2]}…{name[1 - _MAX_NAME_LENGTH // 2 :]}"
    )


def abbreviate_names(names: Iterable[str]) -> list[str]:
    """Return a short label for each of `names`, such that no two labels are equal.

    Names that `abbreviate_name` would merge keep the characters around their first differences.
    """
    names = list(names)
    short_names = [abbreviate_name(name) for name in names]
    labels, counts = [], Counter[str]()
    for name, label in zip(names, short_names, strict=True):
        collisions = [
            x for x, y in zip(names, short_names, strict=True) if y == label and x != name
        ]
        if collisions and len(name) > _MAX_NAME_LENGTH:
            indices = [0, len(name), *(_find_first_difference(name, x) for x in collisions)]
            label = _elide_characters(name, indices)
        counts[label] += 1
        labels.append(label if counts[label] == 1 else f"{label} ({counts[label]})")
    return labels


def _find_first_difference(first: str, second: str) -> int:
    """Return the length of the common prefix of `first` and `second`."""
    indices = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(indices, min(len(first), len(second)))


def _elide_characters(name: str, anchor_indices: Sequence[int]) -> str:
    """Replace each run of characters that are far from all `anchor_indices` with an ellipsis."""
    label = ""
    for index, character in enumerate(name):
        if any(abs(index - anchor) <= _CONTEXT_LENGTH for anchor in anchor_indices):
            label += character if character.isprintable() else " "
        elif not label.endswith("…"):
            label += "…"
    return label


def add_heading(figure: Figure, lines: Sequence[str]) -> None:
    """Write `lines` as plain text above the panels, and increase the height of `figure` to fit."""
    if lines:
        text = "\n".join(fill(line, _LINE_WIDTH) for line in lines)
        title = figure.suptitle(text, x=0.01, ha="left", fontsize=9.5, parse_math=False)
        title.set_gid("heading")
        title.set_label("\n".join(lines))  # The unwrapped lines, for `rewrite_heading`.
        figure.set_figheight(figure.get_figheight() + _LINE_HEIGHT_INCHES * (text.count("\n") + 1))


def rewrite_heading(figure: Figure, rewrite: Callable[[str], str]) -> None:
    """Apply `rewrite` to each line that `add_heading` wrote, and wrap the result again."""
    for title in [text for text in figure.texts if text.get_gid() == "heading"]:
        line_count = title.get_text().count("\n") + 1
        figure.set_figheight(figure.get_figheight() - _LINE_HEIGHT_INCHES * line_count)
        add_heading(figure, [rewrite(line) for line in str(title.get_label()).split("\n")])
