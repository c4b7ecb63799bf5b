"""A schedule as a table: one row for each activity, booked or unplaced."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from unionjax.files.atomic import write_files
from unionjax.files.cells import choice, format_counts
from unionjax.files.csvfile import to_csv
from unionjax.files.faults import Faults
from unionjax.files.names import Names
from unionjax.files.source import Source
from unionjax.files.table import Layout, Row
from unionjax.files.times import format_moment
from unionjax.problem.spec import Activity, Booking, ProblemSpec

BOOKED, UNPLACED = "booked", "unplaced"
LAYOUT = Layout(
    "schedule",
    columns=("id", "title", "status", "start", "end", "venue", "resources", "reason"),
    required=("id", "start"),
    times=("start", "end"),
)


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    title: str
    booking: Booking | None  # None if it is listed as unplaced


def read_schedule(path: str | Path, spec: ProblemSpec | None = None) -> dict[str, Booking | None]:
    """Each listed id's booking, or None if it is unplaced. See `read_entries` for `spec`."""
    return {entry.id: entry.booking for entry in read_entries(path, spec)}


def read_entries(path: str | Path, spec: ProblemSpec | None = None, *, repeats: bool = False) -> list[Entry]:
    """The rows of a CSV file or workbook. An id may come twice only with `repeats`.

    Given the problem, names take its spelling and a blank end follows from the duration. Names that it lacks are
    kept: an older schedule may well hold them.
    """
    faults = Faults()
    table = Source(Path(path), faults).table(LAYOUT, or_only=True)
    spec = spec or ProblemSpec((), ())
    ids, resources = Names(spec.activity), Names(spec.resource)
    entries, seen = [], dict[str, int]()
    for row in table.rows if table else ():
        row.require(["id"])
        name = ids.one(row.text("id"))
        if name and seen.setdefault(name, row.number) != row.number and not repeats:
            row.fault("id", f"duplicate id {name!r}, first used in row {seen[name]}. Delete one.")
        duration = spec.activity[name].duration if name in spec.activity else None
        entries.append(Entry(name, row.text("title"), _booking(row, resources, duration)))
    faults.raise_any()
    return entries


def _booking(row: Row, resources: Names, duration: int | None) -> Booking | None:
    if "status" in row.table.header and "start" not in row.cells:
        row.require(["status"])
    if not row.get("status", partial(choice, {BOOKED: True, UNPLACED: False}), "start" in row.cells):
        return None
    row.require(["start"] if duration else ["start", "end"])
    start = row.get("start", row.table.opening, 0)
    end = row.get("end", row.table.opening, start + (duration or 0))
    return Booking(start, end, row.get("venue", resources.one, ""), row.get("resources", resources.counts, ()))


def booking_cells(booking: Booking | None) -> list[str]:
    """Start, end, venue and resources."""
    if booking is None:
        return [""] * 4
    return [format_moment(booking.start), format_moment(booking.end), booking.venue, format_counts(booking.resources)]


def unplaced_activities(spec: ProblemSpec, schedule: Mapping[str, Booking]) -> list[Activity]:
    """The activities with no booking: pins first, then by priority and time."""
    unplaced = (activity for activity in spec.activities if activity.id not in schedule)
    return sorted(unplaced, key=lambda a: (not a.pinned, -a.priority, a.earliest, a.id))


def schedule_rows(
    spec: ProblemSpec, schedule: Mapping[str, Booking], reasons: Mapping[str, str] | None = None
) -> Iterator[list[str]]:
    """What is unplaced first, since it needs attention, then the bookings by time."""
    for activity in unplaced_activities(spec, schedule):
        yield [activity.id, activity.title, UNPLACED, *booking_cells(None), (reasons or {}).get(activity.id, "")]
    for name, booking in sorted(schedule.items(), key=lambda item: (item[1].start, item[1].venue, item[0])):
        yield [name, spec.activity[name].title, BOOKED, *booking_cells(booking), ""]


def write_schedule(
    path: str | Path, spec: ProblemSpec, schedule: Mapping[str, Booking], reasons: Mapping[str, str] | None = None
) -> None:
    write_files({Path(path): to_csv(LAYOUT.columns, schedule_rows(spec, schedule, reasons))})
