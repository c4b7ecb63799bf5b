"""Repairs that ask the policy where new requests should go."""

import subprocess
import sys
from dataclasses import replace

import pytest

import unionjax
from unionjax.cli.summary import summary
from unionjax.errors import InputError
from unionjax.evaluation.offices import OFFICES
from unionjax.evaluation.request_log import MONDAY
from unionjax.files.problem import write_problem
from unionjax.planner.policy import adviser
from unionjax.planner.policy.crowding import LEAST_FLOW, expected_load
from unionjax.planner.policy.excerpt import excerpt
from unionjax.problem.clock import DAY, WEEK, WeeklyHours, to_datetime
from unionjax.problem.spec import Activity, Booking, Closure, ProblemSpec, Resource

HOUR = 60
ROOM = Resource("room", "venue", open=WeeklyHours(tuple((d * DAY + 8 * HOUR, d * DAY + 18 * HOUR) for d in range(5))))


def known(office, day):
    """The requests that have come before that day, with `requested` left blank."""
    log = OFFICES[office].log(0)
    come = (one for one in log.activities if one.requested < MONDAY + day * DAY)
    return ProblemSpec(log.resources, tuple(replace(one, requested=None) for one in come))


def plan_on(day, spec, folder, **options):
    return unionjax.plan(spec, folder, now=to_datetime(MONDAY + day * DAY), iterations=0, **options)


def meeting(name, day=0, hours=1, **cells):
    return Activity(name, hours * HOUR, MONDAY + day * DAY, MONDAY + (day + 1) * DAY, **cells)


@pytest.fixture
def asked(monkeypatch):
    """The arguments of each call to an agent, which proposes 15:00 on Monday for the request `new`."""
    calls = []

    def propose(*arguments):
        calls.append(arguments)
        return {"new": (MONDAY + 15 * HOUR, "room")}

    monkeypatch.setattr("unionjax.agents.propose.propose", propose)
    return calls


def test_the_shipped_policy_books_a_crowded_office_and_a_later_run_neither_traces_nor_compiles(tmp_path, monkeypatch):
    plan_on(-20, known("head-office", -20), tmp_path)
    plan_on(-15, known("head-office", -15), tmp_path, agent="none")
    before = plan_on(-11, known("head-office", -11), tmp_path)
    added = {change.id for change in before.changes if not change.before}
    assert before.agent == "transformer-ppo"
    assert len(before.advised) > len(added) / 2 and added.issuperset(before.advised)
    assert f"transformer-ppo placed {len(before.advised)} of the {len(added)} new" in "\n".join(summary(before))

    monkeypatch.setattr("unionjax.agents.programs.stored._loaded", {})
    monkeypatch.setattr("unionjax.agents.propose.load_agent", lambda agent: pytest.fail("it was traced again"))
    assert plan_on(-9, known("head-office", -9), tmp_path).advised


