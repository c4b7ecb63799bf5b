import shutil

import openpyxl
import pytest

from tests.planner.office import AUDIT, TALKS, WEEKLY, Office, listed
from unionjax.errors import InputError

FORMS = ["schedule.csv", "schedule.xlsx"]
AFTERNOON = {"start": "2027-03-08 15:00", "end": "2027-03-08 16:00"}
EVENING = {"start": "2027-03-08 18:00", "end": "2027-03-08 19:00"}
TUESDAY = {"start": "2027-03-09 09:00", "end": "2027-03-09 10:00"}
BY_HAND = ("moved", "edited by hand")


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path, TALKS, AUDIT, WEEKLY)
    office.plan()
    return office


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("previous", [None, *FORMS])
def test_an_edit_is_found_kept_and_listed(office, form, previous):
    office.edit(form, "talks", **AFTERNOON)
    assert listed(office.plan(previous=previous and office.out / previous)) == {"talks": BY_HAND}
    assert office.rows("changes.csv")["talks"]["old_start"] == "2027-03-08 09:00"
    assert office.events()["talks"]["SEQUENCE"] == 1
    assert office.plan().changes == []
    assert office.rows()["talks"]["start"] == AFTERNOON["start"]


@pytest.mark.parametrize("afresh", [False, True])
def test_retyping_only_the_start_moves_the_whole_booking(office, afresh):
    office.edit("schedule.xlsx", "talks", start=AFTERNOON["start"])
    assert listed(office.plan(afresh=afresh)) == {"talks": BY_HAND}
    assert office.rows()["talks"]["end"] == AFTERNOON["end"]


def test_an_edit_is_not_moved_for_a_new_request(office):
    office.edit("schedule.csv", "talks", **AFTERNOON)
    office.ask(TALKS, AUDIT, WEEKLY, "call,Call,60,2027-03-08 15:00,2027-03-08 16:00,,Ada,none,,,urgent")
    assert listed(office.plan()) == {"talks": BY_HAND}


def test_an_edit_may_take_the_place_of_a_booking_that_has_to_leave(office):
    office.edit("schedule.csv", "talks", start="2027-03-08 11:00", end="2027-03-08 12:00")
    office.ask(TALKS, AUDIT, WEEKLY.replace("Hall", "Annex"))
    assert listed(office.plan())["talks"] == BY_HAND


@pytest.mark.parametrize(
    ("activity", "cells", "message"),
    [
        ("talks", TUESDAY, "row 3: this edit breaks a rule. talks: is outside its window"),
        ("talks", {"start": "2026-03-08 09:00", "end": "2026-03-08 10:00"}, "outside its window"),
        ("board@2027-03-08", TUESDAY, "add a row with the id board@2027-03-08"),
        ("talks", {"start": "2027-03-08 11:00", "end": "2027-03-08 12:00"}, "Hall is double-booked"),
        ("talks", {"venue": "Annex"}, "must be in Hall"),
        ("talks", {"title": "Wage talks"}, "titles come from the activities"),
        ("talks", {"reason": "ask for tea"}, "a column of your own"),
    ],
)
@pytest.mark.parametrize("form", FORMS)
def test_an_edit_that_cannot_be_kept_stops_the_run_with_its_cause(office, form, activity, cells, message):
    office.edit(form, activity, **cells)
    before = office.files()
    with pytest.raises(InputError, match=message):
        office.plan()
    assert office.files() == before


def test_the_cure_that_is_offered_works(office):
    office.edit("schedule.csv", "board@2027-03-08", **TUESDAY)
    office.ask(TALKS, AUDIT, WEEKLY, "board@2027-03-08,,,2027-03-09,2027-03-09")
    assert listed(office.plan()) == {"board@2027-03-08": BY_HAND}


def test_an_edit_that_strands_a_later_stage_stops_the_run(office):
    office.ask(TALKS, AUDIT + ",,talks", WEEKLY)
    office.edit("schedule.csv", "talks", status="unplaced")
    with pytest.raises(InputError, match="audit: comes after talks"):
        office.plan()


def test_a_row_that_is_added_or_deleted_or_a_retyped_weekday_stops_the_run(office):
    rows = office.rows()
    office.edit("schedule.csv", "party", status="booked", **EVENING)
    with pytest.raises(InputError, match="party: is not in the problem"):
        office.plan()
    office.save_csv("schedule.csv", [row for name, row in rows.items() if name != "audit"])
    with pytest.raises(InputError, match=r"has no row for audit.*delete the file"):
        office.plan()
    (office.out / "schedule.csv").unlink()
    assert office.plan().changes == []
    office.edit("schedule.xlsx", "audit", weekday="Wednesday")
    with pytest.raises(InputError, match="change its start and end"):
        office.plan()


