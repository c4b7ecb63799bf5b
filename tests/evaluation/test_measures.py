import numpy as np
import pytest

from unionjax.evaluation.compare import Estimate
from unionjax.evaluation.episodes import Record
from unionjax.evaluation.measures import robustness, seconds


def record(answered, days=(), now=(), live=(), clock=()):
    """Of one episode."""
    return Record(None, np.array(clock), *(np.array(column)[:, None] for column in (now, answered, live, days)))


def test_robustness_compares_each_shared_requests_first_answer():
    # Request 0 is only in the full episode. Request 1 waits first, and is answered again after a knock-out.
    full = record([0, -1, 2, 1, 1], [[1, 0, 0], [0, 0, 0], [0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]])
    thinned = record([1, 2, -1], [[0, 1, 0], [0.25, 0.25, 0.5], [0, 0, 1]])
    assert robustness(full, thinned, 0) == pytest.approx(1 - (0 + 0.5) / 2)


def test_the_chance_of_waiting_does_not_count_as_a_difference():
    assert robustness(record([0], [[0.1, 0.3, 0]]), record([0], [[0.25, 0.75, 0]]), 0) == pytest.approx(1)


def test_another_day_for_every_request_is_no_robustness_and_no_shared_request_is_full():
    assert robustness(record([0], [[1, 0, 0]]), record([0], [[0, 1, 0]]), 0) == 0
    assert robustness(record([0], [[1, 0, 0]]), record([-1], [[0, 0, 1]]), 0) == 1


def test_a_response_includes_the_steps_queued_ahead_of_it_and_a_decision_no_idle_step():
    # Requests 0 and 1 arrive together, and 0 is sent later. An idle step follows, then request 2 arrives.
    live = [True, True, True, False, True]
    steps = record([-1, 1, 0, -1, 2], now=[5, 5, 5, 7, 9], live=live, clock=[10, 11, 13, 16, 26, 28])
    assert seconds(steps, np.array([5, 5, 9])) == pytest.approx(
        {"decision_seconds": (1 + 2 + 3 + 2) / 4, "response_seconds": (6 + 3 + 2) / 3, "episode_seconds": 18}
    )


def test_an_interval_is_students_and_one_value_has_none():
    estimate = Estimate.of([1, 2, 3])
    assert (estimate.mean, estimate.ci95) == pytest.approx((2, 4.302653 / 3**0.5))
    assert Estimate.of([4]) == Estimate(4, None, [4])


def test_a_paired_difference_cancels_what_the_episodes_share():
    assert Estimate.of([11, 21, 51]).minus(Estimate.of([10, 20, 50])) == Estimate(1, 0, [1, 1, 1])
