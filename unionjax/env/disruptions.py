"""Closures, and the stages that fall when an earlier one is declined. Both knock out one booking a step."""

import jax.numpy as jnp
from jax import Array

from unionjax.env import bookings, calendar
from unionjax.env.state import BOOKED, State
from unionjax.problem import bits
from unionjax.problem.arrays import Closure


def orphan(state: State) -> Array:
    """A booked later stage of the activity last declined, or -1."""
    later = state.problem.activities[state.dropped].later
    return jnp.max(later, where=(state.dropped >= 0) & (state.bookings[later].status == BOOKED), initial=-1)


def overlapping_booking(state: State, closure: Closure) -> Array:
    """A booking that the closure cancels, or -1."""
    entries, is_venue = bookings.entries(state, closure.frame), closure.resource < state.problem.resources.venues
    start = jnp.where(is_venue, entries.held_start, entries.start)
    end = jnp.where(is_venue, entries.held_end, entries.end)
    hit = bits.is_set(entries.takes, closure.resource) & (start < closure.end) & (closure.start < end)
    return jnp.where(hit, entries.activity, -1).max()


def close(state: State, enabled: Array) -> State:
    """Mark the next closure, which no booking overlaps any more."""
    problem, closure = state.problem, state.problem.closures[state.next_closure]
    view = calendar.read(state.calendar, problem, closure.frame, closure.pool[None])
    venues = enabled & (jnp.arange(problem.resources.venues) == closure.resource)
    span = closure.start, closure.end
    hold = calendar.Hold(*span, *span, venues, view.pools.resource, enabled * view.pools.quantity, load=jnp.int32(0))
    return state.replace(
        calendar=calendar.write(state.calendar, calendar.occupy(view, hold)),
        next_closure=state.next_closure + enabled,
        venue_closures=state.venue_closures + venues,
    )
