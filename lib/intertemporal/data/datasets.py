"""Public studies of intertemporal choice, downloaded on first use and verified by SHA-256."""

import pandas as pd

from intertemporal.data.choices import Choices
from intertemporal.data.downloads import DataUnavailable, Study, fetch_files, load_registry
from intertemporal.data.features import STANDARD_COLUMNS
from intertemporal.data.io.mcq_tables import read_mcq
from intertemporal.data.io.reading import read_choices
from intertemporal.errors import InputError, build_unknown_name_error

__all__ = ["DataUnavailable", "Study", "info", "load", "names", "published_estimates"]

_STUDIES = load_registry()
_XU_EXPERIMENTS = (1, 2)
_VEILLARD_PATH = "data/mcq_wcq_scoring/mcq_{}.csv"


def names() -> list[str]:
    """Return the study names that `load` accepts."""
    return list(_STUDIES)


def info(name: str) -> Study:
    """Return the credit, licence and URL of the study `name`. Cite its authors when you use it."""
    if name not in _STUDIES:
        raise build_unknown_name_error("study", name, _STUDIES)
    return _STUDIES[name]


def load(name: str) -> Choices:
    """Return the choices of the public study `name`, with the authors' other columns.

    - `castrellon2019`: 25 participants, delays in days.
    - `ericson2015`: 940 participants, delays in weeks.
    - `veillard2020`: 385 participants on the MCQ-27, delays in days. Participants are numbered
      from 0 in the order of the file, as in the authors' estimates.
    - `xu2020`: 317 participants, delays in seconds and amounts in cents; `experiment` is 1 or 2.

    Files are downloaded once and cached, or read from the directory that the environment variable
    INTERTEMPORAL_DATA names.

    Raises:
        DataUnavailable: If the files are neither available locally nor downloadable.
    """
    study = info(name)
    readers = {
        "castrellon2019": _load_castrellon,
        "ericson2015": _load_ericson,
        "veillard2020": _load_veillard,
        "xu2020": _load_xu,
    }
    return readers[name](study)


def published_estimates(name: str) -> pd.DataFrame:
    """Return the authors' estimates, indexed by the participants of `load(name)`.

    - `castrellon2019`: the hyperbolic `k`, per day, for each `run`.
    - `veillard2020`: the hierarchical hyperbolic fit. `logk_money` is ln k with k per day, and
      `mcq_percent_predicted` is the fraction of the participant's responses that it predicts.
    - `xu2020`: the hierarchical modified-Rachlin fit, under the authors' column names. `logk` is
      ln κ with κ per second, `logs` is ln s, and `α` is the slope of their choice rule,
      P = 0.01 + 0.98·logistic(α·ΔV), with ΔV in cents.
    """
    study = info(name)
    if name == "castrellon2019":
        runs = load(name).frame[["participant", "run", "k"]].drop_duplicates()
        return runs.set_index("participant")
    if name == "veillard2020":
        table = pd.read_csv(
            fetch_files(study, [_VEILLARD_PATH.format("results")])[0], dtype={"id": str}
        )
        return table.drop(columns="participant_number").set_index("id").rename_axis("participant")
    if name == "xu2020":
        paths = fetch_files(
            study, [f"analysis/EXPERIMENT_{n}_RESULTS.csv" for n in _XU_EXPERIMENTS]
        )
        tables = [pd.read_csv(path, index_col=0, dtype={"PID": str}) for path in paths]
        return _concat_experiments(tables).set_index("PID").rename_axis("participant")
    raise InputError(
        f"The study {name!r} has no estimates. "
        "`name` must be castrellon2019, veillard2020 or xu2020."
    )


def _map_columns(*headers: str | None) -> dict[str, str | None]:
    return dict(zip(STANDARD_COLUMNS, headers, strict=True))


def _load_castrellon(study: Study) -> Choices:
    columns = _map_columns(None, "vS", "dS", "vL", "dL", "choice")
    choices = read_choices(fetch_files(study, list(study.sha256)), "days", columns, later=8)
    frame = choices.frame.drop(columns="file")
    return Choices(frame, "days", layout=choices.layout, coding=choices.coding)


def _load_ericson(study: Study) -> Choices:
    columns = _map_columns("Subject", "X1", "T1", "X2", "T2", "LaterOptionChosen")
    return read_choices(fetch_files(study, ["data/choices.csv"]), "weeks", columns, later=1)


def _load_veillard(study: Study) -> Choices:
    table = pd.read_csv(fetch_files(study, [_VEILLARD_PATH.format("raw_data")])[0])
    # That column is the survey platform's identifier. The authors' `id` is the row index.
    return read_mcq(table.drop(columns="participant_number"))


def _load_xu(study: Study) -> Choices:
    columns = _map_columns("Participant", "RA", "DA", "RB", "DB", "R")
    paths = fetch_files(study, [f"data/processed/EXPERIMENT{n}DATA.csv" for n in _XU_EXPERIMENTS])
    parts = [read_choices(path, "seconds", columns, later=1) for path in paths]
    frames = [part.frame for part in parts]
    # The unnamed first column indexes trials within a participant; `trial` indexes all rows.
    frame = _concat_experiments(frames).rename(columns={"column 1": "participant_trial"})
    return Choices(frame, "seconds", layout=parts[0].layout, coding=parts[0].coding)


def _concat_experiments(tables: list[pd.DataFrame]) -> pd.DataFrame:
    parts = [table.assign(experiment=n) for n, table in zip(_XU_EXPERIMENTS, tables, strict=True)]
    return pd.concat(parts, ignore_index=True)
