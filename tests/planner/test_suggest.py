import csv
from pathlib import Path

import pytest

import unionjax
from tests.manual import snippets
from unionjax.cli import main
from unionjax.errors import InputError
from unionjax.files.times import format_moment

NOW = "2030-01-01"
WEEK = {"earliest": "2030-01-07", "latest": "2030-01-11"}
TEN = {"earliest": "2030-01-07 10:00", "latest": "2030-01-07 11:00"}
HEADER = "id,title,duration,earliest,latest,preferred,needs,venue,attendees,priority,hours,repeat,invited,after,gap"


@pytest.fixture(autouse=True)
def office(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("office").mkdir()
    rooms = [f"{name},venue,{seats},Mon-Fri 09:00-17:00" for name, seats in (("Den", 8), ("Class", 40), ("Hall", 90))]
    people = ["treasurer,staff,,", "chair,staff,,"]
    Path("office/resources.csv").write_text("\n".join(["id,kind,capacity,open", *rooms, *people]))
    rows = [
        "audit,,180,2030-01-07,2030-01-07,2030-01-07 09:00,treasurer,Den",
        "talks,,60,2030-01-07 10:00,2030-01-07 11:00,,chair,Hall",
        "away,,480,2030-01-15,2030-01-15,,treasurer,Den",
    ]
    Path("office/activities.csv").write_text("\n".join([HEADER, *rows, ""]))
    planned()


def planned():
    return unionjax.plan("office", "plan", now=NOW, iterations=300)


def suggest(**columns):
    return unionjax.suggest("office", "plan", now=NOW, **columns)


def offers(answer):
    return [(format_moment(one.bookings[0].start)[8:], one.bookings[0].venue) for one in answer.suggestions]


def paste(row):
    with Path("office/activities.csv").open("a", newline="") as file:
        csv.DictWriter(file, HEADER.split(",")).writerow(row)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_five_times_in_the_smallest_room_that_will_do_and_nothing_is_written():
    before = files()
    answer = suggest(attendees=40, needs="treasurer", **WEEK)
    assert offers(answer) == [(time, "Class") for time in ("07 12:00", "08 09:00", "09 09:00", "10 09:00", "11 09:00")]
    assert (answer.reason, answer.notes, files()) == ("", (), before)


def test_the_nearest_to_the_preferred_start_come_first():
    answer = suggest(preferred="2030-01-09 14:00", count=3, **WEEK)
    assert [time for time, _ in offers(answer)] == ["09 14:00", "08 14:00", "10 14:00"]


def test_not_all_are_on_one_day_even_if_the_next_is_far_off():
    answer = suggest(preferred="2030-01-07 13:00", duration=15, hours="Mon 12:00-17:00; Fri 09:00-09:15", **WEEK)
    assert [time[:2] for time, _ in offers(answer)] == ["07", "07", "07", "07", "11"]


@pytest.mark.parametrize(
    "columns",
    [
        {"attendees": 40, "needs": ["treasurer", "chair"], **WEEK},
        {"repeat": "weekly, 3 times", "needs": "treasurer", **WEEK},
        {"after": "audit", "gap": "2 days", "invited": "treasurer"},
    ],
)
def test_the_pasted_row_is_booked_as_promised_and_changes_nothing_else(columns):
    chosen = suggest(**columns).suggestions[2]
    paste(chosen.row)
    changes = planned().changes
    assert [(change.before, change.after) for change in changes] == [(None, booking) for booking in chosen.bookings]


def test_a_series_is_offered_only_what_is_free_every_week():
    answer = suggest(repeat="weekly, 3 times", needs="treasurer", count=40, **WEEK)
    assert {time[:2] for time, _ in offers(answer)} == {"07", "09", "10", "11"}


def test_the_invited_who_cannot_come_are_named():
    assert suggest(invited="treasurer; chair", **TEN).suggestions[0].absent == ("chair", "treasurer")


@pytest.mark.parametrize(
    ("needs", "blocker", "kind", "priority"),
    [("treasurer", "audit", "moved", None), ("chair", "talks", "dropped", "urgent")],
)
def test_if_nothing_is_free_it_says_what_would_have_to_move(needs, blocker, kind, priority):
    answer = suggest(needs=needs, **TEN)
    (way,) = answer.suggestions
    assert f"{needs} is in {blocker}" in answer.reason
    assert ([(change.id, change.kind) for change in way.changes], way.row.get("priority")) == (
        [(blocker, kind)],
        priority,
    )
    paste(way.row)
    assert [change for change in planned().changes if change.before] == way.changes


def test_what_no_move_would_help_gets_only_its_reason():
    answer = suggest(attendees=500)
    assert (answer.suggestions, answer.reason) == ([], "no room seats 500: the largest is Hall, with 90")


def test_a_row_that_is_not_planned_yet_keeps_its_time():
    paste(suggest(venue="Class", **TEN).suggestions[0].row)
    answer = suggest(venue="Class", earliest="2030-01-07 10:00", latest="2030-01-07 12:00")
    assert offers(answer) == [("07 11:00", "Class")]
    assert answer.suggestions[0].row["id"] == "request-2"
    assert "behind the problem" in answer.notes[0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"needs": "tresurer"}, "--needs: .* Did you mean 'treasurer'"),
        ({"invited": "nobody"}, "--invited"),
        ({"after": "nothing"}, "--after"),
        ({"gap": "1h"}, "--after"),
        ({"earliest": "soon"}, "--earliest"),
        ({"id": "audit"}, "in use"),
        ({"atendees": 4}, "Did you mean 'attendees'"),
        ({"count": 0}, "--count"),
    ],
)
def test_bad_input_names_its_option(columns, message):
    with pytest.raises(InputError, match=message):
        suggest(**columns)


