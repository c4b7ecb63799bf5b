"""The schedule that people have been told of, with the edits that were made to its files by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from unionjax.errors import InputError
from unionjax.files.added_columns import added_columns
from unionjax.files.cells import fold
from unionjax.files.faults import Faults
from unionjax.files.schedule import LAYOUT, Entry, read_entries, weekday
from unionjax.files.times import WEEKDAYS
from unionjax.planner.check import Violation, violations
from unionjax.planner.output.memory import Memory, Record
from unionjax.planner.repair.changes import change_kind
from unionjax.problem.spec import Booking, ProblemSpec

Columns = dict[str, dict[str, str]]
"""Cells by heading, then by id."""


@dataclass
class Announcement:
    """A schedule by id, in which None stands for a row that is listed as unplaced."""

    unedited: dict[str, Booking | None] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    added_columns: Columns = field(default_factory=dict)
    edits: dict[str, Entry] = field(default_factory=dict)  # the rows whose bookings were changed by hand

    @property
    def bookings(self) -> dict[str, Booking | None]:
        """The schedule with its edits."""
        return self.unedited | {name: entry.booking for name, entry in self.edits.items()}


def from_folder(
    files: Sequence[Path], chosen: Path | None, memory: Memory, spec: ProblemSpec, now: int
) -> Announcement:
    """What a folder's memory holds, with the edits in its schedule's files.

    Args:
        files: Those of the CSV file and the workbook that may have been edited.
        chosen: The file that wins where the two were edited differently. Without one, that is an error.
    """
    unedited = memory.bookings
    titles = {name: record.title for name, record in memory.records.items()}
    found = Announcement(unedited, titles, {heading: dict(cells) for heading, cells in memory.added_columns.items()})
    unplaced = {name for name in spec.activity if unedited.get(name) is None}
    faults = Faults()
    for path in sorted(files, key=lambda path: path == chosen):
        typed = read_entries(path, spec, unplaced=unplaced)
        entries = [with_end_following(entry, unedited.get(entry.id), spec, now) for entry in typed]
        _find_lost_work(path, entries, memory.records, spec, now, faults)
        clashes = _merge_bookings(found, entries)
        clashes += _merge_columns(found.added_columns, memory.added_columns, _columns(path, entries))
        if clashes and path != chosen:
            raise InputError(
                f"{files[0]} and {files[1]} were both edited, and disagree about {_some(clashes)}. "
                "Make them agree, or name the one that is right with --previous."
            )
    faults.raise_any()
    return found


def from_file(path: Path, memory: Memory, spec: ProblemSpec, now: int) -> Announcement:
    """A schedule's file that is not one of a plan folder's own, such as a copy or one that was made by hand."""
    entries = read_entries(path, spec)
    found = Announcement(added_columns=memory.added_columns | _columns(path, entries))
    for name, record in memory.records.items():
        if record.booking and record.booking.start < now and name not in spec.activity:
            found.unedited[name] = record.booking
            found.titles[name] = record.title
    faults = Faults()
    for entry in entries:
        found.unedited[entry.id] = entry.booking
        found.titles[entry.id] = entry.title
        if entry.booking and entry.booking.start >= now and _is_moved_out_of_window(entry, memory, spec):
            fault = next(str(one) for one in violations(spec, {entry.id: entry.booking}) if "window" in one.message)
            cure = "To have it planned anew, delete its row here."
            faults.add(str(path), f"{fault}. {_how_to_allow(entry.id)} {cure}", entry.row.number)
    faults.raise_any()
    return found


def refuse_illegal_edits(announcement: Announcement, spec: ProblemSpec, now: int) -> None:
    """Raise `InputError` with each rule that the hand edits break. Correcting the record of the past breaks none."""
    before, after = announcement.unedited, announcement.bookings
    past = {name for name in after if all(one and one.start < now for one in (before.get(name), after[name]))}
    edits = {name: entry for name, entry in announcement.edits.items() if name not in past}
    if not edits:
        return
    old = set(violations(spec, before))
    leaving = {one.ids[0] for one in old if len(one.ids) == 1} - edits.keys() - past  # the repair will move these
    faults = Faults()
    for violation in violations(spec, after):
        edited = [name for name in violation.ids if name in edits and after[name]]
        if leaving.intersection(violation.ids) or past.issuperset(violation.ids) or (violation in old and not edited):
            continue
        if entry := edits[edited[0]] if edited else _edited_stage(violation, edits, spec):
            cure = f"{_how_to_allow(violation.ids[0])} Or undo the edit."
            faults.add(entry.row.sheet.source, f"this edit breaks a rule. {violation}. {cure}", entry.row.number)
    faults.raise_any()


def _edited_stage(violation: Violation, edits: Mapping[str, Entry], spec: ProblemSpec) -> Entry | None:
    """The edit to an earlier stage of the activity that breaks the rule."""
    activity = spec.activity.get(violation.ids[0])
    return next((edits[name] for name in (activity.after if activity else ()) if name in edits), None)


def _how_to_allow(name: str) -> str:
    if "@" in name:
        return f"To allow it, add a row with the id {name} to the activities, and give it the cells that differ."
    return "To allow it, change the problem to match."


def _is_moved_out_of_window(entry: Entry, memory: Memory, spec: ProblemSpec) -> bool:
    """Whether a booking lies outside its window because of a hand edit, and not because the window was changed."""
    activity, booking = spec.activity.get(entry.id), entry.booking
    if not activity or not booking or activity.earliest <= booking.start <= activity.latest - activity.duration:
        return False
    record = memory.records.get(entry.id)
    if record and record.fingerprint:
        return booking.start not in record.starts
    return not set(LAYOUT.columns).issubset(entry.row.sheet.header)  # no plan wrote this file


def with_end_following(entry: Entry, old: Booking | None, spec: ProblemSpec, now: int) -> Entry:
    """Whoever retypes only the start of a booking that is still to come means to move all of it."""
    new, activity = entry.booking, spec.activity.get(entry.id)
    if old and new and activity and old.start >= now and new.start != old.start and new.end == old.end:
        return replace(entry, booking=replace(new, end=new.start + activity.duration))
    return entry


def _merge_bookings(found: Announcement, entries: Sequence[Entry]) -> list[str]:
    """Take over a file's edits. Returns the ids that another file had edited differently."""
    clashes = []
    for entry in entries:
        found.titles.setdefault(entry.id, entry.title)
        if change_kind(found.unedited.setdefault(entry.id, None), entry.booking):
            if entry.id in found.edits and change_kind(found.edits[entry.id].booking, entry.booking):
                clashes.append(entry.id)
            found.edits[entry.id] = entry
    return clashes


