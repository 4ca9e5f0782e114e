from math import log

import numpy as np
import pandas as pd
import pytest

import intertemporal as it

ESTIMATES = pd.DataFrame({"k": [0.2, 0.04], "s": [0.5, 2], "age": [30, 40]}, ["a", "b"])
DEFAULT_OPTIONS = {"rows": "participants", "unit": "days"}


def test_convert_parameters_scales_time_and_money():
    parameters = {"k": 0.1, "s": 2, "kappa": 0.3, "log_k": -1, "acuity": 4}
    actual = it.convert_parameters("rachlin", parameters, "days", to="weeks", money=100)
    assert actual == pytest.approx(
        {"k": 4.9, "s": 2, "kappa": 2.1, "log_k": log(49) - 1, "acuity": 400}
    )
    actual = it.convert_parameters("noisy_coding", {"psi": [1, 2], "mu": 0}, "years", to="months")
    assert list(actual["psi"]) == [12, 24]
    assert actual["mu"] == pytest.approx(log(12))


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (ESTIMATES, None),
        (ESTIMATES.drop(columns="k").assign(kappa=[0.04, 0.2]), None),
        (ESTIMATES.assign(k=np.log(ESTIMATES["k"])), {"log_k": "k"}),
        (np.log10(ESTIMATES[["k", "s"]]).add_prefix("log10_").assign(age=[30, 40]), None),
    ],
)
def test_convert_estimates_returns_k_and_kappa(table, columns):
    actual = it.convert_estimates(table, to="weeks", columns=columns, **DEFAULT_OPTIONS)
    assert set(actual) == {"k", "s", "kappa", "age"}
    np.testing.assert_allclose(actual["kappa"], [0.28, 1.4])
    np.testing.assert_allclose(actual["k"], [0.2 * 7**0.5, 0.04 * 49])
    assert list(actual["age"]) == [30, 40]
    assert actual.attrs["units"]["k"] == "(per week)^s"
    round_trip = it.convert_parameters("rachlin", actual, to="days")
    np.testing.assert_allclose(round_trip["k"], ESTIMATES["k"])


def test_missing_estimate_propagates_and_group_mean_converts():
    actual = it.convert_estimates(ESTIMATES.assign(k=[np.nan, 0.04]), **DEFAULT_OPTIONS)
    assert list(actual["kappa"].isna()) == [True, False]
    actual = it.convert_estimates(ESTIMATES, "hyperbolic", rows="groups", unit="days", to="weeks")
    np.testing.assert_allclose(actual["k"], [1.4, 0.28])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (ESTIMATES, {"rows": None}, "`rows` must state what one row"),
        (ESTIMATES, {"rows": "groups"}, "mixes units.*kappa"),
        (ESTIMATES.describe(), {}, "row named 'mean'"),
        (ESTIMATES.assign(id=["1", "Median"]), {}, "row named 'median'"),
        (ESTIMATES.mean(), {}, "a row for each participant"),
        (ESTIMATES, {"unit": None}, "no default unit"),
        (ESTIMATES.drop(columns="s"), {}, "needs s"),
        (ESTIMATES.assign(k=[-3, -2]), {}, "k is -3"),
        (ESTIMATES.assign(k=["0.1", "n/a"]), {}, "not a number"),
        (ESTIMATES.assign(log_k=0), {}, "Two columns give k"),
        (ESTIMATES, {"columns": {"kappa": "K"}}, "Unknown column 'K'"),
    ],
)
def test_invalid_estimate_table_raises(table, options, message):
    with pytest.raises(it.InputError, match=message):
        it.convert_estimates(table, **DEFAULT_OPTIONS | options)


@pytest.mark.parametrize(
    ("parameters", "options", "message"),
    [
        ({"k": 0.1}, {}, "depends on s"),
        ({"kapa": 0.1}, {}, "Did you mean 'kappa'"),
        ({"s": 1}, {"money": 0}, "`money` must be a finite number above 0"),
        (
            it.convert_estimates(ESTIMATES, to="years", **DEFAULT_OPTIONS),
            {},
            "own time unit is years",
        ),
    ],
)
def test_invalid_parameters_raise(parameters, options, message):
    with pytest.raises(it.InputError, match=message):
        it.convert_parameters("rachlin", parameters, "days", to="weeks", **options)


