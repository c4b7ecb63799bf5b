"""From names and minutes to the arrays of a `Problem`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from typing import Any, TypeVar

import jax
import numpy as np

from unionjax.problem import bits, spec
from unionjax.problem.arrays import PIN_RANK, Activity, Closure, Grid, Pool, Problem, Resources
from unionjax.problem.clock import DAY, WEEK, Span, WeeklyHours
from unionjax.problem.spec import ProblemSpec
from unionjax.problem.table import Table

Record = TypeVar("Record")
Share = tuple[str, int, int]
"""A resource, and the half-open range of its units that a need may choose from."""


def on_device(record: Callable[..., Record], **fields: Any) -> Record:
    """A record of JAX arrays, from fields that were built with NumPy."""
    return jax.device_put(record(**fields))


@dataclass(frozen=True)
class Axis:
    """Ties a grid to the wall clock."""

    grid: Grid
    monday: int  # the minute at which day 0 begins

    def minute(self, slot: int) -> int:
        day, within = divmod(slot, self.grid.day_slots)
        week, weekday = divmod(day, self.grid.week_days)
        return self.monday + week * WEEK + weekday * DAY + self.grid.day_start + within * self.grid.slot_minutes

    def slot(self, minute: int) -> int:
        """The first slot that begins at or after a minute."""
        grid = self.grid
        week, within_week = divmod(minute - self.monday, WEEK)
        weekday, within_day = divmod(within_week, DAY)
        within = min(max(-((grid.day_start - within_day) // grid.slot_minutes), 0), grid.day_slots)
        return week * grid.week_days * grid.day_slots + min(
            weekday * grid.day_slots + within, grid.week_days * grid.day_slots
        )

    def row(self, spans: Iterable[Span], days: int) -> np.ndarray:
        return bits.from_spans(((self.slot(a), self.slot(b)) for a, b in spans), days * self.grid.day_words)

    def week(self, hours: WeeklyHours) -> np.ndarray:
        """bits [week_days, day_slots]"""
        days = self.grid.week_days
        return self.row(hours.within(self.monday, self.monday + WEEK), days).reshape(days, -1)


class Catalogue:
    """Numbers a problem's resources, units and pools. Ask for every pool before calling `resources`."""

    def __init__(self, problem: ProblemSpec) -> None:
        self.problem = problem
        self.venues = [venue.id for venue in problem.venues]
        if not self.venues or any(activity.venue is None for activity in problem.activities):
            self.venues.append("")  # the stand-in
        others = sorted(resource.id for resource in problem.resources if resource.kind != "venue")
        self.names = self.venues + others
        self.index = {name: index for index, name in enumerate(self.names)}
        self.units = [(name, level) for name in others for level in range(problem.resource[name].quantity)]
        self._unit_index = {unit: index for index, unit in enumerate(self.units)}
        self._pools: dict[tuple[Share, ...], int] = {(): 0}

    def bitset(self, names: Iterable[str]) -> np.ndarray:
        return bits.from_spans(((self.index[n], self.index[n] + 1) for n in names), bits.words_for(len(self.names)))

    def pool(self, shares: Iterable[Share]) -> int:
        return self._pools.setdefault(tuple(sorted(shares)), len(self._pools))

    def suppliers(self, name: str) -> list[str]:
        return [member for member in self.problem.members(name) if self.problem.resource[member].kind != "venue"]

    def needs(self, needs: spec.Counts) -> list[tuple[int, int]]:
        """(pool, count) pairs. All that is asked for by name forms one need, which takes its whole pool.

        Equipment fills from its lowest unit up, so n items are free exactly when the top n units are.
        """
        resource = self.problem.resource
        named = {name: count for name, count in needs if name in resource}
        unnamed = {name: resource[name].quantity - count for name, count in named.items()}
        pairs = (
            [(self.pool((n, unnamed[n], resource[n].quantity) for n in named), sum(named.values()))] if named else []
        )
        for group, count in sorted(needs):
            if group not in named:
                shares = ((n, 0, unnamed.get(n, resource[n].quantity)) for n in self.suppliers(group))
                pairs.append((self.pool(shares), count))
        return pairs

    def closed(self, axis: Axis, last_day: int, closures: Iterable[spec.Closure] = ()) -> tuple[np.ndarray, np.ndarray]:
        """The closed slots of venues and of units. Everything is closed from `last_day` on."""
        days, spans = axis.grid.days, defaultdict(list)
        for closure in closures:
            for name in self.problem.closed_by(closure):
                spans[name].append((closure.start, closure.end))
        end = axis.minute(last_day * axis.grid.day_slots)
        weekly = cache(lambda hours: ~axis.row(hours.within(axis.monday, end), days))
        rows = {r.id: weekly(r.open) | axis.row(spans[r.id], days) for r in self.problem.resources}
        rows[""] = axis.row([], days)
        units = [rows[name] for name, _ in self.units]
        return np.stack([rows[name] for name in self.venues]), np.stack([*units, ~rows[""]])

    def resources(self, closed_venues: np.ndarray, closed_units: np.ndarray) -> Resources:
        problem, stand_in = self.problem, [None] * (len(self.venues) - len(self.problem.venues))
        venues: list[spec.Resource | None] = [*problem.venues, *stand_in]
        footprints = [[self.index[n] for n in problem.footprint(name)] if name else [-1] for name in self.venues]
        footprint = _padded(footprints, -1)
        owner = np.array([self.index[name] for name, _ in self.units] + [-1], np.int32)
        open_slots = np.zeros(len(self.names), np.float32)
        open_slots[: len(venues)] = np.bitwise_count(~closed_venues).sum(-1)
        np.add.at(open_slots, owner, np.bitwise_count(~closed_units).sum(-1))
        return on_device(
            Resources,
            seats=np.array([(venue and venue.capacity) or 0 for venue in venues], np.int32),
            footprint=np.where(footprint < 0, np.arange(len(venues), dtype=np.int32)[:, None], footprint),
            is_real=np.array([venue is not None for venue in venues]),
            is_room=np.array([venue is not None and not venue.parts for venue in venues]),
            kinds=np.stack([self.bitset(r.id for r in problem.resources if r.kind == kind) for kind in spec.KINDS]),
            owner=owner,
            open_slots=open_slots,
            pools=self._pool_table(),
        )

    def _pool_table(self) -> Table[Pool]:
        def units(shares: tuple[Share, ...]) -> list[tuple[int, ...]]:
            return [
                (self._unit_index[name, level], self.index[name], level, quantity, low <= level < high)
                for name, low, high in shares
                for quantity in [self.problem.resource[name].quantity]
                for level in range(quantity)
            ]

        pools = _padded([units(shares) for shares in self._pools], (len(self.units), -1, 0, 1, False))
        unit, resource, level, quantity, offered = np.moveaxis(pools, -1, 0)
        return Table.of(Pool(unit, resource, level, quantity, offered.astype(bool)))


