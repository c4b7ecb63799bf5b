"""From an encoding to scores and values. No size here depends on the problem's."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from unionjax.env import Observation
from unionjax.networks.encoder import dense

HEAD_WIDTHS = (256, 128)


def _head(encoding: Array, dtype: Any) -> Array:
    for width in HEAD_WIDTHS:
        encoding = nn.relu(dense(width, dtype)(encoding))
    return encoding


class PolicyHead(nn.Module):
    """Scores every candidate with the same weights, in the context of the encoding.

    A score is in units of reward: it starts as minus the action's cost, and learns what that cost leaves out.
    """

    dtype: Any
    width: int = 64

    @nn.compact
    def __call__(self, encoding: Array, observation: Observation) -> Array:
        candidates, context = observation.candidates.astype(self.dtype), _head(encoding, self.dtype)
        context = dense(self.width, self.dtype)(context) + dense(self.width, self.dtype, "from_token")(
            observation.token
        )
        hidden = nn.relu(dense(self.width, self.dtype, "from_candidates")(candidates) + context[..., None, :])
        hidden = nn.relu(dense(self.width // 2, self.dtype)(hidden))
        learned = nn.Dense(1, use_bias=False, kernel_init=nn.initializers.zeros)(hidden)[..., 0]
        return learned - observation.candidate("cost")


class ValueHead(nn.Module):
    """The study's critic: [..., 1] the value of the whole state."""

    dtype: Any

    @nn.compact
    def __call__(self, encoding: Array, outlook: Array) -> Array:
        # Returns run to a hundred times the scale at which a fresh layer learns well.
        return 10 * nn.Dense(1, kernel_init=nn.initializers.zeros)(_head(encoding, self.dtype))


class DayCritic(nn.Module):
    """[..., days] a value for each calendar day, from its outlook and its neighbours'.

    It shares nothing with the encoder, because the outlook shows requests that have not yet arrived.
    """

    dtype: Any
    width: int = 64
    shared: int = 16

    @nn.compact
    def __call__(self, encoding: Array, outlook: Array) -> Array:
        own = nn.relu(dense(self.width, self.dtype)(outlook.astype(self.dtype)))
        around = jnp.pad(own[..., : self.shared], [(0, 0)] * (own.ndim - 2) + [(1, 1), (0, 0)])
        hidden = nn.relu(
            dense(self.width // 2, self.dtype)(jnp.concatenate([own, around[..., :-2, :], around[..., 2:, :]], -1))
        )
        return 4 * nn.Dense(1, kernel_init=nn.initializers.zeros)(hidden)[..., 0]
