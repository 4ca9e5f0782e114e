import numpy as np
import pandas as pd
import pytest

from intertemporal.data import read_indifference
from intertemporal.errors import InputError

COLUMN_MAP = {"delay": "wait", "indifference": "ip"}


def make_points(values, **columns):
    return pd.DataFrame({"wait": [7, 30], "ip": values, **columns})


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("id,x,y,site\n007,7,0.8,a\n007,30,NA,a\n", "beezdiscounting"),
        ("Title\n\ndel;indiff;site\n7;0,8;a\n30;;a\n", "tempodisco"),
        ("Subject,Delay,Indifference,site\n007,1 week,80%,a\n007,30 days,,a\n", "standard columns"),
    ],
)
def test_layout_detection(tmp_path, text, layout):
    (tmp_path / "007.csv").write_text(text)
    frame = read_indifference(tmp_path / "007.csv", "days")
    expected = {
        "participant": "007",
        "delay": [7.0, 30],
        "indifference": [0.8, np.nan],
        "delay_unit": "days",
        "site": "a",
    }
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))
    assert frame.attrs.items() >= {"delay_unit": "days", "layout": layout, "n_skipped": 0}.items()


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (make_points([0.8, 0.25]), {"amount": 1}),
        (make_points([80, 25]), {"amount": 100}),
        (make_points(["-$800", "-$250"]), {"amount": -1000}),
        (make_points([8, 250], LL=["$10", "$1,000"]), {"columns": COLUMN_MAP | {"amount": "LL"}}),
    ],
)
def test_points_are_scaled_to_fractions(frame, options):
    result = read_indifference(frame, "days", **{"columns": COLUMN_MAP} | options)
    assert result.indifference.tolist() == [0.8, 0.25]


def test_missing_code_becomes_nan():
    result = read_indifference(make_points([80, 999]), "days", COLUMN_MAP, 100, missing=999)
    np.testing.assert_equal(result.indifference.to_numpy(), [0.8, np.nan])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (make_points([0.8, 0.2]), {}, "on what scale"),
        (pd.DataFrame({"x": [1, 2], "y": [1, 80]}), {"columns": None}, "row 1.*on what scale 80"),
        (pd.DataFrame({"x": [1], "y": ["$0.50"]}), {"columns": None}, "on what scale"),
        (make_points([0.8, 0.2]), {"amount": 100}, "fractions already"),
        (make_points([800, 20]), {"amount": 100}, "row 0.*not between 0 and 1.5"),
        (make_points([-80, -20]), {"amount": 100}, "negative for losses"),
        (make_points(["80%", "0.2"]), {}, "no percent sign"),
        (make_points(["$8", "€2"]), {"amount": 10}, "currencies differ"),
        (make_points([8, 2]), {"amount": 0}, "not 0"),
        (make_points([8, 2], wait=[-1, 2]), {"amount": 10}, "-1 is not a delay"),
        (make_points([8, 2]), {"amount": 10, "delay_unit": None}, "no default unit"),
        (make_points([8, 2]), {"columns": None}, "missing columns: delay, indifference"),
    ],
)
def test_invalid_or_ambiguous_points_raise(frame, options, message):
    with pytest.raises(InputError, match=message):
        read_indifference(frame, **{"delay_unit": "days", "columns": COLUMN_MAP} | options)
