"""What PPO and DQN share: their interface, their optimiser, and sums over devices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from jax.flatten_util import ravel_pytree

from unionjax.agents.config import Config, Settings
from unionjax.agents.rules import Linear
from unionjax.agents.task import Task
from unionjax.agents.train.gae import adaptive_lambda
from unionjax.agents.train.rollout import Actor, Report, Rollout, collect
from unionjax.networks.network import Network, Variables

EPISODES = "episodes"
"""The mesh axis along which episodes are spread over devices."""
CRITIC_PARTS = ("critic", "baseline")

Tree = TypeVar("Tree")

jax.tree_util.register_dataclass(Settings)


class LearnerState(struct.PyTreeNode):
    """The same on every device."""

    variables: Variables
    optimiser: optax.OptState
    target: Variables | None = None  # DQN's target network


class Update(struct.PyTreeNode):
    """The result of one rollout of every episode and the learning from it."""

    learner: LearnerState
    replay: Any
    actors: Actor
    rollout: Rollout
    learning: Report  # means over the minibatches
    episodes: Report  # sums over the episodes that finished on this device


@dataclass(frozen=True)
class Algorithm:
    """An algorithm at one point of a training. `progress` runs from 0 to 1 over it."""

    task: Task
    network: Network
    config: Config
    settings: Settings
    progress: Array
    guide: Linear  # a rule whose scores count beside the critic's advantages

    def initial_learner(self, variables: Variables) -> LearnerState:
        """The state that goes with a network's first weights."""
        return LearnerState(variables, self.optimiser.init(flatten(variables)[0]))

    def initial_replay(self, variables: Variables, actors: Actor) -> Any:
        """What it keeps on each device between updates."""
        return ()

    def choose(self, key: Array, scores: Array) -> Array:
        """The action to explore with."""
        raise NotImplementedError

    def update(self, learner: LearnerState, replay: Any, actors: Actor, actor_keys: Array, key: Array) -> Update:
        """Act in every episode, each with its own key, and learn from that."""
        raise NotImplementedError

    def collect(self, variables: Variables, actors: Actor, keys: Array) -> tuple[Actor, Rollout, Report]:
        """A rollout of every episode under these weights."""
        steps, interval = self.config.rollout_steps, self.config.restart_interval
        return collect(self.task, self.network.bind(variables), self.choose, actors, keys, steps, interval)

    def lambdas(self, disrupted: Array) -> Array:
        """[2, ...] λ at each step: for the policy's advantages, and for the critic's targets."""
        lams = self.settings.gae_lambda, self.settings.value_lambda
        return jnp.stack([adaptive_lambda(lam, disrupted, self.settings.volatility) for lam in lams])

    @property
    def annealing(self) -> Array:
        """The share of the first learning rate that is left."""
        return 1 - (1 - self.settings.final_learning_rate) * self.progress

    @property
    def minibatches(self) -> int:
        """In one epoch."""
        assert self.config.num_envs and self.config.minibatch
        return self.config.num_envs * self.config.rollout_steps // self.config.minibatch

    @property
    def optimiser(self) -> optax.GradientTransformation:
        """AdamW. Actor and critic are clipped apart, so that the critic's large gradients don't shrink the actor's."""

        def adam(rate: Any) -> optax.GradientTransformation:
            step = optax.adamw(rate * self.annealing, weight_decay=self.settings.weight_decay)
            return optax.flatten(optax.chain(optax.clip_by_global_norm(self.settings.max_grad_norm), step))

        rates = {"actor": self.settings.learning_rate, "critic": self.settings.critic_learning_rate}
        return optax.partition({part: adam(rate) for part, rate in rates.items()}, {part: part for part in rates})

    def apply_gradients(self, learner: LearnerState, gradients: Variables) -> LearnerState:
        """One step of the optimiser. The learner's weights and the gradients are as `flatten` gives them."""
        updates, optimiser = self.optimiser.update(gradients, learner.optimiser, learner.variables)
        return learner.replace(variables=optax.apply_updates(learner.variables, updates), optimiser=optimiser)


def flatten(variables: Variables) -> tuple[Variables, Callable[[Variables], Variables]]:
    """The actor's weights and the critic's as one vector each, and the way back.

    A gradient step on those is a few kernels, and not a few for each layer.
    """
    parts: dict[str, Variables] = {"actor": {}, "critic": {}}
    for name, layers in variables["params"].items():
        parts["critic" if name in CRITIC_PARTS else "actor"][name] = layers
    (actor, to_actor), (critic, to_critic) = ravel_pytree(parts["actor"]), ravel_pytree(parts["critic"])
    return {"actor": actor, "critic": critic}, lambda flat: {
        "params": to_actor(flat["actor"]) | to_critic(flat["critic"])
    }


def psum(tree: Tree) -> Tree:
    """The sum over all devices. It sends one vector of each type, since CPU devices wait at every array."""
    leaves, structure = jax.tree.flatten(tree)
    for dtype in dict.fromkeys(leaf.dtype for leaf in leaves):
        vector, unravel = ravel_pytree({index: leaf for index, leaf in enumerate(leaves) if leaf.dtype == dtype})
        for index, leaf in unravel(jax.lax.psum(vector, EPISODES)).items():
            leaves[index] = leaf
    return jax.tree.unflatten(structure, leaves)


def mean_weights(counted: Array) -> Array:
    """Weights that turn a sum on each device, and then `psum`, into the mean over all that are counted."""
    return counted / jnp.maximum(psum(counted.sum()), 1)
