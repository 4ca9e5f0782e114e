"""Everything that determines a fit, apart from the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from intertemporal.data import Choices
from intertemporal.errors import InputError
from intertemporal.inference.design import Design
from intertemporal.inference.ensemble.sampler import MAX_STEPS
from intertemporal.inference.estimate import Estimate
from intertemporal.inference.estimator import Estimator
from intertemporal.inference.formulas.columns import merge_formulas
from intertemporal.inference.registry import get_estimator
from intertemporal.inference.space import Space
from intertemporal.models import Model, Prior
from intertemporal.parallel.runner import Runner
from intertemporal.parallel.snapshots import snapshot_model
from intertemporal.validation import check_integer, check_mapping

MIN_STEPS = 200


@dataclass(frozen=True)
class Setup:
    """The arguments of `fit`, with their defaults filled in. It can fit other data alike."""

    model: Model
    method: str
    seed: int
    fixed: Mapping[str, float] = field(default_factory=dict)
    priors: Mapping[str, Prior] = field(default_factory=dict)
    formulas: Mapping[str, str] = field(default_factory=dict)
    lkj: float = 2.0
    pooled: bool = False
    time_scale: float | None = None
    max_steps: int = MAX_STEPS
    common_lapse_formula: str | None = None
    legacy: bool = False
    """See `Hierarchy` for this field and the one before."""

    @property
    def estimator(self) -> Estimator:
        """The estimator that `method` names."""
        return get_estimator(self.method)

    def build_design(self, choices: Choices) -> Design:
        """Return the trials of `choices`, grouped and scaled as the estimator needs them."""
        is_joint = self.estimator.is_joint
        priors = {k: v for k, v in self.priors.items() if not (is_joint and ":" in k)}
        space = Space.of(self.model, choices.delay_unit, self.fixed, priors)
        group_columns = () if self.pooled else ("participant",)
        return Design(choices, space, group_columns, is_joint, self.time_scale)

    def check_choices(self, choices: Choices) -> None:
        """Raise the `InputError` that `fit` would raise for these trials, without fitting."""
        self.estimator.check_design(self, self.build_design(choices))

    def fit(self, choices: Choices, runner: Runner) -> Estimate:
        """Return the estimate of `choices`."""
        design = self.build_design(choices)
        return self.estimator.fit(self, design, design.read_responses(), runner)


def build_setup(
    choices: Choices, model: Model, method: str | None, seed: int, **arguments: Any
) -> Setup:
    """Check the `arguments` of `fit` that are fields of `Setup`, and fill in their defaults."""
    if not isinstance(choices, Choices):
        raise InputError(
            f"The trials must be Choices, not {type(choices).__name__}. Make them with "
            "read_choices(source, delay_unit=...)."
        )
    has_population = len(choices.participants) > 1 and not arguments.get("pooled")
    estimator = get_estimator(method or ("hierarchical" if has_population else "emcee"))
    for name in ("fixed", "priors", "formulas"):
        arguments[name] = check_mapping(name, arguments.get(name))
    defaults = {k: x for k, x in estimator.default_fixed.items() if k in model.quantities}
    arguments["fixed"] = defaults | arguments["fixed"]
    max_steps = check_integer("max_steps", arguments.pop("max_steps", MAX_STEPS), MIN_STEPS)
    setup = Setup(snapshot_model(model), estimator.name, seed, max_steps=max_steps, **arguments)
    estimator.check_setup(setup)
    return _inherit_formulas(setup, choices)


def _inherit_formulas(setup: Setup, choices: Choices) -> Setup:
    """Give each free parameter without a formula the terms of all the other formulas.

    Parameters trade off against each other in the likelihood. If a group or a condition changes
    one that has no term for it, the change is attributed to those that have.
    """
    if not all(isinstance(text, str) for text in setup.formulas.values()):
        return setup  # `Hierarchy` raises the error.
    is_observed = setup.model.observation.find_observed_trials(choices.frame)
    merged = merge_formulas(
        setup.formulas.values(), choices.frame, is_observed | ~is_observed.any()
    )
    if merged is None:
        return setup
    free_names = (p.name for p in setup.model.all_parameters if p.name not in setup.fixed)
    inherited = {name: merged for name in free_names if name not in setup.formulas}
    lapse_formula = inherited.pop("lapse", None)
    formulas = {**inherited, **setup.formulas}
    return replace(setup, formulas=formulas, common_lapse_formula=lapse_formula)
