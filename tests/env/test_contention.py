"""Who is given a duty, and what an agent is told of the people that a place would take."""

import pytest

from tests.env.episodes import first_legal, play, schedule_under
from tests.env.problems import LONG, at, in_office, meeting


def fixed(name, hour, hours=1, **cells):
    return meeting(name, hours, between=(hour, hour + hours), preferred=at(0, hour), **cells)


def feature(name, *earlier):
    """Of the nearest place for a late request that needs a clerk from 11:00 to 12:00."""
    spec = in_office(*earlier, fixed("new", 11, needs=(("clerks", 1),), requested=at(0, 1)))
    return play(LONG.build(spec)[0], first_legal)[0][-1].observation.candidate(name)[0]


@pytest.mark.parametrize(("hour", "clerk"), [(11, "clerk1"), (9, "clerk1"), (12, "clerk2")])
def test_a_duty_goes_to_someone_for_whom_it_is_flush_and_else_to_the_least_utilised(hour, clerk):
    old, new = fixed("old", 10, needs=(("clerk1", 1),)), fixed("new", hour, needs=(("clerks", 1),), requested=at(0, 1))
    assert schedule_under(first_legal, in_office(old, new))["new"].resources == ((clerk, 1),)


@pytest.mark.parametrize(("hours", "sides"), [((), 0), ((9,), 0), ((10,), 1), ((12,), 1), ((10, 12), 2)])
def test_flush_sides_of_units_are_counted(hours, sides):
    assert feature("units_flush", *(fixed(f"old{hour}", hour, needs=(("clerk1", 1),)) for hour in hours)) == sides


def test_pressure_rises_as_people_run_out_and_falls_as_rooms_do():
    other_clerk = fixed("old", 11, needs=(("clerk1", 1),), venue=None)
    rooms_taken = fixed("big", 11, venue=("floor",))
    assert 0 < feature("pressure") < feature("pressure", other_clerk) < 1
    assert feature("pressure", other_clerk, rooms_taken) < feature("pressure", other_clerk)
