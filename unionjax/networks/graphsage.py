"""GraphSAGE on the graph of waiting requests and resources."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from unionjax.env import Observation
from unionjax.networks.encoder import Encoder, Memory


def neighbour_mean(edges: Array, nodes: Array) -> Array:
    """[..., n, width] from edge weights [..., n, m] and nodes [..., m, width]."""
    return (edges / jnp.maximum(edges.sum(-1, keepdims=True), 1e-3)).astype(nodes.dtype) @ nodes


class GraphSAGE(Encoder):
    """Requests are joined by their conflict weight, and to the resources that they could use.

    Two rounds of mean aggregation reach from the request at the head to its rivals through what they share. Only
    the head's embedding is used, so the second round computes no other.
    """

    node_width: int = 32

    @nn.compact
    def sequence(self, memory: Memory, observations: Observation) -> Array:
        def aggregate(width: int, *parts: Array) -> Array:
            return nn.relu(self.dense(width)(jnp.concatenate(parts, -1)))

        conflicts, links = observations.conflicts.astype(jnp.float32), observations.links.astype(jnp.float32)
        requests = nn.relu(self.dense(self.node_width, "from_requests")(observations.requests))
        resources = nn.relu(self.dense(self.node_width, "from_resources")(observations.resources))
        requests, resources = (
            aggregate(self.node_width, requests, neighbour_mean(conflicts, requests), neighbour_mean(links, resources)),
            aggregate(self.node_width, resources, neighbour_mean(links.mT, requests)),
        )
        rivals, usable = neighbour_mean(conflicts[..., :1, :], requests), neighbour_mean(links[..., :1, :], resources)
        head = aggregate(self.width, requests[..., :1, :], rivals, usable)[..., 0, :]
        return nn.LayerNorm(dtype=self.dtype)(head + self.dense(self.width, "from_token")(observations.token))
