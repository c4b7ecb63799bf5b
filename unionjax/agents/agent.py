"""What evaluation needs of an agent."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from flax import struct
from jax import Array

from unionjax.env import ACTIONS, Observation


class Agent(struct.PyTreeNode):
    """A pytree that acts in one episode. `act` is pure, so it jits and vmaps."""

    def initial_memory(self) -> Any:
        return ()

    def act(self, key: Array, memory: Any, observation: Observation) -> tuple[Any, Array, Array]:
        """The next memory, the action, and the policy's probabilities [ACTIONS]."""
        raise NotImplementedError


class Function(Agent):
    """Any `policy(key, observation) -> action`. Its distribution is taken to be its choice."""

    policy: Callable[[Array, Observation], Array] = struct.field(pytree_node=False)

    def act(self, key: Array, memory: Any, observation: Observation) -> tuple[Any, Array, Array]:
        action = jnp.asarray(self.policy(key, observation), jnp.int32)
        return memory, action, certain(action)


def certain(action: Array) -> Array:
    return (jnp.arange(ACTIONS) == action).astype(jnp.float32)
