"""Random problems, drawn inside jit. docs/environment.md lists the distributions."""

from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from unionjax.errors import InputError
from unionjax.problem import bits
from unionjax.problem.arrays import PIN_RANK, Activity, Closure, Grid, Problem, Resources
from unionjax.problem.clock import ALWAYS
from unionjax.problem.encode import Axis, Catalogue
from unionjax.problem.organisation import CLOSES, OPENS, Organisation, weekdays
from unionjax.problem.scenarios import Scenario
from unionjax.problem.spec import URGENT, ProblemSpec
from unionjax.problem.table import Table, take

MONDAY = 1366 * 7 * 24 * 60  # 2027-03-08, where generated episodes begin when they are written out
DAY_START = 6  # a day is one word: 06:00 to 22:00 in half-hours
DAY_SLOTS = bits.WORD
FIRST_SLOT, LAST_SLOT = 2 * (OPENS - DAY_START), 2 * (CLOSES - DAY_START)
OPEN_SLOTS = LAST_SLOT - FIRST_SLOT
WINDOW_DAYS = 3
STAGES = 3
CLOSURES_PER_ACTIVITY, CLOSURE_SLOTS = 0.02, 8
MEAN_SLOTS = 4.37
"""The mean duration. It makes 1,000 activities ask for 92.5% of the default organisation's open time."""

MEETING, TRAINING, RECREATION = range(3)
DURATIONS = np.array([2, 3, 4, 5, 6, 8, 10, 12, 16])
DURATION_ODDS = np.array(
    [[45, 22, 22, 5, 6, 0, 0, 0, 0], [0, 12, 28, 10, 28, 18, 0, 4, 0], [0, 0, 14, 0, 26, 30, 12, 14, 4]]
)
BANDS = np.array([0.0, 0.4, 0.7, 1.0])
"""Each type's share of the demand for time, and the quantiles of room size in which it is most at home."""
PRIORITY_ODDS = np.array([25, 55, 20])
WINDOW_ODDS = np.array([30, 40, 30])
START_ODDS = np.array([4, 3, 12, 8, 9, 4, 4, 2, 3, 2, 5, 3, 6, 3, 4, 3, 4, 4, 10, 6, 5, 2, 2, 0])  # from 08:00
PARTS_OF_DAY = ((8, 14), (11, 17), (14, 20))
EQUIPMENT_SHARE = np.array([0.25, 0.6, 0.5])


@dataclass(frozen=True)
class Variety:
    """How episodes differ beyond their hidden regimes. Evaluation uses none; training uses `TRAINING_VARIETY`."""

    lighter: float = 0.0  # share of episodes thinned to a uniformly random part of the density
    smaller: float = 0.0  # share with up to half of the rooms, staff and demand missing, and other room sizes
    known: float = 0.0  # share in which everything is known from the start
    spread: float = 0.0  # the density of the other episodes varies by this much either way


TRAINING_VARIETY = Variety(lighter=0.15, smaller=0.15, known=0.1, spread=0.12)


@dataclass(frozen=True)
class Layout:
    """Which rows are one-offs, series, workflows and urgent. The rows of a series or workflow are adjacent."""

    scenario: Scenario
    organisation: Organisation
    activities: int

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        count, weeks = self.activities, self.organisation.weeks
        series = round(self.scenario.recurring * count) // weeks * weeks
        staged = round(self.scenario.staged * count) // STAGES * STAGES
        urgent = min(round(self.scenario.urgent * count), count - series - staged)
        row = np.arange(count, dtype=np.int32)
        in_series, in_workflow = row < series, (series <= row) & (row < series + staged)
        week, stage = np.where(in_series, row % weeks, 0), np.where(in_workflow, (row - series) % STAGES, 0)
        return {
            "row": row,
            "in_series": in_series,
            "in_workflow": in_workflow,
            "urgent": row >= count - urgent,
            "week": week,
            "stage": stage,
            "first": row - week - stage,
        }


