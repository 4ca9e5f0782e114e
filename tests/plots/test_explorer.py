import base64
import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jupyter_client.manager import run_kernel

from intertemporal.errors import InputError
from intertemporal.plots import Line, Panel, Slider, explore
from intertemporal.plots.figures import render_png

X = np.linspace(0, 1, 200)
WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"


def build_line_panel(slope, **_):
    return Panel([Line(X, slope * X)], xlim=(0, 1), ylim=(0, 3))


@pytest.mark.parametrize(
    ("slider", "stops"),
    [
        (Slider(-1, 1, steps=5), [-1, -0.5, 0, 0.5, 1]),
        (Slider(0.1, 10, steps=5, log=True), [0.1, 0.316, 1, 3.16, 10]),
        (Slider(0, 1, steps=5, start=0.3), [0, 0.3, 0.5, 0.75, 1]),
        (Slider(0, 1, steps=3, start=0.1), [0, 0.1, 0.5, 1]),
        (Slider(1000, 1001, steps=3), [1000, 1000.5, 1001]),
    ],
)
def test_slider_stops(slider, stops):
    assert slider.stops == stops


def test_integer_slider_has_int_stops():
    assert [type(stop) for stop in Slider(10, 30, steps=3).stops] == [int] * 3


@given(
    st.floats(1e-6, 1e6), st.floats(1.001, 1e4), st.floats(0, 1), st.integers(2, 60), st.booleans()
)
def test_stops_are_increasing_and_include_bounds_and_start(low, ratio, start_fraction, steps, log):
    high = low * ratio
    start = min(high, low + start_fraction * (high - low))
    slider = Slider(low, high, start=start, steps=steps, log=log)
    assert (slider.stops[0], slider.stops[slider.start_index], slider.stops[-1]) == (
        low,
        start,
        high,
    )
    assert all(a < b for a, b in pairwise(slider.stops))


def test_html_deduplicates_repeated_curves():
    def measure_html_size(steps):
        sliders = {"slope": Slider(1, 3), "unused": Slider(0, 1, steps=steps)}
        return len(explore(build_line_panel, alt="A line.", **sliders).to_html())

    assert (
        measure_html_size(22) - measure_html_size(2) < 10 * 11 * 20
    )  # Under 10 bytes a frame; a curve takes about 900.


def test_frame_limit_is_checked_before_evaluating_view():
    with pytest.raises(InputError, match="10,000 combinations"):
        explore(pytest.fail, alt="", a=Slider(0, 1, steps=100), b=Slider(0, 1, steps=100))


def test_embedded_size_limit(monkeypatch):
    monkeypatch.setenv("INTERTEMPORAL_STATIC", "1")
    x = np.linspace(0, 1, 100_000)
    with pytest.raises(InputError, match="fewer points"):
        explore(lambda k: Panel([Line(x, x**k)]), alt="", k=Slider(1, 2))


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: Slider(1, 0), "the lower first"),
        (lambda: Slider(0, 1, log=True), "above zero"),
        (lambda: Slider(0, 1, start=2), "between 0 and 1"),
        (lambda: Slider(0, 1, steps=1), "`steps` must be an integer from 2"),
        (lambda: explore(build_line_panel, alt="", slope=(0, 1)), "Give a Slider"),
        (
            lambda: explore(lambda n: [build_line_panel(1)] * n, alt="", n=Slider(1, 2, steps=2)),
            "same panels",
        ),
    ],
)
def test_invalid_input_error_messages(invalid_call, message):
    with pytest.raises(InputError, match=message):
        invalid_call()


@pytest.fixture(scope="module")
def run_in_kernel():
    """Yield a function that sends `comm_message`, runs `code` in a kernel, and returns replies."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)
        with run_kernel(kernel_name="python3") as client:

            def run_code(code="", comm_message=None):
                if comm_message:
                    client.shell_channel.send(client.session.msg("comm_msg", comm_message))
                messages = []
                request_id = client.execute(code)
                while True:
                    message = client.get_iopub_msg(timeout=60)
                    content = message["content"]
                    assert message["msg_type"] != "error", content
                    is_reply = message["parent_header"].get("msg_id") == request_id
                    if is_reply and content.get("execution_state") == "idle":
                        return messages
                    messages.append(content)

            run_code(
                "import numpy as np; from intertemporal.plots import *; X = np.linspace(0, 1, 200)"
            )
            yield run_code


def list_widget_states(messages):
    return [(m["comm_id"], m["data"]["state"]) for m in messages if "state" in m.get("data", {})]


def get_last_image(messages):
    *_, data = (
        d
        for _, s in list_widget_states(messages)
        for d in re.findall('base64,(.*)"', str(s.get("value")))
    )
    return base64.b64decode(data)


def test_widget_slider_update_and_reset(run_in_kernel):
    initial_messages = run_in_kernel(
        "explore(lambda slope: Panel([Line(X, slope * X)], xlim=(0, 1), ylim=(0, 3)),"
        " alt='A line.', slope=Slider(1, 3, steps=3))"
    )
    assert sum(WIDGET_MIME_TYPE in message.get("data", {}) for message in initial_messages) == 1
    comm_ids = {
        state.get("_model_name"): comm for comm, state in list_widget_states(initial_messages)
    }
    assert get_last_image(initial_messages) == render_png([build_line_panel(2)], dpi=144)

    slider_event = {"method": "update", "state": {"index": 2}}
    update_messages = run_in_kernel(
        comm_message={"comm_id": comm_ids["SelectionSliderModel"], "data": slider_event}
    )
    assert (
        get_last_image(update_messages)
        == render_png([build_line_panel(3)], dpi=144)
        != get_last_image(initial_messages)
    )

    click_event = {"method": "custom", "content": {"event": "click"}}
    assert get_last_image(
        run_in_kernel(comm_message={"comm_id": comm_ids["ButtonModel"], "data": click_event})
    ) == get_last_image(initial_messages)


@pytest.mark.parametrize(
    "code", ["draw(Panel([Line(X, X)]))", "figure = draw(Panel([Line(X, X)]))"]
)
def test_kernel_displays_figure_once(run_in_kernel, code):
    assert sum("image/png" in message.get("data", {}) for message in run_in_kernel(code)) == 1