def test_a_folder_with_no_plan_is_refused_and_not_made():
    with pytest.raises(InputError, match="holds no plan"):
        unionjax.suggest("office", "elsewhere")
    assert not Path("elsewhere").exists()


def test_the_command_prints_a_row_that_fits_the_users_own_table(capsys):
    table = Path("office/activities.csv")
    table.write_text(table.read_text().replace(",", ";"))
    command = ["suggest", "office", "--plan", "plan", "--now", NOW, "--earliest", "2030-01-08", "--choose", "2"]
    assert main([*command, "--attendees", "50", "--title", "Pay; terms"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "2. Wed 2030-01-09 09:00-10:00 in Hall"
    table.write_text(f"{table.read_text()}{lines[-1]}\n")
    result = planned()
    assert format_moment(result.schedule["request-1"].start) == "2030-01-09 09:00"
    assert result.spec.activity["request-1"].title == "Pay; terms"
    assert main([*command, "--setup", "15"]) == 0
    assert "add this heading on the right: setup" in capsys.readouterr().out
    assert main([*command, "--attendees", "500"]) == 1


def test_the_manuals_snippet_runs_on_the_example(capsys):
    assert main(["plan", "--example", "--out", "demo", "--seconds", "0"]) == 0
    capsys.readouterr()
    exec(snippets("docs/suggest.md"), {})
    assert capsys.readouterr().out.count("hall") == 5


@pytest.mark.parametrize(
    ("columns", "times"),
    [
        ({"latest": "2030-01-09 11:30"}, ["07:00", "07:30"]),
        ({"latest": "2030-01-09 04:15"}, ["00:00", "00:15"]),
        ({"latest": "2030-01-09 11:00", "preferred": "2030-01-09 03:00", "count": 2}, ["03:00", "07:00"]),
    ],
)
def test_the_night_is_offered_only_if_it_is_asked_for_or_nothing_else_is_free(columns, times):
    answer = suggest(venue="none", needs="chair", duration="4h", earliest="2030-01-09", **columns)
    assert sorted(time[3:] for time, _ in offers(answer)) == times