def _merge_columns(merged: Columns, written: Columns, typed: Columns) -> list[str]:
    """Take over a file's added columns. Returns the cells that another file had edited differently."""
    clashes = []
    for heading in written.keys() - typed.keys():
        if merged.get(heading) == written[heading]:
            del merged[heading]
    for heading, cells in typed.items():
        old = written.get(heading, {})
        if heading in written and cells == old:
            continue
        column = merged.setdefault(heading, dict(old))
        for name in sorted(cells.keys() | old.keys()):
            if cells.get(name) != old.get(name):
                if column.get(name) not in (old.get(name), cells.get(name, "")):
                    clashes.append(f"{name}'s {heading}")
                column[name] = cells.get(name, "")
    return clashes


def _columns(path: Path, entries: Sequence[Entry]) -> Columns:
    ids = {entry.row.number: entry.id for entry in entries}
    columns = added_columns(path, entries[0].row.sheet) if entries else {}
    return {heading: {ids[number]: text for number, text in cells.items()} for heading, cells in columns.items()}


def _find_lost_work(
    path: Path, entries: Sequence[Entry], records: Mapping[str, Record], spec: ProblemSpec, now: int, faults: Faults
) -> None:
    """Report the edits that no plan can keep, since writing the file again would undo them in silence."""
    for entry in entries:
        record, activity = records.get(entry.id), spec.activity.get(entry.id)
        if not record or not activity:
            continue
        number = entry.row.number
        if entry.title and fold(entry.title) not in (fold(record.title), fold(activity.title)):
            faults.add(str(path), "titles come from the activities. Change it there too.", number, "title")
        if record.booking and entry.booking and entry.row.text("reason"):
            faults.add(str(path), "is only for unplaced rows. Put notes in a column of your own.", number, "reason")
        typed_day = fold(entry.row.text("weekday"))
        is_same_start = record.booking and entry.booking and record.booking.start == entry.booking.start
        if is_same_start and typed_day in WEEKDAYS and typed_day != fold(weekday(entry.booking)):
            faults.add(str(path), "follows from the start. To move it, change its start and end.", number, "weekday")
    listed = {entry.id for entry in entries}
    to_come = (name for name, record in records.items() if record.booking and record.booking.start >= now)
    if missing := [name for name in to_come if name in spec.activity and name not in listed]:
        faults.add(
            str(path),
            f"has no row for {_some(missing)}. To cancel a booking, delete it from the activities, or set its status "
            "here to unplaced. To undo every edit to this file, delete the file.",
        )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
