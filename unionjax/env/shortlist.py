"""From every legal place to the few that are worth offering."""

import jax.numpy as jnp
from jax import Array, lax

from unionjax.env import reward
from unionjax.env.places import Places
from unionjax.problem import bits
from unionjax.problem.arrays import Activity, Grid, Problem

HOURS_PER_DAY_OFF = 0.75
"""A day from the preferred start counts as far as this, as it does under the default weights."""


def waste(problem: Problem, attendees: Array, venue: Array) -> Array:
    """ln(seats / attendees), or 0 where either is not given."""
    seats = problem.resources.seats.at[venue].get(mode="clip", wrap_negative_indices=False)
    return jnp.where((seats > 0) & (attendees > 0), jnp.log(jnp.maximum(seats, 1) / jnp.maximum(attendees, 1)), 0)


def fit(flush_sides: Array, waste: Array, hours_off: Array) -> Array:
    """The score of the best-fit rule."""
    return flush_sides - waste - hours_off / 8


def by_day(row: Array, grid: Grid) -> Array:
    """bits [..., frame] as bits [..., frame_days, day_slots]."""
    return row.reshape(*row.shape[:-1], grid.frame_days, grid.day_words)


def shortlist(problem: Problem, activity: Activity, places: Places, size: int) -> tuple[Array, Array, Array]:
    """The start, venue and legality of `size` places. The first is the nearest to the preferred start.

    For each venue and day, four starts are in the running: the nearest to the preferred time of day, the nearest
    that is flush on either side, and the nearest that fills a gap exactly. The best by `fit` are kept.
    """
    grid, before, after = problem.grid, places.flush_before, places.flush_after
    kinds = jnp.stack([~before & ~after, before & ~after, ~before & after, before & after]) & places.starts
    start, found = _nearest_each_day(problem, places, kinds, activity.preferred)
    hours, days = reward.offsets(activity, start, grid)
    venue = jnp.broadcast_to(jnp.arange(problem.resources.venues)[:, None], start.shape)

    # Without a preference `preferred` is the earliest start, and only breaks ties.
    distance = jnp.where(activity.has_preferred, hours + HOURS_PER_DAY_OFF * days, start - activity.preferred)
    is_nearest = found & (distance == jnp.min(distance, where=found, initial=jnp.inf))
    is_nearest &= venue == jnp.min(venue, where=is_nearest, initial=bits.FAR)
    sides = jnp.array([0, 1, 1, 2])[:, None, None]
    score = (
        fit(sides, waste(problem, activity.attendees, venue[0, :, :1]), hours * activity.has_preferred) - 1e-3 * days
    )
    score = jnp.where(found, score + 100 * is_nearest, -jnp.inf).ravel()

    score, chosen = lax.top_k(jnp.pad(score, (0, max(0, size - len(score))), constant_values=-jnp.inf), size)
    legal = score > -jnp.inf
    start = jnp.where(legal, start.ravel().at[chosen].get(mode="clip", wrap_negative_indices=False), activity.earliest)
    return start, legal * (lax.rem(lax.div(chosen, grid.frame_days), problem.resources.venues)), legal


def best_place(problem: Problem, activity: Activity, places: Places, target: Array) -> tuple[Array, Array, Array]:
    """One well-fitting place near `target`, at a fraction of the cost of a shortlist."""
    grid = problem.grid
    starts, before, after = (by_day(row, grid) for row in (places.starts, places.flush_before, places.flush_after))
    exact, flush = starts & before & after, starts & (before | after)
    has_exact, has_flush = bits.any_set(exact), bits.any_set(flush)
    best = bits.select(has_exact, exact, bits.select(has_flush, flush, starts))
    start, found = _nearest_each_day(problem, places, best.reshape(places.starts.shape), target)
    hours, days = reward.offsets(activity.replace(preferred=target), start, grid)
    seats = waste(problem, activity.attendees, jnp.arange(problem.resources.venues))[:, None]
    score = fit(has_exact * 1.0 + has_flush, seats, hours + HOURS_PER_DAY_OFF * days) + (start == target)
    chosen = jnp.argmax(jnp.where(found, score, -jnp.inf))
    legal = found.any()
    return jnp.where(legal, start.ravel()[chosen], activity.earliest), lax.div(chosen, grid.frame_days), legal


def _nearest_each_day(problem: Problem, places: Places, starts: Array, target: Array) -> tuple[Array, Array]:
    """[..., frame_days] the start nearest to the target's time of day, and whether there is one."""
    grid = problem.grid
    days = by_day(starts, grid)
    time = bits.nearest(days, grid.split(target)[1])
    return places.origin + jnp.arange(grid.frame_days) * grid.day_slots + time, bits.any_set(days)
