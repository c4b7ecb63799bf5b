"""A forecast of demand, made only from the requests that have come.

It is the pickup method of revenue management. Each class of notice has a rate: the hours that come with such notice,
for each day of the horizon. A day's final demand is what it has, plus the rates of the notices that are still
possible. A rate that has hardly been observed yet leans on a prior: log-normal notice with a median of nine days.

A series asks for all its dates at once. So its repeats count as demand, but are no sign of more to come.
"""

import math

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array, lax

from unionjax.env.batching.kernel import pairwise_sum
from unionjax.env.state import Requested, State
from unionjax.problem import bits
from unionjax.problem.arrays import ActivityRecord, Problem, by_day
from unionjax.problem.records import take

_EDGES = np.array([0, 0.2, 0.5, 1, 2, 3, 5, 8, 16], np.float32)
"""Of the classes of notice, in weeks."""
_PRIOR_SHARES = np.diff([0, *((1 + math.erf(math.log(x / 1.3) / 0.9 / 2**0.5)) / 2 for x in _EDGES[1:-1]), 1])
_PRIOR_SHARES = _PRIOR_SHARES.astype(np.float32)
# The prior counts for as much as so many days of evidence: on the load, which it takes to be a half, and on each rate.
_PRIOR_LOAD, _LOAD_DAYS, _RATE_DAYS = 0.5, 0.15, 2.0
_PRIOR_PRESSURE = 0.05
"""A load that is added to both sides of a ratio of loads, so that the first few requests do not decide it."""
_LEAST_DAY_HOURS = 8
"""Stands in for the rooms' open hours in a problem that has none."""


class Forecast(struct.PyTreeNode):
    """Loads to expect in the end: the hours asked for, over the open hours."""

    load: Array  # of all rooms on all days
    day_load: Array  # [frame_days]
    to_come: Array  # [frame_days] the part of that which has not been asked for yet
    size_load: Array  # [V] of this venue and the larger ones, by the requests that need one of them
    venue_load: Array  # [V] if each request were spread over the venues that suit it
    seen: Array  # the load of the requests so far, with or without a room
    growth: Array  # the load to expect for each unit of load so far

    def scaled(self, load_so_far: Array) -> Array:
        """The load to expect of a resource that has this much so far."""
        return self.growth * (load_so_far + _PRIOR_PRESSURE)


def nothing_requested(problem: Problem, since: Array) -> Requested:
    """The tally before the first request, which comes at `since`."""
    grid, resources = problem.grid, problem.resources
    day = jnp.arange(grid.days)
    first, last = _span(problem)
    open_slots = bits.count(by_day(bits.where(resources.is_room, ~problem.closed_venues), grid))
    open_hours = open_slots * ((first <= day) & (day < last)) * grid.slot_hours
    return Requested(
        by_notice=jnp.zeros(len(_PRIOR_SHARES)),
        total=jnp.float32(0),
        repeats=jnp.float32(0),
        by_day=jnp.zeros(grid.days),
        by_size=jnp.zeros(resources.venues),
        by_venue=jnp.zeros(resources.venues),
        open_by_day=open_hours.sum(0),
        open_by_size=lax.cumsum(open_hours.sum(1), reverse=True),
        since=since,
    )


class Tally(struct.PyTreeNode):
    """What one request adds to each field of `Requested`."""

    by_notice: Array
    total: Array
    repeats: Array
    days: Array  # [frame_days]
    by_day: Array  # [frame_days]
    by_size: Array
    by_venue: Array


