import re
from dataclasses import fields
from pathlib import Path

from unionjax.env import Metrics, Observation, Weights
from unionjax.problem.scenarios import SCENARIOS

MANUAL = (Path(__file__).parents[2] / "docs" / "environment.md").read_text(encoding="utf-8")


def test_the_snippets_run_in_order(capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)), {})
    assert 0 < float(capsys.readouterr().out) < 0.5


def test_every_field_weight_metric_and_scenario_is_described():
    names = [*(field.name for record in (Observation, Weights, Metrics) for field in fields(record)), *SCENARIOS]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []
