"""The list of actions for the request at the head of the queue."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array, lax

from unionjax.env import calendar, queue, reward
from unionjax.env.actions.make_room import WAYS, Blocked, Way, gaps_left, no_way, ways_to_make_room
from unionjax.env.actions.places import Places, all_legal_starts, allowed_time, legal_places
from unionjax.env.actions.shortlist import Choice, nearest_place, shortlist
from unionjax.env.state import Move, Offer, State
from unionjax.problem import bits
from unionjax.problem.arrays import PIN_RANK, ActivityRecord, Pool, Problem
from unionjax.problem.records import fusion_barrier, pick

PLACES = 1 + WAYS
"""Actions that place the request. The first is a free place. The others are too, or else, if none is, make room."""
LATER, DECLINE = PLACES, PLACES + 1
ACTIONS = PLACES + 2
MAX_DEFERRALS = 2


class OfferDetails(struct.PyTreeNode):
    """What was found on the way to an offer. The observation is made from it."""

    activity: ActivityRecord
    pools: Pool  # [K, M]
    places: Places
    excess: Array  # [V] `reward.excess_load`
    gap_before: Array  # [PLACES] slots
    gap_after: Array
    ways: Way  # [PLACES] none is legal if there is a free place


def no_offer(problem: Problem) -> Offer:
    """The offer of a step at which only declining is legal."""
    zeros, none = jnp.zeros(PLACES, jnp.int32), jnp.int32(-1)
    mask, cost = jnp.arange(ACTIONS) == DECLINE, jnp.zeros(PLACES)
    return Offer(none, jnp.int32(0), mask, zeros, zeros, cost, _moves(_no_ways(problem)))


def make_offer(state: State, index: Array, weights: reward.Weights) -> tuple[Offer, OfferDetails]:
    """The actions for an activity. If `index` is -1 there is no request, and only declining is legal."""
    problem, is_request = state.problem, index >= 0
    activity = _in_best_frame(state, index)
    view = calendar.read(state.calendar, problem, activity.frame, activity.pools)
    allowed = allowed_time(state, activity)
    places = legal_places(problem, view, activity, allowed)
    previous, excess = state.bookings[activity.previous], reward.excess_load(problem, view.venue_load)

    def free_places() -> tuple[Choice, Way]:
        return shortlist(problem, activity, previous, places, PLACES), _no_ways(problem)

    def make_room() -> tuple[Choice, Way]:
        ways = ways_to_make_room(state, Blocked(activity, view, allowed, excess), places, weights)
        way = jnp.arange(PLACES) - 1
        ways = jax.tree.map(lambda column: pick(column, way), ways)
        ways = ways.replace(legal=ways.legal & (way >= 0))
        return Choice(jnp.where(ways.legal, ways.start, activity.earliest), ways.venue, ways.legal), ways

    choice, ways = lax.cond(is_request & ~bits.any_set(bits.union(places.starts, 0)), make_room, free_places)
    start, venue = choice.start, choice.venue
    gap_before, gap_after = gaps_left(activity, places, start, venue)

    may_wait = (activity.rank < PIN_RANK) & (state.bookings[index].deferrals < MAX_DEFERRALS)
    choices = jnp.append(choice.found, may_wait & (queue.waiting(state.queue) > 1))
    offer = Offer(
        activity=index,
        frame=activity.frame,
        mask=jnp.append(choices & is_request, True),
        start=start,
        venue=venue,
        cost=reward.placement_cost(activity, previous, start, venue, excess, problem.grid, weights),
        moves=_moves(ways),
    )
    gap_before = jnp.where(ways.legal, ways.gap_before, gap_before)
    gap_after = jnp.where(ways.legal, ways.gap_after, gap_after)
    gap_before, gap_after = fusion_barrier((gap_before, gap_after))
    return offer, OfferDetails(activity, view.pools, places, excess, gap_before, gap_after, ways)


def _in_best_frame(state: State, index: Array) -> ActivityRecord:
    """A long window is shown around its nearest free place or, if it has none, around its preferred start."""
    problem, activity = state.problem, state.problem.activities[index]
    if not problem.grid.long_windows:
        return activity

    def nearest_start() -> Array:
        place = nearest_place(state.problem.grid, activity, all_legal_starts(state, activity), jnp.int32(0))
        return jnp.where(place.found, place.start, jnp.maximum(activity.preferred, state.now))

    is_long = (index >= 0) & (problem.framed(activity, activity.latest).frame > activity.frame)
    return problem.framed(activity, lax.cond(is_long, nearest_start, lambda: activity.preferred))


def _no_ways(problem: Problem) -> Way:
    return jax.tree.map(lambda field: jnp.broadcast_to(field, (PLACES, *field.shape)), no_way(problem))


def _moves(ways: Way) -> Move:
    blocker = jnp.where(ways.legal, ways.blocker, -1)
    return Move(blocker, ways.blocker_start, ways.blocker_venue, ways.blocker_picked, ways.blocker_cost)
