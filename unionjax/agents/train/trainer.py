"""Training as pure functions: `Trainer.start`, then `Trainer.advance` until the steps are spent.

`make_train` scans over `advance` inside one jit. train.py calls the same `advance` from the host, so that it can log
and save between the calls.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from unionjax.agents.config import Config, Settings
from unionjax.agents.critic import make_critic
from unionjax.agents.neural import LEARNED, NeuralAgent, make_network
from unionjax.agents.rules import GUIDE, Linear
from unionjax.agents.sizes import resolve_defaults
from unionjax.agents.task import Scheduling, Task
from unionjax.agents.train.algorithm import EPISODES, Algorithm, LearnerState, psum
from unionjax.agents.train.dqn import DQN
from unionjax.agents.train.ppo import PPO
from unionjax.agents.train.rollout import Actor, Report, new_actor
from unionjax.env import Params, make_params
from unionjax.networks.encoder import Encoder
from unionjax.networks.network import Variables
from unionjax.problem.generator import TRAINING_VARIETY

ALGORITHMS: dict[str, type[Algorithm]] = {"ppo": PPO, "dqn": DQN}
CHUNKS = 200
"""A training is reported on in at most this many parts."""


class Counters(struct.PyTreeNode):
    """How far a training has come."""

    key: Array  # key data. Every other key is derived from it and the update's index
    updates: Array
    steps: Array  # decisions in live episodes


class TrainState(struct.PyTreeNode):
    """All that a training carries from one update to the next."""

    counters: Counters
    learner: LearnerState
    actors: Actor  # [episodes, ...]
    replay: Any


_SHARED: Any = PartitionSpec()
_BY_EPISODE: Any = PartitionSpec(EPISODES)
_SPREAD = TrainState(counters=_SHARED, learner=_SHARED, actors=_BY_EPISODE, replay=_BY_EPISODE)


class Trainer:
    """Spreads episodes over `devices`, by default all there are. `task` and `encoder` replace the config's."""

    def __init__(
        self,
        config: Config,
        task: Task | None = None,
        encoder: Encoder | None = None,
        devices: Sequence[jax.Device] | None = None,
    ) -> None:
        devices = devices or jax.devices()
        config = resolve_defaults(config, devices)
        self.network = make_network(config, encoder)
        assert config.num_envs and config.total_steps
        self.config, self.total_steps, self.local_envs = config, config.total_steps, config.num_envs // len(devices)
        self.task: Task = task or make_task(config)
        self.has_own_task = task is not None
        self.guide = Linear.of(GUIDE)
        self.chunk_steps = max(config.num_envs * config.rollout_steps, -(-config.total_steps // CHUNKS))
        self.mesh = Mesh(devices, EPISODES)
        self.shardings = jax.tree.map(partial(NamedSharding, self.mesh), _SPREAD)

    def start(self, key: Array, variables: Variables | None = None) -> TrainState:
        """`variables` are weights to go on from, in place of random ones."""
        return self._on_each_device(self._start, (_SHARED, _SHARED), _SPREAD)(key, variables)

    def advance(self, state: TrainState, settings: Settings) -> tuple[TrainState, Report]:
        """Update until the end of the current chunk of steps. The metrics of episodes are NaN if none has finished."""
        spread_and_shared = _SPREAD, _SHARED
        return self._on_each_device(self._advance, spread_and_shared, spread_and_shared)(state, settings)

    def _advance(self, state: TrainState, settings: Settings) -> tuple[TrainState, Report]:
        chunk, before, update = jnp.uint32(self.chunk_steps), state.counters, jax.jit(self._update)
        until = jnp.minimum((before.steps // chunk + 1) * chunk, jnp.uint32(self.total_steps))

        def go_on(carry: tuple[TrainState, Any]) -> tuple[TrainState, Any]:
            state, sums = update(carry[0], settings)
            return state, jax.tree.map(jnp.add, carry[1], sums)

        sums = jax.tree.map(lambda _: jnp.float32(0), update.eval_shape(state, settings)[1])
        state, (learning, episodes, reward) = jax.lax.while_loop(
            lambda carry: carry[0].counters.steps < until, go_on, (state, sums)
        )
        count = episodes.pop("episodes")
        report = {name: value / (state.counters.updates - before.updates) for name, value in learning.items()}
        finite = jnp.isfinite(sum(learning.values()) + optax.tree.norm(state.learner.variables))
        report |= {name: value / count for name, value in episodes.items()}
        return state, report | {
            "steps": state.counters.steps,
            "episodes": count,
            "reward": reward / (state.counters.steps - before.steps),
            "finite": finite,
        }

    def _on_each_device(self, function: Callable[..., Any], inputs: Any, outputs: Any) -> Callable[..., Any]:
        return jax.shard_map(function, mesh=self.mesh, in_specs=inputs, out_specs=outputs, check_vma=False)

    def _algorithm(self, settings: Settings, steps: Array) -> Algorithm:
        kind = ALGORITHMS[LEARNED[self.config.agent].algorithm]
        progress = jnp.minimum(steps / float(self.total_steps), 1)
        settings = settings.for_agent(self.config.agent)
        if not isinstance(self.task, Scheduling):  # the guide knows no other task
            settings = replace(settings, guidance=0.0)
        return kind(self.task, self.network, self.config, settings, progress, self.guide)

    def _start(self, key: Array, variables: Variables | None) -> TrainState:
        init_key, key = jax.random.split(key)
        counters = Counters(jax.random.key_data(key), jnp.int32(0), jnp.uint32(0))
        actor = new_actor(self.task, self.network)
        actors = jax.tree.map(lambda x: jnp.broadcast_to(x, (self.local_envs, *x.shape)), actor)
        variables = variables or dict(self.network.init(init_key, actor.situation.observation, actor.situation.outlook))
        algorithm = self._algorithm(self.config.settings, counters.steps)
        return TrainState(
            counters, algorithm.initial_learner(variables), actors, algorithm.initial_replay(variables, actors)
        )

    def _update(self, state: TrainState, settings: Settings) -> tuple[TrainState, tuple[Report, Report, Array]]:
        """One update of the algorithm, with the keys and counts around it."""
        counters = state.counters
        episode = jax.lax.axis_index(EPISODES) * self.local_envs + jnp.arange(self.local_envs)
        rollout_key, learn_key = jax.random.split(
            jax.random.fold_in(jax.random.wrap_key_data(counters.key), counters.updates)
        )
        actor_keys = jax.vmap(partial(jax.random.fold_in, rollout_key))(episode)
        # Each of the first updates cuts a share of the episodes short, so that they do not all run in the same phase.
        cut_short = episode * self.config.stagger // (self.local_envs * self.mesh.size) == counters.updates
        actors = state.actors.replace(discard=state.actors.discard | cut_short)

        algorithm = self._algorithm(settings, counters.steps)
        update = algorithm.update(state.learner, state.replay, actors, actor_keys, learn_key)

        taken = update.rollout.steps
        decisions = taken.situation.observation.live.sum(dtype=jnp.uint32)
        episodes, steps, reward = psum((update.episodes, decisions, taken.outcome.rewards.sum()))
        counters = counters.replace(updates=counters.updates + 1, steps=counters.steps + steps)
        return TrainState(counters, update.learner, update.actors, update.replay), (update.learning, episodes, reward)


def make_task(config: Config, params: Params | None = None) -> Task:
    """The environment as the config's critic needs it. Without `params`, the episodes are those that it names."""
    return make_critic(config).task(params or training_params(config), config.defer_penalty)


def training_params(config: Config) -> Params:
    """The episodes that a config trains on."""
    variety = TRAINING_VARIETY if config.variety else None
    return make_params(config.scenario, config.density, organisation=config.organisation, variety=variety)


class Trained(struct.PyTreeNode):
    """The result of a whole training."""

    agent: NeuralAgent
    history: Report  # [chunks] each


def make_train(
    config: Config | None = None, task: Task | None = None, encoder: Encoder | None = None
) -> Callable[..., Trained]:
    """`train(key, settings=config.settings)`: the whole training, as one function to jit and to vmap over both."""
    trainer = Trainer(config or Config(), task, encoder)

    def train(key: Array, settings: Settings = trainer.config.settings) -> Trained:
        chunks = -(-trainer.total_steps // trainer.chunk_steps)
        state, history = jax.lax.scan(
            lambda state, _: trainer.advance(state, settings), trainer.start(key), length=chunks
        )
        return Trained(NeuralAgent.of(trainer.config, state.learner.variables, encoder), history)

    return train
