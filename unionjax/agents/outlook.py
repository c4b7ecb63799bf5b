"""What the day-wise critic sees: for each day, the gaps that are left and the demand that is still to come.

It includes requests that have not arrived, so it is for training only. Arrivals do not depend on actions, which makes
it a valid baseline.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from unionjax.env import Observation, Params, State, reward
from unionjax.env.features import WORKING_DAY_HOURS, rooms_in_use
from unionjax.env.offer import FREE_PLACES, PLACES
from unionjax.problem import bits
from unionjax.problem.arrays import Activity, Grid, Problem
from unionjax.problem.spec import URGENT
from unionjax.problem.table import settled, take

SIZES = 10
LENGTH_HOURS = np.array([1, 2, 3, 4.5, 6])
POOL_HOURS = np.array([2, 4, 6])
PARTS_OF_DAY = 8


def window_share(problem: Problem, activities: Activity) -> Array:
    """[..., D] one, spread evenly over the days of each window."""
    first, last = (day[..., None] for day in problem.window_days(activities))
    day = jnp.arange(problem.grid.days)
    return ((first <= day) & (day < last)) / (last - first)


def _at_least_size(state: State, venue: Array) -> Array:
    """[..., SIZES] whether the venue is in or above each tenth of the rooms by size."""
    rooms = rooms_in_use(state)
    return take(jnp.cumsum(rooms), venue)[..., None] * SIZES > jnp.arange(SIZES) * rooms.sum()


def _part_edges(grid: Grid) -> np.ndarray:
    return np.arange(PARTS_OF_DAY + 1) * grid.day_slots // PARTS_OF_DAY


def demand(state: State, activities: Activity, params: Params) -> Array:
    """[..., features] the hours that each activity asks for: by length and size, by part of the day, by kind."""
    grid = state.problem.grid
    hours, value = activities.held * grid.slot_hours, reward.value(activities, grid, params.weights)
    by_length = hours[..., None] * (hours[..., None] >= LENGTH_HOURS * (LENGTH_HOURS > 1))
    by_size = by_length[..., None] * _at_least_size(state, bits.first_from(activities.uses, 0))[..., None, :]
    start = grid.split(activities.preferred)[1][..., None]
    by_part = jnp.diff(jnp.clip(_part_edges(grid), start, start + activities.duration[..., None])) * grid.slot_hours
    first, last = state.problem.window_days(activities)
    urgent, rigid = activities.priority == URGENT, last - first == 1
    kinds = [value, 4 * hours * urgent, hours * rigid, hours * activities.counts.sum(-1).clip(max=4) / 2]
    from_pool = activities.pools[..., None] == jnp.arange(len(state.problem.resources.pools))
    by_pool = (from_pool * activities.counts[..., None]).sum(-2) * hours[..., None]
    return jnp.concatenate([by_size.reshape(*hours.shape, -1), by_part, jnp.stack(kinds, -1), by_pool], -1)


def outlook(state: State, observation: Observation, pending: Array) -> Array:
    """[D, features]. `pending` [D, ...] is the `demand` of all that is unanswered, spread over its windows.

    Its core is the slack for each length and size: the hours in gaps at least that long, in rooms at least that
    large, minus the hours still to be asked for by activities that need both.
    """
    problem, grid, rooms = state.problem, state.problem.grid, rooms_in_use(state)
    free = settled(
        bits.where(rooms, ~state.calendar.venues & bits.span(state.now, bits.FAR, grid.days * grid.day_words))
    )
    sizes = (_at_least_size(state, jnp.arange(len(rooms))) & rooms[:, None]).astype(jnp.float32)
    supply = _usable_hours(free, LENGTH_HOURS, grid) @ sizes

    by_size, by_part, kinds, by_pool = jnp.split(pending, np.cumsum([supply[0].size, PARTS_OF_DAY, 4]), -1)
    by_size, count = by_size.reshape(supply.shape), jnp.maximum(sizes.sum(0), 1)
    slack = (supply - by_size) / (2 * jnp.sqrt(count * count[0] / SIZES))
    edges = _part_edges(grid)
    parts = bits.span(edges[:-1], edges[1:], grid.day_words)[:, None, None]
    free_by_part = bits.count(_by_day(free, grid) & parts).sum(1).T * grid.slot_hours

    units = bits.count(_by_day(~state.calendar.units, grid)).mean(0) * grid.slot_hours
    ahead = jnp.arange(grid.days) - state.now / grid.day_slots
    head = window_share(problem, problem.activities[state.offer.activity]) * observation.live
    answers = observation.action_mask & (observation.candidate("later") == 0)
    cheapest = jnp.min(observation.candidate("cost"), where=answers, initial=8)
    extras = [units / WORKING_DAY_HOURS, ahead.clip(-1, 2) / 2, jnp.log1p(ahead.clip(0, 30)) / 2, head, head * cheapest]
    features = [
        slack.reshape(grid.days, -1),
        by_size[:, 0] / (4 * count),
        jnp.concatenate([by_size[:, 1:, 0], kinds], -1) / (4 * count[0]),
        2 * (free_by_part - by_part) / count[0],
        _pool_pressure(state, by_pool) / count[0],
        jnp.stack(extras, -1),
    ]
    return jnp.clip(jnp.concatenate(features, -1) / 2, -4, 4).astype(jnp.float16)


def _pool_pressure(state: State, wanted: Array) -> Array:
    """[D, features] the hours `wanted` [D, P] from each pool, weighted by how far they strain its long enough gaps."""
    grid, pools = state.problem.grid, state.problem.resources.pools[:]
    members = ((pools.unit[..., None] == jnp.arange(len(state.calendar.units))) & pools.offered[..., None]).any(1)
    supply = _usable_hours(~state.calendar.units, POOL_HOURS, grid) @ members.T.astype(jnp.float32)
    strain = wanted[:, None] / (wanted[:, None] + supply + 1)
    return jnp.concatenate([(wanted[:, None] * strain**power).sum(-1) * power for power in (1, 3)], -1) / 2


def _usable_hours(free: Array, least_hours: np.ndarray, grid: Grid) -> Array:
    """[D, lengths, rows] the hours in gaps of at least each length."""
    lengths = np.ceil(least_hours / grid.slot_hours).astype(np.int32)[:, None]
    starts = bits.free_starts(free, lengths, grid.linked)
    gaps = starts & ~bits.delay(starts, 1, grid.linked)
    slots = bits.count(_by_day(starts, grid)) + (lengths[..., None] - 1) * bits.count(_by_day(gaps, grid))
    return jnp.moveaxis(slots * grid.slot_hours, -1, 0)


def _by_day(rows: Array, grid: Grid) -> Array:
    return rows.reshape(*rows.shape[:-1], grid.days, grid.day_words)


def credited_days(state: State) -> Array:
    """[D] the days whose advantages an action answers for. They depend on the state alone, never on the action."""
    problem, offer = state.problem, state.offer
    head = problem.activities[offer.activity]
    others = jnp.concatenate([jnp.where(offer.mask[FREE_PLACES:PLACES], offer.blocker, -1), head.earlier, head.later])
    (first, last), day = problem.window_days(head), jnp.arange(problem.grid.days)
    touched = (window_share(problem, problem.activities[others]) > 0) & (others >= 0)[:, None]
    return ((first - 1 <= day) & (day <= last)) | touched.any(0)
