"""Ways to make room that must be found. That none is illegal is held by the reference."""

import pytest

from tests.env.episodes import first_legal, schedule_under
from tests.env.problems import at, in_office, meeting
from unionjax.problem.spec import HIGH, LOW, URGENT, Activity

TEN = {"venue": ("small",), "preferred": at(1, 10), "day": 1}


def newcomer(**cells):
    """It arrives after the others, and can take place only at ten in the small room."""
    return meeting("new", between=(10, 11), **TEN | {"requested": at(0, 12)} | cells)


def test_a_blocker_moves_to_another_time():
    schedule = schedule_under(first_legal, in_office(meeting("old", **TEN), newcomer()))
    assert schedule["new"].start == at(1, 10) != schedule["old"].start


def test_a_blocker_that_holds_only_a_person_moves():
    needs = (("clerk1", 1),)
    old = meeting("old", **TEN | {"venue": ("foyer",)}, needs=needs)
    assert set(schedule_under(first_legal, in_office(old, newcomer(needs=needs)))) == {"old", "new"}


@pytest.mark.parametrize(("taken", "wanted"), [("left", "hall"), ("hall", "left"), ("foyer", "floor")])
def test_a_blocker_moves_out_of_a_hall_or_its_part(taken, wanted):
    old = meeting("old", **TEN | {"venue": (taken,)})
    assert set(schedule_under(first_legal, in_office(old, newcomer(venue=(wanted,))))) == {"old", "new"}


def test_a_pin_evicts_a_blocker_that_began_the_day_before():
    overnight = Activity("old", 20 * 60, at(0, 16), at(1, 12), venue=("small",))
    spec = in_office(overnight, newcomer(pinned=True), always_open=True)
    assert set(schedule_under(first_legal, spec)) == {"new"}


@pytest.mark.parametrize(
    ("old", "new", "winner"),
    [
        ({"priority": HIGH}, {"priority": URGENT}, "new"),
        ({"priority": URGENT}, {"priority": LOW, "pinned": True}, "new"),
        ({"priority": URGENT}, {"priority": URGENT}, "old"),
        ({"priority": LOW}, {"priority": HIGH}, "old"),
        ({"priority": LOW, "pinned": True}, {"priority": URGENT, "pinned": True}, "old"),
    ],
)
def test_only_a_pin_or_an_urgent_request_evicts(old, new, winner):
    spec = in_office(meeting("old", between=(10, 11), **TEN, **old), newcomer(**new))
    assert set(schedule_under(first_legal, spec)) == {winner}


def test_a_started_booking_stays():
    started = meeting("old", hours=2, **TEN | {"preferred": at(1, 9)})
    assert set(schedule_under(first_legal, in_office(started, newcomer(pinned=True, requested=at(1, 9.5))))) == {"old"}


def test_gaps_that_could_not_be_staffed_do_not_crowd_out_the_one_that_could():
    """Every hour of the room is booked, and the clerk is free only during its longest booking."""
    room = {"venue": ("small",), "day": 1, "between": (8, 18)}
    short = [
        meeting(f"short{hour}", preferred=at(1, hour), **room | {"venue": ("small", "foyer")}) for hour in range(8, 16)
    ]
    long = meeting("long", hours=2, preferred=at(1, 16), **room | {"venue": ("small", "foyer")})
    away = meeting("away", hours=8, day=1, between=(8, 16), venue=None, needs=(("clerk1", 1),))
    new = meeting("new", needs=(("clerk1", 1),), requested=at(0, 12), **room)
    assert schedule_under(first_legal, in_office(*short, long, away, new))["new"].start >= at(1, 16)
