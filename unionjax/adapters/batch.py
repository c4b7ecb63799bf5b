"""A batch of episodes for callers that speak NumPy, in which every step is a decision."""

from dataclasses import asdict
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from unionjax.adapters.vector import flatten, vector_shape
from unionjax.env import ACTIONS, Params, State, auto_reset_step, episode_metrics, make_params, render, reset
from unionjax.problem.encode import Legend, encode


class BatchStep(NamedTuple):
    """[size] each."""

    observation: Any  # the flat vector
    reward: Any
    terminated: Any
    illegal: Any


class EpisodeBatch:
    """`size` episodes under the `settings` of `make_params`. Each must be restarted before its first action."""

    def __init__(self, size: int, settings: dict[str, Any]) -> None:
        self._params, self._settings = make_params(**settings), settings
        state = jax.eval_shape(reset, jax.random.key(0), self._params)[1]
        self._states = jax.tree.map(lambda leaf: np.zeros((size, *leaf.shape), leaf.dtype), state)

    def params(self) -> Params:
        """What `make_params` gave."""
        return self._params

    def observation_shape(self) -> tuple[int, ...]:
        """Of one episode's flat vector."""
        return vector_shape(self._params)

    def step(self, actions: np.ndarray, restart: np.ndarray, seeds: np.ndarray) -> BatchStep:
        """Carry out each action, or `restart` from `jax.random.key(seed)`, and run the idle steps that follow."""
        actions = np.clip(actions, -1, ACTIONS).astype(np.int32)
        self._states, outcome = _decide(self._states, actions, restart, seeds.astype(np.uint32), self._params)
        return jax.tree.map(np.array, outcome)

    def state(self, index: int) -> State:
        """A copy of one episode."""
        return _one_of(self._states, index)

    def metrics(self, index: int) -> dict[str, float]:
        """Of a finished episode."""
        metrics = episode_metrics(self.state(index), self._params.weights)
        return {name: float(value) for name, value in asdict(metrics).items()}

    def render(self, index: int) -> np.ndarray:
        """uint8 [height, width, 3] a picture of one episode."""
        return np.array(render(self.state(index), self._legend))

    @cached_property
    def _legend(self) -> Legend | None:
        problem, schedule, now = map(self._settings.get, ("problem", "schedule", "now"))
        return encode(problem, schedule, now)[1] if problem else None


@jax.jit
def _one_of(states: State, index: int) -> State:
    return jax.tree.map(lambda leaf: leaf[index], states)


@partial(jax.jit, donate_argnames="states")
def _decide(states: State, actions: Array, restart: Array, seeds: Array, params: Params) -> tuple[State, BatchStep]:
    keys, nothing = jax.vmap(jax.random.key)(seeds), jnp.zeros_like(restart)

    def advance(carry: tuple[Array, State, BatchStep]) -> tuple[Array, State, BatchStep]:
        # After the first turn every request is taken back. A step then puts it again and changes nothing, so those
        # that have a decision to make wait for the idle ones.
        first, states, before = carry
        offer = states.offer.replace(activity=jnp.where(first, states.offer.activity, -1))
        states = states.replace(offer=offer, done=first & restart)
        stepped = jax.vmap(auto_reset_step, (0, 0, 0, None))(keys, states, actions, params)
        observation, states, reward, terminated, _, info = stepped
        vector = jax.vmap(flatten)(observation)
        return (
            jnp.bool_(False),
            states,
            BatchStep(vector, before.reward + reward, terminated, before.illegal | info.illegal),
        )

    blank = BatchStep(
        jnp.zeros((len(seeds), *vector_shape(params)), jnp.float32),
        jnp.zeros(len(seeds), jnp.float32),
        nothing,
        nothing,
    )
    return lax.while_loop(lambda carry: carry[0] | carry[1].idle.any(), advance, (jnp.bool_(True), states, blank))[1:]
