import jax
import numpy as np
import pytest
from gymnax.environments.environment import Environment
from gymnax.wrappers import LogWrapper

from unionjax.adapters.gymnax import UnionEnv
from unionjax.env import ACTIONS

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def env():
    return UnionEnv()


def test_an_episode_stays_within_the_spaces_and_resets_itself(env):
    params = env.default_params
    assert isinstance(env, Environment) and env.action_space(params).n == env.num_actions == ACTIONS
    (observation, state), terminated, total = env.reset_env(KEY, params), False, 0.0
    while not terminated:
        last = state
        observation, state, reward, terminated, truncated, info = env.step(KEY, state, _first_legal(state), params)
        total += float(reward)
        assert not truncated and not info["illegal"]
    assert -total == pytest.approx(float(last.episode.loss - reward), rel=1e-4)
    assert last.time >= 1000 and state.time == 0 and not env.is_terminated(state, params)
    assert np.array_equal(info["final_observation"][:ACTIONS].nonzero()[0], [ACTIONS - 1])

    space = env.observation_space(params)
    assert space.contains(observation) and (observation.shape, observation.dtype) == (space.shape, space.dtype)
    assert np.array_equal(observation[:ACTIONS], env.action_mask(state))
    assert np.array_equal(env.observe(KEY, state, None, params), observation)


def test_a_step_limit_truncates(env):
    params = env.default_params.replace(max_steps_in_episode=1)
    _, state = env.reset_env(KEY, params)
    _, state, _, terminated, truncated, _ = env.step(KEY, state, _first_legal(state), params)
    assert truncated and not terminated and state.time == 0


def test_a_gymnax_wrapper_takes_it_without_params(env):
    wrapped = LogWrapper(env)
    _, state = jax.eval_shape(wrapped.reset, KEY)
    info = jax.eval_shape(wrapped.step, KEY, state, 0)[-1]
    assert {"idle", "returned_episode_returns"} <= set(info)


def _first_legal(state):
    return np.int32(np.argmax(np.asarray(state.episode.offer.mask)))
