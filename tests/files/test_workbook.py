from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter

from unionjax.errors import InputError
from unionjax.files.problem import problem_tables, read_problem
from unionjax.files.times import format_moment
from unionjax.files.workbook import to_workbook
from unionjax.planner.example import OFFICE

HEADER = ["id", "duration", "earliest", "latest", "title"]
DAY = date(2027, 3, 8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "office.xlsx"


def activities_of(path, *rows, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.title = "Read me"
    book.create_sheet("Resources").append(["ID", "Kind"])
    sheet = book.create_sheet("ACTIVITIES ")
    for row in (["Spring plan"], [], HEADER, *rows):
        sheet.append(row)
    edit(sheet)
    book.save(path)
    return read_problem(path).activities


def test_a_written_workbook_is_the_same_problem(path):
    spec = read_problem(OFFICE)
    path.write_bytes(to_workbook(problem_tables(spec)))
    assert read_problem(path) == spec


def test_date_and_time_cells_mean_what_they_show(path):
    found = activities_of(
        path,
        ["a", time(1, 30), datetime(2027, 3, 8, 9, 59, 59, 995000), DAY],
        ["b", timedelta(hours=26), DAY, datetime(2027, 3, 10)],
        ["c", time(1, 29, 59, 995000), DAY, datetime(2027, 3, 8, 23, 59, 59, 995000)],
    )
    assert [(a.duration, format_moment(a.earliest), format_moment(a.latest)) for a in found] == [
        (90, "2027-03-08 10:00", "2027-03-09 00:00"),
        (1560, "2027-03-08 00:00", "2027-03-10 00:00"),
        (90, "2027-03-08 00:00", "2027-03-09 00:00"),
    ]


def test_ids_are_what_the_cells_show(path):
    def pad(sheet):
        sheet["A4"].number_format = "000"

    rows = ([name, 60.0, DAY, DAY] for name in (8, "007", 12.0, "NA", 1.1))
    assert [a.id for a in activities_of(path, *rows, edit=pad)] == ["008", "007", "12", "NA", "1.1"]


def test_a_merged_cell_holds_for_all_its_rows(path):
    rows = ["a", 60, DAY, DAY, "Congress"], ["b", 60, DAY, DAY]
    assert [a.title for a in activities_of(path, *rows, edit=lambda s: s.merge_cells("E4:E5"))] == ["Congress"] * 2


def test_a_formula_never_computed_is_not_taken_for_a_blank(path):
    assert activities_of(path, ["a", 60, DAY, DAY, "=1+1"])[0].title == "=1+1"
    with pytest.raises(InputError, match=r"sheet ACTIVITIES , row 4, column duration: '=30\*2' is not a duration"):
        activities_of(path, ["a", "=30*2", DAY, DAY])


def test_a_formula_is_read_as_its_result(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("resources").write_row(0, 0, ["id", "kind"])
        sheet = book.add_worksheet("activities")
        sheet.write_row("B2", HEADER)
        sheet.write_row("B3", ["a", None, "2027-03-08"])
        sheet.write_formula("C3", "=30*2", None, 60)
        sheet.write_formula("E3", "=D3+1", book.add_format({"num_format": "dd/mm/yyyy"}), 46455)
    (activity,) = read_problem(path).activities
    assert (activity.duration, format_moment(activity.latest)) == (60, "2027-03-10 00:00")


def test_a_damaged_workbook_is_refused(path):
    path.write_bytes(to_workbook(problem_tables(read_problem(OFFICE)))[:2000])
    with pytest.raises(InputError, match="can't be read as a workbook"):
        read_problem(path)
