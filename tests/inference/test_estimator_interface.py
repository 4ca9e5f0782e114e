"""Keyed groups, and an estimator that is added without changing any other package."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import intertemporal as it
from intertemporal.inference.aggregated_trials import group_trials
from intertemporal.inference.estimator import Estimator
from intertemporal.inference.posterior import Posterior
from intertemporal.inference.registry import ESTIMATORS
from intertemporal.inference.setup import build_setup
from intertemporal.parallel.runner import Runner

DESIGN = it.designs.crossed(
    [(0, 4), (0, 26)], range(20, 50), 50, participants=2, unit="weeks", seed=1
)


def simulate_session(session, k):
    choices = it.simulate(DESIGN, "hyperbolic", {"k": k, "noise": 0.2}, seed=session)
    return choices.frame.assign(session=session)


@pytest.mark.parametrize("method", ["ml", "emcee"])
def test_groups_keyed_by_session_equal_separate_fits(method):
    frame = pd.concat([simulate_session(1, 0.01), simulate_session(2, 0.05)])
    choices = it.Choices(frame, "weeks")
    setup = build_setup(choices, it.models.get_model("hyperbolic"), method, 1)
    design = replace(setup.build_design(choices), group_columns=("participant", "session"))
    keyed = it.Fit(setup.estimator.fit(setup, design, design.read_responses(), Runner()), setup)

    renamed = frame.assign(participant=frame["participant"] + "/" + frame["session"].astype(str))
    expected = it.fit(it.Choices(renamed, "weeks"), "hyperbolic", method, seed=1)
    assert keyed.participants().index.tolist() == [("1", 1), ("2", 1), ("1", 2), ("2", 2)]
    assert keyed.intervals().index.names == ["participant", "session", "parameter"]
    np.testing.assert_array_equal(keyed.intervals()["low"], expected.intervals()["low"])


class ResampledPosterior(Posterior):
    method = "importance"


class ImportanceEstimator(Estimator):
    """Resample draws from the prior in proportion to their likelihood."""

    name, title, estimate_types = "importance", "importance sampling", (ResampledPosterior,)

    def fit(self, setup, design, responses, runner):
        candidates = self.sample_prior(setup, design, 50_000).draws[0]
        rng, draws = np.random.default_rng(setup.seed), []
        for group, cells in enumerate(group_trials(design, responses).split_groups()):
            point = list(candidates[:, group].T[..., None])
            values = design.space.values(point, *(size[group] for size in design.scale))
            weights = np.exp(cells.compute_log_density(design.model, values) @ cells.count)
            draws.append(rng.choice(candidates[:, group], 2000, p=weights / weights.sum()))
        return ResampledPosterior(
            design=design,
            responses=responses,
            draws=np.stack(draws, axis=1)[None],
            seed=setup.seed,
            diagnostics=pd.DataFrame({"trouble": ""}, design.groups),
            identifiability_flags=np.full(candidates.shape[1:], ""),
        )


def test_registered_estimator_supports_tables_comparison_saving_and_report(monkeypatch, tmp_path):
    monkeypatch.setitem(ESTIMATORS, "importance", ImportanceEstimator())
    choices = it.Choices(simulate_session(1, 0.02), "weeks")
    fit, reference = (
        it.fit(choices, "hyperbolic", method, fixed={"lapse": 0.01}, seed=1)
        for method in ("importance", "emcee")
    )
    np.testing.assert_allclose(fit.participants(), reference.participants(), rtol=0.1)
    assert abs(it.compare(fit, reference)["elpd_diff"]).max() < 1
    fit.save(tmp_path / "fit.nc")
    assert repr(it.load_fit(tmp_path / "fit.nc")) == repr(fit)
    assert "fitted separately by importance sampling" in fit.report(tmp_path / "x.html").read_text()
