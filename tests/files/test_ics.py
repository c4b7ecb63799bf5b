from datetime import UTC, datetime

import icalendar
import pytest

from unionjax.errors import InputError
from unionjax.files.ics import Version, events, find_zone, read_versions, revise, to_calendar
from unionjax.files.schedule import Entry
from unionjax.files.times import moment
from unionjax.problem.clock import WEEK
from unionjax.problem.spec import Booking

NINE = moment("2027-03-22 09:00")


def entry(name, start=NINE, venue="Hall", title=""):
    return Entry(name, title, Booking(start, start + 60, venue))


@pytest.fixture
def publish(tmp_path):
    """Write the next calendar, and give its events as another program reads them."""
    path = tmp_path / "schedule.ics"

    def publish(*entries, zone=None, now=0):
        earlier = read_versions([path] if path.exists() else [])
        path.write_bytes(to_calendar("plan", revise(earlier, events(entries, find_zone(zone)), now)))
        assert max(map(len, path.read_bytes().split(b"\r\n"))) <= 75
        return icalendar.Calendar.from_ical(path.read_bytes())

    return publish


def states(calendar):
    return {str(event["SUMMARY"]): (event["SEQUENCE"], event["STATUS"]) for event in calendar.events}


def test_events_keep_their_uid_and_count_their_changes(publish):
    first = publish(*map(entry, "abcd"))
    second = publish(entry("a"), entry("b", NINE + 60), entry("c", venue="Office"))
    assert {event["UID"] for event in first.events} == {event["UID"] for event in second.events}
    assert states(second) == {
        "a": (0, "CONFIRMED"),
        "b": (1, "CONFIRMED"),
        "c": (1, "CONFIRMED"),
        "d": (1, "CANCELLED"),
    }
    assert states(publish(entry("a")))["d"] == (1, "CANCELLED")
    assert states(publish(entry("d")))["d"] == (2, "CONFIRMED")


def test_what_has_taken_place_is_not_cancelled(publish):
    publish(entry("a"))
    assert states(publish(now=NINE + WEEK)) == {"a": (0, "CONFIRMED")}


def test_a_change_outranks_a_count_that_was_lost():
    earlier = {uid: Version(event, None) for uid, event in events(map(entry, "ab"), None).items()}
    kept, moved = revise(earlier, events([entry("a"), entry("b", NINE + 60)], None), 0).values()
    assert kept.sequence == 0
    assert 10**6 < moved.sequence < 2**31


@pytest.mark.parametrize("zone", [None, "UTC", "America/Sao_Paulo"])
def test_any_text_stays_text_and_counts_as_unchanged(publish, zone):
    title = "工会; a, b\\c\nEND:VEVENT <b> " * 9 + "."
    publish(entry("a", title=title), zone=zone)
    assert states(publish(entry("a", title=title), zone=zone)) == {title: (0, "CONFIRMED")}


def test_a_weekly_nine_stays_nine_across_a_clock_change(publish):
    calendar = publish(entry("a"), entry("b", NINE + WEEK), zone="W. Europe Standard Time")
    written = calendar.timezones[0].to_tz(lookup_tzid=False)
    assert [event.start.hour for event in calendar.events] == [9, 9]
    assert [event.start.replace(tzinfo=written).astimezone(UTC).hour for event in calendar.events] == [8, 7]


def test_with_no_zone_times_float(publish):
    assert publish(entry("a")).events[0].start == datetime(2027, 3, 22, 9)


def test_an_unknown_zone_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'Europe/Berlin'"):
        find_zone("Berlin")
