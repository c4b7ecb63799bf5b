"""Playing and measuring one batch of episodes."""

import time
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from unionjax.agents.agent import Agent
from unionjax.agents.episodes import Played, episode_keys, first_state, play, turns
from unionjax.env import Params, State, Weights, episode_metrics
from unionjax.evaluation.playing import measures
from unionjax.evaluation.playing.measures import Trace
from unionjax.problem.arrays import Problem
from unionjax.problem.generator.dice import Dice

THINNED_SHARE = 0.5
"""Of its requests, an episode keeps this share when it is played again for robustness."""


class Measured(NamedTuple):
    """What a batch gives."""

    values: dict[str, np.ndarray]  # by metric, for each episode
    first_episode: State


@dataclass(frozen=True)
class Batch:
    """Episodes that are played side by side."""

    params: Params
    seed: int
    episodes: range
    size: int  # it is filled up with the episodes that follow, so that batches share a compilation
    timed: bool = False  # its size is then 1
    robustness: bool = False
    compiled: bool = False  # whether the agent and the environment become one program

    def measure(self, agent: Agent) -> Measured:
        """Let the agent play the episodes."""
        if self.compiled:
            played, extra = _play_compiled(agent, self.params, self._keys()), dict[str, Any]()
        else:
            played, extra = self._play_in_turns(agent)
        values = jax.device_get(_metrics(played, self.params.weights)) | extra
        return Measured(
            values={name: np.asarray(column)[: len(self.episodes)] for name, column in values.items()},
            first_episode=jax.tree.map(lambda leaf: np.asarray(leaf)[0].copy(), played.state),
        )

    def warm_up(self, agent: Agent) -> None:
        """Compile what `measure` will call in its first turn and in later ones, so that no clock counts that."""
        keys = self._keys()
        for turn in islice(turns(agent, self.params, keys, first_states(self.params, keys)), 2):
            turn.action.block_until_ready()

    def _keys(self) -> Array:
        first, stride = self.episodes.start, self.episodes.step
        return episode_keys(self.seed, range(first, first + self.size * stride, stride))

    def _play_in_turns(self, agent: Agent) -> tuple[Played, dict[str, Any]]:
        """The episodes as they end, and the metrics that need their turns."""
        played, traces, seconds = self._follow(agent)
        problem, extra = played.state.problem, dict[str, Any]()
        if self.robustness:
            pairs = zip(traces, self._follow(agent, THINNED_SHARE)[1], strict=True)
            extra["robustness"] = [measures.robustness(full, thinned, problem.grid) for full, thinned in pairs]
        if self.timed:
            times = measures.times(traces[0], seconds, np.asarray(_arrivals(problem))[0])
            extra |= {name: [value] for name, value in times.items()}
        return played, extra

    def _follow(self, agent: Agent, share: float = 1) -> tuple[Played, list[Trace], np.ndarray]:
        """The episodes as they end, their traces if a metric needs them, and the seconds that each turn took."""
        keys, copies, seconds = self._keys(), [], []
        states = first_states(self.params, keys, share)
        began = time.perf_counter()
        for turn in turns(agent, self.params, keys, states):
            if self.timed or self.robustness:
                turn.action.block_until_ready()
                seconds.append(time.perf_counter() - began)
                copies.append(measures.copy_of(turn))
                began = time.perf_counter()
        return turn.played, measures.by_episode(copies, turn), np.array(seconds)


class _Thinned(struct.PyTreeNode):
    """A source whose episodes keep a random share of their requests."""

    source: Any
    share: Any

    def draw(self, key: Array) -> Problem:
        problem = self.source.draw(key)
        rows = len(problem.activities)
        return problem.keep(Dice.of(jax.random.fold_in(key, 1), rows).each(rows).chance(self.share))


def first_state_of(params: Params, key: Array, share: float = 1) -> State:
    """`first_state`, with a random share of its requests. All shares and all of evaluation use this one compilation."""
    return first_state(key, Params(_Thinned(params.source, np.float32(share)), as_arrays(params.weights)))


def first_states(params: Params, keys: Array, share: float = 1) -> State:
    """A batch of them. They are drawn one by one, since drawing takes far longer to compile than to run."""
    states = jax.device_get([first_state_of(params, key, share) for key in keys])
    return jax.tree.map(lambda *rows: jnp.array(np.stack(rows)), *states)


def as_arrays(weights: Weights) -> Weights:
    """The weights on the device and in one type, so that no others need a compilation of their own."""
    return jax.tree.map(lambda weight: jnp.asarray(weight, jnp.float32), weights)


_play_compiled = jax.jit(play)


@jax.jit
def _metrics(played: Played, weights: Weights) -> dict[str, Array]:
    metrics = jax.vmap(episode_metrics, (0, None))(played.state, weights)
    return vars(metrics) | {"illegal_actions": played.illegal_actions}


@jax.jit
@jax.vmap
def _arrivals(problem: Problem) -> Array:
    return problem.activities[:].arrival
