"""`unionjax check`: hold a schedule against its problem."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from unionjax.cli.office import CalendarOptions, counted, say

RULES_BROKEN = 1


@dataclass(frozen=True)
class Options(CalendarOptions):
    """List every rule that a schedule breaks. Exits with 0 if there is none, 1 if there is, and 2 on bad input."""

    problem: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="PROBLEM")]
    """A folder of CSV files, or a workbook."""
    schedule: Annotated[tyro.conf.Positional[Path], tyro.conf.arg(metavar="SCHEDULE")]
    """A schedule, as CSV or XLSX."""
    now: Annotated[str | None, tyro.conf.arg(metavar="TIME")] = None
    """Exempt what started before this time, which may be `now`. By default, every booking is checked."""


def run(options: Options) -> int:
    from unionjax.files.ics import find_zone
    from unionjax.files.problem import read_problem
    from unionjax.files.schedule import read_entries
    from unionjax.planner.check import listing_violations, violations
    from unionjax.planner.inputs import minute_now, with_calendars

    zone = find_zone(options.timezone)
    now = None if options.now is None else minute_now(options.now, zone)
    spec = with_calendars(read_problem(options.problem), options.calendars(), zone)
    entries = read_entries(options.schedule, spec, repeats=True)
    schedule = {entry.id: entry.booking for entry in entries}
    broken = listing_violations(spec, (entry.id for entry in entries))
    broken += violations(spec, schedule, now=now, previous=schedule)
    for violation in broken:
        say(str(violation))
    booked = sum(booking is not None for booking in schedule.values())
    verdict = counted(len(broken), "violation") if broken else "No rule is broken"
    say(f"{verdict}: {booked:,} booked, {len(schedule) - booked:,} unplaced.")
    return RULES_BROKEN if broken else 0
