import csv

import openpyxl
import pytest

from unionjax.errors import InputError
from unionjax.files.schedule import LAYOUT, read_entries, read_schedule, schedule_rows, write_schedule
from unionjax.files.times import moment
from unionjax.files.workbook import to_workbook
from unionjax.problem.spec import URGENT, Activity, Booking, ProblemSpec, Resource

NINE = moment("2027-03-08 09:00")
TEXTS = ["=1+1", "+1", "-2", "@home", "'=x", "007", "<r><t>x</t></r>", "{=A1}", "https://example.org", "工会"]
SPEC = ProblemSpec(
    (Resource("=Hall", "venue"), Resource("Projector", "equipment", quantity=3)),
    tuple(Activity(text, 60, NINE, NINE + 900, title=text) for text in TEXTS),
)
SCHEDULE = {text: Booking(NINE + 840, NINE + 900, "=Hall", (("Projector", 2),)) for text in TEXTS[1:]}


@pytest.fixture(params=["csv", "xlsx"])
def written(request, tmp_path):
    write_schedule(tmp_path / "plan.csv", SPEC, SCHEDULE, {"=1+1": "=why"})
    (tmp_path / "plan.xlsx").write_bytes(to_workbook({LAYOUT: list(schedule_rows(SPEC, SCHEDULE, {"=1+1": "=why"}))}))
    return tmp_path / f"plan.{request.param}"


def test_a_schedule_reads_back_the_same(written):
    assert read_schedule(written) == {"=1+1": None, **SCHEDULE}
    assert all(entry.title == entry.id for entry in read_entries(written))


def test_no_cell_is_a_formula(written):
    if written.suffix == ".csv":
        cells = [cell for row in csv.reader(written.read_text("utf-8-sig").splitlines()) for cell in row]
        assert "'=why" in cells
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    else:
        cells = [cell for row in openpyxl.load_workbook(written).active for cell in row if cell.value]
        assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None), ("d", None)}


def test_unplaced_pins_come_first():
    activities = Activity("booked", 1, 0, 9), Activity("urgent", 1, 0, 9, priority=URGENT)
    spec = ProblemSpec((), (*activities, Activity("pin", 1, 0, 9, pinned=True, preferred=0)))
    assert [row[0] for row in schedule_rows(spec, {"booked": Booking(0, 1)})] == ["pin", "urgent", "booked"]


def test_a_hand_made_schedule_takes_names_and_ends_from_the_problem(tmp_path):
    (path := tmp_path / "mine.csv").write_text("ID;Start;Resources\n007;2027-03-08 9:00;projector:2; \ngone;;\n")
    assert read_schedule(path, SPEC) == {"007": Booking(NINE, NINE + 60, "", (("Projector", 2),)), "gone": None}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,unplaced\na,unplaced", "row 3, column id: duplicate id 'a'"),
        ("a,booked", "row 2, column start: is blank"),
        ("a,done,2027-03-08 09:00,2027-03-08 10:00", "'done' is not one of booked, unplaced"),
        ("Total", "row 2, column status: is blank"),
    ],
)
def test_a_bad_schedule_is_refused_with_the_cause(tmp_path, rows, cause):
    (path := tmp_path / "schedule.csv").write_text(f"id,status,start,end\n{rows}")
    with pytest.raises(InputError, match=cause):
        read_schedule(path)
