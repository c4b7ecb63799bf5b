"""The study's view of a state: time by resource by attribute."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from unionjax.env.state import BOOKED, State
from unionjax.problem import bits
from unionjax.problem.records import fusion_barrier, take

_ROW_BITS = 24
_LAST_ROW = 2**_ROW_BITS - 1


@partial(jax.jit, static_argnames="days")
def occupancy_tensor(state: State, first_day: ArrayLike = 0, days: int | None = None) -> Array:
    """int32 [slots, R, 3]: the items that are not free, the activity (-1 if none), and its priority weight (0 if none).

    Closed time is occupied, by no activity. A venue is occupied during buffers too, and a hall whenever one of its
    parts is. Where several activities hold a resource, the one of the highest priority is named.

    Args:
        first_day: The day on which the tensor begins. Days beyond the calendar are closed.
        days: How many it shows; by default as many as the calendar has. The cost of a few days is the same at any
            horizon. The places on offer lie within `state.problem.grid.frame_days` from `state.offer.frame`.
    """
    with jax.enable_x64(False):
        first_day, days = jnp.asarray(first_day, jnp.int32), days or state.problem.grid.days
        occupied, claim = fusion_barrier((_occupied(state, first_day, days), _highest_claim(state, first_day, days)))
        activity = jnp.where(claim > 0, _LAST_ROW - (claim & _LAST_ROW), -1)
        return jnp.stack([occupied, activity, claim >> _ROW_BITS], -1)


def _occupied(state: State, first_day: Array, days: int) -> Array:
    """[slots, R] the items that are booked or closed."""
    resources, day_words = state.problem.resources, state.problem.grid.day_words
    words = first_day * day_words + jnp.arange(days * day_words)
    venues, units = (
        rows.at[:, words].get(mode="fill", fill_value=int(bits.ALL), wrap_negative_indices=False)
        for rows in (state.calendar.venues, state.calendar.units)
    )
    venues = bits.unpack(fusion_barrier(bits.union(take(venues, resources.footprint), 1)))
    items = jnp.zeros((len(resources.open_slots), venues.shape[-1]), jnp.int32).at[: len(venues)].set(venues * 1)
    return items.at[resources.owner].add(bits.unpack(units) * 1, mode="drop", wrap_negative_indices=False).T


def _highest_claim(state: State, first_day: Array, days: int) -> Array:
    """[slots, R] the priority weight and the row, in one number, of the foremost booking; 0 if there is none."""
    problem, grid, resources = state.problem, state.problem.grid, state.problem.resources
    rows = jnp.arange(len(problem.activities))
    if (days + grid.lookback) * grid.day_bookings < len(rows):
        rows = take(state.diary, first_day + jnp.arange(-grid.lookback, days)).ravel()
    activity, booking = problem.activities[rows], state.bookings[rows]
    is_booked = (rows >= 0) & (booking.status == BOOKED)
    claim = fusion_barrier(is_booked * ((1 << activity.priority << _ROW_BITS) + _LAST_ROW - rows))[:, None]

    taken = fusion_barrier(bits.unpack(booking.takes))
    venues, others = taken[:, resources.footprint].any(-1), taken[:, resources.venues : len(resources.open_slots)]
    origin, slots = first_day * grid.day_slots, days * grid.day_slots
    spread = partial(_spread_highest, slots=slots, longest=min(slots, (grid.lookback + 1) * grid.day_slots))
    start, end = booking.start - origin, booking.end - origin
    return jnp.concatenate([spread(claim * venues, *activity.held_span(start)), spread(claim * others, start, end)], -1)


def _spread_highest(values: Array, start: Array, end: Array, slots: int, longest: int) -> Array:
    """[slots, n] at each slot, the highest of the `values` [spans, n] whose span covers it, or 0.

    It is a sparse table in reverse. Two blocks, whose length is a power of two, cover each span. Every block hands its
    value down to its two halves, so the cost does not grow with the lengths.
    """
    start, end, levels = start.clip(0, slots), end.clip(0, slots), longest.bit_length()
    level = 31 - lax.clz(jnp.maximum(end - start, 0))  # -1 for an empty span
    corners = jnp.stack([start, end - (1 << level)])
    table = jnp.zeros((levels, slots, values.shape[-1]), jnp.int32)
    table = table.at[level, corners].max(values, mode="drop", wrap_negative_indices=False)
    blocks = table[-1]
    for lower in reversed(range(levels - 1)):
        second_halves = jnp.pad(blocks[: slots - 2**lower], ((2**lower, 0), (0, 0)))
        blocks = fusion_barrier(jnp.maximum(table[lower], jnp.maximum(blocks, second_halves)))
    return blocks
