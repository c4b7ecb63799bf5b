"""Auto-reset, and the same episodes under `vmap`, `shard_map`, 64-bit mode and an accelerator's code."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

from unionjax.env import Weights, auto_reset_step, make_params, reset, step

STEPS = 40
SETTINGS = [("mixed", 9), ("insertion", 9), ("recurring", 14), ("multistage", 12)]
"""Each run holds several episodes, and some end on the same step."""


def keys():
    return jax.random.split(jax.random.key(7), (len(SETTINGS), STEPS + 1))


def all_params():
    return [make_params(*settings, weights=Weights(day_off=n / 10)) for n, settings in enumerate(SETTINGS)]


def stack(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def by_hand(keys, params):
    """Each step's observation, reward and `terminated`, and the last state, from `reset` and `step` alone."""
    (observation, state), steps = reset(keys[0], params), []
    for key in keys[1:]:
        if state.done:
            (observation, state), reward = reset(key, params), np.float32(0)
        else:
            observation, state, reward, *_ = step(key, state, int(np.argmax(observation.action_mask)), params)
        steps.append((observation, reward, state.done))
    return stack(steps), state


def in_a_scan(keys, params):
    def advance(state, key):
        observation, state, reward, terminated, *_ = auto_reset_step(key, state, state.offer.mask.argmax(), params)
        return state, (observation, reward, terminated)

    return jax.lax.scan(advance, reset(keys[0], params)[1], keys[1:])[::-1]


@pytest.fixture(scope="module")
def expected():
    runs = stack(list(map(by_hand, keys(), all_params())))
    ends = runs[0][2]
    assert ends.sum(1).min() >= 2 and ends.sum(0).max() >= 2
    return runs


def assert_same(runs, expected):
    """A record's floats are compared as the numbers that they are, and not as its cells."""

    def unpacked(steps, state):
        bookings = jax.vmap(lambda bookings: bookings[:])(state.bookings)
        return jax.device_get((steps, state.replace(bookings=bookings)))

    chex.assert_trees_all_equal_dtypes(runs, expected)
    chex.assert_trees_all_close(unpacked(*runs), unpacked(*expected), atol=1e-5, rtol=0)


def test_auto_reset_gives_what_reset_would_even_in_64_bit_mode(expected):
    with jax.enable_x64(True):
        run = jax.jit(in_a_scan)
        runs = stack(list(map(run, keys(), all_params())))
    assert_same(runs, expected)


def test_a_batch_of_different_params_gives_the_same_episodes_even_in_64_bit_mode(expected):
    with jax.enable_x64(True):
        runs = jax.jit(jax.vmap(in_a_scan))(keys(), stack(all_params()))
    assert_same(runs, expected)


@pytest.mark.slow
def test_nested_vmaps_in_a_shard_map_give_the_same_episodes(expected):
    mesh, by_device = Mesh(jax.devices()[:1], "devices"), PartitionSpec("devices")
    nested = jax.vmap(jax.vmap(in_a_scan))
    sharded = jax.shard_map(nested, mesh=mesh, in_specs=by_device, out_specs=by_device, check_vma=False)
    arguments = jax.tree.map(lambda leaf: leaf.reshape(2, 2, *leaf.shape[1:]), (keys(), stack(all_params())))
    runs = jax.tree.map(lambda leaf: jnp.reshape(leaf, (4, *leaf.shape[2:])), jax.jit(sharded)(*arguments))
    assert_same(runs, expected)


def test_an_accelerators_code_gives_the_same_steps_even_where_it_makes_room(monkeypatch):
    params, key, states, steps = make_params(), jax.random.key(7), [], []
    observation, state = reset(key, params)
    while not state.done:
        action = int(np.argmax(observation.action_mask))
        before, (observation, state, reward, *_) = state, step(key, state, action, params)
        if not observation.action_mask[0] or action > 0 or len(states) < 10:
            states.append((before, np.int32(action)))
            steps.append(((observation, reward), state))
    assert sum(seen.candidate("moves").any() for (seen, _), _ in steps) > 20
    states, expected = stack(states), stack(steps)

    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *arguments, cpu, default: default(*arguments))
    jax.clear_caches()
    try:
        observation, state, reward, *_ = jax.vmap(step, (None, 0, 0, None))(key, *states, params)
    finally:
        jax.clear_caches()
    assert_same(((observation, reward), state), expected)
