"""Checks that fits are comparable, their default names, and the differences between setups."""

from collections.abc import Sequence

import numpy as np

from intertemporal.data.features import AMOUNT_COLUMNS, OFFER_COLUMNS
from intertemporal.errors import InputError
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.formulas.parsing import format_formula
from intertemporal.inference.setup import Setup


def check_same_data(estimates: dict[str, Estimate]) -> None:
    """Raise `InputError` unless `estimates` have the same data, in any units of time and money."""
    (first_name, first), *others = estimates.items()
    for name, other in others:
        if difference := _find_data_difference(first, other):
            raise InputError(
                f"{first_name} and {name} were fitted to different data: {difference}. "
                "Fit every model to the same Choices."
            )


def _find_data_difference(first: Estimate, second: Estimate) -> str:
    """Describe the first difference between the data of two estimates, or return empty text."""
    if first.responses.keys() != second.responses.keys():
        return f"the responses are {list(first.responses)} against {list(second.responses)}"
    first_choices, second_choices = first.design.choices, second.design.choices
    if len(first_choices) != len(second_choices):
        return f"{len(first_choices):,} trials against {len(second_choices):,}"
    frames = first_choices.frame, second_choices.to_unit(first_choices.delay_unit).frame
    equal_masks = {"participant": np.equal(*(x["participant"].to_numpy() for x in frames))}
    amount_scales = [x[list(AMOUNT_COLUMNS)].abs().median().sum() or 1.0 for x in frames]
    for name in (*OFFER_COLUMNS, *first.responses):
        factor = amount_scales[0] / amount_scales[1] if name in AMOUNT_COLUMNS else 1.0
        expected, actual = (x[name].astype(float) for x in frames)
        equal_masks[name] = np.isclose(expected, actual * factor, rtol=1e-9, atol=0, equal_nan=True)
    for name, equal_mask in equal_masks.items():
        if not equal_mask.all():
            return f"{name} differs in row {equal_mask.argmin()} of choices.frame"
    return ""


def index_setups(setups: Sequence[Setup], names: Sequence[str] | None) -> dict[str, Setup]:
    """Return `setups` keyed by `names`, which default to those of `name_fits`."""
    names = name_fits(setups) if names is None else names
    names = [names] if isinstance(names, str) else list(map(str, names))
    if not len(set(names)) == len(names) == len(setups):
        raise InputError(
            f"`names` must be {len(setups)} different names, one for each fit; got {names}."
        )
    return dict(zip(names, setups, strict=True))


def name_fits(setups: Sequence[Setup]) -> list[str]:
    """Return each model's name, with the settings that distinguish it from others of that name."""
    settings, names = [_list_settings(setup) for setup in setups], []
    for setup, fit_settings in zip(setups, settings, strict=True):
        same_model_settings = [
            x for s, x in zip(setups, settings, strict=True) if s.model.name == setup.model.name
        ]
        distinctive = [
            x for x in fit_settings if not all(x in other for other in same_model_settings)
        ]
        names.append(setup.model.name + f" ({', '.join(distinctive)})" * bool(distinctive))
    return [f"{x} #{i}" if names.count(x) > 1 else x for i, x in enumerate(names, 1)]


def _list_settings(setup: Setup) -> list[str]:
    model = setup.model
    return [
        f"{model.rule} rule",
        model.link,
        *["power utility"] * (model.utility == "power"),
        model.observation_model.name,
        setup.method,
        *["pooled"] * bool(setup.pooled),
        *(f"{name} = {float(value):g}" for name, value in setup.fixed.items()),
        *(format_formula(name, text) for name, text in setup.formulas.items()),
        *(f"{name} prior {x.mean:g} ± {x.sd:g}" for name, x in setup.priors.items()),
        *[f"lkj = {setup.lkj:g}"] * (setup.lkj != 2),
        *([f"T = {setup.time_scale:g}"] if setup.time_scale else []),
    ]


def describe_differences(setups: dict[str, Setup]) -> list[str]:
    """Return a sentence for each setting, besides the model, that could explain the ranking."""
    settings = {name: _describe_response_settings(setup) for name, setup in setups.items()}
    lines = []
    for setting in ("choice rule", "link", "utility", "lapse"):
        names_by_value: dict[str, list[str]] = {}
        for name, fit_settings in settings.items():
            if setting in fit_settings:
                names_by_value.setdefault(fit_settings[setting], []).append(name)
        if len(names_by_value) > 1:
            parts = (f"{value} for {', '.join(names)}" for value, names in names_by_value.items())
            lines.append(f"The fits differ in {setting}: {'; '.join(parts)}.")
    return lines


def _describe_response_settings(setup: Setup) -> dict[str, str]:
    model, lapse = setup.model, "estimated"
    if "lapse" in setup.fixed:
        lapse = f"fixed at {float(setup.fixed['lapse']):g}"
    elif "lapse" in setup.formulas or not (setup.estimator.is_joint or setup.pooled):
        lapse = "estimated person by person"
    rule = {"choice rule": model.rule, "utility": model.utility}
    built_in_rule = {"choice rule": "built into the model"}
    return {"link": model.link, "lapse": lapse} | (rule if model.log_discount else built_in_rule)
