from types import SimpleNamespace

import numpy as np
import pytest

from unionjax.env import ACTIONS, DECLINE, LATER
from unionjax.evaluation.playing.measures import Trace, robustness, times
from unionjax.evaluation.results import Estimate, Evaluation

GRID = SimpleNamespace(day_slots=32, days=30)


def trace(activities, chances=None, later=(), now=0, day=3):
    """`chances` are of the first day, the second day and declining. The turns in `later` defer their request."""
    turns = np.arange(len(activities))
    probabilities = np.zeros((len(turns), ACTIONS))
    probabilities[:, [0, 1, DECLINE]] = chances or 0
    probabilities[:, LATER] = 1 - probabilities.sum(-1)
    start = np.tile(day * 32 + 40 * (np.arange(LATER) == 1), (len(turns), 1))
    mask, action = np.ones(probabilities.shape, bool), np.isin(turns, later) * LATER
    return Trace(np.array(now), np.array(activities), start, mask, action, probabilities)


def test_robustness_compares_each_shared_requests_first_answer():
    # Request 0 is only in the full episode. Request 1 waits first, and is answered again after a knock-out.
    full = trace([0, 1, 2, 1, 1], [[1, 0, 0], [0, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]], later=[1])
    thinned = trace([1, 2, -1], [[0, 1, 0], [0.25, 0.25, 0.5], [0, 0, 1]])
    assert robustness(full, thinned, GRID) == pytest.approx(1 - (0 + 0.5) / 2)


def test_the_chance_of_waiting_does_not_count_as_a_difference():
    assert robustness(trace([0], [[0.1, 0.3, 0]]), trace([0], [[0.25, 0.75, 0]]), GRID) == pytest.approx(1)


def test_another_day_for_every_request_is_no_robustness_and_no_shared_request_is_full():
    assert robustness(trace([0], [[1, 0, 0]]), trace([0], [[0, 1, 0]]), GRID) == 0
    assert robustness(trace([0], [[1, 0, 0]]), trace([-1], [[0, 0, 1]]), GRID) == 1


def test_the_same_action_in_another_week_of_a_long_window_is_another_day():
    assert robustness(trace([0], [[1, 0, 0]]), trace([0], [[1, 0, 0]], day=17), GRID) == 0


def test_a_response_includes_the_steps_queued_ahead_of_it_and_a_decision_no_idle_step():
    # Requests 0 and 1 arrive together, and 0 is sent later. An idle step follows, then request 2 arrives.
    turns = trace([0, 1, 0, -1, 2], later=[0], now=[5, 5, 5, 7, 9])
    assert times(turns, np.array([1, 2, 3, 10, 2]), np.array([5, 5, 9])) == pytest.approx(
        {"decision_seconds": (1 + 2 + 3 + 2) / 4, "response_seconds": (6 + 3 + 2) / 3, "episode_seconds": 18}
    )


def test_evaluations_that_took_the_episodes_in_turn_are_put_back_in_order():
    first = Evaluation({"loss": Estimate.of([0, 2, 4]), "episode_seconds": Estimate.of([7])}, None, 0)
    joined = Evaluation.in_turn([first, Evaluation({"loss": Estimate.of([1, 3])}, None, 0)])
    assert (joined["loss"].values, joined["episode_seconds"].values) == ([0, 1, 2, 3, 4], [7])


def test_an_interval_is_students_and_one_value_has_none():
    estimate = Estimate.of([1, 2, 3])
    assert (estimate.mean, estimate.ci95) == pytest.approx((2, 4.302653 / 3**0.5))
    assert Estimate.of([4]) == Estimate(4, None, [4])


def test_a_paired_difference_cancels_what_the_episodes_share():
    assert Estimate.of([11, 21, 51]).minus(Estimate.of([10, 20, 50])) == Estimate(1, 0, [1, 1, 1])
