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
    """Print each violation and return the exit status. A plan's folder supplies its calendars, zone and past."""
    from unionjax.files.problem import read_problem
    from unionjax.files.schedule import read_entries
    from unionjax.files.source import user_path
    from unionjax.planner.check import listing_violations, violations
    from unionjax.planner.inputs import minute_now
    from unionjax.planner.output.announcement import Announcement, with_end_following
    from unionjax.planner.output.calendars import with_all_calendars
    from unionjax.planner.output.current import folder_of, office_zone, remembered
    from unionjax.planner.output.folder import SCHEDULES
    from unionjax.planner.output.history import with_history
    from unionjax.planner.output.memory import Memory

    path = user_path(options.schedule)
    memory = remembered(folder_of(path)) or Memory()
    zone = office_zone(options.timezone, memory)
    now = None if options.now is None else minute_now(options.now, zone)
    problem = read_problem(user_path(options.problem), zone)
    spec, _ = with_all_calendars(problem, options.calendars(), memory, zone)
    entries = read_entries(path, spec, repeats=True, unplaced=memory.unplaced)
    past_until = memory.now if now is None else now
    if path.name in SCHEDULES:  # read an edit as the next plan will
        written = memory.bookings
        entries = [with_end_following(entry, written.get(entry.id), spec, past_until or 0) for entry in entries]
    schedule = {entry.id: entry.booking for entry in entries}
    if past_until is not None:
        announced = Announcement(schedule, {entry.id: entry.title for entry in entries})
        spec = with_history(spec, announced, memory.records, past_until)
    rowless = spec.activity.keys() - problem.activity.keys()  # they were held, and have no rules left to break
    broken = listing_violations(spec, (entry.id for entry in entries))
    broken += [one for one in violations(spec, schedule, now=now, previous=schedule) if not rowless.issuperset(one.ids)]
    for line in (*map(str, broken), *(f"Note: {note}" for note in spec.notes)):
        say(line)
    booked = sum(booking is not None for booking in schedule.values())
    verdict = counted(len(broken), "violation") if broken else "No rule is broken"
    say(f"{verdict}: {booked:,} booked, {len(schedule) - booked:,} unplaced.")
    return RULES_BROKEN if broken else 0
