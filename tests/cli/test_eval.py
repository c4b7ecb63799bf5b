import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest

from tests.evaluation.small import DENSITY
from unionjax.agents import checkpoint, registry
from unionjax.agents.config import Config, Run
from unionjax.agents.registry import SHIPPED
from unionjax.cli import main
from unionjax.env import VERSION
from unionjax.evaluation import suite
from unionjax.evaluation.offices import OFFICES
from unionjax.files.problem import read_problem
from unionjax.files.schedule import read_schedule
from unionjax.planner.check import violations

SMALL = ("--density", DENSITY, "--episodes", 2)
METRICS = {"loss", "conflict_rate", "unplaced_rate", "utilization", "stability", "balance", "robustness"}
METRICS |= {"decision_seconds", "response_seconds", "episode_seconds"}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """`unionjax eval` in an empty folder: its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)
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


def test_every_rule_is_compared_reported_and_exported(run, tmp_path):
    status, output, _ = run(*SMALL, "--agents", *registry.RULES, "--json", "new/results.json", "--export", "first")
    rows, problem = results(tmp_path / "new/results.json"), read_problem("first")
    assert (status, list(rows), len(problem.activities)) == (0, list(registry.RULES), DENSITY)
    for name, row in rows.items():
        metrics = row.pop("metrics")
        labels = {"agent": name, "scenario": "mixed", "density": DENSITY, "episodes": 2, "seed": 0}
        assert row.items() >= (labels | {"env_version": VERSION, "package_version": version("unionjax")}).items()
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
        (["--agents", "lstm-no-memory"], "Did you mean lstm-ppo-no-memory?"),
        (["--suite"], "--suite takes no --export"),
        (["--organisation", "nowhere.json"], "nowhere.json"),
        (["--organisation", "a.json", "--data", "office"], "--data takes no --organisation"),
        (["--density", 100, "--data", "office"], "--data takes no --density"),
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
    status, output, errors = run("--export", "out", "--agents", "greedy", *arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert list(tmp_path.iterdir()) == []


def test_results_replace_earlier_results_but_no_file_of_the_users(run, tmp_path):
    (tmp_path / "first").mkdir()
    for name, option, target in (("mine.json", "--json", "mine.json"), ("first/greedy.csv", "--export", "first")):
        (tmp_path / name).write_text('[{"agent": "007"}]')
        status, _, errors = run(*SMALL, "--agents", "greedy", option, target)
        assert (status, (tmp_path / name).read_text()) == (2, '[{"agent": "007"}]')
        assert f"choose another {option}" in errors
    assert [path.name for path in (tmp_path / "first").iterdir()] == ["greedy.csv"]
    assert [run(*SMALL, "--agents", agent, "--json", "r.json")[0] for agent in ("greedy", "random")] == [0, 0]
    assert list(results(tmp_path / "r.json")) == ["random"]


def test_what_was_left_unread_in_a_problem_is_printed(run, tmp_path):
    name = office(tmp_path, "a,60,2027-03-08 09:00,2027-03-08 11:00,900")
    (tmp_path / "office/holidays.csv").write_text("resource,start,end\nHall,2027-03-08,2027-03-09")
    (note,) = read_problem(name).notes
    assert f"Note: {note}" in run("--data", name, "--agents", "greedy")[1]


def test_episodes_are_generated_for_the_given_organisation(run, tmp_path):
    (tmp_path / "small.json").write_text('{"seats": [9, 9, 9, 9, 9, 9, 9, 9, 9, 9]}')  # in the usual shapes
    assert (
        run(*SMALL, "--agents", "greedy", "--organisation", "small.json", "--json", "r.json", "--export", "x")[0] == 0
    )
    row = results(tmp_path / "r.json")["greedy"]
    assert row["organisation"]["seats"] == [9] * 10
    assert {room.capacity for room in read_problem("x").resources if room.kind == "venue"} == {9, 18}


def test_the_suite_ends_with_each_agents_mean_over_its_cases(run, tmp_path, monkeypatch):
    smaller = {"DENSITY": DENSITY, "DENSITIES": [30], "STABILITY": ["crossing"], "SIZES": [1]}
    for name, value in (smaller | {"OFFICES": {"branch": OFFICES["branch"]}}).items():
        monkeypatch.setattr(suite, name, value)
    status, output, _ = run("--suite", "--agents", "random", "greedy", "--episodes", 2, "--json", "r.json")
    rows = json.loads((tmp_path / "r.json").read_text())
    losses = {row["case"]: row["metrics"]["loss"]["values"] for row in rows if row["agent"] == "greedy"}
    assert (status, list(losses)) == (0, ["density 30", "crossing", "size 1", "branch", "suite"])
    overall = losses.pop("suite")
    assert overall == pytest.approx(np.mean(list(losses.values()), 0))
    assert losses["branch"][0] != losses["branch"][1]
    assert output.splitlines()[-2].startswith(f"| greedy | {np.mean(overall):.4f} ± ")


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
