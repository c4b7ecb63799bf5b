import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from unionjax.adapters.gymnasium import UnionEnv
from unionjax.env import ACTIONS, step
from unionjax.errors import InputError


@pytest.fixture(scope="module")
def env():
    return gymnasium.make("unionjax/Union-v0").unwrapped


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_registered_environment_passes_the_checker_without_a_warning(env):
    assert isinstance(env, UnionEnv)
    check_env(env)


def test_every_step_is_a_decision_and_no_reward_is_lost_with_the_idle_steps(env):
    env.reset(seed=1)
    env.step(0)
    compilations = step._cache_size()
    (observation, _), total, terminated = env.reset(seed=2), 0.0, False
    while not terminated:
        mask = env.action_masks()
        assert env.state.offer.activity >= 0
        assert np.array_equal(observation[:ACTIONS], mask)
        observation, reward, terminated, truncated, info = env.step(mask.argmax())
        assert not truncated and not info["illegal"]
        total += reward
    assert info["metrics"]["conflict_rate"] > info["metrics"]["unplaced_rate"]  # so bookings were knocked out
    assert -total == pytest.approx(float(env.state.loss), rel=1e-4)
    assert step._cache_size() == compilations


def test_an_action_that_overflows_32_bits_is_illegal(env):
    env.reset(seed=0)
    assert env.step(2**32)[4]["illegal"]


def test_settings_reach_make_params():
    with pytest.raises(InputError, match="unknown scenario 'busy'"):
        gymnasium.make("unionjax/Union-v0", scenario="busy")
