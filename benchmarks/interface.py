"""Time every public function that takes data, on a small, a medium and a large study.

Run: python benchmarks/interface.py [NAME ...]

Each time is also given as a multiple of one pass of pandas over the same trials (each participant's
mean answer to each question), measured in the same run. `growth` is near 10 for linear work.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

import intertemporal as it

PARTICIPANT_COUNTS = (3, 300, 3000)
MODEL = "modified_rachlin"
WAITS = [(0, 3), (3, 6), (0, 6), (6, 9), (0, 12), (0, 40)]
GRID = {"kappa": np.geomspace(0.01, 0.1, 50), "s": np.linspace(0.5, 1.5, 50), "noise": 0.14}
SERIAL_OPTIONS = {"workers": 1, "progress": False}
POPULATION = it.planning.Population(
    MODEL, {"kappa": 0.03, "s": 0.8, "noise": 0.14}, "weeks", sd={"kappa": 0.6, "s": 0.2}
)
OUTPUT_DIRECTORY = tempfile.TemporaryDirectory()


class Study:
    """Simulated participants who answer 60 questions, and the inputs of the timed calls."""

    def __init__(self, participant_count: int) -> None:
        log_parameters = np.random.default_rng(participant_count).normal(
            [-3.5, -0.2, -2], [0.6, 0.2, 0.3], (participant_count, 3)
        )
        names = np.arange(1, participant_count + 1).astype(str)
        self.participant_count = participant_count
        self.truth = pd.DataFrame(np.exp(log_parameters), names, ["kappa", "s", "noise"])
        self.observers = pd.DataFrame(
            {"mu": 2.0, "nu": 0.6, "sigma": 0.8, "psi": 1.0, "weight": 20.0, "shape": 10.0}, names
        )
        self.design = self.build_design()
        self.choices = it.simulate(self.design, MODEL, self.truth, seed=1)
        self.model_arguments = (self.choices, MODEL, self.truth)
        self.csv_path = Path(OUTPUT_DIRECTORY.name, "study.csv")
        self.fit_path = Path(OUTPUT_DIRECTORY.name, "fit.nc")
        self.choices.frame.to_csv(self.csv_path, index=False)

    def build_design(self) -> it.Choices:
        amounts = range(8, 100, 10)
        return it.designs.crossed(
            WAITS, amounts, 100, unit="weeks", participants=self.participant_count, seed=1
        )

    @cached_property
    def fit(self) -> it.Fit:
        fit = it.fit(self.choices, MODEL, "ml", **SERIAL_OPTIONS)
        fit.save(self.fit_path)
        return fit

    @cached_property
    def alternative_fit(self) -> it.Fit:
        return it.fit(self.choices, "hyperbolic", "ml", **SERIAL_OPTIONS)

    @cached_property
    def posterior(self) -> it.Fit:
        """A fit with short chains, since only the number of draws affects the timed calls."""
        return it.fit(self.choices, MODEL, max_steps=500, seed=1, progress=False)

    @cached_property
    def mcq(self) -> it.Choices:
        return it.simulate(
            it.designs.mcq(self.participant_count), MODEL, self.truth, "weeks", seed=1
        )

    @cached_property
    def long_mcq(self) -> pd.DataFrame:
        names = {"participant": "subjectid", "item": "questionid", "chose_later": "response"}
        return self.mcq.frame[list(names)].rename(columns=names)

    @cached_property
    def staircase(self) -> it.Choices:
        return it.adjusting_amount(MODEL, self.truth, "weeks", seed=1)

    @cached_property
    def adjusting_delay_choices(self) -> it.Choices:
        return it.adjusting_delay(MODEL, self.truth, "weeks", seed=1)

    @cached_property
    def points(self) -> pd.DataFrame:
        return it.indifference_points(self.staircase, censored="keep")

    @cached_property
    def indifference_fits(self) -> list[it.IndifferenceFit]:
        return [it.fit_indifference(self.points, name) for name in (MODEL, "hyperbolic")]

    @cached_property
    def candidates(self) -> it.Choices:
        """Six distinct candidate questions for each participant in the study."""
        return it.designs.crossed(
            WAITS, np.linspace(8, 98, self.participant_count), 100, unit="weeks"
        )

    def prepare_planning_call(
        self, function: Callable[..., object], *arguments: object
    ) -> Callable[[], object]:
        """Return a call of `function` that simulates two studies of this size."""
        design = self.design.participant("1")
        size_options = {"participants": self.participant_count, "replicates": 2}
        return partial(function, design, *arguments, **size_options, **SERIAL_OPTIONS)


def render_figure(function: Callable[..., object], *arguments: object) -> None:
    """Create a figure with `function(*arguments)`, and save it as a PNG."""
    from matplotlib import pyplot

    figure = function(*arguments)
    figure.savefig(Path(OUTPUT_DIRECTORY.name, "figure.png"))
    pyplot.close(figure)


def prepare_method_calls(
    attribute: str, names: str
) -> dict[str, Callable[[Study], Callable[[], object]]]:
    """Return entries of `CALLS` for the methods `names` of the `Study` property `attribute`."""

    def prepare_call(name: str, study: Study) -> Callable[[], object]:
        method = getattr(getattr(study, attribute), name)
        return partial(render_figure, method) if name.startswith("plot") else method

    return {f"{attribute}.{name}": partial(prepare_call, name) for name in names.split()}


def prepare_measure_call(name: str, study: Study) -> Callable[[], object]:
    return partial(getattr(it.measures, name), study.choices)


METHOD_NAMES = "participants intervals summary half_life auc choice_probabilities "
METHOD_NAMES += "subjective_values predictive_check plot plot_forest plot_predictive_check"
MEASURE_NAMES = "choice_proportions discount_factors split_factors subadditivity_test "
MEASURE_NAMES += "present_bias_test decreasing_impatience_test"
#: For each name, how to prepare a call. Only the call is timed.
CALLS: dict[str, Callable[[Study], Callable[[], object]]] = {
    "designs.crossed": lambda s: s.build_design,
    "designs.experiment_one": lambda s: partial(it.designs.experiment_one, s.participant_count),
    "designs.experiment_two": lambda s: partial(it.designs.experiment_two, s.participant_count),
    "designs.mcq": lambda s: partial(it.designs.mcq, s.participant_count),
    "read_choices, CSV": lambda s: partial(it.read_choices, s.csv_path, "weeks"),
    "read_choices, DataFrame": lambda s: partial(it.read_choices, s.choices.frame, "weeks"),
    "read_mcq": lambda s: partial(it.read_mcq, s.long_mcq),
    "read_indifference": lambda s: partial(it.read_indifference, s.points.iloc[:, :3], "weeks"),
    "simulate": lambda s: partial(it.simulate, *s.model_arguments),
    "simulate_learning": lambda s: partial(
        it.simulate_learning, s.design, s.observers, reading="signal"
    ),
    "adjusting_amount": lambda s: partial(it.adjusting_amount, MODEL, s.truth, "weeks"),
    "adjusting_delay": lambda s: partial(it.adjusting_delay, MODEL, s.truth, "weeks"),
    "choice_probability": lambda s: partial(it.choice_probability, *s.model_arguments),
    "log_likelihood": lambda s: partial(it.log_likelihood, *s.model_arguments),
    "discount_factor": lambda s: partial(it.discount_factor, MODEL, s.truth, 12, unit="weeks"),
    "likelihood_surface": lambda s: partial(
        it.likelihood_surface, s.choices, MODEL, GRID, pooled=True
    ),
    "half_life": lambda s: partial(it.half_life, MODEL, s.truth, "weeks"),
    "convert_parameters": lambda s: partial(
        it.convert_parameters, MODEL, s.truth, "weeks", to="days"
    ),
    "convert_estimates": lambda s: partial(
        it.convert_estimates, s.truth, MODEL, rows="participants", unit="weeks", to="days"
    ),
    "effect_size": lambda s: partial(it.effect_size, s.truth["s"], s.truth["noise"]),
    "prior_predictive": lambda s: partial(it.prior_predictive, s.design, MODEL),
    **{name: partial(prepare_measure_call, name) for name in MEASURE_NAMES.split()},
    "direct_discount": lambda s: partial(it.measures.direct_discount, s.choices, censored="keep"),
    "chained_discount": lambda s: partial(
        it.measures.chained_discount, s.choices, 3, censored="keep"
    ),
    "screen": lambda s: partial(it.screen, s.choices),
    "score_mcq": lambda s: partial(it.score_mcq, s.mcq),
    "score_adjusting_delay": lambda s: partial(it.score_adjusting_delay, s.adjusting_delay_choices),
    "indifference_points": lambda s: partial(it.indifference_points, s.staircase, censored="keep"),
    "auc": lambda s: partial(it.auc, s.points),
    "fit_indifference": lambda s: partial(it.fit_indifference, s.points, MODEL),
    "compare_indifference": lambda s: partial(it.compare_indifference, *s.indifference_fits),
    "check_design": lambda s: partial(it.planning.check_design, s.candidates, POPULATION),
    "choose_design": lambda s: partial(it.planning.choose_design, s.candidates, POPULATION, 12),
    "recover_parameters": lambda s: s.prepare_planning_call(
        it.planning.recover_parameters, POPULATION
    ),
    "recover_models": lambda s: s.prepare_planning_call(
        it.planning.recover_models, [POPULATION, "hyperbolic"]
    ),
    "power": lambda s: s.prepare_planning_call(it.planning.power, POPULATION, {"kappa": 0.5}),
    "fit, ml": lambda s: partial(it.fit, s.choices, MODEL, "ml", **SERIAL_OPTIONS),
    "compare, ml": lambda s: partial(it.compare, s.fit, s.alternative_fit, progress=False),
    **prepare_method_calls("fit", METHOD_NAMES),
    "fit.report": lambda s: partial(s.fit.report, Path(OUTPUT_DIRECTORY.name, "report.html")),
    "fit.export": lambda s: partial(s.fit.export, Path(OUTPUT_DIRECTORY.name, "tables.xlsx")),
    "fit.save": lambda s: partial(s.fit.save, s.fit_path),
    "load_fit": lambda s: s.fit and partial(it.load_fit, s.fit_path),
    **prepare_method_calls(
        "posterior", METHOD_NAMES + " population to_arviz plot_traces plot_corner"
    ),
    "posterior.plot_shrinkage": lambda s: partial(render_figure, s.posterior.plot_shrinkage, s.fit),
    "posterior.report": lambda s: partial(
        s.posterior.report, Path(OUTPUT_DIRECTORY.name, "report.html")
    ),
    "posterior.save": lambda s: partial(
        s.posterior.save, Path(OUTPUT_DIRECTORY.name, "posterior.nc")
    ),
    "compare, posterior": lambda s: partial(it.compare, s.posterior, progress=False),
}


def time_call(call: Callable[[], object]) -> float:
    """Return the processor seconds of `call`: one run if it is slow, or else the minimum of two."""
    durations = []
    while len(durations) < 2 and sum(durations) < 2:
        start_time = time.process_time()
        call()
        durations.append(time.process_time() - start_time)
    return min(durations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="time only the calls whose names start so")
    parser.add_argument("--sizes", nargs=3, type=int, default=PARTICIPANT_COUNTS)
    args = parser.parse_args()
    warnings.simplefilter("ignore", it.FitWarning)
    selected_names = [name for name in CALLS if name.startswith(tuple(args.names or [""]))]
    times = {}
    for participant_count in args.sizes:
        study = Study(participant_count)
        frame = study.choices.frame
        calls = {"pandas": lambda s, x=frame: lambda: x.groupby([*x.columns[:5]]).mean()} | CALLS
        times[participant_count] = {
            name: time_call(calls[name](study)) for name in ["pandas", *selected_names]
        }
    table = pd.DataFrame(times)
    medium_times, large_times = (table[participant_count] for participant_count in args.sizes[1:])
    table = table.assign(
        growth=large_times / medium_times, times_pandas=large_times / large_times["pandas"]
    )
    print(table.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
