"""Proximal policy optimisation."""

from typing import Any

import distrax
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from unionjax.agents.learner import Learner, Model, Report, gradients_of, shares, total
from unionjax.agents.returns import adaptive_lambda, advantages
from unionjax.agents.rollout import Rollout
from unionjax.networks.network import Variables, logits

CRITIC_STRIDE = 4
"""The day-wise critic learns from every fourth step, since a step changes few of the days."""


def clipped_objective(ratio: Array, advantage: Array, clip: ArrayLike) -> Array:
    """Equation 5."""
    return jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)


def clipped_value_loss(value: Array, old_value: Array, target: Array, clip: ArrayLike) -> Array:
    """Gives no reason to move a value further than `clip` in one update."""
    clipped = jnp.clip(value, old_value - clip, old_value + clip)
    return 0.5 * jnp.maximum((value - target) ** 2, (clipped - target) ** 2)


class Batch(struct.PyTreeNode):
    rollout: Rollout
    advantage: Array  # [episodes, steps]
    target: Array  # [episodes, steps, days]


class PPO(Learner):
    def choose(self, key: Array, scores: Array) -> Array:
        return distrax.Categorical(logits(scores)).sample(seed=key)

    def learn(self, model: Model, replay: Any, rollout: Rollout, key: Array) -> tuple[Model, Any, Report]:
        batch, minibatches = self.batch(rollout), self.minibatches
        order = jax.vmap(lambda key: jax.random.permutation(key, minibatches))(
            jax.random.split(key, self.config.epochs)
        ).ravel()

        def improve(model: Model, index: Array) -> tuple[Model, Report]:
            # Every n-th episode, which are the same ones on any number of devices.
            episodes = index + minibatches * jnp.arange(len(rollout.action) // minibatches)
            minibatch = jax.tree.map(lambda x: x[episodes], batch)
            gradients, report = gradients_of(lambda variables: self.loss(variables, minibatch), model.variables)
            too_far = report["kl"] > self.settings.max_kl
            return jax.lax.cond(too_far, lambda: model, lambda: self.descend(model, gradients)), report

        def go_on(carry: tuple[Model, Array, Report, Array]) -> tuple[Model, Array, Report, Array]:
            model, done, sums, _ = carry
            model, report = improve(model, order[done])
            return model, done + 1, jax.tree.map(jnp.add, sums, report), report["kl"]

        start = model, jnp.int32(0), dict.fromkeys(_REPORTED, jnp.float32(0)), jnp.float32(0)
        model, done, sums, _ = jax.lax.while_loop(
            lambda c: (c[1] < len(order)) & ~(c[3] > self.settings.max_kl), go_on, start
        )
        return (
            model,
            replay,
            {name: value / done for name, value in sums.items()} | {"minibatches": done.astype(jnp.float32)},
        )

    def batch(self, rollout: Rollout) -> Batch:
        """An action's advantage is the sum of those of the days that it answers for."""

        def estimate(rollout: Rollout, lam: float) -> Array:
            lams = adaptive_lambda(lam, rollout.outcome.disrupted, self.settings)
            return advantages(
                rollout.outcome.rewards,
                rollout.values,
                rollout.last_values,
                rollout.continues,
                self.settings.gamma,
                lams,
            )

        by_day, for_values = (
            jax.vmap(estimate, (0, None))(rollout, lam)
            for lam in (self.settings.gae_lambda, self.settings.value_lambda)
        )
        advantage, weight = (by_day * rollout.situation.credit).sum(-1), shares(rollout.situation.observation.live)
        advantage -= total(jnp.vdot(advantage, weight))
        return Batch(
            rollout, advantage / jnp.sqrt(total(jnp.vdot(advantage**2, weight)) + 1e-8), rollout.values + for_values
        )

    def loss(self, variables: Variables, batch: Batch) -> tuple[Array, Report]:
        rollout, situation, settings = batch.rollout, batch.rollout.situation, self.settings
        encode = jax.vmap(lambda *inputs: self.network.apply(variables, *inputs, method="sequence"))
        encodings, scores = encode(rollout.recall, situation.observation)
        policy, old_policy = distrax.Categorical(logits(scores)), distrax.Categorical(logits(rollout.scores))
        ratio = jnp.exp(policy.log_prob(rollout.action) - old_policy.log_prob(rollout.action))
        per_decision = {
            "objective": clipped_objective(ratio, batch.advantage, settings.clip),
            "entropy": policy.entropy(),
            "kl": old_policy.kl_divergence(policy),
            "clipped": abs(ratio - 1) > settings.clip,
        }
        weight = shares(situation.observation.live)
        report = {name: jnp.sum(weight * values) for name, values in per_decision.items()}

        some = (slice(None), slice(None, None, CRITIC_STRIDE if self.config.day_critic else 1))
        values = self.network.apply(variables, encodings[some], situation.outlook[some], method="values")
        errors = clipped_value_loss(values, rollout.values[some], batch.target[some], settings.value_clip)
        report["value_loss"] = jnp.sum(shares(situation.running[some]) * errors.mean(-1))
        bonus = settings.entropy * self.annealing * report["entropy"]
        return 0.5 * report["value_loss"] - report["objective"] - bonus, report


_REPORTED = ("objective", "entropy", "kl", "clipped", "value_loss")
