"""Ways to place a request by moving one booking that blocks it.

`likely_blockers` picks a few bookings by a cheap estimate, and each is then tried exactly.
"""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array, lax

from unionjax.env import bookings, calendar, reward
from unionjax.env.actions.blockers import evicts_below, likely_blockers
from unionjax.env.actions.places import Places, allowed_time, legal_places, pick_units
from unionjax.env.actions.shortlist import best_place, waste
from unionjax.env.batching.kernel import for_each
from unionjax.env.calendar import View
from unionjax.env.state import BOOKED, State
from unionjax.problem import bits
from unionjax.problem.arrays import ActivityRecord, Problem
from unionjax.problem.records import take

WAYS = 7
"""One for each action that places a request, but the first. Trying 24 and offering the best gains under 1% more."""


class Way(struct.PyTreeNode):
    """A place for the request, and what becomes of the booking that blocks it. Gaps are in slots."""

    legal: Array
    start: Array
    venue: Array
    gap_before: Array
    gap_after: Array
    blocker: Array
    blocker_start: Array
    blocker_venue: Array  # -1 if it is evicted
    blocker_picked: Array  # bits [K, M]
    blocker_cost: Array  # of its new place
    blocker_loss: Array  # that, and the cost of the move, less the refund for its old place
    blocker_value: Array
    blocker_duration: Array
    blocker_held: Array
    blocker_keeps_start: Array
    blocker_gap_before: Array
    blocker_gap_after: Array
    blocker_waste: Array  # the change in it


def gaps_left(activity: ActivityRecord, places: Places, start: Array, venue: Array) -> tuple[Array, Array]:
    """The free slots that a booking would leave before and after it in its venue."""
    busy = ~take(places.free, venue)
    held_start, held_end = activity.held_span(start - places.origin)
    return held_start - bits.last_before(busy, held_start) - 1, bits.first_from(busy, held_end) - held_end


def no_way(problem: Problem) -> Way:
    """A way that is not legal."""
    kinds = dict.fromkeys(("blocker_cost", "blocker_loss", "blocker_value", "blocker_waste"), jnp.float32)
    kinds |= dict.fromkeys(("legal", "blocker_keeps_start"), bool)
    zeros: dict[str, Any] = {
        field.name: np.zeros((), kinds.get(field.name, np.int32)) for field in dataclasses.fields(Way)
    }
    return Way(**zeros).replace(blocker_picked=np.zeros(problem.picked_shape, np.uint32))


class Blocked(struct.PyTreeNode):
    """A request that has no free place, and what is known of it."""

    activity: ActivityRecord
    view: View
    allowed: Array
    excess: Array  # [V] `reward.excess_load`


def ways_to_make_room(state: State, request: Blocked, places: Places, weights: reward.Weights) -> Way:
    """[WAYS] the most promising first."""
    blockers = likely_blockers(state, request.activity, request.allowed, places, WAYS)
    return for_each(_way_past, blockers, (state, request, weights))


def _way_past(index: Array, shared: tuple[State, Blocked, reward.Weights]) -> Way:
    state, request, weights = shared
    return lax.cond(index >= 0, lambda: _try_moving(state, request, index, weights), lambda: no_way(state.problem))


def _try_moving(state: State, request: Blocked, index: Array, weights: reward.Weights) -> Way:
    """Take a booking out of the calendar, and see whether the request then fits."""
    problem, activity, booking = state.problem, request.activity, state.bookings[index]
    blocker = problem.framed(problem.activities[index], booking.start)
    own_view = calendar.read(state.calendar, problem, blocker.frame, blocker.pools)
    old_hold = calendar.booking_hold(problem, blocker, own_view.pools, booking.start, booking.venue, booking.picked)
    view = calendar.release(request.view, calendar.seen_from(request.view, old_hold))
    opened = legal_places(problem, view, activity, request.allowed)
    place = best_place(problem, activity, opened, activity.preferred)

    def find_another_place() -> Way:
        picked = pick_units(problem, view, activity, bookings.series_units(state, activity), place.start)
        new_hold = calendar.booking_hold(problem, activity, view.pools, place.start, place.venue, picked)
        after = calendar.occupy(calendar.release(own_view, old_hold), calendar.seen_from(own_view, new_hold))
        left = legal_places(problem, after, blocker, allowed_time(state, blocker))
        moved = best_place(problem, blocker, left, booking.start)

        supports_others = jnp.any((blocker.later >= 0) & (state.bookings[blocker.later].status == BOOKED))
        may_evict = (blocker.rank < evicts_below(activity)) & ~supports_others
        previous = state.bookings[blocker.previous]
        cost = reward.placement_cost(blocker, previous, moved.start, moved.venue, request.excess, problem.grid, weights)
        gap_before, gap_after = gaps_left(activity, opened, place.start, place.venue)
        blocker_gap_before, blocker_gap_after = gaps_left(blocker, left, moved.start, moved.venue)
        old_waste, new_waste = waste(problem, blocker.attendees, jnp.stack([booking.venue, moved.venue]))
        return Way(
            legal=moved.found | may_evict,
            start=place.start,
            venue=place.venue,
            gap_before=gap_before,
            gap_after=gap_after,
            blocker=index,
            blocker_start=moved.start,
            blocker_venue=jnp.where(moved.found, moved.venue, -1),
            blocker_picked=pick_units(problem, after, blocker, bookings.series_units(state, blocker), moved.start),
            blocker_cost=cost,
            blocker_loss=reward.displacement_loss(booking, moved.found, moved.start, cost, weights),
            blocker_value=reward.value(blocker, problem.grid, weights),
            blocker_duration=blocker.duration,
            blocker_held=blocker.held,
            blocker_keeps_start=moved.start == booking.start,
            blocker_gap_before=blocker_gap_before,
            blocker_gap_after=blocker_gap_after,
            blocker_waste=new_waste - old_waste,
        )

    same_workflow = jnp.any(activity.earlier == index) | jnp.any(activity.later == index)
    return lax.cond(place.found & ~same_workflow, find_another_place, lambda: no_way(problem))
