"""The declaration of a model of choice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

import numpy as np

from intertemporal.arrays import Array, is_jax, xp
from intertemporal.data.features import OFFER_COLUMNS
from intertemporal.errors import InputError
from intertemporal.models.declaration_checks import check_declaration
from intertemporal.models.observation import BinaryChoice, ObservationModel, Responses
from intertemporal.models.parameter import (
    Constant,
    Derived,
    Memory,
    Parameter,
    Quantity,
    Values,
    call_with_values,
    get_argument_names,
)
from intertemporal.models.probes import compute_probe_predictions
from intertemporal.models.rules import LAPSE, LINKS, POWER, RULES
from intertemporal.models.trials import DeclaredFeatures, Trials
from intertemporal.parallel.pickling import Picklable
from intertemporal.units import convert_time, repair


@dataclass(frozen=True, repr=False)
class Model(Picklable):
    """A model of choice. Simulation, fitting, units and sliders all follow from this declaration.

    Give one of two functions, written with `xp` in place of NumPy. After its first argument, it
    takes by name the parameters and constants that it needs.

    - `log_discount(delay, ...)` is the logarithm of a discount factor at a delay above zero; the
      factor at zero is always 1. `rule` and `utility` then make a model of choice from it.
    - `index(trials, ...)` takes `Trials` and gives z, where P(later) = F(z) and `link` names F.
      Such a model may add `log_indifference(delay_sooner, delay_later, ...)`, the logarithm of
      its discount factor between two dates.

    A model with an `index` may have a `memory`, whose state those two functions take by name. It
    is then *sequential*: its predictions follow the order of each participant's rows.

    `features` names any further columns of the data that `index` reads, as `trials.features[name]`.
    They are unitless numbers. Each maps to the reference value at which curves are computed.
    `observation_model` turns z into a response, by default a binary choice.

    Every model also has a `lapse`. `check(trials, ...)`, if given, takes constants by name, and
    raises `InputError` before a fit to trials that the model does not suit.
    """

    name: str
    parameters: Sequence[Parameter]
    _: KW_ONLY
    log_discount: Callable[..., Array] | None = None
    index: Callable[..., Array] | None = None
    log_indifference: Callable[..., Array] | None = None
    check: Callable[..., None] | None = None
    memory: Memory | None = None
    derived: Sequence[Derived] = ()
    constants: Sequence[Constant] = ()
    formula: str = ""
    source: str = ""
    rule: str = "ratio"
    link: str = "probit"
    utility: str = "linear"
    features: Mapping[str, float] = field(default_factory=dict, hash=False)
    observation_model: type[ObservationModel] = BinaryChoice

    def __post_init__(self) -> None:
        for name in ("parameters", "derived", "constants"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        check_declaration(self)

    def __repr__(self) -> str:
        return f"<Model {self.title}: {', '.join(p.name for p in self.all_parameters)}>"

    @property
    def title(self) -> str:
        """The name, with the choice rule, link and utility."""
        parts = [f"{self.rule} rule"] if self.log_discount else []
        parts += [f"{self.link} link"] + ["power utility"] * (self.utility == "power")
        if self.observation_model is not BinaryChoice:
            parts.append(f"{self.observation_model.name} responses")
        return f"{self.name} ({', '.join(parts)})"

    @property
    def observation(self) -> ObservationModel:
        """The `observation_model`, with this model's link."""
        return self.observation_model(LINKS[self.link])

    @property
    def feature_columns(self) -> tuple[str, ...]:
        """The columns of the data that determine a prediction."""
        return (*OFFER_COLUMNS, *self.features)

    @cached_property
    def all_parameters(self) -> tuple[Parameter, ...]:
        """The declared parameters, those of the utility, rule and responses, and the lapse."""
        if not self.observation_model.uses_choice_rule:
            return (*self.parameters, *self.observation_model.parameters)
        rule_parameters = [POWER] if self.utility == "power" else []
        if self.log_discount:
            rule_parameters.append(RULES[self.rule].parameter)
        return (*self.parameters, *rule_parameters, *self.observation_model.parameters, LAPSE)

    @cached_property
    def all_derived(self) -> tuple[Quantity, ...]:
        """The declared derived quantities, and the root of each muddled parameter."""
        roots = [
            Quantity(
                p.repaired,
                r"\kappa" if p.repaired == "kappa" else rf"\tilde{{{p.symbol or p.name}}}",
                f"{p.name}^(1/{p.dimension.power}), which has a sound unit",
                dimension=replace(p.dimension, power=None),
            )
            for p in self.parameters
            if p.dimension.muddled
        ]
        return (*self.derived, *roots)

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """Every parameter, derived quantity and constant, by name."""
        return {q.name: q for q in (*self.all_parameters, *self.all_derived, *self.constants)}

    @cached_property
    def choice_constants(self) -> tuple[Constant, ...]:
        """The constants that choices depend on, which are needed to interpret an estimate."""
        argument_names = get_argument_names(self.log_discount or self.index)
        return tuple(c for c in self.constants if c.name in argument_names)

    def constant_values(self, unit: str) -> dict[str, float]:
        """Return the constants in the time `unit`, except those in the design's scale."""
        return {
            c.name: c.dimension.rescale(c.value, {}, convert_time(1.0, c.unit, unit))
            for c in self.constants
            if c.unit is not None
        }

    def derive(self, values: Values) -> dict[str, Array]:
        """Return `values`, the parameters and constants, with the derived quantities added."""
        derived_values = {d.name: call_with_values(d.function, values) for d in self.derived}
        for p in self.parameters:
            if p.dimension.power is not None:
                derived_values[p.repaired] = repair(
                    values[p.name], values[p.dimension.power], check=False
                )
        return {**values, **derived_values}

    def rescale(self, values: Values, time: Array = 1.0, money: Array = 1.0) -> dict[str, Array]:
        """Return `values` for delays multiplied by `time` and amounts multiplied by `money`."""
        return {
            name: self.quantities[name].dimension.rescale(value, values, time, money)
            for name, value in values.items()
        }

    def remember(self, trials: Trials, values: Values) -> dict[str, Array]:
        """Return the memory state before each of `trials`, which are ordered on the last axis."""
        assert self.memory is not None
        return dict(
            zip(
                self.memory.state,
                call_with_values(self.memory.function, values, trials),
                strict=True,
            )
        )

    def require_history(self, values: Values) -> None:
        """Raise `InputError` for a sequential model, unless `values` has its memory state."""
        if self.memory and any(name not in values for name in self.memory.state):
            raise InputError(
                f"{self.name} changes with every trial that it sees, so it has no one curve and no "
                "prediction for an isolated trial. Use choice_probability or simulate on a whole "
                "design, or a fit's choice_probabilities, subjective_values or predictive_check."
            )

    def choice_index(self, trials: Trials, values: Values) -> Array:
        """Return the index z of each of `trials`, such that P(later) = F(z) before any lapse."""
        if self.index:
            self.require_history(values)
            trials = trials._replace(features=DeclaredFeatures(self.features, **trials.features))
            return call_with_values(self.index, values, trials)
        log_sooner = self._compute_log_factor_at_start(trials.delay_sooner, values)
        log_later = self._compute_log_factor(trials.delay_later, values)
        rule = RULES[self.rule]
        power = [values["power"]] if self.utility == "power" else []
        return rule.index(trials, log_sooner, log_later, values[rule.parameter.name], *power)

    def probability(self, trials: Trials, values: Values) -> Array:
        """Return P(later) for each of `trials` at `values`."""
        return self.observation.compute_probability_later(
            self.compute_predictor(trials, values), values
        )

    def log_likelihood(self, trials: Trials, side: Array, values: Values) -> Array:
        """Return ln P of each response, where `side` is +1 for later and -1 for sooner."""
        binary_choice, responses = BinaryChoice(LINKS[self.link]), {"chose_later": (side + 1) / 2}
        return binary_choice.compute_log_density(
            self.choice_index(trials, values), responses, values
        )

    def compute_predictor(self, trials: Trials, values: Values) -> Array:
        """Return what the observation model takes for each trial: usually the choice index."""
        return self.observation.compute_predictor(self, trials, values)

    def compute_log_density(self, trials: Trials, responses: Responses, values: Values) -> Array:
        """Return the log density of each of `responses` under the observation model."""
        index = self.compute_predictor(trials, values)
        return self.observation.compute_log_density(index, responses, values)

    def sample_responses(
        self, trials: Trials, values: Values, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """Return a random response to each trial, or NaN where the model is undefined."""
        index = self.compute_predictor(trials, values)
        shape = np.broadcast_shapes(np.shape(index), *map(np.shape, values.values()))
        responses = self.observation.sample_responses(np.broadcast_to(index, shape), values, rng)
        return {name: np.where(np.isnan(index), np.nan, x) for name, x in responses.items()}

    def log_discount_between(self, start: Array, delay: Array, values: Values) -> Array:
        """Return the logarithm of the discount factor from `start` to `delay`."""
        if self.log_discount:
            return self._compute_log_factor(delay, values) - self._compute_log_factor_at_start(
                start, values
            )
        if self.log_indifference:
            self.require_history(values)
            return xp.where(
                delay > start, call_with_values(self.log_indifference, values, start, delay), 0.0
            )
        raise InputError(
            f"{self.name} defines no discount factor that depends on the dates alone, and so gives "
            "no subjective value. Use its choice probabilities, or a discount function."
        )

    def compute_log_indifference_ratio(self, start: Array, delay: Array, values: Values) -> Array:
        """Return ln(sooner / later) for amounts that are equally good at `start` and `delay`.

        The discount factor multiplies utility, so under power utility the ratio is its root.
        """
        log_factor = self.log_discount_between(start, delay, values)
        return log_factor / values["power"] if self.utility == "power" else log_factor

    def compute_fingerprint(self) -> Array:
        """Return predictions on fixed trials, which identify the model's code and data."""
        return compute_probe_predictions(self)

    def _compute_log_factor_at_start(self, start: Array, values: Values) -> Array:
        """Return the log discount factor at `start`, without evaluation if every `start` is 0."""
        if not is_jax(start) and not xp.any(start):
            return xp.zeros_like(start, dtype=float)
        return self._compute_log_factor(start, values)

    def _compute_log_factor(self, delay: Array, values: Values) -> Array:
        assert self.log_discount is not None
        delayed_mask = delay > 0
        return xp.where(
            delayed_mask,
            call_with_values(self.log_discount, values, xp.where(delayed_mask, delay, 1.0)),
            0.0,
        )