def test_a_repair_of_a_quiet_office_loads_no_jax(tmp_path):
    write_problem(known("branch", 1), tmp_path / "office")
    plan_on(0, known("branch", 0), tmp_path / "plan")
    program = f"""
import sys, unionjax
result = unionjax.plan("office", "plan", now="{to_datetime(MONDAY + DAY)}", iterations=0)
print(result.why_no_agent, "jax" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed == f"{adviser.QUIET} False\n"


@pytest.mark.parametrize(("agent", "hour"), [("best-fit", 15), ("auto", 10), ("none", 10), (None, 10)])
def test_an_agent_that_is_named_is_asked_however_quiet_the_office_is(tmp_path, asked, agent, hour):
    old, new = meeting("old"), meeting("new", preferred=MONDAY + 10 * HOUR)
    plan_on(-2, ProblemSpec((ROOM,), (replace(old, preferred=MONDAY + 8 * HOUR),)), tmp_path)
    result = plan_on(-1, ProblemSpec((ROOM,), (old, new)), tmp_path, agent=agent)
    assert result.schedule["new"].start == MONDAY + hour * HOUR
    assert (result.agent, result.advised) == (("best-fit", ["new"]) if hour == 15 else ("", []))


def test_a_blank_requested_is_the_time_of_the_run_that_first_listed_the_row(tmp_path, asked):
    rows = meeting("first"), meeting("second", requested=MONDAY - 9 * DAY), meeting("third"), meeting("new")
    for count in range(1, 5):
        plan_on(count - 6, ProblemSpec((ROOM,), rows[:count]), tmp_path, agent="greedy")
    _, shown, answered, _ = asked[-1]
    assert [(one.requested - MONDAY) / DAY for one in shown.activities] == [-5, -9, -3, -2]
    assert answered.keys() == {"first", "second", "third"}


def test_a_request_with_invited_people_is_left_to_the_planner(tmp_path, asked):
    resources = ROOM, Resource("chair", "staff")
    plan_on(-2, ProblemSpec(resources, (meeting("old"),)), tmp_path)
    rows = meeting("old"), meeting("new"), meeting("committee", invited=("chair",))
    result = plan_on(-1, ProblemSpec(resources, rows), tmp_path, agent="greedy")
    assert asked[0][2].keys() == {"old", "committee"}  # all but these are put to the agent
    assert result.schedule["committee"].resources == (("chair", 1),)


def test_a_problem_too_large_for_the_simulator_is_planned_without_it(tmp_path, asked):
    resources = ROOM, Resource("chairs", "equipment", quantity=5000)
    plan_on(-2, ProblemSpec(resources, (meeting("old"),)), tmp_path)
    result = plan_on(-1, ProblemSpec(resources, (meeting("old"), meeting("new"))), tmp_path, agent="greedy")
    assert "new" in result.schedule and not asked
    assert result.why_no_agent == adviser.TOO_LARGE


@pytest.mark.parametrize(("agent", "message"), [("gredy", "Did you mean greedy"), (3, "Give a name")])
def test_an_unknown_agent_is_refused_before_anything_is_written(tmp_path, agent, message):
    with pytest.raises(InputError, match=message):
        plan_on(-1, ProblemSpec((ROOM,), (meeting("one"),)), tmp_path / "plan", agent=agent)
    assert not (tmp_path / "plan").exists()


def test_the_policy_is_shown_the_weeks_around_the_present_in_quarters_of_an_hour():
    year = replace(meeting("year"), earliest=MONDAY - 26 * WEEK, latest=MONDAY + 26 * WEEK)
    rows = meeting("long ago", -60), meeting("soon", 3, after=("long ago",)), meeting("far", 100), year
    call = Closure("room", MONDAY + 10 * HOUR + 7, MONDAY + 10 * HOUR + 22)
    standing = {"long ago": Booking(MONDAY - 60 * DAY, MONDAY - 60 * DAY + HOUR, "room")}
    shown = excerpt(ProblemSpec((ROOM,), rows, (call,)), standing, MONDAY, {})
    assert [(one.id, one.after) for one in shown.activities] == [("soon", ()), ("year", ())]
    assert shown.horizon == (MONDAY - 4 * WEEK, MONDAY + 12 * WEEK)
    assert shown.closures == (Closure("room", MONDAY + 10 * HOUR, MONDAY + 10 * HOUR + 30),)


def test_the_load_to_expect_is_the_known_one_or_the_last_week_s_rate_on_the_scarcest_need():
    rooms = ROOM, replace(ROOM, id="annex"), Resource("tutor", "staff", open=ROOM.open)
    week = ProblemSpec(rooms, tuple(meeting(str(day), day, hours=5, requested=MONDAY - 9 * DAY) for day in range(5)))
    assert expected_load(week, MONDAY - WEEK) == pytest.approx(25 / 100)
    busier = replace(week, activities=(*week.activities, meeting("new", hours=10, requested=MONDAY - DAY)))
    assert expected_load(busier, MONDAY) == pytest.approx(35 / 100)
    sudden = replace(busier, activities=(*busier.activities, meeting("far", 25, requested=MONDAY - 9 * DAY)))
    assert expected_load(sudden, MONDAY + 4 * DAY) == pytest.approx(10 / 100)  # more than the 6 / 320 still ahead
    early = replace(
        week, activities=(meeting("one", requested=1), meeting("two", hours=4, requested=MONDAY - 40 * DAY))
    )
    assert expected_load(early, MONDAY - 40 * DAY) == pytest.approx(4 / 100 / LEAST_FLOW)
    taught = replace(week, activities=tuple(replace(one, needs=(("tutor", 1),)) for one in week.activities))
    assert expected_load(taught, MONDAY) == pytest.approx(25 / 50)
