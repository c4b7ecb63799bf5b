from dataclasses import asdict

import numpy as np
import pytest

from tests.env.episodes import first_legal, play
from tests.env.problems import LONG, at, in_office, meeting
from unionjax.env import Weights, episode_metrics
from unionjax.env.metrics import balance
from unionjax.problem.spec import Closure


@pytest.mark.parametrize(
    ("utilisation", "counted", "expected"),
    [
        ([0.2, 0.6, 0.9], [1, 1, 0], 0.5),
        ([0.4, 0.4, 0.4], [1, 1, 1], 1),
        ([0.0, 0.0, 0.9], [1, 1, 1], 0),
        ([0.0, 0.0, 0.9], [1, 1, 0], 1),
        ([0.1, 0.2, 0.3], [0, 0, 0], 1),
    ],
)
def test_balance_is_one_minus_the_coefficient_of_variation(utilisation, counted, expected):
    assert balance(np.array(utilisation), np.array(counted, bool)) == pytest.approx(expected, abs=1e-6)


def test_the_metrics_of_a_small_episode():
    spec = in_office(
        meeting("in the hall", hours=4, venue=("hall",), setup=30),
        meeting("knocked out", hours=2, day=1, venue=("small",)),
        meeting("too big", hours=2, attendees=500),
        closures=[Closure("small", at(1, 8), at(1, 12), announced=at(0, 9))],
    )
    params, _ = LONG.build(spec)
    params = params.replace(weights=Weights(uneven=0.0))
    metrics = asdict(episode_metrics(play(params, first_legal)[1], params.weights))
    open_hours = 4 * 6 * 10 - 4
    assert metrics["loss"] == pytest.approx((1.5 + 0.3) / (2 + 1.5 + 1.5))
    assert metrics["conflict_rate"] == pytest.approx(2 / 3)
    assert metrics["unplaced_rate"] == pytest.approx(1 / 3)
    assert metrics["stability"] == pytest.approx(1 / 2)
    assert metrics["utilization"] == pytest.approx((2 * 4 + 2) / open_hours)
    assert metrics["offered_load"] == pytest.approx(8 / open_hours)
