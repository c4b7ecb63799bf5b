"""Ways to place a request by moving one booking that blocks it.

A cheap estimate ranks all the bookings in the request's frame, and the best few are then tried exactly.
"""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from unionjax.env import bookings, calendar
from unionjax.env.calendar import View
from unionjax.env.places import Places, allowed_time, legal_places, pick_units
from unionjax.env.shortlist import best_place, by_day, highest
from unionjax.env.state import BOOKED, IMMOVABLE, State
from unionjax.problem import bits
from unionjax.problem.arrays import PIN_RANK, Activity
from unionjax.problem.spec import URGENT
from unionjax.problem.table import take

WAYS = 4


class Spot(struct.PyTreeNode):
    """A place, with the row of its venue as it would be just before it is booked."""

    start: Array
    venue: Array
    origin: Array
    free: Array  # bits [frame]


class Way(struct.PyTreeNode):
    legal: Array
    spot: Spot
    blocker: Array
    evicts: Array
    blocker_spot: Spot


def spot(places: Places, start: Array, venue: Array) -> Spot:
    return Spot(start, venue, jnp.broadcast_to(places.origin, start.shape), take(places.free, venue))


def ways_to_make_room(state: State, activity: Activity, view: View, allowed: Array, places: Places) -> Way:
    """[WAYS]"""
    blockers = _likely_blockers(state, activity, allowed, places)
    return jax.vmap(lambda blocker: _try_moving(state, activity, view, allowed, places, blocker))(blockers)


def _evicts_below(activity: Activity) -> Array:
    """The request may evict bookings of a lower rank than this."""
    return jnp.where(activity.pinned, PIN_RANK, jnp.where(activity.priority == URGENT, URGENT, 0))


def _try_moving(state: State, activity: Activity, view: View, allowed: Array, places: Places, index: Array) -> Way:
    problem, blocker, booking = state.problem, state.problem.activities[index], state.bookings[index]
    old_hold = bookings.hold_of(problem, blocker, booking)

    view = calendar.release(view, calendar.seen_from(view, old_hold))
    opened = legal_places(problem, view, activity, allowed)
    opened = opened.replace(starts=opened.starts & ~places.starts)
    start, venue, fits = best_place(problem, activity, opened, activity.preferred)
    amounts = pick_units(problem, view, activity, state.bookings[activity.previous], start)
    new_hold = calendar.booking_hold(problem, activity, start, venue, amounts)

    view = calendar.read(state.calendar, problem, blocker.frame, blocker.pools)
    view = calendar.occupy(calendar.release(view, old_hold), calendar.seen_from(view, new_hold))
    left = legal_places(problem, view, blocker, allowed_time(state, blocker))
    blocker_start, blocker_venue, can_move = best_place(problem, blocker, left, booking.start)

    same_workflow = jnp.any(activity.earlier == index) | jnp.any(activity.later == index)
    supports_others = jnp.any((blocker.later >= 0) & (state.bookings[blocker.later].status == BOOKED))
    may_evict = (blocker.rank < _evicts_below(activity)) & ~supports_others
    return Way(
        legal=(index >= 0) & fits & ~same_workflow & (can_move | may_evict),
        spot=spot(opened, start, venue),
        blocker=index,
        evicts=~can_move,
        blocker_spot=spot(left, blocker_start, blocker_venue),
    )


def _likely_blockers(state: State, activity: Activity, allowed: Array, places: Places) -> Array:
    """[WAYS] movable bookings, padded with -1: those that leave a gap for the request and have one to go to."""
    problem, grid = state.problem, state.problem.grid
    entry = bookings.entries(state, activity.frame)
    day = jnp.arange(grid.frame_days)[:, None]
    midnight = places.origin + day * grid.day_slots
    own = bits.span(entry.held_start - midnight, entry.held_end - midnight, grid.day_words)
    allowed = by_day(allowed, grid)[:, None]
    free, length = by_day(places.free, grid), entry.held_end - entry.held_start

    busy = ~take(free, (entry.venue, day))
    gap_start = bits.last_before(busy, entry.held_start - midnight).clip(-1) + 1
    gap_end = bits.first_from(busy, entry.held_end - midnight).clip(max=grid.day_slots)
    usable = bits.count(bits.span(gap_start, gap_end, grid.day_words) & allowed)
    wide_enough = usable >= jnp.minimum(activity.duration, grid.day_slots // 2)
    wide_enough &= gap_end - gap_start >= jnp.minimum(activity.held, grid.day_slots // 2)
    # Gaps are measured on a booking's first day, which says nothing of one that runs into the window overnight.
    runs_in = grid.linked & (
        entry.held_end > jnp.maximum(midnight + grid.day_slots, activity.earliest - activity.setup)
    )
    footprint = problem.resources.footprint
    suits = jnp.broadcast_to(problem.suits(activity)[:, None], footprint.shape)
    in_the_way = bits.any_set(entry.takes & bits.from_indices(footprint, suits, len(activity.uses)))
    opens_gap = in_the_way & (wide_enough | runs_in)
    lacks_people = bits.any_set(bits.where(problem.suits(activity), places.venue_starts) & allowed.ravel()).any()
    frees_people = lacks_people & bits.any_set(entry.takes & activity.uses & ~problem.resources.kinds[0])

    longest = jax.lax.cummax(
        bits.longest_run(bits.where(problem.resources.is_real, places.free).reshape(free.shape)), reverse=True
    )
    frame_day = activity.frame + jnp.arange(grid.frame_days)
    in_window = (entry.first_day[..., None] <= frame_day) & (frame_day < entry.last_day[..., None])
    elsewhere = jnp.where(in_window, take(longest, entry.smallest_venue), 0).max(-1) >= jnp.minimum(
        length, bits.WORD - 1
    )
    slides = gap_end - gap_start >= length + activity.held
    unseen_days = (entry.first_day < frame_day[0]) | (entry.last_day > frame_day[-1] + 1)
    evictable = entry.rank < _evicts_below(activity)

    hours = length * grid.slot_hours
    score = (
        16 * opens_gap
        + 8 * frees_people * ~opens_gap
        + jnp.where(slides | elsewhere, 6, jnp.maximum(3 * unseen_days, 4 * evictable))
    )
    score -= 0.25 * (jnp.minimum(hours, 8) + entry.rank * evictable) + 0.125 * jnp.minimum(
        (usable - activity.duration) * grid.slot_hours, 4
    )
    movable = (entry.rank != IMMOVABLE) & (entry.start >= state.now) & (bits.any_set(own & allowed) | runs_in)
    score = jnp.where(movable & (opens_gap | frees_people), score, -jnp.inf).ravel()
    score, chosen = highest(score, WAYS)
    return jnp.where(score > -jnp.inf, take(entry.activity.ravel(), chosen), -1)
