"""What a plan's files hold, and what its folder is to remember of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from unionjax.files import ics
from unionjax.files.csvfile import to_csv
from unionjax.files.problem import LAYOUTS
from unionjax.files.schedule import LAYOUT, WORKBOOK_LAYOUT, booking_cells, schedule_rows, weekday
from unionjax.files.sheet import Layout
from unionjax.files.workbook import to_workbook
from unionjax.planner.output.agendas import agendas, holders
from unionjax.planner.output.current import CurrentPlan
from unionjax.planner.output.folder import AGENDAS, CALENDAR, CHANGES, CSV, PAGE_MARK, TIMELINE, WORKBOOK
from unionjax.planner.output.memory import Memory, Record
from unionjax.planner.output.timeline import timeline
from unionjax.planner.result import Plan
from unionjax.problem.spec import ProblemSpec

CHANGES_LAYOUT = Layout(
    "changes",
    columns=(
        *("id", "title", "change"),
        *(f"{age}_{column}" for age in ("old", "new") for column in ("start", "end", "venue", "resources")),
        "why",
    ),
    required=(),
    times=("old_start", "old_end", "new_start", "new_end"),
)


def next_memory(plan: Plan, current: CurrentPlan) -> Memory:
    """What the folder is to remember once this plan is written."""
    events = _events(plan, current)
    added_columns = {
        heading: {name: text for name, text in cells.items() if text and name in plan.spec.activity}
        for heading, cells in current.announcement.added_columns.items()
    }
    return replace(
        current.memory,
        now=plan.now,
        records=dict(_records(plan, current)),
        added_columns=added_columns,
        events=events,
        lost_events=_lost_events(plan.spec, current.memory, events),
    )


def file_contents(plan: Plan, memory: Memory, current: CurrentPlan) -> dict[str, bytes]:
    """Every file that people read, by its name within the folder. `memory` is the plan's `next_memory`."""
    titles = current.announcement.titles | {activity.id: activity.title for activity in plan.spec.activities}
    calendars = ics.CalendarWriter(current.zone)
    contents = _tables(plan, titles, memory.added_columns)
    contents[CALENDAR] = calendars.calendar(plan.name, memory.events)
    contents[TIMELINE] = _page(timeline(plan, titles))
    uids = {event.id: uid for uid, event in memory.events.items() if not event.cancelled}
    for agenda in agendas(plan, titles):
        booked = {uids[name]: memory.events[uids[name]] for name in agenda.booked}
        own = memory.lost_events.get(agenda.resource, {}) | booked
        contents[f"{AGENDAS}/{agenda.stem}.html"] = _page(agenda.page)
        contents[f"{AGENDAS}/{agenda.stem}.ics"] = calendars.calendar(f"{plan.name}: {agenda.resource}", own)
    return contents


def _records(plan: Plan, current: CurrentPlan) -> Iterator[tuple[str, Record]]:
    announced = current.announced or {}
    first_seen = current.memory.first_seen
    for name, activity in plan.spec.activity.items():
        booking = plan.schedule.get(name)
        starts = {one.start for one in (booking, announced.get(name)) if one}
        if name in current.memory.records:
            starts.update(current.memory.records[name].starts)
        record = Record(
            title=activity.title,
            booking=booking,
            fingerprint=current.fingerprints[name],
            setup=activity.setup,
            teardown=activity.teardown,
            starts=tuple(sorted(starts)),
            withheld=current.withheld.get(name, ""),
            first_seen=first_seen.get(name, None if name in announced else plan.now),
        )
        yield name, record


def _events(plan: Plan, current: CurrentPlan) -> dict[str, ics.Event]:
    """The next version of every event that the plan has ever had."""
    memory, announcement = current.memory, current.announcement
    by_preference = sorted(memory.events.items(), key=lambda item: not item[1].cancelled)
    uids = {event.id: uid for uid, event in by_preference}
    earlier = dict(memory.events)
    for name, booking in announcement.unedited.items():
        if booking and name not in uids:  # people know of it from a schedule that has no calendar
            earlier[memory.new_uid(name)] = ics.event_for(name, announcement.titles[name], booking, current.zone)
    booked = {
        uids.get(name) or memory.new_uid(name): ics.event_for(name, plan.spec.activity[name].title, one, current.zone)
        for name, one in plan.schedule.items()
    }
    return ics.revise(earlier, booked)


def _lost_events(spec: ProblemSpec, memory: Memory, events: Mapping[str, ics.Event]) -> dict[str, dict[str, ics.Event]]:
    """For each person and room, a cancellation of every event that it once had and has no longer.

    The cancellation shows the event as they last knew it, so they do not learn where it went.
    """
    lost = defaultdict(dict, {name: dict(own) for name, own in memory.lost_events.items() if name in spec.resource})
    for uid, old in memory.events.items():
        if not old.cancelled and events[uid] != old:
            for name in holders(spec, old.booking):
                lost[name][uid] = old._replace(cancelled=True, sequence=events[uid].sequence)
    for name, own in lost.items():
        for uid in [uid for uid in own if not events[uid].cancelled and name in holders(spec, events[uid].booking)]:
            del own[uid]
    return {name: own for name, own in lost.items() if own}


def _tables(plan: Plan, titles: Mapping[str, str], added: Mapping[str, Mapping[str, str]]) -> dict[str, bytes]:
    rows = list(schedule_rows(plan.spec, plan.schedule, plan.reasons))
    for row in rows:
        row += [cells.get(row[0], "") for cells in added.values()]
    changes = [
        [
            change.id,
            titles[change.id],
            change.kind,
            *booking_cells(change.before),
            *booking_cells(change.after),
            change.why,
        ]
        for change in plan.changes
    ]
    place = WORKBOOK_LAYOUT.columns.index("weekday")
    with_weekday = [[*row[:place], weekday(plan.schedule.get(row[0])), *row[place:]] for row in rows]
    headings = [_free_heading(heading, cells) for heading, cells in added.items()]
    dated = [heading for heading, cells in added.items() if all(map(_is_date, cells.values()))]
    sheet = replace(WORKBOOK_LAYOUT, columns=(*WORKBOOK_LAYOUT.columns, *headings), times=(*LAYOUT.times, *dated))
    return {
        CSV: to_csv((*LAYOUT.columns, *added), rows),
        WORKBOOK: to_workbook({sheet: with_weekday, CHANGES_LAYOUT: changes}),
        CHANGES: to_csv(CHANGES_LAYOUT.columns, changes),
    }


def _free_heading(heading: str, cells: Mapping[str, str]) -> str:
    """A workbook's column called `attendees` takes only numbers. With a space after its name, it takes any text."""
    is_typed = any(heading in layout.columns for layout in LAYOUTS)
    return f"{heading} " if is_typed and not all(map(str.isdecimal, cells.values())) else heading


def _is_date(text: str) -> bool:
    try:
        return bool(datetime.fromisoformat(text))
    except ValueError:
        return False


def _page(html: str) -> bytes:
    return f"{html}\n{PAGE_MARK}\n".encode()
