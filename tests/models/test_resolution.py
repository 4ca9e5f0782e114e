"""A table of parameters keeps its unit, model, options and fixed values when passed back in."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

import intertemporal as it

TRUE_VALUES = pd.DataFrame(
    {"kappa": [0.01, 0.02, 0.015], "s": [0.7, 1.3, 1], "noise": 0.1}, list("abc")
)
DESIGN = it.designs.experiment_one(seed=0)
CHOICES = it.simulate(DESIGN, "modified_rachlin", TRUE_VALUES, "days", seed=0).to_unit("days")


@pytest.fixture(scope="module")
def fit():
    return it.fit(CHOICES, "rachlin", "ml", link="logit", fixed={"lapse": 0.05})


@pytest.mark.parametrize(
    "options",
    [
        {"link": "logit", "fixed": {"lapse": 0.05}},
        {"rule": "difference", "fixed": {"acuity": 2.0, "s": 0.8}},
        {"utility": "power", "fixed": {"power": 0.7}},
        {"fixed": {"k": 0.02}},
        {"fixed": {"k": 0.02, "s": 0.8}},
    ],
)
@pytest.mark.parametrize("unit", [None, "weeks"])
def test_table_and_row_reproduce_maximum_log_likelihood(options, unit):
    table = it.fit(CHOICES, "rachlin", "ml", **options).participants("years")
    total = it.log_likelihood(CHOICES, "rachlin", table, unit).sum()
    assert total == pytest.approx(table["log_likelihood"].sum())
    row_total = it.log_likelihood(CHOICES.participant("b"), "rachlin", table.loc["b"], unit).sum()
    assert row_total == pytest.approx(table.loc["b", "log_likelihood"])


def test_curves_convert_table_to_requested_unit(fit):
    expected, table = 1 / fit.participants("days")["kappa"], fit.participants("years")
    for model in ("rachlin", "modified_rachlin"):
        np.testing.assert_allclose(it.half_life(model, table[["kappa", "s"]], "days"), expected)
    assert it.discount_factor(
        "rachlin", table.loc["a"], expected["a"], unit="days"
    ) == pytest.approx(0.5)


@pytest.mark.parametrize("task", [it.adjusting_amount, it.adjusting_delay])
def test_adjusting_tasks_use_table_metadata(fit, task):
    days = fit.participants("days")
    explicit_values = {"k": (days["kappa"] ** days["s"]).to_numpy(), "lapse": 0.05}
    explicit_values |= {name: days[name].to_numpy() for name in ("s", "noise")}
    expected = task("rachlin", explicit_values, "days", seed=1, link="logit")
    actual = task("rachlin", fit.participants("years"), "days", seed=1)
    np.testing.assert_array_equal(actual.frame["chose_later"], expected.frame["chose_later"])


@pytest.mark.parametrize("name", ["participants", "estimates"])
def test_exported_table_round_trip(fit, name, tmp_path):
    table = pd.read_csv(fit.export(tmp_path / "table.csv", name, "weeks"))
    expected = fit.participants("days")
    np.testing.assert_allclose(it.half_life("rachlin", table, "days"), 1 / expected["kappa"])
    total = it.log_likelihood(CHOICES, "rachlin", table).sum()
    assert total == pytest.approx(expected["log_likelihood"].sum())


def test_concatenated_units_require_unit_per_row(fit):
    days, years = fit.participants("days").iloc[:1], fit.participants("years").iloc[1:]
    with pytest.raises(it.InputError, match="no longer states its time unit"):
        it.simulate(DESIGN, fit.model, pd.concat([days, years]).assign(**fit.fixed))
    expected = 1 / fit.participants("days")["kappa"]
    for table in (
        pd.concat([days.assign(unit="days"), years.assign(unit="years")]),
        pd.concat([fit.intervals("days").loc[["a"]], fit.intervals("years").loc[["b", "c"]]]),
    ):
        np.testing.assert_allclose(it.half_life("rachlin", table, "days"), expected)


def test_lost_metadata_raises_and_suggested_call_works(fit):
    table = pd.read_csv(StringIO(fit.participants().to_csv()))
    with pytest.raises(it.InputError, match="no longer states its link"):
        it.log_likelihood(CHOICES, "rachlin", table, "days")
    total = it.log_likelihood(CHOICES, fit.model, table.assign(**fit.fixed), "days").sum()
    assert total == pytest.approx(table["log_likelihood"].sum())


def test_conflicting_metadata_raises(fit):
    table = fit.participants()
    with pytest.raises(it.InputError, match="parameters of rachlin"):
        it.half_life("constant_sensitivity", table)
    with pytest.raises(it.InputError, match="different time units"):
        it.half_life("rachlin", table.assign(unit="weeks"))
    with pytest.raises(it.InputError, match="column with time in days"):
        it.half_life("rachlin", dict(table[["kappa", "s"]].items()), "weeks")
    with pytest.raises(it.InputError, match="link='logit'"):
        it.choice_probability(CHOICES, "rachlin", table, link="probit")
    table.attrs["link"] = "probit"
    assert it.choice_probability(CHOICES, "rachlin", table, link="probit").shape == (len(CHOICES),)


def test_table_without_metadata_defaults_to_unit_of_choices():
    table = TRUE_VALUES.assign(lapse=0.01).rename_axis("participant")
    np.testing.assert_array_equal(
        it.choice_probability(CHOICES, "modified_rachlin", table),
        it.choice_probability(CHOICES, "modified_rachlin", table, "days"),
    )
