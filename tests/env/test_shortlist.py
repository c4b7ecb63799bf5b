from tests.env.episodes import first_legal, schedule_under
from tests.env.problems import at, in_office, meeting
from unionjax.problem.spec import Activity, Booking, Closure


def test_without_a_preference_the_first_place_is_the_earliest_even_on_a_later_day():
    talk = Activity("talk", 60, at(0, 14), at(1, 18), needs=(("clerk1", 1),))
    spec = in_office(talk, closures=[Closure("clerk1", at(0, 0), at(1, 9))])
    assert schedule_under(first_legal, spec) == {"talk": Booking(at(1, 9), at(1, 10), "small", (("clerk1", 1),))}


def test_the_only_free_place_of_a_long_window_is_found():
    closures = [Closure("*", at(0, 0), at(2, 16.75)), Closure("*", at(2, 17.75), at(3, 0))]
    spec = in_office(Activity("talk", 60, at(0, 0), at(3, 0), preferred=at(0, 9), attendees=70), closures=closures)
    assert schedule_under(first_legal, spec) == {"talk": Booking(at(2, 16.75), at(2, 17.75), "floor")}


def test_the_first_place_is_in_the_smallest_room_that_seats_everyone():
    spec = in_office(meeting("talk", preferred=at(0, 12), attendees=25))
    assert schedule_under(first_legal, spec) == {"talk": Booking(at(0, 12), at(0, 13), "foyer")}
