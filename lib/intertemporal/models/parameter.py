"""The declarations of a model's parameters, constants, derived quantities and memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from inspect import Parameter as Argument
from inspect import signature
from math import inf, isfinite

from intertemporal.arrays import Array, xp
from intertemporal.errors import InputError
from intertemporal.models.trials import Trials
from intertemporal.units import UNITLESS, Dimension

Values = Mapping[str, Array]
"""Parameters and constants by name."""
POSITIVE = (0.0, inf)
PROPORTION = (0.0, 1.0)
REAL = (-inf, inf)


@dataclass(frozen=True)
class Prior:
    """A prior on a parameter's unconstrained scale: its logarithm, if it is positive.

    The population mean is normal(`mean`, `sd`), and the standard deviation between participants is
    half-normal(`spread`). A single participant has normal(`mean`, `√(sd² + spread²)`).

    `mean` is in the design's own scale, where the typical interval and amount are 1, unless
    `unit` names a time unit (amounts are then as in the data). If `spread` is omitted, a single
    participant has normal(`mean`, `sd`), and a population keeps the model's own spread.

    The prior of a muddled parameter is that of its root (ln κ for Rachlin's k), and the prior of
    one that exceeds another is that of the gap (ln(k1 - k2) for k1). If k1 is fixed, the prior
    of k2 is that of -ln(1/k2 - 1/k1), which keeps it below k1.
    """

    mean: float
    sd: float
    spread: float | None = None
    unit: str | None = None

    def __post_init__(self) -> None:
        scales = [self.sd] if self.spread is None else [self.sd, self.spread]
        if not (isfinite(self.mean) and all(0 < scale < inf for scale in scales)):
            raise InputError(
                f"{self} needs a finite mean, and an sd and spread above 0. "
                "To hold a parameter at one value, use fixed=."
            )


RATE_PRIOR = Prior(-2, 2, 2.5)
"""The prior of the logarithm of any rate times the design's typical interval."""


@dataclass(frozen=True)
class Quantity:
    """A quantity with a name in code, a symbol in LaTeX, a meaning and a dimension."""

    name: str
    symbol: str = ""
    meaning: str = ""
    _: KW_ONLY
    dimension: Dimension = UNITLESS


@dataclass(frozen=True, kw_only=True)
class Derived(Quantity):
    """A quantity computed from the parameters that `function` names in its signature."""

    function: Callable[..., Array]


@dataclass(frozen=True, kw_only=True)
class Constant(Quantity):
    """A quantity that is never estimated, such as a reference rate: `value` in the time `unit`.

    If `unit` is None, `value` is in the design's own scale, where the typical interval and amount
    are 1. A fit then supplies the constant, and outside a fit it must be given.
    """

    value: float
    unit: str | None


@dataclass(frozen=True, kw_only=True)
class Parameter(Quantity):
    """A quantity to estimate.

    `support` is `POSITIVE`, `REAL` or a finite interval such as `PROPORTION`. `exceeds` names a
    parameter that this one stays above. `needs` pairs a predicate on the trials with a description
    of what a design must have to measure the parameter. A muddled parameter is estimated through
    its root, which has a sound unit and the name `repaired`.
    """

    prior: Prior
    support: tuple[float, float] = POSITIVE
    exceeds: str | None = None
    needs: tuple[Callable[[Trials], bool], str] | None = None
    repaired: str = "kappa"

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Prior):
            raise InputError(
                f"The prior of {self.name} must be a Prior(mean, sd); got {self.prior!r}."
            )
        object.__setattr__(self, "support", tuple(self.support))
        low, high = self.support
        if self.support not in (POSITIVE, REAL) and not -inf < low < high < inf:
            raise InputError(
                f"The support of {self.name} must be POSITIVE, REAL or a finite interval (low, "
                f"high); got {self.support}."
            )
        if self.dimension != UNITLESS and self.support not in (POSITIVE, REAL):
            raise InputError(
                f"{self.name} has a unit, so bounds such as {self.support} would hold in one unit "
                "only. Make its support POSITIVE or REAL."
            )
        if (self.dimension.muddled or self.exceeds) and self.support != POSITIVE:
            raise InputError(
                f"The support of {self.name} must be POSITIVE, since it is muddled or has "
                f"`exceeds`; got {self.support}."
            )

    @property
    def sound_name(self) -> str:
        """The name under which participants are compared: that of the root, if this is muddled."""
        return self.repaired if self.dimension.muddled else self.name

    @property
    def coordinate(self) -> Quantity:
        """The unconstrained quantity that priors and samplers act on, such as `log_alpha`."""
        name = f"{self.sound_name}_minus_{self.exceeds}" if self.exceeds else self.sound_name
        root_dimension = replace(self.dimension, power=None)
        if self.support == REAL:
            return Quantity(name, dimension=root_dimension)
        if self.support == POSITIVE:
            return Quantity(f"log_{name}", dimension=root_dimension.logged)
        return Quantity(f"logit_{name}")

    def constrain(self, coordinate: Array) -> Array:
        """Map `coordinate` from the real line onto the support."""
        if self.support == REAL:
            return coordinate
        if self.support == POSITIVE:
            return xp.exp(coordinate)
        low, high = self.support
        return low + (high - low) * xp.expit(coordinate)

    def unconstrain(self, value: Array) -> Array:
        """Map `value` from the support onto the real line: the inverse of `constrain`."""
        if self.support == REAL:
            return value
        if self.support == POSITIVE:
            return xp.log(value)
        low, high = self.support
        return xp.logit((value - low) / (high - low))


@dataclass(frozen=True)
class Memory:
    """The state that a model carries from one trial to the next.

    `function(trials, ...)` gets each participant's trials in order along the last axis, and by name
    the parameters that it needs, with a last axis of length 1. For each name in `state`, it gives
    the state *before* each trial; `arrays.scan` does that for NumPy and JAX alike. It sees every
    question, answered or not, and no answers.
    """

    state: tuple[str, ...]
    function: Callable[..., Sequence[Array]]

    def inputs(self, values: Mapping[str, Array]) -> list[str]:
        """Return the names in `values` that `function` takes."""
        return [name for name in get_argument_names(self.function)[1:] if name in values]


@cache
def get_argument_names(function: Callable[..., Array]) -> tuple[str, ...]:
    """Return the names in the signature of `function`."""
    return tuple(signature(function).parameters)


def list_required_arguments(function: Callable[..., Array], positional_count: int) -> list[str]:
    """Return the arguments of `function` without a default, after the first `positional_count`."""
    arguments = list(signature(function).parameters.values())[positional_count:]
    variadic_kinds = (Argument.VAR_POSITIONAL, Argument.VAR_KEYWORD)
    return [x.name for x in arguments if x.default is x.empty and x.kind not in variadic_kinds]


def call_with_values(
    function: Callable[..., Array], values: Mapping[str, Array], *args: Array
) -> Array:
    """Call `function` with `args`, followed by those of `values` that it names."""
    keyword_names = get_argument_names(function)[len(args) :]
    return function(*args, **{name: values[name] for name in keyword_names if name in values})
