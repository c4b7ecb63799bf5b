"""Proximal policy optimisation, from top to bottom: rollout, GAE, minibatches, loss, gradient step.

It is the usual PPO but for its critic, which by default gives a value for each calendar day. So rewards and values
have a last axis of days, and GAE runs on each day apart. An action's advantage is the sum over the days that it can
affect, less a baseline for how easy its request was. With the study's critic there is one day, and that baseline is 0.

The critic's advantages are noisy, so by default the loss also rewards what a simple rule, the guide, thinks of the
policy's actions. The guide is not used after training.
"""

from functools import partial
from typing import Any

import distrax
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from unionjax.agents.critic import make_critic
from unionjax.agents.train.algorithm import Algorithm, LearnerState, Update, flatten, mean_weights, psum
from unionjax.agents.train.gae import batch_gae
from unionjax.agents.train.rollout import Actor, Report, Rollout
from unionjax.networks.network import Variables, logits


class ActorBatch(struct.PyTreeNode):
    """[episodes, steps, ...] each. The actor learns from whole rollouts, which its encoder reads in one pass."""

    rollout: Rollout
    raw_advantages: Array  # what the baseline learns to predict
    advantages: Array  # less the baseline, and normalised
    guide_scores: Array  # [..., actions] what a simple rule makes of each action, weighted and on the same scale


class CriticBatch(struct.PyTreeNode):
    """[..., days] each, but for `running`."""

    outlook: Array
    running: Array
    old_values: Array
    targets: Array


class PPO(Algorithm):
    """Learns from each rollout for a few epochs, keeping the policy near the one that made it."""

    def choose(self, key: Array, scores: Array) -> Array:
        return distrax.Categorical(logits(scores)).sample(seed=key)

    def update(self, learner: LearnerState, replay: Any, actors: Actor, actor_keys: Array, key: Array) -> Update:
        # 1. Act in every episode.
        actors, rollout, episodes = self.collect(learner.variables, actors, actor_keys)

        # 2. Estimate the advantages, and the critic's targets.
        batches = self.estimate(learner.variables, rollout)

        # 3. Take a gradient step on each minibatch in each epoch, until the policy has moved too far.
        def gradient_step(carry: tuple[LearnerState, Array], index: Array) -> tuple[tuple[LearnerState, Array], Any]:
            learner, stopped = carry
            variables, minibatch = unflatten(learner.variables), self.minibatch(*batches, index)
            gradients, report = psum(jax.grad(self.loss, has_aux=True)(variables, *minibatch))
            is_reported, stopped = ~stopped, stopped | (report["kl"] > self.settings.max_kl)
            stepped = self.apply_gradients(learner, flatten(gradients)[0])  # AdamW, after clipping the gradients' norm
            learner = jax.tree.map(lambda old, new: jnp.where(stopped, old, new), learner, stepped)
            return (learner, stopped), (report, is_reported)

        shuffle = partial(jax.random.permutation, x=self.minibatches)
        order = jax.vmap(shuffle)(jax.random.split(key, self.config.epochs)).ravel()
        flat, unflatten = flatten(learner.variables)
        first = learner.replace(variables=flat), jnp.bool_(False)
        (learner, _), (reports, counted) = jax.lax.scan(gradient_step, first, order)
        learner = learner.replace(variables=unflatten(learner.variables))
        learning = {name: jnp.mean(values, where=counted) for name, values in reports.items()}
        return Update(learner, replay, actors, rollout, learning | {"minibatches": 1.0 * counted.sum()}, episodes)

    def estimate(self, variables: Variables, rollout: Rollout) -> tuple[ActorBatch, CriticBatch]:
        """What the actor and the critic learn from."""
        steps, situation = rollout.steps, rollout.steps.situation
        lams = self.lambdas(steps.outcome.disrupted)  # one λ for the policy, and another for the critic
        policy_advantages, value_advantages = batch_gae(
            steps.outcome.rewards, steps.values, rollout.bootstrap, steps.continues, self.settings.gamma, lams
        )
        raw_advantages = (policy_advantages * situation.credit).sum(-1)
        advantages = raw_advantages - self.network.bind(variables).request_baseline(steps.request)

        weights = mean_weights(situation.observation.live)
        advantages -= psum(jnp.vdot(advantages, weights))
        scale = jax.lax.rsqrt(psum(jnp.vdot(advantages**2, weights)) + 1e-8)
        guide_scores = self.settings.guidance * self.guide.scores(situation.observation)
        targets = steps.values + value_advantages
        critic_batch = CriticBatch(situation.outlook, situation.running, steps.values, targets)
        return ActorBatch(rollout, raw_advantages, scale * advantages, scale * guide_scores), critic_batch

    def minibatch(self, actor: ActorBatch, critic: CriticBatch, index: Array) -> tuple[ActorBatch, CriticBatch]:
        """The actor gets every n-th episode, which are the same ones on any number of devices.

        The study's critic learns from the same steps. The day-wise one reads no encodings, and takes some from all.
        """
        shape = actor.advantages.shape
        episodes = index + self.minibatches * jnp.arange(shape[0] // self.minibatches)
        steps = make_critic(self.config).steps_to_learn(episodes, index, shape)  # type: ignore[arg-type]
        return jax.tree.map(lambda x: x[episodes], actor), jax.tree.map(lambda x: x[steps], critic)

    def loss(self, variables: Variables, actor: ActorBatch, critic: CriticBatch) -> tuple[Array, Report]:
        """This device's part of the minibatch's loss, and of each of its terms."""
        network, steps, settings = self.network.bind(variables), actor.rollout.steps, self.settings
        encodings, scores = network.sequence(actor.rollout.encoder_state, steps.situation.observation)
        policy, old_policy = distrax.Categorical(logits(scores)), distrax.Categorical(logits(steps.scores))
        ratio = jnp.exp(policy.log_prob(steps.action) - old_policy.log_prob(steps.action))
        per_decision = {
            "objective": clipped_objective(ratio, actor.advantages, settings.clip),
            "entropy": policy.entropy(),
            "kl": old_policy.kl_divergence(policy),
            "clipped": abs(ratio - 1) > settings.clip,
            "baseline_loss": 0.5 * (network.request_baseline(steps.request) - actor.raw_advantages) ** 2,
        }
        weights = mean_weights(steps.situation.observation.live)
        report = {name: jnp.sum(weights * values) for name, values in per_decision.items()}

        values = network.values(encodings, critic.outlook)
        errors = clipped_value_loss(values, critic.old_values, critic.targets, settings.value_clip)
        report["value_loss"] = jnp.sum(mean_weights(critic.running) * errors.mean(-1))

        entropy_bonus = settings.entropy * self.annealing * report["entropy"]
        guide_bonus = jnp.sum(weights * (policy.probs * actor.guide_scores).sum(-1))
        critic_loss = 0.5 * (report["value_loss"] + report["baseline_loss"])
        return critic_loss - report["objective"] - entropy_bonus - guide_bonus, report


def clipped_objective(ratio: Array, advantage: Array, clip: ArrayLike) -> Array:
    """The study's equation 5. It gives no reason to move an action's probability by more than the share `clip`."""
    return jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)


def clipped_value_loss(value: Array, old_value: Array, target: Array, clip: ArrayLike) -> Array:
    """A squared error that gives no reason to move a value further than `clip` in one update."""
    clipped = jnp.clip(value, old_value - clip, old_value + clip)
    return 0.5 * jnp.maximum((value - target) ** 2, (clipped - target) ** 2)
