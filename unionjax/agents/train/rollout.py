"""Acting in many episodes side by side. Each has its own keys, so how they are spread over devices changes nothing."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array, lax

from unionjax.agents.task import Outcome, Situation, Task
from unionjax.env.batching.restart import restart_if
from unionjax.networks.network import EncoderState, Network

Report = dict[str, Array]


class Actor(struct.PyTreeNode):
    """One episode in progress, with the policy's memory of it. The encoder forgets that at `observation.first`."""

    state: Any  # the task's
    situation: Situation
    encoder_state: EncoderState
    discard: Array  # its episode is to be replaced without a report: it has none yet, or is cut short


class Transition(struct.PyTreeNode):
    """One step of one episode."""

    situation: Situation
    scores: Array  # [actions] far below the others where masked
    values: Array  # [days]
    request: tuple[Array, ...]  # the features of the request that the baseline reads
    action: Array
    outcome: Outcome
    continues: Array  # the episode is still running after the step


class Rollout(struct.PyTreeNode):
    """What a batch of actors did between two updates."""

    encoder_state: EncoderState  # [episodes, ...] before the first step
    steps: Transition  # [episodes, steps, ...]
    bootstrap: Array  # [episodes, days] the values after the last step


def new_actor(task: Task, network: Network) -> Actor:
    """An actor with no episode. Its first rollout gives it one."""

    def shapes() -> tuple[Any, Situation]:
        return task.step(task.begin(jax.random.key(0)), jnp.int32(0))[:2]

    state, situation = jax.tree.map(lambda shape: jnp.zeros(shape.shape, shape.dtype), jax.eval_shape(shapes))
    return Actor(state, situation, network.initial_state(), discard=jnp.bool_(True))


def collect(
    task: Task,
    network: Network,
    choose: Callable[[Array, Array], Array],
    actors: Actor,
    keys: Array,
    steps: int,
    restart_interval: int,
) -> tuple[Actor, Rollout, Report]:
    """Take so many steps in every episode. Also sums the reports of the episodes that finish, and counts them.

    Args:
        network: Bound to its weights.
        choose: From a key and the actions' scores to an action.
        actors: [episodes, ...]
        keys: [episodes]
        restart_interval: Finished episodes are replaced every so many steps, since a GPU must wait for the host then.
    """

    def evaluate(actor: Actor) -> tuple[EncoderState, Array, Array]:
        encoder_state, scores = network.step(actor.encoder_state, actor.situation.observation)
        return encoder_state, scores, network.values(encoder_state.encoding, actor.situation.outlook)

    @jax.jit
    @jax.vmap
    def act(actor: Actor, key: Array) -> tuple[Actor, Transition]:
        seen = actor.situation
        encoder_state, scores, values = evaluate(actor)
        action = choose(key, scores)
        state, situation, outcome = task.step(actor.state, action)
        request = network.request(scores, seen.observation, seen.outlook, seen.window)
        transition = Transition(seen, scores, values, request, action, outcome, situation.running)
        return actor.replace(state=state, situation=situation, encoder_state=encoder_state), transition

    interval = math.gcd(restart_interval, steps)
    # A key for each step, and then one for each round of restarts.
    step_keys = jax.vmap(lambda key: jax.random.split(key, steps + steps // interval), out_axes=1)(keys)

    def take_step(step: Array, carry: tuple[Actor, Transition]) -> tuple[Actor, Transition]:
        """Written straight into [episodes, steps, ...]. A scan would stack the other way, and need it all twice."""
        actors, transitions = act(carry[0], step_keys[step])
        return actors, jax.tree.map(
            lambda all_, new: lax.dynamic_update_index_in_dim(all_, new, step, 1), carry[1], transitions
        )

    def take_steps(carry: tuple[Actor, Transition], part: Array) -> tuple[tuple[Actor, Transition], Report]:
        actors, report = jax.vmap(_restart, (None, 0, 0))(task, carry[0], step_keys[steps + part])
        carry = lax.fori_loop(
            0, interval, lambda step, carry: take_step(part * interval + step, carry), (actors, carry[1])
        )
        return carry, report

    shapes = act.eval_shape(actors, step_keys[0])[1]
    blank = jax.tree.map(lambda shape: jnp.zeros((len(keys), steps, *shape.shape[1:]), shape.dtype), shapes)
    (after, transitions), reports = lax.scan(take_steps, (actors, blank), jnp.arange(steps // interval))
    rollout = Rollout(actors.encoder_state, transitions, bootstrap=jax.vmap(evaluate)(after)[2])
    return after, rollout, jax.tree.map(jnp.sum, reports)


def _restart(task: Task, actor: Actor, key: Array) -> tuple[Actor, Report]:
    """Give the actor a new episode if it needs one, and report on the old one if that has finished."""
    situation = actor.situation
    replaced, finished = ~situation.running | actor.discard, ~situation.running & ~actor.discard

    def next_episode(old: tuple[Any, Report], task: Task, key: Array) -> tuple[Any, Report]:
        return task.begin(key), task.report(old[0])

    no_report = dict.fromkeys(jax.eval_shape(task.report, actor.state), jnp.float32(0))
    state, report = restart_if(replaced, next_episode, (actor.state, no_report), task, key)
    observation = situation.observation.replace(live=situation.observation.live & ~replaced)
    situation = situation.replace(running=~replaced, observation=observation)
    report = {name: jnp.where(finished, value, 0) for name, value in report.items()} | {"episodes": 1.0 * finished}
    return actor.replace(state=state, situation=situation, discard=jnp.bool_(False)), report