class Dice:
    """Independent draws from one key, by one call of the generator, which keeps compilation short."""

    def __init__(self, key: Array, size: int, draws: int) -> None:
        self._rows = iter(jax.random.uniform(key, (draws, size), minval=1e-6))

    def uniform(self) -> Array:
        return next(self._rows)

    def below(self, bound: Array | int) -> Array:
        return (self.uniform() * bound).astype(jnp.int32)

    def chance(self, probability: Array | float) -> Array:
        return self.uniform() < probability

    def normal(self) -> Array:
        return jax.scipy.special.ndtri(self.uniform())

    def choice(self, odds: Array | np.ndarray) -> Array:
        """An index along the last axis of `odds`."""
        bounds = jnp.cumsum(odds, -1)
        return (self.uniform()[:, None] * bounds[..., -1:] >= bounds[..., :-1]).sum(-1)


class Regime(struct.PyTreeNode):
    """What an episode hides: only its history reveals it."""

    type_odds: Array  # [3]
    weekday_odds: Array  # [5]
    burst_size: Array
    burst_type: Array
    closure_odds: Array  # [R]
    kept_share: Array  # of the activities
    exists: Array  # [R]
    seats: Array  # [V]
    known: Array


class Generator(struct.PyTreeNode):
    layout: Layout = struct.field(pytree_node=False)
    variety: Variety = struct.field(pytree_node=False)
    grid: Grid = struct.field(pytree_node=False)
    resources: Resources
    closed_venues: Array
    closed_units: Array
    hours: Array
    type_odds: Array  # [3]
    duration_odds: Array  # [3, len(DURATIONS)]
    department_pools: Array  # [departments]
    equipment_pools: Array  # [2, 2] projectors and sound systems, each as (pool, count) for one item
    own_pools: Array  # [R] each person's own, for closures

    def draw(self, key: Array) -> Problem:
        regime_key, activity_key, closure_key = jax.random.split(key, 3)
        regime = self._regime(regime_key)
        activities = self._activities(activity_key, regime)
        resources, owner = self.resources, self.resources.owner
        first_day, last_day = activities.earliest // DAY_SLOTS, activities.latest // DAY_SLOTS + 1
        return Problem(
            grid=self.grid,
            resources=resources.replace(seats=regime.seats, open_slots=resources.open_slots * regime.exists),
            closed_venues=bits.select(regime.exists[: resources.venues], self.closed_venues, bits.ALL),
            closed_units=bits.select(take(regime.exists, owner), self.closed_units, bits.ALL),
            hours=self.hours,
            activities=Table.of(activities),
            closures=Table.of(self._closures(closure_key, regime)),
            horizon=jnp.stack([first_day.min(), last_day.max()]),
        )

    def _regime(self, key: Array) -> Regime:
        resources, variety = self.resources, self.variety
        count, venues = len(resources.open_slots), resources.venues
        dice = Dice(key, max(count, 8), 7)
        lighter, smaller, known, share, missing, stormy, spread = dice.uniform()[:7]
        is_smaller = smaller < variety.smaller
        is_equipment = bits.unpack(resources.kinds[2])[:count]
        exists = ~(is_smaller & dice.chance(missing / 2)[:count] & ~is_equipment)
        exists = exists.at[:venues].set(take(exists, resources.footprint).all(-1))
        room_seats = jnp.sort(resources.seats * jnp.exp(0.3 * is_smaller * dice.normal()[:venues])).astype(jnp.int32)
        usual_share = 1 - 2 * spread * variety.spread / (1 + variety.spread)
        type_odds = self.type_odds * jnp.exp(0.2 * dice.normal()[:3])
        return Regime(
            type_odds=type_odds,
            weekday_odds=jnp.exp(0.08 * dice.normal()[:5]),
            burst_size=jnp.where(stormy < 0.5, 3, 10),
            burst_type=dice.choice(type_odds)[0],
            closure_odds=jnp.exp(1.5 * dice.normal()[:count]) * exists,
            kept_share=jnp.where(lighter < variety.lighter, share, usual_share),
            exists=exists,
            seats=jnp.maximum(room_seats, 1),
            known=known < variety.known,
        )

    def _activities(self, key: Array, regime: Regime) -> Activity:
        organisation, rows = self.layout.organisation, self.layout.rows
        dice = Dice(key, self.layout.activities, 32)
        row, urgent, first = rows["row"], rows["urgent"], rows["first"]

        def per_series(values: Array) -> Array:
            return values[row - rows["week"]]

        kind = per_series(jnp.where(dice.chance(0.5) & urgent, regime.burst_type, dice.choice(regime.type_odds)))
        duration = per_series(take(DURATIONS, dice.choice(take(self.duration_odds, kind))))
        setup = per_series(((kind == RECREATION) & dice.chance(0.3)).astype(jnp.int32))
        room, attendees, suits = map(per_series, self._rooms(dice, regime, kind))
        pools, counts = map(per_series, self._needs(dice, kind))
        start = FIRST_SLOT + jnp.clip(per_series(dice.choice(START_ODDS)), setup, OPEN_SLOTS - duration)
        first_day, last_day, day, arrival = self._dates(dice, regime)
        preferred = day * DAY_SLOTS + start
        pinned = dice.chance(0.04) & (first == row) & ~(urgent | rows["in_series"] | rows["in_workflow"])
        priority = jnp.where(urgent, URGENT, dice.choice(PRIORITY_ODDS)[first])

        part_opens, part_closes = 2 * (np.array(PARTS_OF_DAY).T - DAY_START)
        in_part = (part_opens <= start[:, None]) & ((start + duration)[:, None] <= part_closes)
        keeps_to_part = per_series(dice.chance(0.4)) & in_part.any(-1) & ~urgent

        members = self.resources.pools[:]
        pool_uses = jax.vmap(lambda pool: bits.from_indices(pool.resource, pool.offered, self._words))(members)
        venue_uses = jnp.pad(bits.pack(suits), ((0, 0), (0, self._words - bits.words_for(suits.shape[-1]))))
        return Activity(
            present=(dice.chance(regime.kept_share) & take(regime.exists, room))[first],
            arrival=jnp.where(regime.known, 0, arrival),
            type=kind,
            priority=priority,
            rank=jnp.where(pinned, PIN_RANK, priority),
            pinned=pinned,
            duration=duration,
            earliest=jnp.where(pinned, preferred, first_day * DAY_SLOTS + FIRST_SLOT),
            latest=jnp.where(pinned, preferred + duration, last_day * DAY_SLOTS + LAST_SLOT),
            frame=jnp.minimum(jnp.where(pinned, day, first_day), 5 * organisation.weeks - WINDOW_DAYS),
            hours=jnp.where(keeps_to_part, 1 + in_part.argmax(-1), 0),
            preferred=preferred,
            has_preferred=np.ones_like(urgent),
            setup=setup,
            teardown=jnp.zeros_like(setup),
            attendees=attendees,
            uses=venue_uses | bits.union(take(pool_uses, pools), 1),
            pools=pools,
            counts=counts,
            stage=rows["stage"],
            earlier=np.where(rows["stage"] > 0, row - 1, -1)[:, None],
            later=np.where(rows["in_workflow"] & (rows["stage"] < STAGES - 1), row + 1, -1)[:, None],
            previous=np.where(rows["week"] > 0, row - 1, -1),
        )

    @property
    def _words(self) -> int:
        return self.resources.kinds.shape[-1]

    def _rooms(self, dice: Dice, regime: Regime, kind: Array) -> tuple[Array, Array, Array]:
        """Each activity is sized for one room, so that every room meets the same demand."""
        scenario, rooms = self.layout.scenario, len(self.layout.organisation.seats)
        anywhere = dice.chance(1.0 if scenario.one_type else 0.0 if scenario.separate else 0.35)
        low, high = jnp.where(anywhere, 0, take(BANDS, kind)), jnp.where(anywhere, 1, take(BANDS, kind + 1))
        room = jnp.minimum((low + dice.uniform() * (high - low)) * rooms, rooms - 1).astype(jnp.int32)
        room = jnp.where((room == rooms - 1) & dice.chance(0.08), self.resources.venues - 1, room)  # the hall, if any
        attendees = jnp.ceil(take(regime.seats, room) * (0.55 + 0.45 * dice.uniform())).astype(jnp.int32)
        venue = np.arange(self.resources.venues)
        allowed = ~dice.chance(0.12)[:, None] | (venue % 2 == room[:, None] % 2)  # a feature that half of them have
        if scenario.separate:
            band = np.searchsorted(BANDS[1:-1], (venue + 0.5) / rooms)
            allowed &= band == take(band, room)[:, None]
        return room, attendees, allowed & (regime.seats >= attendees[:, None])

    def _needs(self, dice: Dice, kind: Array) -> tuple[Array, Array]:
        scenario, organisation = self.layout.scenario, self.layout.organisation
        departments = organisation.departments
        department = dice.below(departments)
        equipped = dice.chance(take(EQUIPMENT_SHARE, kind) * (0.5 if scenario.one_type else 1))
        staff = jnp.where((kind == RECREATION) & (organisation.department_size > 1), 2, 1)
        if scenario.separate:  # recreation needs twice the staff, so it gets the departments left over
            department = jnp.where(kind == RECREATION, 2 + dice.below(max(1, departments - 2)), kind) % departments
            equipped &= kind != MEETING
        joined = dice.chance(scenario.cross_department * (departments > 1))
        second = (department + 1 + dice.below(departments - 1)) % departments
        equipment_pool, items = take(self.equipment_pools, (kind == RECREATION).astype(jnp.int32)).T
        pools = [take(self.department_pools, department), take(self.department_pools, second) * joined]
        return jnp.stack([*pools, equipment_pool * equipped], -1), jnp.stack([staff, joined, items * equipped], -1)

    def _dates(self, dice: Dice, regime: Regime) -> tuple[Array, Array, Array, Array]:
        """The first, last and preferred day of each window, and the slot at which the request arrives."""
        rows, weeks = self.layout.rows, self.layout.organisation.weeks
        days, first, urgent, staged = 5 * weeks, rows["first"], rows["urgent"], rows["in_workflow"]

        weekday, week = dice.choice(regime.weekday_odds)[first], dice.below(weeks)[first]
        day = 5 * jnp.where(rows["in_series"], rows["week"], week) + weekday
        day = jnp.where(staged, dice.below(days - STAGES + 1)[first] + rows["stage"], day)
        length = jnp.where(staged, 2, 1 + dice.choice(WINDOW_ODDS)[first])
        first_day = day - dice.below(length[first])[first]
        lead_days = 6.5 * jnp.exp(0.9 * dice.normal())  # nine days, counted without weekends
        half_day = jnp.floor(2 * (jnp.maximum(first_day, 0) - lead_days)).astype(jnp.int32)[first]
        arrival = half_day // 2 * DAY_SLOTS + FIRST_SLOT + half_day % 2 * (OPEN_SLOTS // 2)

        # A burst arrives at one moment, and asks for a place by the end of the next day or the one after.
        row = rows["row"]
        burst = row[-1] - (row[-1] - row) // regime.burst_size * regime.burst_size
        burst_day = take(dice.below(days), burst)
        burst_arrival = (burst_day - 1) * DAY_SLOTS + FIRST_SLOT + take(dice.below(OPEN_SLOTS), burst)
        day, first_day = jnp.where(urgent, burst_day, day), jnp.where(urgent, burst_day, first_day)
        last_day = first_day + jnp.where(urgent, jnp.minimum(length, 2), length) - 1
        arrival = jnp.where(urgent, burst_arrival, arrival)
        return jnp.maximum(first_day, 0), jnp.minimum(last_day, days - 1), day, arrival

    def _closures(self, key: Array, regime: Regime) -> Closure:
        count, days = round(CLOSURES_PER_ACTIVITY * self.layout.activities), 5 * self.layout.organisation.weeks
        dice, size = Dice(key, count + 1, 4), len(regime.exists)
        rooms = jnp.pad(self.resources.is_room, (0, size - self.resources.venues))
        staff = bits.unpack(self.resources.kinds[1])[:size]
        row = np.arange(count + 1)
        resource = dice.choice(regime.closure_odds * jnp.where(row[:, None] % 2 == 0, rooms, staff))
        day = dice.below(days)
        start = day * DAY_SLOTS + FIRST_SLOT + dice.below(OPEN_SLOTS - CLOSURE_SLOTS + 1)
        happens = (row < count) & dice.chance(regime.kept_share)
        announced = jnp.where(happens, jnp.where(regime.known, 0, start - DAY_SLOTS), bits.FAR)
        frame = jnp.minimum(day, days - WINDOW_DAYS)
        closures = Closure(announced, start, start + CLOSURE_SLOTS, frame, resource, take(self.own_pools, resource))
        order = jnp.argsort(announced)
        return jax.tree.map(lambda column: column[order], closures)


