"""Double, dueling deep Q-learning from replayed sequences.

Q(s, a) is the critic's value of the days that the action answers for, plus the request's baseline, plus how far the
action's score falls short of the best. Targets are Peng's λ-returns, since one-step targets would take an update for
each step of an episode to carry a cost back to its cause.
An action's target is blended with the guide's score, as in PPO.
"""

from typing import Any

import flashbax
import jax
import jax.numpy as jnp
import optax
from jax import Array

from unionjax.agents.train.algorithm import EPISODES, Algorithm, LearnerState, Update, flatten, mean_weights, psum
from unionjax.agents.train.gae import batch_gae
from unionjax.agents.train.rollout import Actor, Report, Rollout
from unionjax.networks.encoder import MASKED
from unionjax.networks.network import Variables


def shortfall(scores: Array, action: Array) -> Array:
    """The dueling advantage. Masked actions score far below any other, so no maximum can pick them."""
    return jnp.take_along_axis(scores, action[..., None], -1)[..., 0] - scores.max(-1)


class DQN(Algorithm):
    """Learns from a buffer of the latest rollouts, against a target network that follows slowly."""

    def initial_learner(self, variables: Variables) -> LearnerState:
        return super().initial_learner(variables).replace(target=variables)

    def initial_replay(self, variables: Variables, actors: Actor) -> Any:
        keys = jax.random.split(jax.random.key(0), len(actors.discard))
        rollout = jax.eval_shape(self.collect, variables, actors, keys)[1]
        state = self._buffer(len(keys)).init(jax.tree.map(lambda x: jnp.zeros(x.shape[1:], x.dtype), rollout))
        return jax.tree.map(lambda x: x[None], state)  # a leading axis to spread over devices

    def _buffer(self, episodes: int) -> Any:
        return flashbax.make_item_buffer(
            max_length=self.config.replayed_rollouts * episodes,
            min_length=1,
            sample_batch_size=episodes // self.minibatches,
            add_batches=True,
        )

    def choose(self, key: Array, scores: Array) -> Array:
        explore_key, action_key = jax.random.split(key)
        epsilon = self.settings.epsilon * jnp.maximum(1 - 1.8 * self.progress, 0.1)
        any_legal = jax.random.categorical(action_key, jnp.where(scores > MASKED, 0, MASKED))
        return jnp.where(jax.random.bernoulli(explore_key, epsilon), any_legal, scores.argmax())

    def update(self, learner: LearnerState, replay: Any, actors: Actor, actor_keys: Array, key: Array) -> Update:
        actors, rollout, episodes = self.collect(learner.variables, actors, actor_keys)
        buffer = self._buffer(len(actor_keys))
        replay = buffer.add(jax.tree.map(lambda x: x[0], replay), rollout)

        def gradient_step(learner: LearnerState, key: Array) -> tuple[LearnerState, Report]:
            variables, sample = unflatten(learner.variables), buffer.sample(replay, key).experience
            gradients, report = psum(jax.grad(self.loss, has_aux=True)(variables, learner.target, sample))
            return self.apply_gradients(learner, flatten(gradients)[0]), report

        device_key = jax.random.fold_in(key, jax.lax.axis_index(EPISODES))
        keys = jax.random.split(device_key, self.config.epochs * self.minibatches)
        flat, unflatten = flatten(learner.variables)
        learner, reports = jax.lax.scan(gradient_step, learner.replace(variables=flat), keys)
        learner = learner.replace(variables=unflatten(learner.variables))
        target = optax.incremental_update(learner.variables, learner.target, self.settings.target_rate)
        replay, learning = jax.tree.map(lambda x: x[None], replay), jax.tree.map(jnp.mean, reports)
        return Update(learner.replace(target=target), replay, actors, rollout, learning, episodes)

    def loss(self, variables: Variables, target: Any, sample: Rollout) -> tuple[Array, Report]:
        """This device's part of a minibatch's loss. The last step of each sequence only serves as a next state."""
        steps, situation = sample.steps, sample.steps.situation
        scores, values = self._evaluate(variables, sample)
        target_scores, target_values = self._evaluate(target, sample)
        # Double Q-learning: the online network picks the next action, and the target network prices it.
        share = situation.credit / jnp.maximum(situation.credit.sum(-1, keepdims=True), 1)
        worth = target_values + share * shortfall(target_scores, scores.argmax(-1))[..., None]
        # What exploring gave up is added back, so that traces run on through it toward the greedy policy's value.
        regret = share * shortfall(target_scores, steps.action)[..., None]

        whole = steps.outcome.rewards - regret, worth, steps.continues, steps.outcome.disrupted
        rewards, earlier, continues, disrupted = jax.tree.map(lambda x: x[:, :-1], whole)
        policy_advantages, value_advantages = batch_gae(
            rewards, earlier, worth[:, -1], continues, self.settings.gamma, self.lambdas(disrupted)
        )
        advantage = ((regret[:, :-1] + policy_advantages) * situation.credit[:, :-1]).sum(-1)
        guide_scores = jnp.where(situation.observation.action_mask, self.guide.scores(situation.observation), MASKED)
        guidance = self.settings.guidance
        advantage = (advantage + guidance * shortfall(guide_scores, steps.action)[:, :-1]) / (1 + guidance)
        predicted = self.network.bind(variables).request_baseline(steps.request) + shortfall(scores, steps.action)
        action_error, value_error = predicted[:, :-1] - advantage, values[:, :-1] - (earlier + value_advantages)
        report = {
            "action_loss": jnp.sum(mean_weights(situation.observation.live[:, :-1]) * 0.5 * action_error**2),
            "value_loss": jnp.sum(mean_weights(situation.running[:, :-1]) * 0.5 * (value_error**2).mean(-1)),
        }
        return report["action_loss"] + 0.5 * report["value_loss"], report

    def _evaluate(self, variables: Variables, sample: Rollout) -> tuple[Array, Array]:
        network, situation = self.network.bind(variables), sample.steps.situation
        encodings, scores = network.sequence(sample.encoder_state, situation.observation)
        scores = jnp.where(situation.observation.live[..., None], scores, 0)
        return scores, network.values(encodings, situation.outlook)
