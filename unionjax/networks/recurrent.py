"""The history in a recurrent cell."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from unionjax.env import Observation
from unionjax.networks.encoder import Encoder, Memory


class Recurrent(Encoder):
    @nn.nowrap
    def make_cell(self) -> nn.RNNCellBase:
        raise NotImplementedError

    def setup(self) -> None:
        self.from_token, self.cell, self.norm = self.dense(self.width), self.make_cell(), nn.LayerNorm(dtype=self.dtype)

    def step(self, memory: Memory, observation: Observation) -> tuple[Memory, Array]:
        embedded = self.from_token(observation.token)
        carry, output = self.cell(jax.tree.map(lambda old: old * ~observation.first, memory), embedded)
        memory = jax.tree.map(lambda new, old: jnp.where(observation.live, new, old), carry, memory)
        return memory, self.norm(embedded + output)

    def sequence(self, memory: Memory, observations: Observation) -> Array:
        scan = nn.scan(Recurrent.step, variable_broadcast="params", split_rngs={"params": False})
        return scan(self, memory, observations)[1]


class LSTM(Recurrent):
    @nn.nowrap
    def make_cell(self) -> nn.RNNCellBase:
        return nn.OptimizedLSTMCell(self.width, dtype=self.dtype)

    @nn.nowrap
    def initial_memory(self) -> Memory:
        return jnp.zeros(self.width), jnp.zeros(self.width)


class GRU(Recurrent):
    @nn.nowrap
    def make_cell(self) -> nn.RNNCellBase:
        return nn.GRUCell(self.width, dtype=self.dtype)

    @nn.nowrap
    def initial_memory(self) -> Memory:
        return jnp.zeros(self.width)
