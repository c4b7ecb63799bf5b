import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest

from unionjax.cli import main
from unionjax.files.schedule import read_schedule
from unionjax.planner import next_plan

QUICK = ("--now", "2027-03-01", "--seconds", "0.5")


@pytest.fixture
def unionjax(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds the problem `office`; gives its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "office").mkdir()
    (tmp_path / "office/resources.csv").write_text("id,kind\nHall,venue")
    request("a,Pay talks,2027-03-08 09:00,no", "b,Choir,2027-03-08 11:00,no")

    def run(*arguments):
        status = main(arguments)
        return status, "".join(capsys.readouterr())

    return run


def request(*rows):
    with Path("office/activities.csv").open("w", encoding="utf-8") as file:
        file.write("id,title,preferred,pinned,duration,earliest,latest\n")
        file.writelines(f"{row},60,2027-03-08,2027-03-08\n" for row in rows)


def test_the_example_plans_checks_and_keeps_its_edits(unionjax, tmp_path):
    status, printed = unionjax("plan", "--example", "--out", "demo", "--seconds", "0.5")
    assert status == 0
    assert "Booked 55 of 57" in printed
    assert unionjax("check", "demo/example.xlsx", "demo/schedule.xlsx") == (
        0,
        "No rule is broken: 55 booked, 2 unplaced.\n",
    )

    book = openpyxl.load_workbook(tmp_path / "demo/example.xlsx")
    book["activities"]["B2"] = "Our own title"
    book.save(tmp_path / "demo/example.xlsx")
    _, printed = unionjax("plan", "--example", "--out", "demo", "--previous", "demo/schedule.csv", "--seconds", "0.5")
    assert "0 changes" in printed
    assert "Our own title" in (tmp_path / "demo/schedule.csv").read_text()


def test_an_unplaced_pin_is_reported_first_with_status_1(unionjax):
    request("a,\x1b[2JPay,2027-03-08 09:00,yes", "b,\x1b[2JPay,2027-03-08 09:00,yes")
    status, printed = unionjax("plan", "office", "--out", "out", *QUICK)
    assert status == 1
    assert printed.startswith("PINNED BUT UNPLACED")
    assert "\x1b" not in printed
    assert list(read_schedule("out/schedule.csv").values()).count(None) == 1