def tally(state: State, activity: ActivityRecord, counted: Array) -> Tally:
    """The hours of a request, or nothing if it is not `counted`. A long window counts on the days of its frame."""
    problem, grid = state.problem, state.problem.grid
    hours = counted * activity.duration * grid.slot_hours
    weeks = (activity.earliest - activity.arrival) / (grid.day_slots * grid.week_days)
    edges = np.array([-np.inf, *_EDGES[1:-1], np.inf], np.float32)
    has_notice = (edges[:-1] <= weeks) & (weeks < edges[1:]) & (activity.arrival > state.requested.since)
    is_repeat = activity.previous >= 0

    suits = problem.suits(activity) & problem.resources.is_real
    room_hours, in_window = hours * suits.any(), problem.in_window(activity)
    return Tally(
        by_notice=hours * (has_notice & ~is_repeat),
        total=hours,
        repeats=hours * is_repeat,
        days=activity.frame + jnp.arange(grid.frame_days),
        by_day=in_window * (room_hours / jnp.maximum(in_window.sum(), 1)),
        by_size=room_hours * (jnp.arange(len(suits)) <= bits.first_from(activity.uses, 0)),
        by_venue=suits * (hours / jnp.maximum(suits.sum(), 1)),
    )


def record(requested: Requested, tally: Tally) -> Requested:
    """Add a request's tally."""
    return requested.replace(
        by_notice=requested.by_notice + tally.by_notice,
        total=requested.total + tally.total,
        repeats=requested.repeats + tally.repeats,
        by_day=requested.by_day.at[tally.days].add(tally.by_day, mode="drop", wrap_negative_indices=False),
        by_size=requested.by_size + tally.by_size,
        by_venue=requested.by_venue + tally.by_venue,
    )


def forecast(state: State, frame: Array) -> Forecast:
    """The loads to expect, overall and on the days of a frame."""
    problem, grid, requested = state.problem, state.problem.grid, state.requested
    first, last = _span(problem)
    days, today = jnp.maximum(last - first, 1), state.now / grid.day_slots
    supply = jnp.maximum(requested.open_by_size[0], _LEAST_DAY_HOURS * days)
    edges = _EDGES * grid.week_days

    def days_reached(day: Array) -> Array:
        """For each class, the days of the horizon whose requests with such notice have come by then."""
        return jnp.clip(day + (edges[:-1] + edges[1:]) / 2 - first, 0, days)

    reached = days_reached(today)
    observed = reached - days_reached(requested.since / grid.day_slots)
    seen = (requested.total + state.queue.slots * grid.slot_hours) / supply
    evidence = (seen - requested.repeats / supply) * days
    level = (evidence + _PRIOR_LOAD * _LOAD_DAYS) / (pairwise_sum(reached * _PRIOR_SHARES) + _LOAD_DAYS)
    rates = (requested.by_notice * days / supply + _RATE_DAYS * level * _PRIOR_SHARES) / (observed + _RATE_DAYS)
    final = seen + pairwise_sum(rates * (days - reached)) / days

    in_rooms = (requested.by_size[0] + 1) / (requested.total + 1)
    frame_days = frame + jnp.arange(grid.frame_days)
    lead = frame_days + 0.25 - today
    to_come = in_rooms * pairwise_sum(rates * jnp.clip((lead[:, None] - edges[:-1]) / np.diff(edges), 0, 1))
    asked, open_hours = take(requested.by_day, frame_days), take(requested.open_by_day, frame_days)
    waiting = in_rooms * (seen - requested.total / supply)
    growth = final / (requested.total / supply + _PRIOR_PRESSURE)
    one_room = supply / jnp.maximum(problem.resources.is_room.sum(), 1)
    return Forecast(
        load=in_rooms * final,
        day_load=asked / jnp.maximum(open_hours, 1) + waiting + to_come,
        to_come=to_come,
        size_load=growth * (requested.by_size / jnp.maximum(requested.open_by_size, one_room) + _PRIOR_PRESSURE),
        venue_load=growth * (requested.by_venue / one_room + _PRIOR_PRESSURE),
        seen=seen,
        growth=growth,
    )


def _span(problem: Problem) -> tuple[Array, Array]:
    """The days that can be booked. The horizon of a generated episode would tell of requests still to come."""
    if problem.grid.margins:
        return problem.horizon[0], problem.horizon[1]
    return jnp.int32(0), jnp.int32(problem.grid.days)
