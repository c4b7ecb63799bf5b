"""No history: the current token alone."""

import flax.linen as nn
from jax import Array

from unionjax.env import Observation
from unionjax.networks.encoder import Encoder, Memory


class MLP(Encoder):
    @nn.compact
    def sequence(self, memory: Memory, observations: Observation) -> Array:
        embedded = self.dense(self.width, "from_token")(observations.token)
        hidden = self.dense(self.width)(nn.relu(self.dense(2 * self.width)(embedded)))
        return nn.LayerNorm(dtype=self.dtype)(embedded + hidden)