def test_an_interrupted_search_still_writes_its_plan(unionjax, monkeypatch):
    solve = next_plan.solve
    monkeypatch.setattr(next_plan, "solve", lambda *given, **named: replace(solve(*given, **named), interrupted=True))
    status, printed = unionjax("plan", "office", "--out", "out", *QUICK)
    assert (status, "best plan so far" in printed) == (0, True)
    assert all(read_schedule("out/schedule.csv").values())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "name one thing to plan"),
        (("office", "--example"), "name one thing to plan"),
        (("nowhere",), "nowhere: no such file or folder"),
        (("office", "--now", "2030-01-01"), "add --now 2027-03-08"),
        (("office", "--now", "03/04/2027"), "--now: '03/04/2027' is ambiguous"),
        (("office", "--seconds", "nan"), "--seconds"),
        (("office", "--seed", "-1"), "--seed"),
        (("office", "--timezone", "Mars"), "unknown time zone 'Mars'"),
        (("office", "--busy", "diary.ics"), "write RESOURCE=FILE"),
        (("office", "--busy", "Hal=diary.ics"), "Did you mean 'Hall'?"),
        (("office", "--busy", "Hall=diary.ics"), "diary.ics"),
        (("office", "--previous", "office/resources.csv"), "has no column 'start'"),
        (("office", "--out", "office/resources.csv"), "can't write to the folder"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(unionjax, tmp_path, arguments, cause):
    status, printed = unionjax("plan", "--out", "out", *QUICK, *arguments)
    assert status == 2
    assert cause in printed
    assert not (tmp_path / "out").exists()


def test_check_lists_every_clash_of_a_schedule_edited_by_hand(unionjax, tmp_path):
    rows = ["a,2027-03-08 09:00,hall", "b,2027-03-08 09:30,Hall", "c,,"]
    (tmp_path / "mine.csv").write_text("\n".join(["id,start,venue", *rows]))
    status, printed = unionjax("check", "office", "mine.csv")
    assert status == 1
    assert printed.splitlines() == [
        "a, b: Hall is double-booked 2027-03-08 09:30-10:00",
        "c: is not in the problem",
        "2 violations: 2 booked, 1 unplaced.",
    ]
    assert "double-booked" not in unionjax("check", "office", "mine.csv", "--now", "2027-03-09")[1]


def test_a_console_that_lacks_a_script_still_gets_its_report(unionjax, tmp_path, monkeypatch):
    (tmp_path / "mine.csv").write_text("id,start\n工会,", encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = subprocess.run([sys.executable, "-m", "unionjax", "check", "office", "mine.csv"], capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
    assert b"\\u5de5\\u4f1a: is not in the problem" in done.stdout


def test_the_summary_tells_a_new_time_from_a_new_room_and_leaves_out_what_is_past(unionjax):
    Path("office/resources.csv").write_text("id,kind\nHall,venue\nLoft,venue")
    Path("office/activities.csv").write_text(
        "id,duration,earliest,latest,preferred,venue,pinned\n"
        "a,60,2027-03-08,2027-03-08,2027-03-08 09:00,Hall,\n"
        "b,60,2027-03-08,2027-03-08,2027-03-08 11:00,,\n"
        "missed,60,2027-02-01,2027-02-01,2027-02-01 09:00,,yes\n"
    )
    Path("told.csv").write_text("id,start,venue\na,2027-03-08 09:00,Hall\nb,2027-03-08 11:00,Hall")
    Path("office/closures.csv").write_text("resource,start,end\nHall,2027-03-08 00:00,2027-03-08 12:00")
    status, printed = unionjax("plan", "office", "--out", "out", "--previous", "told.csv", *QUICK)
    assert status == 0
    assert "2 changes: 1 to another time, 1 to another room.\n" in printed
    assert "  a: from 2027-03-08 09:00-10:00 in Hall to 2027-03-08 12:00-13:00 in Hall (" in printed
    assert "  b: same time, from Hall to Loft (" in printed
    assert "1 preferred time missed.\n" in printed
    assert "It is too late for 1 unplaced request" in printed
    assert "missed:" not in printed


def test_check_knows_the_plans_calendars_and_its_past(unionjax):
    event = "BEGIN:VEVENT\nUID:1\nDTSTART:20270308T150000\nDTEND:20270308T160000\nEND:VEVENT"
    Path("hall.ics").write_text(f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n")
    unionjax("plan", "office", "--out", "out", "--busy", "Hall=hall.ics", *QUICK)
    request("b,Choir,2027-03-08 11:00,no")
    unionjax("plan", "office", "--out", "out", "--now", "2027-03-08 10:00", "--seconds", "0")
    status, printed = unionjax("check", "office", "out/schedule.csv")
    assert (status, printed.splitlines()[-1]) == (0, "No rule is broken: 2 booked, 0 unplaced.")

    schedule = Path("out/schedule.csv")
    schedule.write_text(schedule.read_text().replace("11:00", "15:00").replace("12:00", "16:00"))
    assert "b: Hall is closed" in unionjax("check", "office", "out/schedule.csv")[1]
    assert unionjax("check", "office", "out/schedule.csv", "--busy", "Hall=none")[0] == 0


def test_check_lets_the_end_follow_a_retyped_start_as_plan_does(unionjax):
    unionjax("plan", "office", "--out", "out", *QUICK)
    schedule = Path("out/schedule.csv")
    written = schedule.read_text()
    schedule.write_text(written.replace("11:00", "15:00"))
    assert unionjax("check", "office", "out/schedule.csv") == (0, "No rule is broken: 2 booked, 0 unplaced.\n")
    schedule.write_text(written.replace("11:00", "09:30"))
    assert "Hall is double-booked 2027-03-08 09:30-10:00\n1 violation" in unionjax("check", "office", str(schedule))[1]
