"""The best few free places for a request, spread over several days."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from unionjax.planner.board.board import Board
from unionjax.planner.board.indexed_problem import Job, Place
from unionjax.planner.finish.attendance import AttendanceCost
from unionjax.planner.search.preference_cost import Indices
from unionjax.problem.clock import ALWAYS, DAY

# What a time costs on top of its preference cost, in minutes, given the times that are already offered.
SAME_DAY = 30  # for each of them on its day
OVERLAP = DAY  # for each that it overlaps
ONE_DAY_ONLY = 10 * DAY  # if it is the last, and all would be on one day

WAKING_STARTS = (7 * 60, 21 * 60)
"""A request that states no time of day is offered a start outside these only if no other is free."""


def free_times(board: Board, jobs: Sequence[Job], count: int) -> Iterator[list[Place]]:
    """Up to `count` choices, best first. Each gives every occurrence the same time and venue, guests included."""
    if not all(map(board.is_ready, jobs)):
        return
    offsets, venues, costs = _best_venues(board, jobs)
    worth_offering = _worth_offering(jobs[0], offsets * board.problem.slot % DAY)
    offsets, venues, costs = offsets[worth_offering], venues[worth_offering], costs[worth_offering]
    days = offsets * board.problem.slot // DAY
    surcharges = np.zeros(len(costs))
    chosen: list[int] = []
    while len(chosen) < min(count, len(costs)):
        if len(chosen) == count - 1 and len(set(days[chosen])) == 1:
            surcharges += ONE_DAY_ONLY * (days == days[chosen[0]])
        best = int((costs + surcharges).argmin())
        chosen.append(best)
        surcharges += SAME_DAY * (days == days[best]) + OVERLAP * (np.abs(offsets - offsets[best]) < jobs[0].length)
        surcharges[best] = np.inf
    for index in sorted(chosen, key=costs.__getitem__):
        yield list(_places(board, jobs, offsets.item(index), venues.item(index)))


def _worth_offering(job: Job, times_of_day: Indices) -> Indices:
    """The indices of the starts to choose from, so that the night does not pad the list."""
    first, last = WAKING_STARTS
    waking = np.flatnonzero((first <= times_of_day) & (times_of_day <= last))
    states_a_time = job.preferred is not None or job.activity.hours != ALWAYS
    return np.arange(len(times_of_day)) if states_a_time or not len(waking) else waking


def _best_venues(board: Board, jobs: Sequence[Job]) -> tuple[Indices, Indices, Indices]:
    """Each start that is free for all, counted from an occurrence's day, with its best venue and its mean cost."""
    venues = np.array(jobs[0].venues, np.intp)
    by_size = np.zeros(len(board.timelines) + 1, np.intp)  # the spare last entry is NO_VENUE's
    by_size[venues] = np.arange(len(venues))

    def free(job: Job) -> Indices:
        starts, rooms = board.free_places(job, job.first, job.last)
        return np.sort((starts - job.day) * len(venues) + by_size[rooms])

    offsets, sizes = np.divmod(reduce(np.intersect1d, map(free, jobs)), max(1, len(venues)))
    preference = AttendanceCost(board)
    costs = np.sum([preference.minutes(job, job.day + offsets, venues[sizes]) for job in jobs], axis=0) // len(jobs)
    order = np.lexsort((sizes, costs, offsets))
    best = order[np.unique(offsets[order], return_index=True)[1]]
    return offsets[best], venues[sizes[best]], costs[best]


def _places(board: Board, jobs: Sequence[Job], offset: int, venue: int) -> Iterator[Place]:
    place = None
    for job in jobs:
        place = board.fit(job, job.day + offset, venue, place.crew if place else ())
        assert place is not None
        yield board.with_guests(job, place, job.invited)
