"""What fine-tuning on a log gains on a later period of it: `python -m benchmarks.adaptation [--data PROBLEM]`."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import tyro

from benchmarks.offices import office
from unionjax import evaluate
from unionjax.agents.registry import DEFAULT_AGENT
from unionjax.cli import device
from unionjax.cli.eval.tables import markdown
from unionjax.env import Params
from unionjax.files.problem import read_problem, write_problem
from unionjax.problem.generator.resample import make_resampler
from unionjax.problem.spec import Activity, ProblemSpec

WEEKS, PER_WEEK = 32, 210


def split(log: ProblemSpec) -> tuple[ProblemSpec, ProblemSpec]:
    """The activities that must be over by the middle of the log, and those that begin after it."""
    middle = median(activity.earliest for activity in log.activities)

    def period(activities: list[Activity]) -> ProblemSpec:
        names = {activity.id for activity in activities}
        kept = (replace(one, after=tuple(name for name in one.after if name in names)) for one in activities)
        return replace(log, activities=tuple(kept))

    earlier = [activity for activity in log.activities if activity.latest <= middle]
    return period(earlier), period([activity for activity in log.activities if activity.earliest >= middle])


def main(data: Path | None = None, steps: int = 1_000_000, episodes: int = 30, seed: int = 0) -> None:
    """Args:
    data: A log of requests. Default: a synthetic office that the simulator's generator has no part in.
    episodes: Stretches of four weeks, drawn from the later half as those for training are from the earlier.
        They overlap, so the intervals cover the drawing from this log, and not other logs or trainings.
    """
    device.prepare(waits=True)
    earlier, later = split(read_problem(data) if data else office(seed, activities=WEEKS * PER_WEEK, weeks=WEEKS))
    params, options = Params(make_resampler(later)), {"episodes": episodes, "timed": False, "robustness": False}
    with TemporaryDirectory() as scratch:
        log, tuned = Path(scratch, "log"), Path(scratch, "tuned")
        write_problem(earlier, log)
        arguments = "--data", log, "--out", tuned, "--total-steps", steps, "--seed", seed
        subprocess.run([sys.executable, "-m", "unionjax", "train", *map(str, arguments)], check=True)
        agents = {"fine-tuned": tuned} | {name: name for name in (DEFAULT_AGENT, "tuned-rule", "best-fit", "greedy")}
        results = {name: evaluate(agent, params, seed=seed, **options) for name, agent in agents.items()}
    shipped = results[DEFAULT_AGENT]["loss"]
    rows = [
        [name, f"{one['loss']:.3f}", f"{one['loss'].minus(shipped):+.4f}", f"{one['unplaced_rate']:.3f}"]
        for name, one in results.items()
    ]
    print(markdown(["agent", "loss", "minus the shipped weights'", "unplaced"], rows))


if __name__ == "__main__":
    tyro.cli(main)
