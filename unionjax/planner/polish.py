"""Raise comfort without losing anything that is placed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from unionjax.planner.arena import Arena
from unionjax.planner.comfort import ODD_TIME, ODD_VENUE
from unionjax.planner.model import Crew, Place, Task
from unionjax.planner.tolls import Costs, Indices, Tolls
from unionjax.planner.trial import Trial

# Prices are in minutes of discomfort.
EJECTION_PRICE = 30  # for a task that has the place it wished for
LEAST_PRICE = 5
NOISE = 20
LONGEST_CHAIN = 12


def settle(arena: Arena, tasks: Sequence[Task]) -> None:
    """Move each task to a better place that is free."""
    board, comfort = arena.board, arena.comfort
    for task in _uncomfortable(arena, tasks):
        old = board.lift(task)
        assert old is not None
        like = comfort.usual(task) or old
        targets = {like.start, old.start if task.preferred is None else task.preferred}
        found = (board.nearest(task, target, like) for target in sorted(targets))
        board.put(task, min([old, *filter(None, found)], key=lambda place: comfort.cost(task, place)))


def shuffle(arena: Arena, tasks: Sequence[Task]) -> None:
    """Let each task take a better place from others, who move on in turn. A chain stands if it does no harm."""
    chains = _Chains(arena)
    for task in sorted(_uncomfortable(arena, tasks), key=arena.comfort.wish):
        if not arena.budget.left:
            return
        chains.run(task)
        arena.budget.report()


def _uncomfortable(arena: Arena, tasks: Sequence[Task]) -> list[Task]:
    return [task for task in tasks if arena.comfort.cost(task, arena.board.places[task.number])]


class _Chains:
    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self._moved: set[int] = set()
        self._tolls: Tolls | None = None

    def run(self, first: Task) -> None:
        board, comfort = self.arena.board, self.arena.comfort
        tolls = self._tolls_around(min(max(comfort.wish(first), first.first), first.last))
        loss, gain = board.loss, comfort.cost(first, board.places[first.number])
        if not gain:
            return
        tolls.lift(first)
        waiting, lifted = [first], {first.number: tolls.before[first.number]}
        for _ in range(LONGEST_CHAIN):
            task = waiting.pop()
            self._moved.add(task.number)
            self.arena.budget.spend()
            ejected = tolls.insert(task, np.inf, avoid=lifted.get(task.number))
            waiting += [task] if ejected is None else ejected
            if not waiting or len(waiting) > 3:
                break
        self._moved.clear()
        moved = [(board.tasks[number], old) for number, old in tolls.before.items()]
        change = sum(comfort.cost(t, board.places[t.number]) - comfort.cost(t, old) for t, old in moved)
        if waiting or (board.loss, change) > (loss, 0):
            tolls.undo()
        else:
            tolls.keep()
            tolls.reprice(task for task, _ in moved)

    def _tolls_around(self, slot: int) -> Tolls:
        """Tasks come in order of time, so one table serves until they near its edge."""
        tolls = self._tolls
        if tolls is None or abs(2 * slot - tolls.first - tolls.last) > (tolls.last - tolls.first) // 2:
            tolls = self._tolls = Tolls(self.arena, slot, self._price, self._bias, NOISE)
        return tolls

    def _price(self, number: int) -> float:
        """A task that has just moved should stay. One that is badly placed has little to lose."""
        if number in self._moved:
            return ODD_TIME
        board = self.arena.board
        task = board.tasks[number]
        stake = EJECTION_PRICE + ODD_VENUE * bool(task.activity.series)
        return max(LEAST_PRICE, stake - self.arena.comfort.cost(task, board.places[number]))

    def _bias(self, task: Task, starts: Indices, venues: Indices) -> Costs:
        return self.arena.comfort.costs(task, starts, venues).astype(float)


def realign(arena: Arena, series: str) -> None:
    """Move a whole series to the time, venue and crew that are free for most of it, if that is better."""
    board, comfort, trial = arena.board, arena.comfort, Trial(arena.board)
    everyone = board.model.series[series]
    tasks = [task for task in everyone if task.number in arena.movable and board.places[task.number]]
    comfort.learn(series)
    loss, cost = board.loss, comfort.total(everyone)
    if not tasks or not cost:
        return
    trial.arrange(dict.fromkeys(task.number for task in tasks))
    offset, venue = _best_pattern(arena, tasks)
    crew = _best_crew(arena, tasks, offset)
    for task in tasks:
        like = Place(task.day + offset, venue, crew)
        if place := board.nearest(task, like.start, like):
            trial.put(task, place)
    comfort.learn(series)
    if (board.loss, comfort.total(everyone)) >= (loss, cost):
        trial.undo()
        comfort.learn(series)


def _best_pattern(arena: Arena, tasks: Sequence[Task]) -> tuple[int, int]:
    time_gain: Counter[int] = Counter()
    venue_gain: Counter[tuple[int, int]] = Counter()
    for task in tasks:
        starts, venues = arena.board.free_places(task, task.first, task.last)
        for start in np.unique(starts).tolist():
            time_gain[start - task.day] += ODD_TIME - min(arena.comfort.distance(task, start), ODD_TIME - 1)
        venue_gain.update(zip((starts - task.day).tolist(), venues.tolist(), strict=True))
    return max(venue_gain, key=lambda pattern: time_gain[pattern[0]] + ODD_VENUE * venue_gain[pattern])


def _best_crew(arena: Arena, tasks: Sequence[Task], offset: int) -> Crew:
    """Every member of the groups that are needed, those most often free first: `Board.crew` takes them in turn."""
    free: Counter[tuple[int, int]] = Counter()
    for task in tasks:
        for pool in task.pools:
            for member in pool.members:
                units = pool.units + task.named.get(member, 0)
                free[member, units] += arena.board.diaries[member].spare(task.day + offset, task.length, units)
    return tuple(member for member, _ in free.most_common())
