import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.evaluation.small import DENSITY
from unionjax.agents import checkpoint, registry
from unionjax.agents.config import Config, Run
from unionjax.agents.registry import SHIPPED
from unionjax.cli import main
from unionjax.files.problem import read_problem
from unionjax.files.schedule import read_schedule
from unionjax.planner.check import violations

pytestmark = pytest.mark.usefixtures("quick_compilation")

SMALL = ("--density", DENSITY, "--episodes", 2)
METRICS = {"loss", "conflict_rate", "unplaced_rate", "utilization", "stability", "balance", "robustness"}
METRICS |= {"decision_seconds", "response_seconds", "episode_seconds"}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """`unionjax eval` in an empty folder, with no shipped network: its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "SHIPPED", tmp_path / "shipped")
    return lambda *arguments: (main(["eval", *map(str, arguments)]), *capsys.readouterr())


def office(folder, *activities):
    (folder / "office").mkdir()
    (folder / "office/resources.csv").write_text("id,kind,capacity\nHall,venue,50")
    (folder / "office/activities.csv").write_text("\n".join(["id,duration,earliest,latest,attendees", *activities]))
    return "office"


def booked(path, problem):
    return {name: booking for name, booking in read_schedule(path, problem).items() if booking}


def results(path):
    return {row["agent"]: row for row in json.loads(path.read_text(), parse_constant=pytest.fail)}


def test_every_agent_that_needs_no_training_is_compared_reported_and_exported(run, tmp_path):
    status, output, _ = run(*SMALL, "--json", "new/results.json", "--export", "first")
    rows, problem = results(tmp_path / "new/results.json"), read_problem("first")
    assert (status, list(rows), len(problem.activities)) == (0, list(registry.RULES), DENSITY)
    for name, row in rows.items():
        metrics = row.pop("metrics")
        assert row == {"agent": name, "scenario": "mixed", "density": DENSITY, "episodes": 2}
        assert all(metrics[metric].keys() == {"mean", "ci95", "values"} for metric in METRICS)
        assert all(len(metrics[metric]["values"]) == 2 for metric in METRICS)
        assert output.count(f"{metrics['loss']['mean']:.3f} ± {metrics['loss']['ci95']:.3f}") >= 2
        schedule = booked(tmp_path / f"first/{name}.csv", problem)
        assert violations(problem, schedule) == []
        assert 1 - len(schedule) / DENSITY == pytest.approx(metrics["unplaced_rate"]["values"][0])


def test_an_export_may_be_added_to_but_never_replaces_another_problem(run, tmp_path):
    for agent in ("greedy", "random"):
        assert run(*SMALL, "--agents", agent, "--export", "first")[0] == 0
    before = {path.name: path.read_bytes() for path in (tmp_path / "first").iterdir()}
    assert {"greedy.csv", "random.csv"} < before.keys()
    status, _, errors = run(*SMALL, "--agents", "greedy", "--export", "first", "--seed", 1)
    assert (status, "holds another problem" in errors) == (2, True)
    assert {path.name: path.read_bytes() for path in (tmp_path / "first").iterdir()} == before


@pytest.mark.parametrize(
    ("activities", "unplaced"),
    [
        pytest.param([f"{name},60,2027-03-08 09:00,2027-03-08 11:00,9" for name in "abc"], 1 / 3, id="one venue"),
        pytest.param(["a,60,2027-03-08 09:00,2027-03-08 11:00,900"], 1, id="nothing placeable"),
        pytest.param([], 0, id="an empty table"),
    ],
)
def test_a_problem_from_files_is_replayed_once(run, tmp_path, activities, unplaced):
    arguments = "--data", office(tmp_path, *activities), "--agents", "best-fit", "--json", "r.json", "--export", "out"
    assert run(*arguments)[0] == 0
    row = results(tmp_path / "r.json")["best-fit"]
    assert (row["scenario"], row["density"], row["episodes"]) == ("office", len(activities), 1)
    assert row["metrics"]["unplaced_rate"]["values"] == [pytest.approx(unplaced)]
    assert row["metrics"]["loss"]["ci95"] is None
    schedule = booked(tmp_path / "out/best-fit.csv", read_problem("office"))
    assert len(schedule) == round((1 - unplaced) * len(activities))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--agents", "gredy"], "Did you mean greedy?"),
        (["--agents", "lstm-ppo"], "Train it with: unionjax train --agent lstm-ppo"),
        (["--density", -5], "density"),
        (["--density", 0], "density"),
        (["--density"], "at least one value"),
        (["--scenario", "mixt"], "unknown scenario 'mixt'"),
        (["--episodes", 0], "episodes must be at least 1"),
        (["--seed", 2**70], "the seed must be from 0"),
        (["--checkpoint", "nowhere"], "no checkpoint in nowhere"),
        (["--json", "."], "is a folder"),
        (["--data", "nowhere"], "nowhere"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, tmp_path, arguments, message):
    status, output, errors = run("--export", "out", *arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert list(tmp_path.iterdir()) == []


def test_a_wrong_cell_is_named(run, tmp_path):
    status, _, errors = run("--data", office(tmp_path, "a,long,2027-03-08,2027-03-08,9"))
    assert status == 2
    assert all(word in errors for word in ("activities.csv", "2", "duration", "long"))


def test_a_damaged_checkpoint_gets_one_line_from_the_whole_process(tmp_path):
    checkpoint.save(tmp_path, Run(Config(), 0), 1, 1, {name: np.random.default_rng(0).random(9999) for name in "abc"})
    os.truncate(max(tmp_path.rglob("d/*"), key=os.path.getsize), 10)
    command = [sys.executable, "-m", "unionjax", "eval", "--checkpoint", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "is damaged" in done.stderr


def test_weights_cut_short_get_one_line_even_from_reads_that_fail_late(tmp_path):
    folder = shutil.copytree(SHIPPED / "transformer-ppo", tmp_path / "run")
    os.truncate(max(folder.rglob("*"), key=lambda path: path.stat().st_size), 1000)
    ended = subprocess.run([sys.executable, "-m", "unionjax", "eval", "--checkpoint", folder], capture_output=True)
    assert ended.returncode == 2
    assert [b"is damaged" in line for line in ended.stderr.splitlines()] == [True]
