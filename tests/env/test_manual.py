import re
from dataclasses import fields

import pytest

from tests.manual import page, snippets
from unionjax import env
from unionjax.env import Metrics, Observation, Weights
from unionjax.env.observation import FEATURE_NAMES

MANUAL = "docs/environment.md"


def test_the_snippets_run_in_order(capsys):
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", page(MANUAL), re.DOTALL):
        exec(snippet, names)
    assert 0 < float(capsys.readouterr().out) < 0.5


def test_the_readmes_rollout_plays_four_different_episodes():
    exec(snippets("README.md"), names := {})
    returns = names["returns"].tolist()
    assert len(set(returns)) == 4
    assert all(-600 < value < -150 for value in returns)


def test_every_function_field_weight_and_metric_is_described():
    names = [field.name for record in (Observation, Weights, Metrics) for field in fields(record)]
    names += [name for name in env.__all__ if name.islower()]
    assert [name for name in names if not re.search(rf"`{name}[`(]", page(MANUAL))] == []


@pytest.mark.parametrize("field", FEATURE_NAMES)
def test_the_tables_of_features_name_each_feature_and_no_other(field):
    section = page("docs/features.md").partition(f"\n## `{field}`\n")[2].partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(FEATURE_NAMES[field])
