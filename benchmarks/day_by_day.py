"""Book months one morning at a time through `unionjax.plan`: `python -m benchmarks.day_by_day`.

It prints the table of docs/policy.md. The repair of version 0.1 comes from this repository's history.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import jax
import tyro

import unionjax
from benchmarks.commits import exported
from unionjax.agents.episodes import episode_keys
from unionjax.agents.programs.jax_settings import keep_compiled_programs
from unionjax.env import Organisation, make_params
from unionjax.evaluation.ledger import Ledger
from unionjax.evaluation.offices import OFFICES
from unionjax.evaluation.replay import as_it_comes
from unionjax.files.problem import write_problem
from unionjax.files.schedule import read_entries, write_schedule
from unionjax.problem.clock import DAY, to_datetime
from unionjax.problem.decode import decode
from unionjax.problem.generator.office_time import WEEK_DAYS
from unionjax.problem.spec import ProblemSpec

VERSION_0_1 = "1662f23"
MORNING = 6 * 60
_draw = jax.jit(lambda source, key: source.draw(key))


@dataclass(frozen=True)
class Config:
    months: tuple[str, ...] = ("1000", "head-office", "training-centre", "lettings-hall", "300", "branch")
    """Each is a density of generated episodes, or an office from outside the generator."""
    seeds: tuple[int, ...] = (0,)
    """Each makes one log of each kind."""
    agent: str = "auto"
    iterations: int = 300
    """Of each morning's search."""


@dataclass(frozen=True)
class Month:
    """A log as it was booked."""

    ledger: Ledger
    cpu_seconds: float  # of a morning
    advised: int = 0  # the bookings that the agent placed


def log_of(kind: str, seed: int) -> tuple[ProblemSpec, int]:
    """A log in which all of a day's news comes in its morning, and the days of its week."""
    if kind in OFFICES:
        log, week_days = OFFICES[kind].log(seed), 7
    else:
        problem = _draw(make_params(density=int(kind)).source, episode_keys(seed, 1)[0])
        log, week_days = decode(problem, Organisation())[0], WEEK_DAYS

    def morning(minute: int | None) -> int | None:
        return None if minute is None else minute // DAY * DAY + MORNING

    activities = tuple(replace(one, requested=morning(one.requested)) for one in log.activities)
    closures = tuple(replace(one, announced=morning(one.announced)) for one in log.closures)
    return replace(log, activities=activities, closures=closures), week_days


def book(log: ProblemSpec, week_days: int, agent: str, iterations: int) -> Month:
    """With this version's planner."""
    ledger, seconds, advised, previous = Ledger(log, week_days), [], 0, None
    with TemporaryDirectory() as folder:
        for now, known in as_it_comes(log):
            began = time.process_time()
            result = unionjax.plan(known, previous=previous, now=to_datetime(now), iterations=iterations, agent=agent)
            previous = Path(folder, "announced.csv")
            write_schedule(previous, known, result.schedule)
            seconds.append(time.process_time() - began)
            advised += len(result.advised)
            ledger.record(now, result.schedule)
    return Month(ledger, fmean(seconds), advised)


def book_with_0_1(log: ProblemSpec, week_days: int, checkout: Path, iterations: int) -> Month:
    """With the planner whose source is in `checkout`."""
    ledger, mornings = Ledger(log, week_days), [(now, list(known.activity)) for now, known in as_it_comes(log)]
    with TemporaryDirectory() as folder:
        write_problem(log, Path(folder, "log"))
        seconds = subprocess.check_output(
            [sys.executable, "-P", Path(__file__).with_name("day_by_day_0_1.py"), folder, str(iterations)],
            input=json.dumps(mornings),
            text=True,
            env=os.environ | {"PYTHONPATH": str(checkout)},
        )
        for now, _ in mornings:
            entries = read_entries(Path(folder, f"{now}.csv"), log)
            ledger.record(now, {entry.id: entry.booking for entry in entries if entry.booking})
    return Month(ledger, float(seconds) / len(mornings))


def rows(config: Config, checkout: Path) -> Iterator[list[str]]:
    """A row of the table for each kind of month, with its means over the seeds."""
    for kind in config.months:
        logs = [log_of(kind, seed) for seed in config.seeds]
        old = [book_with_0_1(*log, checkout, config.iterations) for log in logs]
        advised = [book(*log, config.agent, config.iterations) for log in logs]
        alone = [book(*log, "none", config.iterations) for log in logs]
        losses = [fmean(month.ledger.loss for month in months) for months in (old, alone, advised)]
        share = fmean(month.advised / len(month.ledger.spec.activities) for month in advised)
        yield [
            kind if kind in OFFICES else f"generated, density {int(kind):,}",
            *(f"{loss:.4f}" for loss in losses),
            *(f"{losses[2] / other - 1:+.0%}" for other in losses[:2]),
            f"{share:.0%}",
            " / ".join(f"{fmean(month.cpu_seconds for month in months):.2f}" for months in (old, alone, advised)),
        ]


def main(config: Config) -> None:
    keep_compiled_programs()
    header = ["Month", "0.1", "No policy", "With it", "Against 0.1", "Against none", "Placed by it", "CPU s a morning"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    with exported(VERSION_0_1) as checkout:
        for row in rows(config, checkout):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(tyro.cli(Config))
