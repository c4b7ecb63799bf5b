from benchmarks.offices import office
from benchmarks.peer import cp_sat_plan
from benchmarks.planner import unplaced_weight
from tests.planner.problems import solved


def test_the_peer_and_the_planner_agree_on_the_best_plan_of_a_small_office():
    spec = office(3, activities=40, weeks=1, staff=1)
    first = solved(spec, iterations=0).schedule
    best = unplaced_weight(spec, cp_sat_plan(spec, first, seconds=60, seed=0))
    assert best < unplaced_weight(spec, first)
    assert unplaced_weight(spec, solved(spec, iterations=20_000).schedule) == best
