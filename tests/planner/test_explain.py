import re
from dataclasses import replace
from datetime import datetime

import pytest

from tests.planner.problems import (
    as_previous,
    at,
    booked,
    daily,
    person,
    pin,
    problem,
    random_problem,
    room,
    solved,
    wanted,
)
from unionjax.problem.clock import to_minute
from unionjax.problem.spec import Closure, Resource

RESOURCES = [
    room("A", capacity=10, features=frozenset({"screen"})),
    room("B", capacity=30),
    person("treasurer"),
    *(person(name, groups=("tutors",)) for name in ("ann", "bob")),
    Resource("projector", "equipment", quantity=2),
]
BOOKED = [
    pin("b12", 9, 2, venue=("A",), needs=(("treasurer", 1), ("ann", 1), ("projector", 1))),
    wanted("huge", 9, 10, attendees=99),
]


@pytest.mark.parametrize(
    ("activity", "expected"),
    [
        (wanted("x", 9, 10, attendees=400), "no room seats 400: the largest is B, with 30"),
        (wanted("x", 9, 10, features=frozenset({"stage"})), "no room offers stage"),
        (wanted("x", 9, 10, attendees=20, features=frozenset({"screen"})), "no room both seats 20 and offers screen"),
        (
            wanted("x", 9, 10, needs=(("treasurer", 1),)),
            "treasurer is in b12. Nearest free alternative: 2030-01-07 11:00",
        ),
        (wanted("x", 9.5, 11, venue=("A",)), "A is taken by b12. Nearest free alternative: 2030-01-07 11:00 in A"),
        (wanted("x", 9, 11, needs=(("tutors", 2),)), "too few of tutors are free at any time that it could take"),
        (wanted("x", 9, 10, needs=(("projector", 2),)), "projector is taken by b12"),
        (wanted("x", 9, 10, needs=(("projector", 3),)), "it needs 3 of projector, and there are only 2"),
        (wanted("x", 9, 10, needs=(("ann", 1), ("tutors", 2))), "it needs 2 from tutors, which has only 1 to give"),
        (wanted("x", 9, 12, after=("huge",)), "its earlier stage huge is unplaced"),
        (wanted("x", 9, 11, after=("b12",)), "its earlier stage b12 ends at 2030-01-07 11:00, too late"),
        (wanted("x", 14, 15, venue=("B",)), "B is closed (painting)"),
        (wanted("x", 9, 10, 2), "its window is shorter than it is"),
        (wanted("x", 9, 10, hours=daily(12, 14)), "its hours leave no time"),
        (
            wanted("x", 1, 3),
            "its window is past: it had to start by 2030-01-07 02:00. Nearest free alternative: 2030-01-07 09:00",
        ),
        (wanted("x", 9, 10, requested=at(12)), "it was requested at 2030-01-07 12:00, too late"),
        (pin("x", 30), "it is pinned outside its window"),
    ],
)
def test_a_reason_names_what_blocks_the_activity(activity, expected):
    spec = problem(RESOURCES, [*BOOKED, activity], [Closure("B", at(14), at(16), "painting")])
    assert expected in solved(spec, now=at(6)).reasons["x"]


@pytest.mark.parametrize("seed", range(12))
def test_an_alternative_lies_outside_the_window_and_can_be_booked_without_any_change(seed):
    spec = random_problem(seed)
    solution = solved(spec, iterations=0)
    pattern = re.compile(r"alternative: (\S+ \S+)(?: in (.+))?$")
    offers = {name: found for name, reason in solution.reasons.items() if (found := pattern.search(reason))}
    assert offers
    for name, offer in offers.items():
        old, start = spec.activity[name], to_minute(datetime.fromisoformat(offer[1]))
        assert not old.window[0] <= start <= old.window[1] - old.duration
        new = replace(old, earliest=start, latest=start + old.duration, pinned=False, venue=offer[2] and (offer[2],))
        accepted = replace(spec, activities=(new, *(spec.activity[other] for other in solution.schedule)))
        changes = solved(accepted, previous=as_previous(accepted, solution.schedule)).changes
        assert [(change.id, change.kind) for change in changes] == [(name, "added")]


