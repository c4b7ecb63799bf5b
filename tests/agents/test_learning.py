from dataclasses import replace
from functools import cache

import chex
import jax
import numpy as np
import pytest

from tests.agents import probe
from unionjax import make_train
from unionjax.agents.neural import LEARNED

KEY = jax.random.key(0)
SOLVED = {"sees": 1, "invests": 1, "recalls": 1, "loss": pytest.approx(probe.PRICE)}
FORGETFUL = SOLVED | {"recalls": 0.5, "loss": pytest.approx(probe.PRICE + 0.5)}


def trained_with(config, task, **encoder):
    return jax.jit(make_train(config, task, probe.encoder(config.agent, **encoder)))(KEY)


@cache
def trained(agent):
    """With one gradient step for each rollout."""
    settings = replace(probe.SETTINGS, clip=1e-4, epsilon=1.0)
    config = probe.config(agent, total_steps=4000, minibatch=48, settings=settings)
    return trained_with(config, probe.Probe())


@pytest.mark.parametrize("agent", LEARNED)
def test_every_agent_solves_the_probe_as_far_as_its_memory_allows(agent):
    has_memory = agent not in ("mlp-ppo", "graphsage-ppo", "dqn")
    assert jax.device_get(probe.scores(trained(agent).agent)) == (SOLVED if has_memory else FORGETFUL)


@pytest.mark.parametrize("agent", [name for name in LEARNED if name.endswith("ppo")])
def test_the_ratio_is_one_before_the_first_gradient_step_of_every_update(agent):
    history = jax.device_get(trained(agent).history)
    assert np.nanmax(history["clipped"]) == 0
    assert np.nanmax(abs(history["kl"])) < 1e-6


def test_the_history_counts_decisions_and_reports_finished_episodes():
    history = jax.device_get(trained("gru-ppo").history)
    assert history["finite"].all()
    assert 4000 <= history["steps"][-1] < 4000 + 48
    assert 0.95 < 3 * history["episodes"].sum() / history["steps"][-1] <= 1  # three decisions in each
    losses = history["loss"][history["episodes"] > 0]
    assert losses[0] > 1
    assert losses[-5:].mean() == pytest.approx(probe.PRICE, abs=0.1)


def test_the_studys_critic_solves_the_probe_in_bfloat16():
    config = probe.config("transformer-ppo", total_steps=4000, day_critic=False)
    agent = trained_with(config, probe.OneDayProbe(), dtype=jax.numpy.bfloat16).agent
    assert jax.device_get(probe.scores(agent)) == SOLVED
    assert {leaf.dtype.name for leaf in jax.tree.leaves(agent)} == {"float32"}


SHORT = probe.config(total_steps=100, epochs=3)  # of two minibatches


@pytest.fixture(scope="module")
def sweep():
    """Seeds 0 and 1 by two settings. It fails if it is traced twice."""
    train = make_train(SHORT, probe.Probe(), probe.encoder("mlp-ppo"))

    @jax.jit
    @chex.assert_max_traces(1)
    def grid(keys, settings):
        return jax.vmap(jax.vmap(train, (None, 0)), (0, None))(keys, settings)

    def run(*changes):
        settings = jax.tree.map(lambda *row: np.float32(row), *(replace(probe.SETTINGS, **one) for one in changes))
        return jax.device_get(grid(jax.vmap(jax.random.key)(np.arange(2)), settings))

    return run


def test_each_member_equals_a_training_of_its_own(sweep):
    swept = sweep({"learning_rate": 0}, {})
    alone = jax.device_get(trained_with(SHORT, probe.Probe()))
    member = jax.tree.map(lambda x: x[0, 1], swept.history)
    chex.assert_trees_all_close(member, alone.history, rtol=1e-2, atol=1e-4)
    assert not np.array_equal(*swept.history["reward"][:, 1], equal_nan=True)
    assert np.nanmax(abs(swept.history["kl"][:, 0])) < 1e-6 < np.nanmax(swept.history["kl"][:, 1])


def test_the_kl_threshold_ends_an_update(sweep):
    history = sweep({"max_kl": 1e9}, {"max_kl": 1e-6}).history
    assert history["minibatches"][:, :, 0].tolist() == [[6, 2], [6, 2]]


def test_the_minibatch_that_crosses_the_threshold_changes_nothing(sweep):
    frozen = {"learning_rate": 0, "critic_learning_rate": 0}
    for weights in jax.tree.leaves(sweep({"max_kl": -1}, frozen).agent):
        assert np.array_equal(weights[:, 0], weights[:, 1])


def test_a_chunk_that_the_last_one_left_nothing_for_is_no_divergence(sweep):
    assert sweep({}, {}).history["finite"].all()
