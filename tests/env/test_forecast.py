"""The forecast comes true. That it sees nothing unannounced is held for all features in test_observation.py."""

import jax
import numpy as np
import pytest

from unionjax.env import DECLINE, make_params, reset, step
from unionjax.env.observation import FEATURE_NAMES

LOAD, SEEN = map(FEATURE_NAMES["token"].index, ("load", "seen_load"))


def errors(density, seed):
    """Of the forecast and of the load seen so far, as shares of the final load, at each decision of an episode."""
    key, params, tokens = jax.random.key(seed), make_params(density=density), []
    observation, state = reset(key, params)
    activities = jax.device_get(state.problem.activities[:])
    final = np.sum(activities.duration * activities.present) / (10 * 20 * 24)  # rooms, days and open half-hours
    while not state.done:
        tokens += [np.asarray(observation.token)] * bool(observation.live)
        observation, state, *_ = step(key, state, DECLINE, params)
    return abs(np.array(tokens)[:, [LOAD, SEEN]].T / final - 1)


@pytest.mark.parametrize("density", [400, 1000])
def test_the_forecast_load_approaches_the_final_one_and_is_nearer_than_the_load_so_far(density):
    forecast, seen = np.mean([errors(density, seed) for seed in range(4)], 0)
    assert forecast[density // 4] < seen[density // 4]
    assert forecast[density // 4] < 0.2
    assert forecast[density // 2] < 0.2
    assert forecast[density * 3 // 4] < 0.15
    assert forecast[density * 9 // 10] < 0.1
    assert forecast[-1] < 0.02
