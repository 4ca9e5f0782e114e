"""Names that resemble markup or mathematics, in a notebook's HTML and in figure labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.text import Text

import intertemporal as it
from intertemporal.inference.hierarchical.estimator import build_hierarchy

CONDITION = "=<i>$b_$"


@pytest.fixture(scope="module")
def renamed_fit(saved_fits):
    """Return the saved hierarchical fit, with such names for participants and for a level."""
    estimate, setup = saved_fits["hierarchical"]._estimate, saved_fits["hierarchical"]._setup
    frame = estimate.design.choices.frame
    frame = frame.assign(
        participant=frame["participant"].replace({"a": "<b>x</b>", "b": "=1+1", "c": "$a_$"}),
        group=frame["group"].cat.rename_categories({"new": "<b>$a_$"}),
    )
    setup = replace(setup, priors={k: x for k, x in setup.priors.items() if "group" not in k})
    hierarchy = build_hierarchy(setup, setup.build_design(it.Choices(frame, "weeks")))
    renamed = replace(
        estimate,
        design=hierarchy.design,
        population=replace(estimate.population, hierarchy=hierarchy),
        diagnostics=estimate.diagnostics.set_axis(hierarchy.design.groups),
    )
    return it.Fit(renamed, setup)


def test_notebook_html_escapes_names(separate_fit, renamed_fit):
    results = [
        separate_fit,
        separate_fit.summary().table,
        separate_fit.participants(),
        separate_fit.participants().round(2).head(3),
        separate_fit.intervals(),
        separate_fit.half_life(),
        separate_fit.auc(),
        separate_fit.flags,
        separate_fit.diagnostics,
        separate_fit.predictive_check(CONDITION),
        renamed_fit,
        renamed_fit.population(),
    ]
    for value in results:
        page = BeautifulSoup(value._repr_html_(), "html.parser")
        assert not page.select("b, i")
        assert "$a_$" in page.select_one(".tex2jax_ignore.mathjax_ignore").text


def test_escaped_table_retains_units(study):
    table = it.fit(study, "rachlin", "ml").participants()
    assert "mathjax_ignore" in table._repr_html_()
    assert table.attrs["units"]["kappa"] == "per week"
    assert isinstance(table, pd.DataFrame)
    assert np.isfinite(table["kappa"].mean())
    assert "k" not in table


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "plot",
    [
        lambda fit, _: fit.plot("$a_$"),
        lambda fit, _: fit.plot_forest("k"),
        lambda fit, _: fit.plot_predictive_check([CONDITION, "participant"]),
        lambda fit, _: fit.plot_predictive_check(CONDITION),
        lambda _, fit: fit.plot_traces(),
        lambda _, fit: fit.plot_corner("$a_$"),
    ],
)
def test_figure_labels_disable_mathtext(separate_fit, renamed_fit, plot):
    labels = [x for x in plot(separate_fit, renamed_fit).findobj(Text) if "_$" in x.get_text()]
    assert labels
    assert not any(x.get_parse_math() for x in labels)
