"""`unionjax train`. Three tests compile a training on the real environment, and the others use the probe or none."""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version

import jax
import pytest

from tests.agents.child import logged, train
from unionjax import load_agent
from unionjax.agents import checkpoint
from unionjax.agents.config import PRESETS
from unionjax.cli import main
from unionjax.cli.train import parse
from unionjax.env import VERSION
from unionjax.files import problem
from unionjax.planner.example import write_example
from unionjax.problem.generator.organisation import Organisation


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_short_training_improves_on_the_untrained_policy_and_shows_it(tmp_path, capsys):
    (tmp_path / "runs/mlp-ppo-1").mkdir(parents=True)
    sizes = [
        "--total-steps",
        "16000",
        "--num-envs",
        "8",
        "--rollout",
        "16",
        "--evaluations",
        "2",
        "--eval-episodes",
        "2",
    ]
    assert main(["train", "--agent", "mlp-ppo", "--no-variety", *sizes]) == 0
    output, lines = capsys.readouterr().out, logged(tmp_path / "runs/mlp-ppo-2")
    first, _, last = (line for line in lines if line["eval_loss"] is not None)
    assert (first, last) == (lines[0], lines[-1])
    assert last["eval_loss"] < 0.9 * first["eval_loss"]
    assert last["best_fit_loss"] == first["best_fit_loss"] < first["eval_loss"]

    assert output.startswith("Device: ")
    assert "Note: that is only about 125 updates" in output
    assert f"eval loss {last['eval_loss']:.4f} (best-fit {last['best_fit_loss']:.4f})" in output
    assert output.endswith("unionjax eval --checkpoint runs/mlp-ppo-2\n")


def test_the_studys_preset_trains_for_an_organisation_and_records_it(tmp_path):
    (tmp_path / "office.json").write_text('{"seats": [200], "weeks": 1}')
    sizes = ["--density", "2", "--num-envs", "2", "--rollout", "16", "--minibatch", "16", "--total-steps", "60"]
    assert main(["train", "--preset", "paper", "--organisation", "office.json", "--out", "run", *sizes]) == 0
    assert sum(line["episodes"] for line in logged(tmp_path / "run")) >= 1
    assert max(line["minibatches"] for line in logged(tmp_path / "run")) == 8  # four epochs of two

    config = checkpoint.load(tmp_path / "run").run.config
    assert (config.organisation, config.day_critic) == (Organisation(seats=(200,), weeks=1), False)
    assert parse(["--out", "run", "--resume"], None).config == config
    assert load_agent("run").network.value_head.__name__ == "ValueHead"
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert (record["seed"], record["versions"]) == (0, {"environment": VERSION, "unionjax": version("unionjax")})


def test_fine_tuning_starts_from_the_shipped_weights_and_trains_on_the_log(tmp_path, monkeypatch, capsys):
    write_example(tmp_path / "log.xlsx", now=0)
    log = replace(problem.read_problem(tmp_path / "log.xlsx"), notes=("a column was left unread.",))
    monkeypatch.setattr(problem, "read_problem", lambda path: log)
    sizes = ["--num-envs", "1", "--rollout", "32", "--total-steps", "150", "--learning-rate", "1e-6"]
    assert main(["train", "--data", "log.xlsx", "--out", "tuned", *sizes]) == 0
    assert "Note: a column was left unread.\n" in capsys.readouterr().out
    tuned, shipped = (jax.tree.leaves(load_agent(agent).variables) for agent in ("tuned", "transformer-ppo"))
    assert 0 < max(abs(new - old).max() for new, old in zip(tuned, shipped, strict=True)) < 0.1
    assert sum(line["episodes"] for line in logged(tmp_path / "tuned")) >= 1  # a generated one takes 1,000 steps


def test_a_preset_gives_the_defaults_and_options_change_them():
    paper = PRESETS["paper"]
    expected = replace(paper, num_envs=4, settings=replace(paper.settings, clip=0.1))
    assert parse(["--preset", "paper", "--num-envs", "4", "--clip", "0.1"], None).config == expected


def test_a_presets_settings_are_no_options_and_so_are_not_refused():
    assert parse(["--preset", "paper", "--agent", "dqn"], None).config.agent == "dqn"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--agent", "greedy"], "not an agent that learns"),
        (["--density", "-5"], "density must be at least 1"),
        (["--scenario", "mixt"], "unknown scenario"),
        (["--num-envs", "0"], "num-envs must be at least 1"),
        (["--num-envs", "4", "--rollout", "10", "--minibatch", "35"], "use --minibatch 40"),
        (["--learning-rate", "nan"], "learning-rate must be from 0"),
        (["--gamma", "1.5"], "gamma must be from 0 to 1"),
        (["--seed", "-1"], "the seed must be from 0"),
        (["--evaluations", "-1"], "evaluations must be at least 0"),
        (["--agent", "dqn", "--clip", "0.2"], "--clip does nothing for dqn"),
        (["--target_rate=0.5"], "--target_rate does nothing for transformer-ppo"),
        (["--agent", "mlp-ppo", "--no-residual"], "--no-residual does nothing for mlp-ppo"),
        (["--preset", "paper", "--critic-stride", "2"], "does nothing for transformer-ppo with the study's critic"),
        (["--data", "log.xlsx", "--density", "300"], "--density does nothing with --data"),
        (["--organisation", "none.json"], "none.json"),
        (["--out", "runs/[a]/b"], "its path holds '['"),
        (["--resume"], "--resume needs"),
        (["--resume", "--out", "nowhere"], "there is no training to resume in nowhere"),
        (["--processes", "2", "--out", "run"], "needs --coordinator"),
        (["--coordinator", "127.0.0.1:7070", "--out", "run"], "needs --processes"),
        (["--process-id", "2"], "no process 2 of 1"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(tmp_path, capsys, arguments, message):
    with pytest.raises(SystemExit, match=r"^2$"):
        sys.exit(main(["train", *arguments]))
    assert message in " ".join(capsys.readouterr().err.split())
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_cannot_be_written_is_named_before_any_training(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert train("--out", "file/run") == 2
    assert capsys.readouterr().err == "error: cannot write to file/run: Not a directory. Check --out\n"


@pytest.mark.parametrize("name", ["run.json", "metrics.jsonl", ".lock", "checkpoints/1"])
def test_a_file_that_no_training_wrote_is_left_alone(tmp_path, capsys, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"mine": 1}')
    assert train("--out", ".") == 2
    assert "choose another --out" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_training_loads_none_of_the_planners_libraries():
    code = "import sys, unionjax.cli.train, unionjax.cli.device, unionjax.agents.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"unionjax.planner", "ortools", "openpyxl", "xlsxwriter", "icalendar", "matplotlib"} & set(loaded)


@pytest.mark.parametrize("command", ["train", "eval"])
def test_help_does_not_wait_for_jax(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "unionjax", command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "--density" in done.stdout
    assert " jax\n" not in done.stderr