def reason(resources, activity, closures=(), others=()):
    return solved(problem(resources, [activity, *others], closures)).reasons[activity.id]


@pytest.mark.parametrize(
    ("day", "fields", "offer"),
    [
        (0, {}, "2030-01-08 09:00"),
        (4, {}, "2030-01-10 16:00"),
        (0, {"preferred": at(19)}, "2030-01-08 19:00"),
        (4, {"preferred": at(4 * 24 + 10)}, "2030-01-10 10:00"),
        (1, {"hours": daily(20, 23)}, "2030-01-07 20:00"),
    ],
)
def test_an_alternative_is_at_the_preferred_time_or_else_on_a_weekday_in_the_daytime(day, fields, offer):
    begin, end = 24 * day, 24 * day + 24
    text = reason([room("A")], wanted("x", begin, end, **fields), [Closure("A", at(begin), at(end))])
    assert text.endswith(f"alternative: {offer} in A")


def test_an_alternative_after_a_long_closure_is_in_the_daytime_and_seats_the_people():
    resources = [room("booth", capacity=1), *RESOURCES]
    closure = Closure("ann", at(-24 * 99), at(24 * 30))
    text = reason(resources, wanted("x", 9, 10, needs=(("tutors", 2),)), [closure])
    assert text.endswith("alternative: 2030-02-06 09:00 in A")


def test_what_outlasts_every_opening_is_told_to_become_a_series():
    text = reason([room("A", open=daily(9, 17)), room("B", open=daily(9, 15))], wanted("x", 0, 120, 12))
    assert text.startswith("it lasts 12 hours, longer than any opening of any suitable room (8 hours at most)")
    assert "series" in text
    assert "any span of its hours (2 hours" in reason([room("A")], wanted("x", 0, 120, 3, hours=daily(9, 11)))
    assert "plus setup and teardown" in reason([room("A", open=daily(9, 17))], wanted("x", 0, 120, 8, setup=15))


@pytest.mark.parametrize(("start", "length", "moment"), [(15, 3, "17:00"), (7, 3, "07:00"), (10, 12, "17:00")])
def test_a_reason_names_the_first_moment_that_is_outside_working_hours(start, length, moment):
    trip = pin("x", start, length, venue=None, needs=(("ann", 1),))
    assert f"ann is outside working hours at 2030-01-07 {moment}" in reason([person("ann", open=daily(9, 17))], trip)


def test_a_clash_of_buffers_alone_says_so():
    text = reason([room("A")], wanted("x", 9, 10, teardown=30), others=[pin("next", 10)])
    assert "A is taken by next, counting setup and teardown" in text


def test_a_lost_stage_is_named_with_its_cause_and_the_cure():
    stages = [wanted("draft", 9, 10), wanted("vote", 9, 20, after=("draft",))]
    text = reason([room("A")], pin("x", 21, after=("vote",)), [Closure("A", at(9), at(10), "leak")], stages)
    assert text.startswith(
        "its earlier stage vote is unplaced (for draft, for a start at 2030-01-07 09:00, A is closed"
    )
    assert text.endswith("To keep x, give draft another window or other needs, or take vote out of its `after`")


def test_a_gap_that_leaves_no_time_is_named():
    text = reason([room("A")], wanted("x", 9, 20, after=("first",), gap=1440), others=[pin("first", 9)])
    assert "first ends at 2030-01-07 10:00, too late for its window with a gap of 1 day" in text
    assert text.endswith("alternative: 2030-01-08 10:00 in A")


@pytest.mark.parametrize("closed", ["ann", "tutors"])
def test_why_a_person_is_away_enters_no_reason_and_no_change(closed):
    spec = problem(RESOURCES, [wanted("x", 9, 10, needs=(("ann", 1),))], [Closure(closed, at(0), at(24), "hospital")])
    solution = solved(spec, previous={"x": booked(9, "A", "ann")})
    assert solution.changes[0].why == "ann is unavailable"
    assert "ann is unavailable" in solution.reasons["x"]
    assert "hospital" not in repr(solution)


def test_requests_whose_time_has_passed_are_set_apart():
    solution = solved(problem([room("A")], [wanted("gone", 1, 3), wanted("big", 9, 10, 2)]), now=at(6))
    assert solution.past == ["gone"]
