import csv
from dataclasses import replace
from datetime import UTC, datetime

import icalendar
import pytest

import unionjax
from unionjax.errors import InputError
from unionjax.files.problem import problem_tables, write_problem
from unionjax.files.schedule import read_schedule
from unionjax.files.times import moment
from unionjax.files.workbook import to_workbook
from unionjax.planner import api
from unionjax.planner.solve import Solution
from unionjax.problem.spec import Activity, Booking, Closure, ProblemSpec, Resource

NINE = moment("2027-03-08 09:00")
SPEC = ProblemSpec(
    (Resource("Hall", "venue"),),
    (Activity("a", 60, NINE, NINE + 180, "Pay talks", preferred=NINE), Activity("b", 60, NINE + 240, NINE + 300)),
)
FILES = ["schedule.csv", "schedule.xlsx", "schedule.ics", "timeline.html", "changes.csv"]
DIARY = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nDTSTART:20270308T080000Z\nDURATION:PT2H\nEND:VEVENT\nEND:VCALENDAR\n"


def plan(problem=SPEC, out=None, **options):
    return unionjax.plan(problem, out, **{"now": "2027-03-01", "seconds": 1} | options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_one_call_reads_plans_and_writes(tmp_path):
    write_problem(SPEC, tmp_path)
    before = contents(tmp_path)
    result = plan(str(tmp_path), str(tmp_path))
    assert result.schedule == {"a": Booking(NINE, NINE + 60, "Hall"), "b": Booking(NINE + 240, NINE + 300, "Hall")}
    assert [path.name for path in result.files] == FILES
    assert read_schedule(result.files[0]) == read_schedule(result.files[1]) == result.schedule
    assert contents(tmp_path).items() > before.items()


@pytest.mark.parametrize("previous", FILES[:2])
def test_a_repair_in_place_lists_its_changes_and_keeps_the_old_schedule(tmp_path, previous):
    plan(out=tmp_path)
    old = contents(tmp_path)
    edited = replace(SPEC, activities=SPEC.activities[:1], closures=(Closure("Hall", NINE, NINE + 120, "leak"),))
    result = plan(edited, tmp_path, previous=tmp_path / previous)

    assert [copy.read_bytes() for copy in result.files[5:]] == [old["schedule.csv"], old["schedule.xlsx"]]
    changes = {row["id"]: row for row in csv.DictReader((tmp_path / "changes.csv").read_text().splitlines())}
    assert [changes["a"][column] for column in ("title", "change", "old_start", "new_start")] == [
        *("Pay talks", "moved", "2027-03-08 09:00", "2027-03-08 11:00")
    ]
    assert "leak" in changes["a"]["why"]
    assert changes["b"]["change"] == "dropped"
    events = icalendar.Calendar.from_ical((tmp_path / "schedule.ics").read_bytes()).events
    assert [(event["SEQUENCE"], event["STATUS"]) for event in events] == [(1, "CONFIRMED"), (1, "CANCELLED")]


def test_the_calendar_continues_from_the_one_beside_the_previous_schedule(tmp_path):
    plan(out=tmp_path / "0")
    for week in (1, 2):
        edited = replace(SPEC, closures=(Closure("Hall", NINE, NINE + 60 * week),))
        plan(edited, tmp_path / str(week), previous=tmp_path / str(week - 1) / "schedule.csv")
    events = icalendar.Calendar.from_ical((tmp_path / "2" / "schedule.ics").read_bytes()).events
    assert [event["SEQUENCE"] for event in events] == [2, 0]


def test_runs_in_quick_succession_each_keep_their_copy(tmp_path):
    for _ in range(3):
        plan(out=tmp_path)
    assert len(list(tmp_path.glob("schedule-*.csv"))) == 2


def test_a_busy_calendar_closes_its_resource(tmp_path):
    (diary := tmp_path / "diary.ics").write_text(DIARY)
    assert plan(busy={"hall": diary}, timezone="Europe/Berlin").schedule["a"].start == NINE + 120


def test_now_is_on_the_offices_clock():
    result = plan(now=datetime(2027, 3, 8, 9, 50, tzinfo=UTC), timezone="Europe/Berlin")
    assert result.schedule["a"].start == NINE + 120


def test_a_problem_wholly_in_the_past_points_to_now():
    with pytest.raises(InputError, match="--now 2001-01-01"):
        unionjax.plan(ProblemSpec((), (Activity("a", 60, 0, 600),)))


def test_an_empty_problem_gives_an_empty_plan(tmp_path):
    assert read_schedule(plan(ProblemSpec((), ()), tmp_path).files[0]) == {}


def test_outputs_never_replace_inputs(tmp_path):
    (tmp_path / "schedule.xlsx").write_bytes(to_workbook(problem_tables(SPEC)))
    (tmp_path / "schedule.ics").write_text(DIARY)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"schedule.xlsx is one of the inputs"):
        plan(tmp_path / "schedule.xlsx", tmp_path)
    with pytest.raises(InputError, match=r"schedule.ics is one of the inputs"):
        plan(out=tmp_path, busy={"Hall": tmp_path / "schedule.ics"})
    assert contents(tmp_path) == before


def test_someone_elses_calendar_in_the_folder_is_kept(tmp_path):
    (tmp_path / "schedule.ics").write_text(DIARY)
    with pytest.raises(InputError, match="move it away"):
        plan(out=tmp_path)
    assert contents(tmp_path) == {"schedule.ics": DIARY.encode()}


def test_a_plan_that_breaks_a_rule_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "solve", lambda *_, **__: Solution({"a": Booking(0, 60, "Hall")}, {"b": "?"}, [], False))
    with pytest.raises(RuntimeError, match="outside its window"):
        plan(out=tmp_path, now="2000-01-01")
    assert contents(tmp_path) == {}