@dataclass(frozen=True)
class Legend:
    """What a `Problem`'s numbers stand for."""

    axis: Axis
    resources: Sequence[str]
    activities: Sequence[str]


@dataclass
class _Staged:
    """An activity's arrival, window and rank once its workflow is taken into account."""

    arrival: int
    earliest: int
    latest: int
    rank: int
    stage: int = 0


def encode(problem: ProblemSpec) -> tuple[Problem, Legend]:
    """The arrays of a problem. The order of its rows makes no difference."""
    activities = sorted(problem.activities, key=lambda a: (a.earliest, -a.duration, a.id))
    axis, lookback = _axis(problem)
    catalogue = Catalogue(problem)
    opening = min([problem.horizon[0], *(a.requested for a in activities if a.requested is not None)])
    hours = {weekly: row for row, weekly in enumerate(dict.fromkeys(a.hours for a in activities or [_PADDING]))}
    table = _activity_table(activities, catalogue, axis, lookback, opening, hours)
    closures = _closure_table(problem, catalogue, axis, lookback)
    known = [closure for closure in problem.closures if closure.announced is None]
    closed_venues, closed_units = catalogue.closed(axis, axis.grid.days, known)
    margins = ~axis.row([problem.horizon], axis.grid.days)  # they are there for the frames, and count as no open time
    arrays = on_device(
        Problem,
        grid=axis.grid,
        resources=catalogue.resources(closed_venues | margins, closed_units | margins),
        closed_venues=closed_venues,
        closed_units=closed_units,
        hours=np.stack([axis.week(weekly) for weekly in hours]),
        activities=table,
        closures=closures,
        horizon=np.array([(minute - axis.monday) // DAY for minute in problem.horizon], np.int32),
    )
    return arrays, Legend(axis, catalogue.names, [activity.id for activity in activities])


_PADDING = spec.Activity("", duration=spec.COARSEST_GRID, earliest=0, latest=0)
"""Stands in an empty table, since an array cannot be indexed without rows."""


def _axis(problem: ProblemSpec) -> tuple[Axis, int]:
    """The axis, and how many days a booking can run past the day on which it begins."""
    activities = problem.activities or (_PADDING,)
    held = [(a.window[0] - a.setup, max(a.window[1], a.window[0] + 1) + a.teardown) for a in activities]
    first, last = np.array([(start // DAY, (end - 1) // DAY) for start, end in held]).T
    lookback = int(np.minimum(last - first, [-(-(a.setup + a.duration + a.teardown) // DAY) for a in activities]).max())
    first_named = min([problem.horizon[0], *(a.preferred for a in activities if a.preferred is not None)]) // DAY
    monday = (min(int(first.min()), first_named) - lookback) // 7 * 7
    frame_days = int((last - first).max()) + 1 + lookback
    days = max(int(last.max()), problem.horizon[1] // DAY) - monday + frame_days
    could_begin = np.cumsum(
        np.bincount(first - monday, minlength=days + 1) - np.bincount(last + 1 - monday, None, days + 1)
    )
    day_bookings = int(could_begin.max())
    if all(a.venue is not None for a in activities):
        day_bookings = min(day_bookings, max(1, len(problem.venues)) * -(-DAY // min(a.duration for a in activities)))
    day_words = DAY // problem.grid // bits.WORD  # every divisor of 15 minutes gives whole words
    return Axis(Grid(problem.grid, 0, day_words, 7, days, frame_days, day_bookings, True), monday * DAY), lookback


def _stage(activities: Sequence[spec.Activity], later: dict[str, list[str]], opening: int) -> dict[str, _Staged]:
    """Tighten windows along the critical path. A stage learns nothing from one that is requested after it."""
    by_id = {a.id: a for a in activities}
    staged = {
        a.id: _Staged(opening if a.requested is None else a.requested, *a.window, PIN_RANK if a.pinned else a.priority)
        for a in activities
    }
    order = list(TopologicalSorter({a.id: a.after for a in activities}).static_order())
    for name in order:
        this = staged[name]
        for before in by_id[name].after:
            this.arrival = max(this.arrival, staged[before].arrival)
            this.earliest = max(this.earliest, min(staged[before].earliest + by_id[before].duration, this.latest - 1))
            this.stage = max(this.stage, staged[before].stage + 1)
    for name in reversed(order):
        this = staged[name]
        for after in later[name]:
            deadline = staged[after].latest - by_id[after].duration
            if staged[after].arrival == this.arrival:
                this.rank = max(this.rank, staged[after].rank)
                if this.earliest + by_id[name].duration <= deadline:  # else the later stage is lost whatever we do
                    this.latest = min(this.latest, deadline)
    return staged


def _activity_table(
    activities: Sequence[spec.Activity],
    catalogue: Catalogue,
    axis: Axis,
    lookback: int,
    opening: int,
    hours: dict[WeeklyHours, int],
) -> Table[Activity]:
    activities = activities or [_PADDING]
    index = {a.id: row for row, a in enumerate(activities)}
    later = defaultdict(list)
    for a in activities:
        for before in a.after:
            later[before].append(a.id)
    staged = _stage(activities, later, opening)
    needs = _padded([catalogue.needs(a.needs) for a in activities], (0, 0))

    def later_rows(a: spec.Activity) -> list[int]:
        """Observations show whether the first is -1, so only a stage that is requested with `a` may stand there."""
        known = [index[name] for name in later[a.id] if staged[name].arrival == staged[a.id].arrival]
        return (known or [-1]) + [index[name] for name in later[a.id] if staged[name].arrival > staged[a.id].arrival]

    def uses(a: spec.Activity) -> np.ndarray:
        venues = [""] if a.venue is None else catalogue.problem.suitable_venues(a)
        return catalogue.bitset([*venues, *(member for name, _ in a.needs for member in catalogue.suppliers(name))])

    def column(value: Any, dtype: type = np.int32) -> np.ndarray:
        return np.array([value(a) for a in activities], dtype)

    slot, minutes = axis.slot, axis.grid.slot_minutes
    return Table.of(
        on_device(
            Activity,
            present=column(lambda a: a is not _PADDING, bool),
            arrival=column(lambda a: slot(staged[a.id].arrival)),
            type=column(lambda a: spec.TYPES.index(a.type.lower()) if a.type.lower() in spec.TYPES else -1),
            priority=column(lambda a: a.priority),
            rank=column(lambda a: staged[a.id].rank),
            pinned=column(lambda a: a.pinned, bool),
            duration=column(lambda a: a.duration // minutes),
            earliest=column(lambda a: slot(staged[a.id].earliest)),
            latest=column(lambda a: slot(staged[a.id].latest)),
            frame=column(lambda a: (a.window[0] - a.setup - axis.monday) // DAY - lookback),
            hours=column(lambda a: hours[a.hours]),
            preferred=column(lambda a: slot(staged[a.id].earliest if a.preferred is None else a.preferred)),
            has_preferred=column(lambda a: a.preferred is not None, bool),
            setup=column(lambda a: a.setup // minutes),
            teardown=column(lambda a: a.teardown // minutes),
            attendees=column(lambda a: min(a.attendees, bits.FAR)),
            uses=column(uses, np.uint32),
            pools=needs[..., 0],
            counts=needs[..., 1],
            stage=column(lambda a: staged[a.id].stage),
            earlier=_padded([sorted(index[name] for name in a.after) for a in activities], -1),
            later=_padded([later_rows(a) for a in activities], -1),
            previous=_previous(activities, staged),
        )
    )


def _previous(activities: Sequence[spec.Activity], staged: dict[str, _Staged]) -> np.ndarray:
    """For each occurrence, the row that it should resemble: the last with the same needs that is known by then."""
    previous, alike = np.full(len(activities), -1, np.int32), defaultdict[Any, list[int]](list)
    for row, a in enumerate(activities):
        if a.series:
            rows = alike[a.series, frozenset(a.needs)]
            known = (r for r in reversed(rows) if staged[activities[r].id].arrival <= staged[a.id].arrival)
            previous[row] = next(known, -1)
            rows.append(row)
    return previous


def _closure_table(problem: ProblemSpec, catalogue: Catalogue, axis: Axis, lookback: int) -> Table[Closure]:
    """The announced closures, cut into one resource and one frame each."""
    grid, pieces = axis.grid, set()
    reach = grid.frame_days - lookback
    for closure in problem.closures:
        if closure.announced is None:
            continue
        start = max(axis.slot(closure.start), lookback * grid.day_slots)
        end = min(axis.slot(closure.end), (grid.days - grid.frame_days + 1) * grid.day_slots)
        for name in problem.closed_by(closure):
            resource = problem.resource[name]
            pool = 0 if resource.kind == "venue" else catalogue.pool([(name, 0, resource.quantity)])
            for day in range(start // grid.day_slots, -(-end // grid.day_slots), reach) if start < end else ():
                span = max(start, day * grid.day_slots), min(end, (day + reach) * grid.day_slots)
                pieces.add((axis.slot(closure.announced), *span, day - lookback, catalogue.index[name], pool))
    return Table.of(Closure(*np.array([*sorted(pieces), (bits.FAR, 0, 0, 0, 0, 0)], np.int32).T))


def _padded(rows: Sequence[Sequence[Any]], padding: Any) -> np.ndarray:
    width = max(1, *map(len, rows))
    return np.array([[*row, *[padding] * (width - len(row))] for row in rows], np.int32)
