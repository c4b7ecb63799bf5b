"""What the day-wise critic sees: for each day, the gaps that are left and the demand that is still to come.

It includes requests that have not arrived, so it is for training only. Arrivals do not depend on actions, which makes
it a valid baseline. Days are the last axis here until the end, since that is the one a CPU can vectorise over.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from unionjax.env import Observation, State, Weights, reward
from unionjax.env.features import rooms_in_use
from unionjax.env.offer import FREE_PLACES, PLACES
from unionjax.problem import bits
from unionjax.problem.arrays import Activity, Grid, Problem, by_day
from unionjax.problem.spec import URGENT
from unionjax.problem.table import settled, take

SIZES = 10  # classes of rooms, by size
LENGTH_HOURS = np.array([1, 2, 3, 4.5, 6])  # the lengths at which the rooms' gaps and the demand are compared
PARTS_OF_DAY = 8
POOLS = 6  # the busiest, which alone are tracked
POOL_HOURS = np.array([2, 4, 6])  # the lengths at which the pools' gaps are measured


class Demand(struct.PyTreeNode):
    """Hours asked for."""

    by_size: Array  # [lengths, SIZES] by activities at least that long, which need a room at least that large
    by_part: Array  # [PARTS_OF_DAY] as preferred
    by_kind: Array  # [4] their value; and their hours if urgent, if tied to one day, and times the units needed
    by_pool: Array  # [POOLS]


class Pending(struct.PyTreeNode):
    """All that is unanswered, spread over the days of its windows."""

    demand: Demand  # [..., D]
    pools: Array  # [POOLS] the episode's busiest
    members: Array  # [POOLS, U] 1 for each unit in them

    def plus(self, state: State, activities: Activity, counts: Array, weights: Weights) -> "Pending":
        shares = counts[:, None] * window_share(state.problem, activities)
        added = _demand(state, activities, self.pools, weights)
        return self.replace(
            demand=jax.tree.map(lambda old, new: old + jnp.tensordot(new, shares, (0, 0)), self.demand, added)
        )


def all_pending(state: State, weights: Weights) -> Pending:
    activities, table = state.problem.activities[:], state.problem.resources.pools
    asked = activities.counts * (activities.present * activities.duration)[:, None]
    pools = jax.lax.top_k(jnp.zeros(len(table) + POOLS).at[activities.pools].add(asked), POOLS)[1]
    members = (table[pools].unit[..., None] == jnp.arange(len(state.calendar.units))) & table[pools].offered[..., None]
    nothing = Pending(Demand(*jnp.zeros(4)), pools, members.any(1).astype(jnp.float32))
    return nothing.plus(state, activities, activities.present, weights)


def window_share(problem: Problem, activities: Activity) -> Array:
    """[..., D] one, spread evenly over the days of each window."""
    first, last = (day[..., None] for day in problem.window_days(activities))
    day = jnp.arange(problem.grid.days)
    return ((first <= day) & (day < last)) / (last - first)


def _demand(state: State, activities: Activity, pools: Array, weights: Weights) -> Demand:
    """[activities, ...]"""
    grid = state.problem.grid
    hours, value = activities.held * grid.slot_hours, reward.value(activities, grid, weights)
    by_length = hours[:, None] * (hours[:, None] >= LENGTH_HOURS * (LENGTH_HOURS > 1))
    start = grid.split(activities.preferred)[1][:, None]
    first, last = state.problem.window_days(activities)
    urgent, rigid, units = activities.priority == URGENT, last - first == 1, activities.counts.sum(-1).clip(max=4)
    return Demand(
        by_size=by_length[..., None] * _at_least_size(state, bits.first_from(activities.uses, 0))[:, None],
        by_part=jnp.diff(jnp.clip(_part_edges(grid), start, start + activities.duration[:, None])) * grid.slot_hours,
        by_kind=jnp.stack([value, 4 * hours * urgent, hours * rigid, hours * units / 2], -1),
        by_pool=((activities.pools[..., None] == pools) * activities.counts[..., None]).sum(1) * hours[:, None],
    )


def outlook(state: State, observation: Observation, pending: Pending) -> Array:
    """[D, features]

    Its core is the slack for each length and size: the hours in gaps at least that long, in rooms at least that
    large, minus the hours still to be asked for by activities that need both.
    """
    grid, rooms, demand = state.problem.grid, rooms_in_use(state), pending.demand
    future = bits.span(state.now, bits.FAR, grid.days * grid.day_words)
    free = settled(bits.where(rooms, ~state.calendar.venues & future))
    sizes = (_at_least_size(state, jnp.arange(len(rooms))) & rooms[:, None]).astype(jnp.float32).T
    count = jnp.maximum(sizes.sum(-1, keepdims=True), 1)
    edges = _part_edges(grid)
    parts = bits.span(edges[:-1], edges[1:], grid.day_words)[:, None, None]
    free_by_part = bits.count(by_day(free, grid) & parts).sum(1) * grid.slot_hours
    supply = _usable_hours(sizes, free, LENGTH_HOURS, grid)
    pool_supply = _usable_hours(pending.members, ~state.calendar.units, POOL_HOURS, grid)
    strain = demand.by_pool / (demand.by_pool + pool_supply + 1)
    features = [
        (supply - demand.by_size) / (2 * jnp.sqrt(count * count[0] / SIZES)),
        demand.by_size[0] / (4 * count),
        demand.by_size[1:, 0] / (4 * count[0]),
        demand.by_kind / (4 * count[0]),
        2 * (free_by_part - demand.by_part) / count[0],
        *((demand.by_pool * strain**power).sum(1) * power / (2 * count[0]) for power in (1, 3)),
        *_timing(state, observation),
    ]
    stacked = jnp.concatenate([feature.reshape(-1, grid.days) for feature in features])
    return jnp.clip(stacked / 2, -4, 4).astype(jnp.float16).T


def credited_days(state: State) -> Array:
    """[D] the days whose advantages an action answers for. They depend on the state alone, never on the action."""
    problem, offer = state.problem, state.offer
    head = problem.activities[offer.activity]
    others = jnp.concatenate([jnp.where(offer.mask[FREE_PLACES:PLACES], offer.blocker, -1), head.earlier, head.later])
    (first, last), day = problem.window_days(head), jnp.arange(problem.grid.days)
    touched = (window_share(problem, problem.activities[others]) > 0) & (others >= 0)[:, None]
    return ((first - 1 <= day) & (day <= last)) | touched.any(0)


def _timing(state: State, observation: Observation) -> list[Array]:
    """[D] each: how far ahead the day is, and what the request now being put will cost it at least."""
    problem, grid = state.problem, state.problem.grid
    ahead = jnp.arange(grid.days) - state.now / grid.day_slots
    head = window_share(problem, problem.activities[state.offer.activity]) * observation.live
    answers = observation.action_mask & (observation.candidate("later") == 0)
    cheapest = jnp.min(observation.candidate("cost"), where=answers, initial=8)
    return [ahead.clip(-1, 2) / 2, jnp.log1p(ahead.clip(0, 30)) / 2, head, head * cheapest]


def _usable_hours(groups: Array, free: Array, least_hours: np.ndarray, grid: Grid) -> Array:
    """[lengths, groups, D] the hours in gaps of at least each length, summed over each group [groups, rows]."""

    def slots(length: int) -> Array:
        starts = bits.free_starts(free, length, grid.linked)
        gaps = starts & ~bits.delay(starts, 1, grid.linked)
        return bits.count(by_day(starts, grid)) + (length - 1) * bits.count(by_day(gaps, grid))

    lengths = np.ceil(least_hours / grid.slot_hours).astype(int).tolist()
    return jnp.stack([groups @ (slots(length) * grid.slot_hours) for length in lengths])


def _at_least_size(state: State, venue: Array) -> Array:
    """[..., SIZES] whether the venue is in or above each tenth of the rooms by size."""
    rooms = rooms_in_use(state)
    return take(jnp.cumsum(rooms), venue)[..., None] * SIZES > jnp.arange(SIZES) * rooms.sum()


def _part_edges(grid: Grid) -> np.ndarray:
    return np.arange(PARTS_OF_DAY + 1) * grid.day_slots // PARTS_OF_DAY
