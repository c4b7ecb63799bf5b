"""Scoring the policy on a few fixed episodes as it trains, beside best-fit.

Training episodes differ far more than the policy improves, so their loss hardly shows the learning.
"""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unionjax.agents.agent import Agent
from unionjax.agents.episodes import episode_keys, play
from unionjax.agents.neural import NeuralAgent
from unionjax.agents.rules import BEST_FIT, Linear
from unionjax.agents.run.compile import state_shapes
from unionjax.agents.run.log import Line
from unionjax.agents.task import Scheduling, SchedulingByDay
from unionjax.agents.train.trainer import Trainer, training_params
from unionjax.env import Observation, Params, episode_metrics
from unionjax.networks.network import Variables

SEED = int.from_bytes(b"prog")
"""Of the episodes. No result is reported on it."""
NO_SCORES: Line = {"eval_loss": None, "best_fit_loss": None}
_MOST_SHARE = 1 / 3
"""A run is not scored if that would take more than this share of its steps again."""


class Scoring:
    """When a trainer's policy is scored, and on what."""

    def __init__(self, trainer: Trainer) -> None:
        config = trainer.config
        is_tiny = config.evaluations * config.eval_episodes * config.density > _MOST_SHARE * trainer.total_steps
        self._trainer = trainer
        self._params = None if is_tiny or not config.evaluations else _episodes(trainer)
        self._best_fit_loss: float | None = None

    def prepare(self) -> None:
        """Compile, and score best-fit. It needs no weights, so it can run while the training is compiled."""
        if self._params is not None:
            shapes = state_shapes(self._trainer).learner.variables
            blank = jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), shapes)
            self._best_fit_loss = self._loss(blank, use_rule=True)

    def first(self, variables: Variables) -> Line:
        """The scores before any update."""
        return NO_SCORES if self._params is None else self._scores(variables)

    def after(self, before: int, steps: int, variables: Variables) -> Line:
        """The scores after the chunk from `before` to `steps`. The steps alone decide whether they are due."""
        parts, total = self._trainer.config.evaluations, self._trainer.total_steps
        is_due = steps * parts // total > before * parts // total
        return self._scores(variables) if is_due and self._params is not None else NO_SCORES

    def _scores(self, variables: Variables) -> Line:
        return {"eval_loss": self._loss(variables, use_rule=False), "best_fit_loss": self._best_fit_loss}

    def _loss(self, variables: Variables, use_rule: bool) -> float:
        """Each process scores on a device of its own, so the weights go through the host."""
        policy = NeuralAgent(jax.device_get(variables), self._trainer.network)
        keys = episode_keys(SEED, self._trainer.config.eval_episodes)
        with jax.default_device(self._trainer.mesh.local_devices[0]):
            return float(_mean_loss(_Either(policy, Linear.of(BEST_FIT), np.bool_(use_rule)), self._params, keys))


def _episodes(trainer: Trainer) -> Params | None:
    """The config's without variety, or those of a task that was given. Another kind of task has none."""
    if not trainer.has_own_task:
        return training_params(replace(trainer.config, variety=False))
    return trainer.task.params if type(trainer.task) in (Scheduling, SchedulingByDay) else None  # type: ignore[attr-defined]


class _Either(Agent):
    """The policy or a rule, chosen when it runs, so that one compilation serves both."""

    policy: NeuralAgent
    rule: Linear
    use_rule: Any

    def initial_memory(self) -> Any:
        return self.policy.initial_memory()

    def act(self, key: Array, memory: Any, observation: Observation) -> tuple[Any, Array, Array]:
        memory, action, probabilities = self.policy.act(key, memory, observation)
        return memory, jnp.where(self.use_rule, self.rule.act(key, (), observation)[1], action), probabilities


@jax.jit
def _mean_loss(agent: Agent, params: Params, keys: Array) -> Array:
    ended = play(agent, params, keys).state
    return jax.vmap(episode_metrics, (0, None))(ended, params.weights).loss.mean()
