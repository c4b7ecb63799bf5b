"""The schedule as a calendar whose events can be followed from one plan to the next."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5
from zoneinfo import ZoneInfo, available_timezones

import icalendar
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from unionjax.errors import InputError
from unionjax.files.cells import did_you_mean, fold, format_counts
from unionjax.files.csvfile import read_text
from unionjax.files.schedule import Entry
from unionjax.problem.clock import DAY, to_datetime, to_minute

UID_SUFFIX = "@unionjax"
_SEQUENCE_EPOCH = datetime(2020, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Event:
    """What people see of a booking. When any of it changes, the event's SEQUENCE rises."""

    summary: str
    start: int
    end: int
    zone: str  # blank for a floating time, which shows as the same wall-clock time everywhere
    location: str
    description: str
    cancelled: bool = False


@dataclass(frozen=True, slots=True)
class Version:
    event: Event
    sequence: int | None  # None if it was announced, but its calendar is lost


def find_zone(name: str | None) -> ZoneInfo | None:
    """The zone with that IANA or Windows name."""
    if name is None:
        return None
    known = {fold(zone): zone for zone in available_timezones()}
    known |= {fold(windows): zone for windows, zone in WINDOWS_TO_OLSON.items() if fold(windows) not in known}
    if fold(name) not in known:
        cities = {key.rpartition("/")[2]: zone for key, zone in known.items()}
        hint = did_you_mean(name, known | cities) or " Write one such as Europe/Berlin."
        raise InputError(f"unknown time zone {name!r}.{hint}")
    return ZoneInfo(known[fold(name)])


@contextmanager
def reading_calendars(path: Path) -> Iterator[list[icalendar.Calendar]]:
    """The calendars in a file. The parser is lazy, so faults met while using them are reported the same way."""
    try:
        text = read_text(path).strip()
        if not (text.upper().startswith("BEGIN:VCALENDAR") and text.upper().endswith("END:VCALENDAR")):
            raise InputError("is not a whole iCalendar file, from BEGIN:VCALENDAR to END:VCALENDAR. Export it again.")
        yield icalendar.Calendar.from_ical(text.encode(), multiple=True)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: can't be read as a calendar ({error}). Export it again.") from None


def events(entries: Iterable[Entry], zone: ZoneInfo | None) -> dict[str, Event]:
    """The booked entries by UID, which depends on the id alone."""
    return {
        f"{uuid5(NAMESPACE_URL, f'unionjax:{entry.id}')}{UID_SUFFIX}": Event(
            summary=entry.title or entry.id,
            start=booking.start,
            end=booking.end,
            zone=zone.key if zone else "",
            location=booking.venue,
            description=f"{entry.id}\n{format_counts(tuple(sorted(booking.resources)))}".strip(),
        )
        for entry in entries
        if (booking := entry.booking)
    }


def read_versions(paths: Iterable[Path]) -> dict[str, Version]:
    """The latest version of each event in calendars that `to_calendar` wrote."""
    versions = []
    for path in paths:
        with reading_calendars(path) as calendars:
            listed = (event for calendar in calendars for event in calendar.events)
            versions += [(str(e["UID"]), _version(e)) for e in listed if str(e.get("UID")).endswith(UID_SUFFIX)]
    return dict(sorted(versions, key=lambda item: item[1].sequence or 0))


def _version(component: icalendar.Event) -> Version:
    start, end = component.decoded("DTSTART"), component.decoded("DTEND")
    event = Event(
        summary=str(component.get("SUMMARY", "")),
        start=to_minute(start.replace(tzinfo=None)),
        end=to_minute(end.replace(tzinfo=None)),
        zone=str(start.tzinfo or ""),
        location=str(component.get("LOCATION", "")),
        description=str(component.get("DESCRIPTION", "")),
        cancelled=component.get("STATUS") == "CANCELLED",
    )
    return Version(event, int(component.get("SEQUENCE", 0)))


def revise(earlier: Mapping[str, Version], current: Mapping[str, Event], now: int) -> dict[str, Version]:
    """The next version of every event. One that is no longer booked is cancelled, unless it has taken place."""
    # With no record of an event's count, the clock gives a number above any that it can have reached.
    above_any = int((datetime.now(UTC) - _SEQUENCE_EPOCH).total_seconds())
    versions = {uid: Version(event, 0) for uid, event in current.items()}
    for uid, old in earlier.items():
        event = current.get(uid) or (old.event if old.event.start < now else replace(old.event, cancelled=True))
        raised = above_any if old.sequence is None else old.sequence + 1
        versions[uid] = Version(event, (old.sequence or 0) if event == old.event else raised)
    return versions


def to_calendar(name: str, versions: Mapping[str, Version]) -> bytes:
    calendar = icalendar.Calendar()
    calendar.add("VERSION", "2.0")
    calendar.add("PRODID", "-//unionjax//planner//EN")
    calendar.add("X-WR-CALNAME", name)
    ordered = sorted(versions.items(), key=lambda item: (item[1].event.start, item[0]))
    for zone in sorted({version.event.zone for version in versions.values()} - {"", "UTC"}):
        first = to_datetime(ordered[0][1].event.start - DAY).date()
        last = to_datetime(max(version.event.end for version in versions.values()) + 366 * DAY).date()
        calendar.add_component(icalendar.Timezone.from_tzid(zone, first_date=first, last_date=last))
    stamp = datetime.now(UTC).replace(microsecond=0)
    for uid, version in ordered:
        calendar.add_component(_component(uid, version, stamp))
    return calendar.to_ical()


def _component(uid: str, version: Version, stamp: datetime) -> icalendar.Event:
    event, component = version.event, icalendar.Event()
    zone = ZoneInfo(event.zone) if event.zone else None
    properties = {
        "UID": uid,
        "DTSTAMP": stamp,
        "SEQUENCE": version.sequence,
        "STATUS": "CANCELLED" if event.cancelled else "CONFIRMED",
        "DTSTART": to_datetime(event.start).replace(tzinfo=zone),
        "DTEND": to_datetime(event.end).replace(tzinfo=zone),
        "SUMMARY": event.summary,
        "LOCATION": event.location,
        "DESCRIPTION": event.description,
    }
    for key, value in properties.items():
        if value != "":
            component.add(key, value)
    return component
