"""What the day-wise critic sees: for each day, the gaps that are left and the demand that is still to come.

It includes requests that have not arrived, so it is for training only. Arrivals do not depend on actions, which makes
it a valid baseline.
"""

import jax.numpy as jnp
from jax import Array

from unionjax.env import Observation, Params, State, reward
from unionjax.env.features import WORKING_DAY_HOURS, rooms_in_use
from unionjax.env.offer import FREE_PLACES, PLACES
from unionjax.problem import bits
from unionjax.problem.arrays import Activity, Problem
from unionjax.problem.spec import URGENT
from unionjax.problem.table import take

SIZE_CLASSES = 5
GAP_HOURS = (0.5, 1, 2, 3, 5)
LONG_HOURS = 3


def window_share(problem: Problem, activities: Activity) -> Array:
    """[..., D] one, spread evenly over the days of each window."""
    first, last = (day[..., None] for day in problem.window_days(activities))
    day = jnp.arange(problem.grid.days)
    return ((first <= day) & (day < last)) / (last - first)


def _size_class(state: State, venue: Array) -> Array:
    """[..., SIZE_CLASSES] one-hot, by the share of rooms that are smaller."""
    rooms = rooms_in_use(state)
    smaller = take(jnp.cumsum(rooms) - rooms, venue)
    return jnp.minimum(smaller * SIZE_CLASSES // jnp.maximum(rooms.sum(), 1), SIZE_CLASSES - 1)[
        ..., None
    ] == jnp.arange(SIZE_CLASSES)


def demand(state: State, activities: Activity, params: Params) -> Array:
    """[..., features] what each activity asks for, in hours or in value."""
    grid = state.problem.grid
    hours, value = activities.held * grid.slot_hours, reward.value(activities, grid, params.weights)
    by_size = _size_class(state, bits.first_from(activities.uses, 0)) * hours[..., None]
    first, last = state.problem.window_days(activities)
    urgent, rigid = activities.priority == URGENT, last - first == 1
    totals = [value, value * urgent, hours * urgent, hours * rigid, hours * activities.counts.sum(-1).clip(max=4) / 2]
    return jnp.concatenate(
        [by_size, by_size * (hours >= LONG_HOURS)[..., None], jnp.stack(totals, -1) / SIZE_CLASSES], -1
    )


def outlook(state: State, observation: Observation, pending: Array) -> Array:
    """[D, features]. `pending` [D, ...] is the `demand` of all that is unanswered, spread over its windows."""
    problem, grid, rooms = state.problem, state.problem.grid, rooms_in_use(state)
    free = ~state.calendar.venues & bits.span(state.now, bits.FAR, grid.days * grid.day_words)
    lengths = jnp.array([max(1, round(hours / grid.slot_hours)) for hours in GAP_HOURS])
    starts = bits.count(
        bits.free_starts(free, lengths[:, None], grid.linked).reshape(len(lengths), -1, grid.days, grid.day_words)
    )
    classes = _size_class(state, jnp.arange(len(rooms))) * rooms[:, None] * grid.slot_hours
    gaps = jnp.einsum("gvd,vc->dgc", starts.astype(jnp.float32), classes).reshape(grid.days, -1)
    supply = WORKING_DAY_HOURS * jnp.maximum(rooms.sum(), 1) / SIZE_CLASSES

    units = bits.count(~state.calendar.units.reshape(-1, grid.days, grid.day_words)).mean(0) * grid.slot_hours
    ahead = jnp.arange(grid.days) - state.now / grid.day_slots
    head = window_share(problem, problem.activities[state.offer.activity]) * observation.live
    cheapest = jnp.min(
        observation.candidate("cost"), where=observation.action_mask & (observation.candidate("later") == 0), initial=8
    )
    extras = [units / WORKING_DAY_HOURS, ahead.clip(-1, 2) / 2, jnp.log1p(ahead.clip(0, 30)) / 2, head, head * cheapest]
    return jnp.concatenate([2 * gaps / supply, 2 * pending / supply, jnp.stack(extras, -1)], -1).astype(jnp.float16)


def credited_days(state: State) -> Array:
    """[D] the days whose advantages an action answers for. They depend on the state alone, never on the action."""
    problem, offer = state.problem, state.offer
    head = problem.activities[offer.activity]
    others = jnp.concatenate([jnp.where(offer.mask[FREE_PLACES:PLACES], offer.blocker, -1), head.earlier, head.later])
    (first, last), day = problem.window_days(head), jnp.arange(problem.grid.days)
    touched = (window_share(problem, problem.activities[others]) > 0) & (others >= 0)[:, None]
    return ((first - 1 <= day) & (day <= last)) | touched.any(0)