def convert_rates(table, **options):
    return it.convert_estimates(pd.DataFrame(table), "hyperbolic", rows="participants", **options)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ({"k": [0.01, 0.07], "unit": ["days", "weeks"]}, {}),
        ({"k": [0.01, 0.07], "Time unit": ["per day", "1/wk"]}, {}),
        ({"k": [0.01, 0.07], "scale": ["Day", "weeks"]}, {"unit_column": "scale"}),
        ({"k (per week)": [0.07, 0.07]}, {}),
        ({"k_per_week": [0.07, 0.07]}, {}),
        ({"rate (1/week)": [0.07, 0.07]}, {"columns": {"k": "rate (1/week)"}}),
        ({"weekly rate": [0.07, 0.07]}, {"columns": {"k": "weekly rate"}}),
    ],
)
def test_stated_unit_is_used_and_conflicting_unit_raises(table, options):
    with pytest.raises(it.InputError, match="Omit unit=, and pass to='days'"):
        convert_rates(table, unit="days", **options)
    converted = convert_rates(table, to="days", **options)
    np.testing.assert_allclose(converted["k"], 0.01)
    np.testing.assert_allclose(it.half_life("hyperbolic", converted), 100)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        *((x, 14) for x in ["k_se", "SE(k)", "sd_k", "se", "k_ci_lower", "high", "k 97.5%"]),
        ("k_var", 98),
        ("ln_k", 2 + log(7)),
        ("log_k_low", 2 + log(7)),
        ("log10_k_high", 2 + np.log10(7)),
        ("ED50", 2 / 7),
        *(
            (x, 2)
            for x in [
                "log_k_se",
                "se_logk",
                "k_p",
                "age_sd",
                "weight",
                "noise_se",
                "n",
                "q1",
                "LL",
                "mode",
            ]
        ),
    ],
)
def test_statistic_columns_convert_with_parameter(header, expected):
    converted = convert_rates({"k": [0.1], header: [2.0]}, unit="days", to="weeks")
    assert converted[header].item() == pytest.approx(expected)


def test_standard_error_of_logarithm_is_renamed():
    converted = convert_rates({"log_k": [-2.0], "se": [0.3]}, unit="days", to="weeks")
    assert converted.iloc[0].to_dict() == pytest.approx({"k": 7 * np.exp(-2), "log_k_se": 0.3})


def test_consistent_log_column_converts_with_parameter():
    converted = convert_rates({"k": [0.1], "log_k": [log(0.1)]}, unit="days", to="weeks")
    assert converted["log_k"].item() == pytest.approx(log(0.7))


@pytest.mark.parametrize("header", ["k_ci", "logk", "k_followup", "se", "k_se"])
def test_unconvertible_column_raises_until_dropped(header):
    table = ESTIMATES.assign(**{header: 0.1})
    with pytest.raises(it.InputError, match=f"drop\\(columns='{header}'\\)"):
        it.convert_estimates(table, to="weeks", **DEFAULT_OPTIONS)
    assert header in it.convert_estimates(table, **DEFAULT_OPTIONS)
    assert "kappa" in it.convert_estimates(
        table.drop(columns=header), to="weeks", **DEFAULT_OPTIONS
    )


def test_fixed_values_and_rows_convert():
    true_values = {"kappa": [0.01, 0.03], "s": 0.8, "acuity": 4}
    choices = it.adjusting_amount("modified_rachlin", true_values, "days", seed=5)
    fit = it.fit(choices, "rachlin", "ml", rule="difference", fixed={"s": 0.8, "acuity": 4})
    expected = fit.participants("weeks")
    converted = it.convert_parameters("rachlin", fit.participants(), to="weeks", money=100)
    pd.testing.assert_frame_equal(converted, expected)
    assert converted.attrs["fixed"] == {"s": 0.8, "acuity": 400, "lapse": 0.01}
    row = it.convert_parameters("rachlin", fit.participants().iloc[0], to="weeks")
    pd.testing.assert_series_equal(row, expected.iloc[0])
    intervals = it.convert_estimates(fit.intervals(), rows="participants", to="weeks")
    np.testing.assert_allclose(intervals["k_low"], fit.intervals("weeks")["low"][:, "k"])
