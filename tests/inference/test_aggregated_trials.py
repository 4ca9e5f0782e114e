import numpy as np
import pytest

import intertemporal as it
from intertemporal.inference.aggregated_trials import AggregatedTrials, GroupedTrials
from intertemporal.models import Trials

MODEL = it.models.get_model("modified_rachlin")


def build_padded_cells(delays_later, sizes):
    rng, cell_count = np.random.default_rng(0), sum(sizes)
    trials = Trials.of(
        rng.uniform(10, 90, cell_count),
        rng.choice([0, 1], cell_count),
        np.full(cell_count, 100),
        rng.choice(delays_later, cell_count),
    )
    cells = AggregatedTrials(trials, {"chose_later": np.ones(cell_count)}, np.ones(cell_count))
    return GroupedTrials(cells, np.array(sizes)).pad_groups(slice(None))


@pytest.mark.parametrize("rows", [[0, 1, 2], [2, 2, 0], [True, False, True]])
def test_grouping_by_delays_preserves_predictors(rows):
    cells = build_padded_cells([7, 30, 90], [80, 45, 1])
    grid = cells.group_by_delays()
    assert grid.trials.delay_later.shape == (3, 6, 1)
    kappa = np.array([0.01, 0.1])[:, None, None]
    values = {"kappa": kappa, "s": np.float64(0.8), "noise": np.float64(0.2)}
    np.testing.assert_allclose(
        grid.take(rows).compute_predictor(MODEL, values),
        cells.take(rows).compute_predictor(MODEL, values),
        rtol=1e-12,
    )


def test_cells_with_distinct_delays_are_not_grouped():
    cells = build_padded_cells(np.arange(2, 10_000), [30, 20])
    assert cells.group_by_delays() is cells
