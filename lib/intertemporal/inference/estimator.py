"""The interface of an estimator. `registry` lists the estimators that `fit` offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from intertemporal.errors import InputError
from intertemporal.inference.design import Design
from intertemporal.inference.draws import ParameterDraws
from intertemporal.inference.estimate import Estimate
from intertemporal.models.observation import Responses
from intertemporal.parallel.runner import Runner
from intertemporal.validation import check_integer

if TYPE_CHECKING:
    from intertemporal.inference.setup import Setup

MAX_PRIOR_DRAWS = 100_000
MAX_PRIOR_VALUES = 50_000_000


class Estimator(ABC):
    """A method of estimation. The defaults suit a Bayesian one that fits groups separately."""

    name: ClassVar[str]
    """The value of `method=`."""
    title: ClassVar[str]
    """Completes "fitted by ..."."""
    estimate_types: ClassVar[tuple[type[Estimate], ...]]
    """The types of its results. A saved fit that names no `interval_method` has the first."""
    is_joint: ClassVar[bool] = False
    """Whether all groups are fitted together, on one scale, as a single job."""
    uses_priors: ClassVar[bool] = True
    default_fixed: ClassVar[Mapping[str, float]] = {}
    """Values that it holds unless the user gives others, for models that have them."""
    packages: ClassVar[tuple[str, ...]] = ()
    """The packages that a methods paragraph credits."""
    thread_count: ClassVar[int] = 1

    @abstractmethod
    def fit(self, setup: "Setup", design: Design, responses: Responses, runner: Runner) -> Estimate:
        """Return the estimate of `responses` to the trials of `design`."""

    def estimate_seconds(self, group_count: int) -> float:
        """Return a rough duration of one fit, by which a runner decides to start workers."""
        return 0.0

    def check_setup(self, setup: "Setup") -> None:
        """Raise `InputError` if `setup` has an option that this estimator cannot use."""
        if setup.priors and not self.uses_priors:
            raise InputError(
                f"{self.title.capitalize()} uses no priors. Omit `priors`, or use method='emcee'."
            )
        if setup.formulas and not self.is_joint:
            raise InputError("Formulas need method='hierarchical', and so several participants.")
        if setup.pooled and self.is_joint:
            raise InputError(
                "A hierarchical fit pools in part already. With pooled=True, use 'emcee' or 'ml'."
            )

    def check_design(self, setup: "Setup", design: Design) -> None:  # noqa: B027
        """Raise the `InputError` that `fit` would raise for `design`, without fitting."""

    def sample_prior(self, setup: "Setup", design: Design, draw_count: int) -> ParameterDraws:
        """Return independent draws from the prior of a fit of `design`, as a single chain."""
        priors = np.array([design.space.person_prior(*x) for x in zip(*design.scale, strict=True)])
        mean, sd = priors.swapaxes(0, 1)
        shape = (1, check_prior_draw_count(draw_count, mean.size), *mean.shape)
        draws = np.random.default_rng(setup.seed).normal(mean, sd, shape)
        return ParameterDraws(design=design, draws=draws, seed=setup.seed)


def check_prior_draw_count(draw_count: int, values_per_draw: int) -> int:
    """Return `draw_count` if that many draws from a prior are within the limits of size."""
    maximum = min(MAX_PRIOR_DRAWS, MAX_PRIOR_VALUES // values_per_draw)
    return check_integer("draws", draw_count, 1, maximum)
