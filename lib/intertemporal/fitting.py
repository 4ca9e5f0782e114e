"""The entry points that validate their arguments, run an estimator and return a result."""

import warnings
from collections.abc import Mapping

from intertemporal.arrays import Seed
from intertemporal.data import Choices
from intertemporal.data.extra_columns import ColumnNames, resolve_column_names
from intertemporal.data.groups import GroupColumns
from intertemporal.errors import FitWarning, InputError
from intertemporal.inference.ensemble import sampler
from intertemporal.inference.least_squares.estimator import (
    WORSE_THAN_CONSTANT_FLAG,
    build_point_space,
    fit_least_squares,
)
from intertemporal.inference.registry import get_estimator
from intertemporal.inference.setup import build_setup
from intertemporal.inference.task_merging import SIGN_KEYWORD, check_merged_tasks
from intertemporal.measures.curves import Curves, PointSource
from intertemporal.models import Model, ObservationModel, Prior, get_model
from intertemporal.parallel.runner import CheckpointDirectory, Runner, Workers
from intertemporal.parallel.snapshots import snapshot_model
from intertemporal.results.fit import Fit
from intertemporal.results.indifference_fit import IndifferenceFit, select_informative_points
from intertemporal.results.prior_predictive import PriorPredictive
from intertemporal.validation import check_seed

MAX_POINTS = 2_000_000


def fit(
    choices: Choices,
    model: str | Model,
    method: str | None = None,
    *,
    rule: str | None = None,
    link: str | None = None,
    utility: str | None = None,
    observation_model: str | type[ObservationModel] | None = None,
    fixed: Mapping[str, float] | None = None,
    priors: Mapping[str, Prior] | None = None,
    formulas: Mapping[str, str] | None = None,
    lkj: float = 2.0,
    pooled: bool = False,
    time_scale: float | None = None,
    max_steps: int = sampler.MAX_STEPS,
    seed: Seed = None,
    progress: bool = True,
    workers: Workers = None,
    checkpoint: CheckpointDirectory = None,
    ignore_columns: ColumnNames | None = None,
) -> Fit:
    """Fit a model to choices.

    Args:
        choices: The data, from `read_choices` or `simulate`.
        model: A name from the catalogue, or your own `Model`.
        method: `"hierarchical"` (the default for several participants), `"emcee"` (the default
            for one, and with `pooled`) or `"ml"`. The last two fit each participant separately.
        rule: For a discount function, `"ratio"` (the default) or `"difference"`.
        link: `"probit"` (the default) or `"logit"`.
        utility: For a discount function, `"linear"` (the default) or `"power"`.
        observation_model: `"binary"` (the default), or your own subclass of `ObservationModel`.
        fixed: Values to fix, in the units of the data. `"ml"` fixes the lapse at 0.01 unless you
            pass another value, and `{"lapse": 0}` removes the lapse.
        priors: A `Prior` for any free parameter, in place of the model's own, or for a term of a
            formula, such as `"log_k:age"`.
        formulas: For a hierarchical fit, the conditions and covariates of any parameter, such as
            `{"k": "~ group + log(amount_later)"}`. They act on its unconstrained scale. A term
            that varies within participants has an effect for each participant. The lapse is common
            to all unless it has a formula, even `"~ 1"`. Any other parameter with no formula takes
            the others' terms that differ only between participants; `"~ 1"` prevents that.
        lkj: The shape of the LKJ prior on the correlations between participants' parameters.
        pooled: Fit one set of parameters to all participants.
        time_scale: The typical interval T that priors refer to, in the unit of the data. By
            default it is the geometric mean of the intervals.
        max_steps: The maximum length of a chain, at which the fit stops and warns if unconverged.
        seed: An integer that reproduces the fit, or a NumPy generator to draw one from.
        progress: Show a progress bar if the fit takes more than a second.
        workers: For separate fits, a number of processes or a Dask `Client`. By default every
            core is used, once that would save time. The result is the same either way.
        checkpoint: For separate fits, a directory that stores each as it finishes. The same call
            then resumes after an interruption.
        ignore_columns: Columns whose levels may share one set of parameters, such as `"session"`,
            or `"sign"` for gains and losses.

    Example:
        >>> import intertemporal as it
        >>> truth = {"k": 0.02, "noise": 0.1}
        >>> design = it.designs.experiment_one(4, seed=1)
        >>> choices = it.simulate(design, "hyperbolic", truth, "weeks", seed=1)
        >>> fit = it.fit(choices, "hyperbolic", "ml")
        >>> fit.participants("weeks")["k"].round(2).tolist()
        [0.02, 0.02, 0.02, 0.02]
    """
    runner = Runner(progress, workers, checkpoint)
    setup = build_setup(
        choices,
        get_model(model, rule, link, utility, observation_model),
        method,
        fixed=fixed,
        priors=priors,
        formulas=formulas,
        lkj=lkj,
        pooled=pooled,
        time_scale=time_scale,
        max_steps=max_steps,
        seed=runner.resolve_seed(seed),
    )
    if setup.estimator.is_joint and not (workers is None and checkpoint is None):
        raise InputError(
            "`workers` and `checkpoint` apply to separate fits, and a hierarchical fit is a single "
            f"job; got workers={workers!r}, checkpoint={checkpoint!r}. Omit them, or use "
            "method='emcee' or 'ml'."
        )
    ignored_columns = resolve_column_names(ignore_columns, [*choices.frame, SIGN_KEYWORD])
    merge_warnings = check_merged_tasks(setup, choices, {*ignored_columns, *choices.ignore_columns})
    estimate = setup.fit(choices, runner)
    failures = [] if estimate.converged else estimate.describe_convergence()
    if messages := failures + merge_warnings + estimate.list_data_warnings():
        warnings.warn(" ".join(messages), FitWarning, stacklevel=2)
    return Fit(estimate, setup)


