"""Write the saved fits of a new format version, from simulated data. Old ones are never changed."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import intertemporal as it
from intertemporal.models import CATALOGUE, get_model
from intertemporal.serialization import declarations, format_keys

output_directory = Path(__file__).parent / f"version-{format_keys.VERSION}"
output_directory.mkdir()

design = it.designs.crossed([(0, 4), (0, 26), (4, 12)], range(25, 50, 3), 50, unit="weeks", seed=1)
parameters = pd.DataFrame({"k": np.geomspace(0.01, 0.08, 6), "noise": 0.15}, list("abcdef"))
frame = it.simulate(design, "hyperbolic", parameters, seed=1).frame
frame["source"] = "simulated"
frame["group"] = pd.Categorical(np.where(frame["participant"] < "d", "old", "new"), ["old", "new"])
frame["position"] = frame.groupby("participant").cumcount()
frame["day"] = pd.Timestamp("2020-02-29", tz="UTC")
frame.loc[3, "chose_later"] = np.nan
choices = it.Choices(frame, "weeks", layout="standard")

with warnings.catch_warnings(action="ignore", category=it.FitWarning):
    fits = {
        "ml": it.fit(choices, "rachlin", "ml", rule="difference", link="logit", seed=1),
        "emcee": it.fit(choices.participant("c"), "noisy_coding", fixed={"psi": 1}, seed=1),
        "hierarchical": it.fit(
            choices,
            "hyperbolic",
            formulas={"k": "~ group + position"},
            priors={"noise": it.Prior(-2, 1), "log_k:position": it.Prior(0, 0.02)},
            max_steps=200,
            seed=1,
        ),
    }
expected = {}
for method, fit in fits.items():
    fit.save(output_directory / f"{method}.nc", columns=fit.choices.frame.columns)
    expected[method] = {
        "participants": fit.participants("days").to_dict("list"),
        "p_later": fit.choice_probabilities()[:10].tolist(),
        "converged": fit.converged,
    }
tables = {method: fit.intervals() for method, fit in fits.items()}
tables["hierarchical"] = fits["hierarchical"].population()
intervals = {
    name: x[["estimate", "low", "high"]].to_numpy(float).tolist() for name, x in tables.items()
}
(output_directory / "intervals.json").write_text(json.dumps(intervals) + "\n")
contrast = fits["hierarchical"].contrast({"group": "new"}, {"group": "old"})
expected["hierarchical"]["ratio"] = contrast.loc[("k", "ratio"), "estimate"]

# Every model and option must stay restorable too, though no file of theirs is kept.
models = [*CATALOGUE.values(), get_model("hyperbolic", "difference", "logit", "power")]
expected["models"] = []
for model in models:
    values = {p.name: 0.2 / (i + 1) for i, p in enumerate(model.all_parameters)}
    values |= {c.name: 1.0 for c in model.constants if c.name == "reference_amount"}
    probabilities = it.choice_probability(design, model, values)[:6].tolist()
    expected["models"].append([declarations.encode_model(model), values, probabilities])
expected["questions"] = design.frame.iloc[:6, 1:5].to_dict("list")
(output_directory / "expected.json").write_text(json.dumps(expected) + "\n")
