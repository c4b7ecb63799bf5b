"""What every encoder of the history is."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from unionjax.env import Observation

MASKED = -1e9
"""The logit of what is ruled out. It is finite, so that entropies and their gradients are too."""

Memory = Any
"""A pytree of arrays."""


class Encoder(nn.Module):
    """Turns observations into encodings of `width` numbers. This base class keeps no history.

    An encoder without a memory only defines `sequence`, for any leading axes. One with a memory also defines
    `initial_memory` and `step`, forgets it at `observation.first`, and keeps it as it is unless `observation.live`.
    """

    width: int = 128
    dtype: Any = jnp.float32

    @nn.nowrap
    def initial_memory(self) -> Memory:
        return ()

    def step(self, memory: Memory, observation: Observation) -> tuple[Memory, Array]:
        return memory, self.sequence(memory, observation)

    def sequence(self, memory: Memory, observations: Observation) -> Array:
        """[T, width] what `step` would give for consecutive live observations."""
        raise NotImplementedError

    @nn.nowrap
    def dense(self, features: int, name: str | None = None) -> nn.Dense:
        return dense(features, self.dtype, name)


def dense(features: int, dtype: Any, name: str | None = None) -> nn.Dense:
    return nn.Dense(features, dtype=dtype, kernel_init=nn.initializers.xavier_uniform(), dot_general=by_rows, name=name)


def by_rows(inputs: Array, kernel: Array, *_: Any, **__: Any) -> Array:
    """`inputs @ kernel` as a product of two matrices. With more axes, XLA copies the cotangent to transpose it."""
    return (inputs.reshape(-1, len(kernel)) @ kernel).reshape(*inputs.shape[:-1], -1)
