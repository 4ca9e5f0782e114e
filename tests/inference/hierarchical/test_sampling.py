import numpy as np
import pandas as pd
import pytest

import intertemporal as it

# Posterior (mean, sd) from benchmarks/peers in Stan: 4 chains of 1,500 draws at adapt_delta 0.95.
STAN_MOMENTS = {
    "mean log_alpha": (-0.6665, 0.5657),
    "mean log_nu": (0.1569, 0.1767),
    "mean log_sigma": (0.5236, 0.2089),
    "mean log_psi": (-4.398, 0.7689),
    "sd log_alpha": (1.4255, 0.5287),
    "sd log_nu": (0.5044, 0.1478),
    "sd log_sigma": (0.6657, 0.1961),
    "sd log_psi": (0.8479, 0.6955),
    "corr log_alpha log_nu": (-0.0076, 0.3347),
    "corr log_alpha log_sigma": (0.2368, 0.2936),
    "corr log_alpha log_psi": (-0.1126, 0.3728),
    "corr log_nu log_sigma": (0.3303, 0.2668),
    "corr log_nu log_psi": (0.0894, 0.3679),
    "corr log_sigma log_psi": (0.0602, 0.3728),
}


def test_castrellon_agrees_with_stan(load_study):
    fit = it.fit(load_study("castrellon2019"), "noisy_coding", fixed={"lapse": 0}, seed=1)
    assert fit.converged
    posterior = fit.to_arviz("years").posterior
    for name, (mean, sd) in STAN_MOMENTS.items():
        kind, *terms = name.split()
        draws = posterior[f"population_{kind}"].sel(
            dict(zip(["parameter", "parameter_2"], terms, strict=False))
        )
        assert abs(draws.mean() - mean) < 0.25 * sd, name
        assert float(draws.std()) == pytest.approx(sd, rel=0.2), name


def test_lapses_do_not_inflate_coding_noise():
    rng = np.random.default_rng(0)
    log_parameters = rng.normal([-1, -0.6, -0.35, -3.8], [1, 0.45, 0.4, 0.9], (50, 4))
    truth = pd.DataFrame(np.exp(log_parameters), range(1, 51), ["alpha", "nu", "sigma", "psi"])
    frame = it.simulate(it.designs.experiment_one(50, 0), "noisy_coding", truth, "years", 0).frame
    is_lapse = rng.random(len(frame)) < 0.02
    choices = it.Choices(frame.assign(chose_later=abs(frame["chose_later"] - is_lapse)), "weeks")
    fit = it.fit(choices, "noisy_coding", seed=0)
    table = fit.population(mass=0.99)
    assert fit.converged
    assert (
        table.loc["mean log_nu", "low"]
        < log_parameters[:, 1].mean()
        < table.loc["mean log_nu", "high"]
    )
    assert table.loc["lapse", "low"] < is_lapse.mean() < table.loc["lapse", "high"]
