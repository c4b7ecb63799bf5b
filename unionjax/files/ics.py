"""The schedule as a calendar whose events can be followed from one plan to the next.

Events are written and read back as content lines, which icalendar escapes and folds: for 50,000 of them, its
component objects take ten seconds each way.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5
from zoneinfo import ZoneInfo, available_timezones

import icalendar
from icalendar.parser import Contentline
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from unionjax.errors import InputError
from unionjax.files.cells import did_you_mean, fold, format_counts
from unionjax.files.csvfile import read_text
from unionjax.files.schedule import Entry
from unionjax.problem.clock import DAY, to_datetime, to_minute

UID_SUFFIX = "@unionjax"
_LINE = re.compile(r"\n([A-Z]+)(?:;TZID=([^:]+))?:(.*)")
_LONGEST_LINE = 75  # bytes
_YEAR = 366 * DAY
_SEQUENCE_EPOCH = datetime(2020, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Event:
    """What people see of a booking, its texts escaped as in the file. When any of it changes, SEQUENCE rises."""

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
def reading_calendar(path: Path) -> Iterator[str]:
    """The text of a whole calendar file. Whatever goes wrong while using it is reported as that file's fault."""
    try:
        text = re.sub(r"[ \t]+\n(?![ \t])", "\n", read_text(path)).strip()  # spaces before a fold are content
        if not (text.upper().startswith("BEGIN:VCALENDAR") and text.upper().endswith("END:VCALENDAR")):
            raise InputError("is not a whole iCalendar file, from BEGIN:VCALENDAR to END:VCALENDAR. Export it again.")
        yield text
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: can't be read as a calendar ({error}). Export it again.") from None


def events(entries: Iterable[Entry], zone: ZoneInfo | None) -> dict[str, Event]:
    """The booked entries by UID, which depends on the id alone."""
    return {
        f"{uuid5(NAMESPACE_URL, f'unionjax:{entry.id}')}{UID_SUFFIX}": Event(
            summary=_escaped(entry.title or entry.id),
            start=booking.start,
            end=booking.end,
            zone=zone.key if zone else "",
            location=_escaped(booking.venue),
            description=_escaped(f"{entry.id}\n{format_counts(tuple(sorted(booking.resources)))}"),
        )
        for entry in entries
        if (booking := entry.booking)
    }


def _escaped(text: str) -> str:
    return icalendar.vText(re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", " ", text).strip()).to_ical().decode()


def read_versions(paths: Iterable[Path]) -> dict[str, Version]:
    """The latest version of each event in calendars that `to_calendar` wrote."""
    versions = []
    for path in paths:
        with reading_calendar(path) as text:
            for block in re.findall(r"\nBEGIN:VEVENT(\n.*?)\nEND:VEVENT", re.sub(r"\n[ \t]", "", text), re.DOTALL):
                lines = _LINE.findall(block)
                values = {key: value for key, _, value in lines}
                if not values.get("UID", "").endswith(UID_SUFFIX):
                    raise InputError("holds events that unionjax did not write.")
                versions.append((values["UID"], _version(values, max(zone for _, zone, _ in lines))))
    return dict(sorted(versions, key=lambda item: item[1].sequence or 0))


def _version(values: dict[str, str], zone: str) -> Version:
    start, end = (to_minute(datetime.fromisoformat(values[key].removesuffix("Z"))) for key in ("DTSTART", "DTEND"))
    event = Event(
        summary=values["SUMMARY"],
        start=start,
        end=end,
        zone="UTC" if values["DTSTART"].endswith("Z") else zone and ZoneInfo(zone).key,
        location=values.get("LOCATION", ""),
        description=values["DESCRIPTION"],
        cancelled=values["STATUS"] == "CANCELLED",
    )
    return Version(event, int(values["SEQUENCE"]))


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
    ordered = sorted(versions.items(), key=lambda item: (item[1].event.start, item[0]))
    head = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//unionjax//planner//EN", f"X-WR-CALNAME:{_escaped(name)}"]
    parts = [_folded(head)]
    for zone in sorted({version.event.zone for version in versions.values()} - {"", "UTC"}):
        first = to_datetime(ordered[0][1].event.start - _YEAR).date()
        last = to_datetime(max(version.event.end for version in versions.values()) + _YEAR).date()
        parts.append(icalendar.Timezone.from_tzid(zone, first_date=first, last_date=last).to_ical())
    stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    parts += (_folded(_event_lines(uid, version, stamp)) for uid, version in ordered)
    return b"".join([*parts, _folded(["END:VCALENDAR"])])


def _event_lines(uid: str, version: Version, stamp: str) -> Iterator[str]:
    event = version.event
    form = {"": ":{}", "UTC": ":{}Z"}.get(event.zone, f";TZID={event.zone}:{{}}")
    yield from ("BEGIN:VEVENT", f"UID:{uid}", f"DTSTAMP:{stamp}", f"SEQUENCE:{version.sequence}")
    yield f"STATUS:{'CANCELLED' if event.cancelled else 'CONFIRMED'}"
    yield "DTSTART" + form.format(f"{to_datetime(event.start):%Y%m%dT%H%M%S}")
    yield "DTEND" + form.format(f"{to_datetime(event.end):%Y%m%dT%H%M%S}")
    yield f"SUMMARY:{event.summary}"
    if event.location:
        yield f"LOCATION:{event.location}"
    yield from (f"DESCRIPTION:{event.description}", "END:VEVENT")


def _folded(lines: Iterable[str]) -> bytes:
    """Only a line that is too long pays for being folded."""
    return b"".join(
        (raw if len(raw := line.encode()) <= _LONGEST_LINE else Contentline(line).to_ical()) + b"\r\n" for line in lines
    )
