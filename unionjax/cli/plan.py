"""`unionjax plan`: make or repair a schedule."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tyro

from unionjax.cli.office import CalendarOptions, counted, say
from unionjax.errors import InputError

if TYPE_CHECKING:
    from unionjax.planner.result import Plan
    from unionjax.planner.solve import Progress

PIN_UNPLACED = 1
SECONDS, EXAMPLE_SECONDS = 30, 2
EXAMPLE = "example.xlsx"
_UNPLACED_SHOWN = 10
_SECONDS_BETWEEN_LINES = 5


@dataclass(frozen=True, kw_only=True)
class Options(CalendarOptions):
    """Make a schedule, or repair one. Exits with 1 if a pinned activity is unplaced, and 2 on bad input."""

    problem: Annotated[tyro.conf.Positional[Path | None], tyro.conf.arg(metavar="PROBLEM")] = None
    """A folder of CSV files, or a workbook."""
    out: Annotated[Path, tyro.conf.arg(metavar="DIR")]
    """Where to write the schedule, its calendar, timeline and changes."""
    example: tyro.conf.FlagCreatePairsOff[bool] = False
    """Plan a small built-in office, and leave its workbook in DIR to edit."""
    previous: Annotated[Path | None, tyro.conf.arg(metavar="SCHEDULE")] = None
    """The schedule, CSV or XLSX, that people have been told of. It changes as little as possible."""
    now: Annotated[str, tyro.conf.arg(metavar="TIME")] = "now"
    """Nothing new is put before this time, and what started before it stays."""
    seconds: Annotated[float | None, tyro.conf.arg(metavar="S", help_behavior_hint=f"(default: {SECONDS})")] = None
    """The longest that the search may take. Ctrl-C ends it and keeps the best plan so far."""
    seed: int = 0
    """With --iterations, it makes the plan repeatable."""
    iterations: Annotated[int | None, tyro.conf.arg(metavar="N")] = None
    """A budget of search steps, in place of the clock."""


def run(options: Options) -> int:
    if options.example == (options.problem is not None):
        raise InputError("name one thing to plan: a folder or a workbook, or --example.")
    from unionjax.planner.api import plan

    problem = options.problem or _example(options)
    seconds = (EXAMPLE_SECONDS if options.example else SECONDS) if options.seconds is None else options.seconds
    with _progress(seconds if options.iterations is None else None) as progress:
        result = plan(
            problem,
            options.out,
            previous=options.previous,
            now=options.now,
            seconds=seconds,
            seed=options.seed,
            iterations=options.iterations,
            busy=options.calendars(),
            timezone=options.timezone,
            progress=progress,
        )
    for line in _report(result, repaired=options.previous is not None):
        say(line)
    if options.example:
        again = ["unionjax", "plan", problem, "--out", options.out, "--previous", result.files[0]]
        say(f"The office is in {problem}. Edit it, then repair the plan with:")
        say(f"  {shlex.join(map(str, again))}")
    return PIN_UNPLACED if result.unplaced_pins else 0


def _example(options: Options) -> Path:
    """The example's workbook. One that is there already may hold someone's edits, so it is planned as it is."""
    from unionjax.files.ics import find_zone
    from unionjax.planner.example import write_example
    from unionjax.planner.inputs import minute_now

    path = options.out / EXAMPLE
    if path.exists():
        say(f"Planning {path} as it is. Delete it for a fresh example.")
    else:
        write_example(path, minute_now(options.now, find_zone(options.timezone)))
    return path


@contextmanager
def _progress(seconds: float | None) -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal, and a line every few seconds in a log."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.SpinnerColumn(), "{task.description}", progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, next_line = bar.add_task("Planning", total=seconds), 0.0

        def show(state: "Progress") -> None:
            nonlocal next_line
            text = f"Searching: {state.unplaced:,} unplaced, weight {state.unplaced_weight:,}"
            bar.update(task, description=f"{text} (Ctrl-C keeps the best)", completed=state.seconds)
            if not console.is_terminal and state.seconds >= next_line:
                console.out(f"{text}, after {state.seconds:.0f} s")
                next_line = state.seconds + _SECONDS_BETWEEN_LINES

        yield show


def _report(plan: "Plan", *, repaired: bool) -> Iterator[str]:
    def explained(name: str) -> str:
        title = plan.spec.activity[name].title
        return f"{name}{f' ({title})' * bool(title)}: {plan.reasons[name]}"

    pins = plan.unplaced_pins
    yield from (f"PINNED BUT UNPLACED {explained(pin.id)}" for pin in pins)
    if plan.interrupted:
        yield "Stopped early. This is the best plan so far."
    used = f", using {plan.utilization:.0%} of open venue time" * bool(plan.spec.venues)
    yield f"Booked {len(plan.schedule):,} of {len(plan.spec.activities):,}{used}."
    if plan.unplaced:
        yield f"{len(plan.unplaced):,} unplaced, of weight {plan.unplaced_weight:,}."
    others = plan.unplaced[len(pins) :]
    yield from (f"  {explained(activity.id)}" for activity in others[:_UNPLACED_SHOWN])
    if len(others) > _UNPLACED_SHOWN:
        yield f"  and {len(others) - _UNPLACED_SHOWN:,} more, at the top of the schedule."
    if repaired:
        kinds = "".join(f", {count:,} {kind}" for kind, count in Counter(c.kind for c in plan.changes).most_common())
        yield f"{counted(len(plan.changes), 'change')}{kinds.replace(',', ':', 1)}."
    yield f"Wrote to {plan.files[0].parent}: {', '.join(path.name for path in plan.files)}"
