import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_example_recovers_simulated_parameters(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    namespace = {}
    exec(example, namespace)
    assert namespace["fit"].converged
    assert "per year" in capsys.readouterr().out
    intervals = namespace["fit"].intervals("years", mass=0.999).loc["1"]
    for name, value in namespace["truth"].items():
        assert intervals.loc[name, "low"] < value < intervals.loc[name, "high"]


def test_links_resolve():
    links = re.findall(r'(?:\]\(|src=")([^)#"]+)', README)
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []
