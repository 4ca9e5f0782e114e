"""Public results of each estimator on simulated data, against those recorded in `expected.json`.

The file detects unintended changes, and is no evidence that a result is correct. After an intended
change, run this module as a script to record it again.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import intertemporal as it

EXPECTED_PATH = Path(__file__).with_name("expected.json")
INTERVAL_COLUMNS = ["estimate", "low", "high"]


def simulate_study(model="hyperbolic", participant_count=6):
    design = it.designs.crossed(
        [(0, 4), (0, 26), (4, 12)], range(20, 50, 2), 50, unit="weeks", seed=1
    )
    rates = np.geomspace(0.01, 0.08, participant_count)
    parameters = {"k": rates, "noise": 0.15}
    if model != "hyperbolic":
        parameters = {"alpha": rates, "nu": 0.6, "sigma": 1.0, "psi": 1.0, "weight": 20.0}
    table = pd.DataFrame(parameters, [f"p{index}" for index in range(participant_count)])
    frame = it.simulate(design, model, table.assign(lapse=0.02), seed=1).frame
    frame.loc[3, "chose_later"] = np.nan
    frame["group"] = np.where(frame["participant"] < "p3", "a", "b")
    frame["position"] = frame.groupby("participant").cumcount()
    return it.Choices(frame, "weeks")


def tabulate_fit(fit):
    return {
        "intervals": fit.intervals("days")[INTERVAL_COLUMNS],
        "half_life": fit.half_life()[INTERVAL_COLUMNS],
        "auc": fit.auc()[INTERVAL_COLUMNS],
        "p_later": fit.choice_probabilities()[:8],
    }


def run_maximum_likelihood():
    choices = simulate_study()
    fit = it.fit(choices, "modified_rachlin", "ml")
    rival = it.fit(choices, "exponential", "ml", rule="difference", link="logit")
    columns = ["aic", "bic", "se_diff", "log_likelihood"]
    return tabulate_fit(fit) | {
        "comparison": it.compare(fit, rival)[columns],
        "predictive": fit.predictive_check("interval", seed=1)[["predicted", "low", "high"]],
        "no_lapse": it.fit(choices, "hyperbolic", "ml", fixed={"lapse": 0}).participants(),
    }


def run_pooled_maximum_likelihood():
    return tabulate_fit(it.fit(simulate_study(), "hyperbolic", "ml", pooled=True))


def run_sequential_maximum_likelihood():
    choices = simulate_study("learning_from_signal", 2)
    fixed = {"psi": 1, "sigma": 1, "weight": 20}
    fit = it.fit(choices, "learning_from_signal", "ml", fixed=fixed)
    return {"participants": fit.participants(), "p_later": fit.choice_probabilities()[:8]}


def run_least_squares():
    truth = {"k": [0.003, 0.01, 0.05], "noise": 0.1}
    choices = it.adjusting_amount("hyperbolic", truth, "days", seed=1)
    fits = [it.fit_indifference(choices, name) for name in ("hyperbolic", "modified_rachlin")]
    return {
        "intervals": fits[1].intervals()[INTERVAL_COLUMNS],
        "half_life": fits[0].half_life()[INTERVAL_COLUMNS],
        "auc": fits[0].auc()[INTERVAL_COLUMNS],
        "goodness": fits[0].goodness()[["rss", "aic", "bic", "r_squared"]],
        "comparison": it.compare_indifference(*fits)[["excess_error", "p_value", "aic", "bic"]],
    }


def run_prior_predictive():
    study = simulate_study()
    design = it.Choices(study.frame.drop(columns="chose_later"), "weeks")
    joint = it.prior_predictive(design, "hyperbolic", formulas={"k": "~ group"}, draws=3, seed=1)
    separate = it.prior_predictive(study, "hyperbolic", "emcee", draws=3, seed=1)
    return {
        "population": joint.population(),
        "shares": joint.shares("interval"),
        "participants": separate.participants(2),
        "separate_shares": separate.shares("interval"),
    }


def run_planning():
    design = it.designs.crossed([(0, 4), (0, 26)], range(20, 50, 2), 50, unit="weeks", seed=1)
    truth = {"k": 0.02, "noise": 0.15}
    population = it.planning.Population("hyperbolic", truth, "weeks", sd={"k": 0.5})
    options = {"participants": 4, "replicates": 3, "workers": 1}
    recovery = it.planning.recover_parameters(design, population, **options)
    winners = it.planning.recover_models(design, [population, "exponential"], **options)
    return {
        "design": it.planning.check_design(design, population, draws=20)["se"],
        "recovery": recovery.details[INTERVAL_COLUMNS][:6],
        "scores": winners.details["score"],
    }


def run_emcee():
    fit = it.fit(simulate_study(participant_count=2), "hyperbolic", "emcee", seed=1)
    return tabulate_fit(fit) | {"elpd": it.compare(fit)["elpd"]}


def run_pooled_emcee():
    return tabulate_fit(it.fit(simulate_study(), "hyperbolic", pooled=True, seed=1))


def run_hierarchical():
    formulas = {"k": "~ group + position", "noise": "~ 1"}
    fit = it.fit(simulate_study(), "hyperbolic", formulas=formulas, fixed={"lapse": 0.02}, seed=1)
    return {
        "typical": fit.population().loc[["k", "noise"], "estimate"],
        "auc": fit.auc()[INTERVAL_COLUMNS],
        "p_later": fit.choice_probabilities()[:8],
        "elpd": it.compare(fit)["elpd"],
    }


# The hierarchical sampler works in single precision, and its chains diverge between processors.
# Its tolerance is therefore that of the Monte Carlo error.
CASES = {
    run_maximum_likelihood: 1e-3,
    run_pooled_maximum_likelihood: 1e-3,
    run_sequential_maximum_likelihood: 1e-3,
    run_least_squares: 1e-4,
    run_prior_predictive: 1e-9,
    run_planning: 1e-3,
    run_emcee: 1e-4,
    run_pooled_emcee: 1e-3,
    run_hierarchical: 0.25,
}


def compute_results(case):
    with warnings.catch_warnings(action="ignore", category=it.FitWarning):
        return {name: np.asarray(table, float).tolist() for name, table in case().items()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_results_equal_recorded_results(case):
    expected, actual = json.loads(EXPECTED_PATH.read_text())[case.__name__], compute_results(case)
    assert actual.keys() == expected.keys()
    for name, values in actual.items():
        np.testing.assert_allclose(values, expected[name], rtol=CASES[case], err_msg=name)


if __name__ == "__main__":
    results = {case.__name__: compute_results(case) for case in CASES}
    EXPECTED_PATH.write_text(json.dumps(results) + "\n")