def test_two_files_are_merged_unless_they_disagree(office):
    office.edit("schedule.csv", "talks", **AFTERNOON)
    office.edit("schedule.xlsx", "audit", **TUESDAY)
    office.edit("schedule.xlsx", "talks", **EVENING)
    with pytest.raises(InputError, match=r"disagree about talks.*--previous"):
        office.plan()
    assert listed(office.plan(previous=office.out / "schedule.csv")) == {"talks": BY_HAND, "audit": BY_HAND}
    assert office.rows()["talks"]["start"] == AFTERNOON["start"]


def test_a_booking_taken_off_by_hand_stays_off_until_its_row_or_its_start_is_edited(office):
    office.edit("schedule.xlsx", "talks", status="unplaced", reason="called off")
    office.edit("schedule.xlsx", "audit", status="unplaced")
    assert listed(office.plan()) == dict.fromkeys(["audit", "talks"], ("dropped", "edited by hand"))
    assert office.plan().reasons["talks"] == "called off"
    office.edit("schedule.csv", "talks", venue="Hall", resources="Ada", **EVENING)  # its status is left as unplaced
    office.ask(TALKS, AUDIT.replace("60", "90"), WEEKLY)
    assert listed(office.plan()) == {"talks": ("added", "edited by hand"), "audit": ("added", "a place became free")}


def test_the_record_of_the_past_can_be_corrected(office):
    office.edit("schedule.csv", "talks", end="2027-03-08 10:30", venue="Annex")
    assert listed(office.plan(now="2027-03-09")) == {"talks": BY_HAND}


@pytest.mark.parametrize("form", FORMS)
def test_added_columns_survive_in_both_files(office, form):
    office.edit(form, "talks", **{"Who Pays": "=the branch"} if form == FORMS[0] else {"Who Pays": "the branch"})
    office.edit(form, "audit", attendees="about 20")
    office.close("Hall,2027-03-08 00:00,2027-03-08 10:00,leak")
    for _ in range(2):
        office.plan()
        for name in FORMS:
            rows = office.rows(name)
            assert rows["talks"]["Who Pays"].endswith("the branch")
            assert "about 20" in rows["audit"].values()
            assert not rows["audit"]["Who Pays"]


def test_added_columns_can_be_changed_and_deleted_in_either_file(office):
    office.edit("schedule.csv", "talks", note="tea", paid="yes")
    office.plan()
    office.edit("schedule.xlsx", "talks", note="coffee")
    office.edit("schedule.csv", "talks", note="cake")
    with pytest.raises(InputError, match="disagree about talks's note"):
        office.plan()
    office.edit("schedule.csv", "talks", note="tea")
    office.save_csv("schedule.csv", [{k: v for k, v in row.items() if k != "paid"} for row in office.rows().values()])
    office.plan()
    assert list(office.rows()["talks"].items())[-2:] == [("reason", ""), ("note", "coffee")]


def test_an_added_sheet_is_kept_and_pointed_to(office):
    book = openpyxl.load_workbook(office.out / "schedule.xlsx")
    book.create_sheet("Catering")["A1"] = "tea"
    book.save(office.out / "schedule.xlsx")
    result = office.plan()
    assert "'Catering'" in result.notes[-1]
    assert openpyxl.load_workbook(result.earlier / "schedule.xlsx")["Catering"]["A1"].value == "tea"


def test_a_copy_of_the_schedule_follows_a_changed_window_at_every_try(office, tmp_path):
    told = shutil.copy(office.out / "schedule.csv", tmp_path / "told.csv")
    office.ask(TALKS.replace("03-08", "03-11"), AUDIT, WEEKLY)
    for out in ("plan", "plan", "elsewhere"):
        office.out = tmp_path / out
        office.plan(previous=told)
        assert office.rows()["talks"]["start"].startswith("2027-03-11")


def test_a_booking_moved_out_of_its_window_in_another_file_goes_to_no_third_time(office, tmp_path):
    office.edit("schedule.csv", "talks", **TUESDAY)
    copy = shutil.move(office.out / "schedule.csv", tmp_path / "copy.csv")
    (typed := tmp_path / "typed.csv").write_text("id,start,venue\ntalks,2027-03-09 09:00,Hall")
    for previous, out in ((copy, "plan"), (typed, "elsewhere")):
        office.out = tmp_path / out
        with pytest.raises(InputError, match=r"talks: is outside its window.*To allow it"):
            office.plan(previous=previous)


def test_an_edit_away_from_the_preferred_start_counts_as_a_miss_at_once(office):
    office.edit("schedule.csv", "talks", **AFTERNOON)
    assert office.plan().missed_preferences == ["talks"]