def axis_of(organisation: Organisation) -> Axis:
    day_bookings = len(organisation.seats) * OPEN_SLOTS // int(DURATIONS.min())
    return Axis(Grid(30, DAY_START * 60, 1, 5, 5 * organisation.weeks, WINDOW_DAYS, day_bookings, False), MONDAY)


HOURS = (ALWAYS, *(weekdays(*part) for part in PARTS_OF_DAY))


def make_generator(
    scenario: Scenario, density: int, organisation: Organisation, load: float | None, variety: Variety
) -> Generator:
    """`load`, if given, stretches the durations until the mean demand is that share of the open venue time."""
    if density < 1:
        raise InputError(
            f"the density is the number of activities in an episode, and must be at least 1, not {density}"
        )
    axis, named = axis_of(organisation), ProblemSpec(organisation.resources(), ())
    catalogue = Catalogue(named)
    departments = [catalogue.needs(((group, 1),))[0][0] for group in named.groups]
    equipment = [catalogue.needs(((name, 1),))[0] for name in ("projector", "sound")]
    own = [catalogue.pool([(n, 0, 1)]) if named.resource[n].kind == "staff" else 0 for n in catalogue.names]
    closed_venues, closed_units = catalogue.closed(axis, axis.grid.days)

    open_slots = (
        len(organisation.seats) * axis.grid.days * OPEN_SLOTS - density * CLOSURES_PER_ACTIVITY / 2 * CLOSURE_SLOTS
    )
    mean_slots = MEAN_SLOTS if load is None else load * open_slots / density
    type_odds = np.array([0.0, 1.0, 0.0]) if scenario.one_type else np.diff(BANDS) / _means(DURATION_ODDS)
    generator = Generator(
        layout=Layout(scenario, organisation, round(density * (1 + variety.spread))),
        variety=variety,
        grid=axis.grid,
        resources=catalogue.resources(closed_venues, closed_units),
        closed_venues=closed_venues,
        closed_units=closed_units,
        hours=np.stack([axis.week(hours) for hours in HOURS]),
        type_odds=type_odds,
        duration_odds=_stretched(type_odds / type_odds.sum(), mean_slots),
        department_pools=np.array(departments),
        equipment_pools=np.array(equipment),
        own_pools=np.array(own),
    )
    return jax.device_put(generator)


def _means(duration_odds: np.ndarray) -> np.ndarray:
    return duration_odds @ DURATIONS / duration_odds.sum(-1)


def _stretched(type_shares: np.ndarray, mean_slots: float) -> np.ndarray:
    """`DURATION_ODDS`, tilted toward longer or shorter durations until their mean is `mean_slots`."""
    tilts = np.linspace(-4, 4, 801)
    means = _means(DURATION_ODDS * np.exp(tilts[:, None, None] * DURATIONS)) @ type_shares
    if not means[0] <= mean_slots <= means[-1]:
        raise InputError(
            f"that load and density need activities of {mean_slots / 2:.1f} hours on average, but they can last "
            f"{means[0] / 2:.1f} to {means[-1] / 2:.1f}; change either"
        )
    odds = DURATION_ODDS * np.exp(np.interp(mean_slots, means, tilts) * DURATIONS)
    return odds / odds.sum(-1, keepdims=True)