def prior_predictive(
    design: Choices,
    model: str | Model,
    method: str | None = None,
    *,
    rule: str | None = None,
    link: str | None = None,
    utility: str | None = None,
    observation_model: str | type[ObservationModel] | None = None,
    fixed: Mapping[str, float] | None = None,
    priors: Mapping[str, Prior] | None = None,
    formulas: Mapping[str, str] | None = None,
    lkj: float = 2.0,
    pooled: bool = False,
    time_scale: float | None = None,
    draws: int = 500,
    seed: Seed = None,
) -> PriorPredictive:
    """Simulate `draws` whole studies from the priors that `fit` would use with these arguments.

    Responses in `design` are optional. They have no effect on the draws, and are shown
    beside them.
    """
    if method and not get_estimator(method).uses_priors:
        raise InputError(f"method={method!r} has no priors to draw from. Omit `method`.")
    setup = build_setup(
        design,
        get_model(model, rule, link, utility, observation_model),
        method,
        fixed=fixed,
        priors=priors,
        formulas=formulas,
        lkj=lkj,
        pooled=pooled,
        time_scale=time_scale,
        seed=check_seed(seed),
    )
    return PriorPredictive(setup.estimator.sample_prior(setup, setup.build_design(design), draws))


def fit_indifference(
    source: PointSource,
    model: str | Model = "hyperbolic",
    *,
    fixed: Mapping[str, float] | None = None,
    by: GroupColumns = (),
) -> IndifferenceFit:
    """Fit a discount function to each participant's indifference points, by least squares.

    The result is the same in any time unit, and needs no starting values or bounds. A point at
    delay 0 is not used, since every discount function is 1 there. A participant needs more points
    than there are parameters.

    Args:
        source: Indifference points, or `Choices` that give some.
        model: The name of a discount function, or your own `Model` with a `log_discount`.
        fixed: Parameters to fix at a value, in the units of the data.
        by: Columns that distinguish the tasks of one participant.

    Warns:
        FitWarning: If a participant's points leave a parameter undetermined, or a constant fits
            them better than the curve does.

    Example:
        >>> import intertemporal as it
        >>> import pandas as pd
        >>> table = pd.DataFrame({"delay": [25, 100, 400], "indifference": [0.8, 0.5, 0.2]})
        >>> fit = it.fit_indifference(it.read_indifference(table, "days"), "hyperbolic")
        >>> fit.participants()["k"].round(3).item()
        0.01
    """
    curves = Curves.from_source(source, by)
    space = build_point_space(snapshot_model(get_model(model)), curves.unit, fixed or {})
    rows = select_informative_points(curves)
    if len(rows) > MAX_POINTS:
        raise InputError(
            f"`source` must have at most {MAX_POINTS:,} points; got {len(rows):,}. Participants "
            "are fitted separately, so fit them in batches."
        )
    rows = rows[curves.count_points(rows)[rows["curve"]] > len(space.free)]
    if rows.empty:
        raise InputError(
            f"{space.model.name} needs {len(space.free) + 1} or more points at delays above 0, and "
            "no participant in `source` has that many. Use a `model` with fewer parameters, or "
            "pass some in `fixed`."
        )
    estimate = fit_least_squares(space, rows)
    result = IndifferenceFit(estimate, curves)
    if flagged_count := int((result.flags != "").any(axis=1).sum()):
        worse_count = estimate.diagnostics["is_worse_than_constant"].sum()
        detail = f" (for {worse_count:,}, it {WORSE_THAN_CONSTANT_FLAG})" if worse_count else ""
        warnings.warn(
            f"The points do not determine {space.model.name} for {flagged_count:,} of "
            f"{len(curves.names):,} participants{detail}: see fit.flags before you report them.",
            FitWarning,
            stacklevel=2,
        )
    return result
