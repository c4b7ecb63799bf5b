"""A plan in the making, and the one authority on what is free."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from unionjax.planner import bits
from unionjax.planner.diary import Diary, Hold
from unionjax.planner.model import Crew, Model, Place, Pool, Task
from unionjax.problem.spec import Schedule

FIRST_LOOK = 256
"""Slots to either side in which `nearest` looks before it looks further."""

Places = dict[int, Place | None]
"""Where some tasks are, by number."""


class Board:
    """No resource is ever overbooked, and placed stages are always in order.

    A task may stay on the board while an earlier stage is off it, so that search can move that stage cheaply. It
    then counts as lost.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.tasks = model, model.tasks
        self.diaries: list[Diary] = model.diaries()
        self.places: list[Place | None] = [None] * len(self.tasks)
        self.lost = set(range(len(self.tasks)))
        self.loss = sum(task.value for task in self.tasks)

    def holds(self, task: Task, place: Place) -> list[tuple[int, Hold]]:
        """What a task takes, by resource."""
        start, end = place.start, place.start + task.length
        room = (start - task.setup, end + task.teardown, task.number, 1)
        held = [(unit, room) for unit in self.model.footprints[place.venue]]
        return held + [(unit, (start, end, task.number, units)) for unit, units in place.crew]

    def put(self, task: Task, place: Place) -> None:
        assert self.places[task.number] is None
        for unit, hold in self.holds(task, place):
            self.diaries[unit].take(hold)
        self.places[task.number] = place
        self._recount(task)

    def lift(self, task: Task) -> Place | None:
        """Take a task off the board, and say where it was."""
        place = self.places[task.number]
        if place is not None:
            for unit, hold in self.holds(task, place):
                self.diaries[unit].release(hold)
            self.places[task.number] = None
            self._recount(task)
        return place

    def _recount(self, task: Task) -> None:
        changed = [task]
        for stage in changed:
            lost = self.places[stage.number] is None or not self.lost.isdisjoint(stage.earlier)
            if lost != (stage.number in self.lost):
                (self.lost.add if lost else self.lost.remove)(stage.number)
                self.loss += stage.value if lost else -stage.value
                if stage.later:
                    changed += [self.tasks[number] for number in stage.later]

    def schedule(self) -> Schedule:
        placed = ((task, place) for task, place in zip(self.tasks, self.places, strict=True) if place)
        return {t.activity.id: self.model.booking(t, place) for t, place in placed if t.number not in self.lost}

    def bounds(self, task: Task, first: int, last: int) -> tuple[int, int]:
        """Narrow a range of starts to those that keep the placed stages in order."""
        for number in task.earlier:
            if place := self.places[number]:
                first = max(first, place.start + self.tasks[number].length)
        for number in task.later:
            if place := self.places[number]:
                last = min(last, place.start - task.length)
        return first, last

    def openings(self, task: Task, first: int, last: int) -> Iterator[tuple[int, int]]:
        """The venues that have a free start from `first` to `last`, smallest first, each with its set of starts.

        The task's hours count, but not its window or its stages.
        """
        count = last - first + 1
        starts = self.staffed_starts(task, first, count, self.timely_starts(task, first, count)) if count > 0 else 0
        for venue in task.venues if starts else ():
            if found := starts & self.venue_starts(task, venue, first, count):
                yield venue, found

    def free_places(self, task: Task, first: int, last: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The start and the venue of every opening from `first` to `last` that keeps the stages in order."""
        first, last = self.bounds(task, first, last)
        count, packed = max(1, last - first + 1), 0
        venues: list[int] = []
        for venue, starts in self.openings(task, first, last):
            packed |= starts << count * len(venues)
            venues.append(venue)
        index, offsets = np.divmod(bits.to_array(packed), count)
        return first + offsets, np.array(venues, np.intp)[index]

    def timely_starts(self, task: Task, first: int, count: int) -> int:
        within_hours = bits.run_starts(task.hours.read(first, count + task.length - 1), task.length)
        return within_hours & self.model.on_grid.read(first, count)

    def venue_starts(self, task: Task, venue: int, first: int, count: int) -> int:
        length = task.setup + task.length + task.teardown
        free = -1
        for unit in self.model.footprints[venue]:
            free &= self.diaries[unit].free(first - task.setup, count + length - 1)
        return bits.run_starts(free, length)

    def staffed_starts(self, task: Task, first: int, count: int, starts: int) -> int:
        """Those of `starts` at which all the people and equipment are free."""
        for unit, units in task.named.items():
            starts &= self.unit_starts(task, unit, units, first, count)
        for pool in task.pools:
            starts = starts and self.pool_starts(task, pool, first, count, starts)
        return starts

    def unit_starts(self, task: Task, unit: int, units: int, first: int, count: int) -> int:
        return bits.run_starts(self.diaries[unit].free(first, count + task.length - 1, units), task.length)

    def pool_starts(self, task: Task, pool: Pool, first: int, count: int, starts: int) -> int:
        found = [0] * pool.units.bit_length()
        short = starts
        for member in pool.members:
            named = task.named.get(member, 0)
            for units in range(named + 1, min(named + pool.units, self.diaries[member].quantity) + 1):
                found = bits.add(found, short & self.unit_starts(task, member, units, first, count), 1)
                short &= ~bits.above(found, pool.units - 1)
                if not short:
                    return starts
        return starts & ~short

    def crew(self, task: Task, start: int, usual: Crew = ()) -> Crew | None:
        """People and equipment that are free from `start`, with as much of the `usual` crew as can be had."""
        diaries, length = self.diaries, task.length
        for unit, units in task.named.items():
            if not diaries[unit].is_free(start, length, units):
                return None
        crew = dict(task.named)
        for _, members, wanted in task.pools:
            kept = [(unit, units) for unit, units in usual if unit in members]
            for member, most in (*kept, *((member, None) for member in members)):
                taken = crew.get(member, 0)
                units = diaries[member].spare(start, length, min(taken + wanted, most or taken + wanted)) - taken
                if units > 0:
                    crew[member] = taken + units
                    wanted -= units
                    if not wanted:
                        break
            else:
                return None
        return tuple(sorted(crew.items()))

    def fit(self, task: Task, start: int, venue: int, usual: Crew = ()) -> Place | None:
        """The place at this start and venue, if it is legal and free. It may be off the grid."""
        first, last = self.bounds(task, task.first, task.last)
        if not (first <= start <= last and venue in task.venues and self.venue_starts(task, venue, start, 1)):
            return None
        crew = self.crew(task, start, usual) if task.hours.read(start, task.length).bit_count() == task.length else None
        return None if crew is None else Place(start, venue, crew)

    def nearest(self, task: Task, target: int, like: Place | None = None) -> Place | None:
        """The legal free place that starts closest to `target`, with the venue and crew of `like` if it can."""
        return self.nearest_between(task, target, *self.bounds(task, task.first, task.last), like)

    def nearest_between(
        self, task: Task, target: int, first: int, last: int, like: Place | None = None
    ) -> Place | None:
        target, reach = max(first, min(target, last)), FIRST_LOOK
        while True:
            origin, end = max(first, target - reach), min(last, target + reach)
            options = []
            for venue, starts in self.openings(task, origin, end):
                start = origin + bits.nearest(starts, target - origin)
                options.append((abs(start - target), like is not None and venue != like.venue, start, venue))
                if options[-1][:2] == (0, False):
                    break
            if options:
                *_, start, venue = min(options, key=lambda option: option[:2])
                crew = self.crew(task, start, like.crew if like else ())
                assert crew is not None
                return Place(start, venue, crew)
            if (origin, end) == (first, last):
                return None
            reach *= 8

    def is_closed(self, task: Task, place: Place) -> bool:
        """Whether a closure or opening hours rule out a place."""
        held = self.holds(task, place)
        return not all(self.diaries[unit].is_usable(hold[0], hold[1] - hold[0]) for unit, hold in held)

    def lift_lost(self, tasks: Iterable[Task]) -> None:
        """Clear away those whose earlier stage is unplaced."""
        for task in tasks:
            if task.number in self.lost:
                self.lift(task)

    def is_ready(self, task: Task) -> bool:
        """Whether all its earlier stages are booked."""
        return self.lost.isdisjoint(task.earlier)

    def clashes(self, task: Task, start: int, venue: int) -> set[int]:
        """The tasks that must leave whichever crew is chosen: from its venue, its named people, or out of order."""
        end, diaries, found = start + task.length, self.diaries, set()
        for unit in self.model.footprints[venue]:
            for hold in diaries[unit].holds(start - task.setup, end + task.teardown):
                found.add(hold[2])
        for unit, units in task.named.items():
            if units == diaries[unit].quantity:
                found.update(hold[2] for hold in diaries[unit].holds(start, end))
        for number in task.earlier:
            if (place := self.places[number]) and place.start + self.tasks[number].length > start:
                found.add(number)
        for number in task.later:
            if (place := self.places[number]) and place.start < end:
                found.add(number)
        return found

    def rivals(self, task: Task, start: int) -> list[list[int]]:
        """For the first need that cannot be met at `start`, the sets of tasks whose leaving would help to meet it."""
        length, diaries = task.length, self.diaries
        for unit, units in task.named.items():
            if not diaries[unit].is_free(start, length, units):
                return self._holders(unit, units, start, length)
        for pool in task.pools:
            if not self.pool_starts(task, pool, start, 1, 1):
                found = []
                for member in pool.members:
                    one_more = diaries[member].spare(start, length, diaries[member].quantity) + 1
                    found += self._holders(member, one_more, start, length)
                return found
        return []

    def _holders(self, unit: int, units: int, start: int, length: int) -> list[list[int]]:
        diary = self.diaries[unit]
        if units > diary.quantity or not diary.is_usable(start, length):
            return []
        if diary.quantity == 1:
            return [[hold[2] for hold in diary.holds(start, start + length)]]
        short = start + bits.lowest(~diary.free(start, length, units))
        return [[hold[2]] for hold in diary.holds(short, short + 1)]


def stages(tasks: list[Task], task: Task, step: Callable[[Task], Iterable[int]]) -> list[Task]:
    """A task and all that `step` leads to from it, in order of stage."""
    found, reached = {task.number}, [task]
    for stage in reached:
        fresh = set(step(stage)) - found
        found |= fresh
        reached += [tasks[number] for number in fresh]
    return [tasks[number] for number in sorted(found)]
