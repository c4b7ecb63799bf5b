"""The learned agents: each is an encoder and an algorithm."""

import jax.numpy as jnp

from unionjax.agents.config import Config
from unionjax.errors import InputError
from unionjax.networks.encoder import Encoder
from unionjax.networks.graphsage import GraphSAGE
from unionjax.networks.mlp import MLP
from unionjax.networks.network import Network
from unionjax.networks.recurrent import GRU, LSTM
from unionjax.networks.transformer import Transformer

LEARNED: dict[str, tuple[type[Encoder], str]] = {
    "transformer-ppo": (Transformer, "ppo"),
    "lstm-ppo": (LSTM, "ppo"),
    "gru-ppo": (GRU, "ppo"),
    "graphsage-ppo": (GraphSAGE, "ppo"),
    "mlp-ppo": (MLP, "ppo"),
    "dqn": (MLP, "dqn"),
    "transformer-dqn": (Transformer, "dqn"),
}


def make_network(config: Config) -> Network:
    if config.agent not in LEARNED:
        raise InputError(f"{config.agent!r} is not an agent that learns; choose from {', '.join(LEARNED)}")
    encoder = LEARNED[config.agent][0](dtype=jnp.dtype(config.precision or "float32"))
    if isinstance(encoder, Transformer):
        encoder = encoder.clone(conflict_aware=config.conflict_attention, residual=config.residual)
    return Network(encoder, config.day_critic, config.make_room)
