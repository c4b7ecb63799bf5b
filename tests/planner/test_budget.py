"""The budget bounds the whole of a run. A clock that ticks each time it is read stands in for a slow machine."""

import itertools
from types import SimpleNamespace

import pytest

from tests.planner.problems import at, booked, daily, problem, room, solved, wanted, weekly
from unionjax.planner.search import budget
from unionjax.problem.spec import URGENT, Closure

TICK = 0.01


@pytest.fixture(autouse=True)
def slow_machine(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: TICK * next(ticks)))


def interrupt(_):
    raise KeyboardInterrupt


LIMITS = pytest.mark.parametrize("limit", [{"seconds": 0}, {"seconds": 1000, "progress": interrupt}])


@LIMITS
def test_placing_and_explaining_stop_and_say_that_time_ran_out(limit):
    spec = problem([room("A")], [wanted(f"a{n}", 0, 150) for n in range(2000)])
    solution = solved(spec, iterations=None, **limit)
    assert len(solution.schedule) == 150
    assert sum("time ran out" in reason for reason in solution.reasons.values()) > 1000


@LIMITS
def test_a_repair_that_is_cut_short_still_gives_each_booking_a_free_place(limit):
    hours = [24 * day + hour for day in range(20) for hour in range(9, 17)]
    activities = [wanted(f"{venue}{hour}", 0, 24 * 30) for venue in "AB" for hour in hours]
    previous = {f"{venue}{hour}": booked(hour, venue) for venue in "AB" for hour in hours}
    spec = problem([room(name, open=daily(9, 17)) for name in "AB"], activities, [Closure("A", at(0), at(24 * 30))])
    solution = solved(spec, previous=previous, iterations=None, **limit)
    assert len(solution.schedule) == 30 * 8
    assert all(reason.endswith("before other bookings could be moved for it") for reason in solution.reasons.values())


@pytest.mark.parametrize("readings", [1, 2, 4, 8, 16, 32])
def test_a_small_problem_gets_its_last_touches_and_reasons_whenever_the_machine_stalls(monkeypatch, readings):
    times = itertools.chain([0] * readings, itertools.repeat(60))
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: next(times)))
    activities = [*weekly("team", 9, 12), wanted("hearing", 0, 100, 2, priority=URGENT), wanted("late", 18, 19)]
    solution = solved(problem([room("A", open=daily(9, 17))], activities), iterations=None, seconds=2)
    assert (len(solution.schedule), solution.missed_preferences) == (13, [])
    assert "Nearest free alternative" in solution.reasons["late"]
