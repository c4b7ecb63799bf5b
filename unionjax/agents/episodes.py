"""The episode loop, which evaluation, training's checks and the rule's tuning share.

A turn is a `step` and then the agent's answer to it. `play` compiles the turns of whole episodes into one program.
`turns` launches the same turns from Python, so that all agents share one compilation of `step`.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array, lax

from unionjax.agents.agent import Agent, SearchAgent
from unionjax.agents.programs.packed import Packed
from unionjax.env import DECLINE, Observation, Params, State, resample_future, step
from unionjax.env.engine import jit32
from unionjax.env.start import begin
from unionjax.problem.arrays import Problem

EVALUATION_STREAM = int.from_bytes(b"eval")
"""The upper half of the key that evaluation's episodes derive from. In `jax.random.key(seed)` that half is 0."""
AGENT_STREAM = int.from_bytes(b"acts")


class Played(struct.PyTreeNode):
    """Episodes as far as they have been played. Every array has a row for each."""

    state: State
    decisions: Array  # steps at which the agent had a choice
    illegal_actions: Array  # those of them at which it chose a masked action, which counts as declining


class Turn(NamedTuple):
    """Episodes after a step, with the agent's answer to it, which the next step carries out."""

    problem: Problem
    changing: Packed[Played]  # all but the problem
    observation: Observation
    action: Array
    probabilities: Array

    @property
    def played(self) -> Played:
        """The episodes so far."""
        return _joined(self.problem, self.changing)


def episode_keys(seed: int, episodes: int | range) -> Array:
    """The keys of the episodes that `evaluate` plays: the first `episodes` of the seed's list, or a range of it.

    No key that is split or folded from `jax.random.key(seed)` is among them, and JAX's settings do not change them.
    """
    numbers = np.asarray(episodes if isinstance(episodes, range) else range(episodes), np.uint32)
    stream = jax.random.wrap_key_data(jnp.array([EVALUATION_STREAM, seed], np.uint32), impl="threefry2x32")
    return jax.vmap(jax.random.fold_in, (None, 0))(stream, numbers)


def play(agent: Agent, params: Params, keys: Array, in_axes: tuple[Any, Any] = (None, None)) -> Played:
    """Let the agent play, side by side and to the end, the episode that `reset` gives for each key.

    It jits. `in_axes` is `vmap`'s for the agent and the params: `(0, None)` gives each episode an agent of its own.
    """
    played = _unplayed(jax.vmap(first_state, (0, in_axes[1]))(keys, params))
    memory, action, streams = _wake(agent, keys, in_axes[0])

    def turn(carry: tuple[Played, Any, Array]) -> tuple[Played, Any, Array]:
        played, memory, action = carry
        played, observation = _step(played, action, params, in_axes[1])
        world = played.state, params
        memory, action, _ = _act(agent, memory, streams, played.decisions, observation, world, in_axes)
        return played, memory, action

    return lax.while_loop(lambda carry: ~carry[0].state.done.all(), turn, (played, memory, action))[0]


def turns(agent: Agent, params: Params, keys: Array, states: State) -> Iterator[Turn]:
    """Play from these first states as `play` would, and yield each turn. The last one holds the final states.

    The states' large arrays stay on the device and are updated in place, so copy what is to outlast its turn.
    """
    # `step` reads only the weights. Without the source, sources whose episodes have one shape share its compilation.
    problem, changing, prices = states.problem, _first_changing(states), params.replace(source=None)
    (memory, action, streams), running = _wake(agent, keys, None), True
    while running:
        changing, observation, decisions, running = _packed_step(problem, changing, action, prices)
        world = (_joined(problem, changing).state, params) if isinstance(agent, SearchAgent) else (None, None)
        memory, action, probabilities = _act(agent, memory, streams, decisions, observation, world, (None, None))
        yield Turn(problem, changing, observation, action, probabilities)


@jit32
def first_state(key: Array, params: Params) -> State:
    """The state before an episode's first turn, whose step completes `reset`. That saves compiling it twice."""
    return begin(params.source.draw(key), params.weights)


def _unplayed(states: State) -> Played:
    none = jnp.zeros(states.done.shape, jnp.int32)
    return Played(states, none, none)


@partial(jax.jit, static_argnums=2)
def _wake(agent: Agent, keys: Array, agent_axis: Any) -> tuple[Any, Array, Array]:
    """For each episode a memory, an action that the first step ignores, and the key data for the agent's keys."""

    def one(agent: Agent, key: Array) -> tuple[Any, Array, Array]:
        stream = jax.random.key_data(jax.random.fold_in(key, AGENT_STREAM))[:2]
        return agent.initial_memory(), jnp.int32(DECLINE), stream

    return jax.vmap(one, (agent_axis, 0))(agent, keys)


def _step(played: Played, action: Array, params: Params, params_axis: Any) -> tuple[Played, Observation]:
    unused_key = jax.random.key(0)
    step_each = jax.vmap(step, (None, 0, 0, params_axis))
    observation, state, *_, info = step_each(unused_key, played.state, action, params.replace(source=None))
    return Played(state, played.decisions + observation.live, played.illegal_actions + info.illegal), observation


def _changing(played: Played) -> Packed[Played]:
    return Packed.of(played.replace(state=played.state.replace(problem=None)))


def _joined(problem: Problem, changing: Packed[Played]) -> Played:
    played = changing.unpack()
    return played.replace(state=played.state.replace(problem=problem))


@jax.jit
def _first_changing(states: State) -> Packed[Played]:
    return _changing(_unplayed(states))


@partial(jax.jit, donate_argnums=1)
def _packed_step(
    problem: Problem, changing: Packed[Played], action: Array, params: Params
) -> tuple[Packed[Played], Observation, Array, Array]:
    """Also each episode's decisions so far, and whether any goes on."""
    played, observation = _step(_joined(problem, changing), action, params, None)
    return _changing(played), observation, played.decisions, ~played.state.done.all()


@partial(jax.jit, donate_argnums=1, static_argnums=6)
def _act(
    agent: Agent,
    memory: Any,
    streams: Array,
    decisions: Array,
    observation: Observation,
    world: tuple[State | None, Params | None],
    in_axes: tuple[Any, Any],
) -> tuple[Any, Array, Array]:
    """Only an agent that searches is given the `world`, and then only to resample."""
    act_in_each = jax.vmap(_act_in_one, (in_axes[0], 0, 0, 0, 0, 0, in_axes[1]))
    return act_in_each(agent, memory, streams, decisions, observation, *world)


def _act_in_one(
    agent: Agent, memory: Any, stream: Array, decision: Array, observation: Observation, state: Any, params: Any
) -> tuple[Any, Array, Array]:
    key = jax.random.fold_in(jax.random.wrap_key_data(stream, impl="threefry2x32"), decision)
    if isinstance(agent, SearchAgent):
        imagine = partial(resample_future, state=state, params=params)
        memory, action, probabilities = agent.search(key, memory, observation, imagine, params.replace(source=None))
    else:
        memory, action, probabilities = agent.act(key, memory, observation)
    return memory, jnp.asarray(action, jnp.int32), jnp.asarray(probabilities, jnp.float32)
