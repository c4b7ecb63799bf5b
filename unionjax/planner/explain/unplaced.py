"""Say by name what keeps a job out, and where else it would fit."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

import numpy as np

from unionjax.files.times import format_moment
from unionjax.planner.board import bits
from unionjax.planner.board.board import Board, widening
from unionjax.planner.board.indexed_problem import NO_VENUE, Job
from unionjax.planner.explain.obstacles import MOST_NAMES, Obstacles, length_words, listed
from unionjax.planner.search.budget import EXPLAINING_GRACE, Budget
from unionjax.planner.search.first_fit import precedence
from unionjax.planner.search.preference_cost import Indices, PreferenceCost
from unionjax.problem.clock import ALWAYS, DAY, WEEK, WeeklyHours
from unionjax.problem.preferences import PLANNER

FURTHEST_ALTERNATIVE = 2 * 366 * DAY
NOT_TRIED = "the time ran out before it got a place. Plan again with more --seconds"
NOT_EXPLAINED = "it got no place, and the time ran out before the cause was found. Plan again with more --seconds"
SPLIT_IT = "A series of shorter sessions would do: see the column `repeat`"


@dataclass(frozen=True)
class _Need:
    """Something that a job must have, any of `resources` being able to give it."""

    lead: str
    resources: Sequence[int]
    starts: int  # at which it can be had


class Explainer:
    """Explains the jobs that a finished board has lost."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.problem = board.problem
        self.spec = board.problem.spec
        self.obstacles = Obstacles(board)
        self._longest = cache(self._longest_opening)
        self.cause = cache(self._cause)
        """What keeps a job out."""

    @cached_property
    def _bare(self) -> Board:
        return Board(self.problem)

    @cached_property
    def _preference(self) -> PreferenceCost:
        return PreferenceCost(self.board)

    def reasons(self, jobs: Iterable[Job], budget: Budget) -> dict[str, str]:
        """By id, why each of these lost jobs is unplaced. While time lasts, all get a cause, then an alternative."""
        jobs = sorted(jobs, key=precedence)
        found = {}
        for job in jobs:
            in_time = job.activity.pinned or budget.within(EXPLAINING_GRACE)
            found[job.activity.id] = self.cause(job) if in_time else self._no_time(job) or NOT_EXPLAINED
        for job in jobs:
            if budget.within(EXPLAINING_GRACE) and self._may_fit_elsewhere(job):
                found[job.activity.id] += f". {self._alternative(job)}"
        return dict(sorted(found.items()))

    def _cause(self, job: Job) -> str:
        return (
            self._unmet_wish(job)
            or self._unplaced_stage(job)
            or self._too_long(job)
            or self._no_time(job)
            or self._in_the_way(job)
        )

    def _may_fit_elsewhere(self, job: Job) -> bool:
        hopeless = self._unmet_wish(job) or not self.board.is_ready(job) or self._too_long(job)
        return not hopeless and self.cause(job) != NOT_TRIED

    def _unmet_wish(self, job: Job) -> str:
        """What it asks for that the problem does not have at any time."""
        if not job.venues:
            return self._no_venue(job)
        timelines = self.board.timelines
        for unit, units in job.named.items():
            if units > timelines[unit].quantity:
                return f"it needs {units} of {self.problem.names[unit]}, and there are only {timelines[unit].quantity}"
        for group, members, units in job.pools:
            if units > (total := sum(timelines[member].quantity - job.named.get(member, 0) for member in members)):
                return f"it needs {units} from {group}, which has only {total} to give"
        return ""

    def _no_venue(self, job: Job) -> str:
        activity = job.activity
        allowed = {member for name in activity.venue or () for member in self.spec.members(name)}
        rooms = [venue for venue in self.spec.venues if not allowed or venue.id in allowed]
        among = f" among {listed(activity.venue)}" if activity.venue else ""
        seats = f"seats {activity.attendees}"
        offers = f"offers {listed(sorted(activity.features))}"
        if not rooms:
            return f"it needs a venue, and there is none{among}"
        if rooms[-1].capacity is not None and rooms[-1].capacity < activity.attendees:
            return f"no room{among} {seats}: the largest is {rooms[-1].id}, with {rooms[-1].capacity}"
        if not any(activity.features <= room.features for room in rooms):
            return f"no room{among} {offers}"
        return f"no room{among} both {seats} and {offers}"

    def _unplaced_stage(self, job: Job) -> str:
        """Names the stage at the root of the trouble, its cause, and the two cures."""
        lost = self._lost_stages(job)
        if not lost:
            return ""
        root = lost[0]
        while earlier := self._lost_stages(root):
            root = earlier[0]
        names = listed(stage.activity.id for stage in lost)
        lead = f"its earlier stages {names} are unplaced" if len(lost) > 1 else f"its earlier stage {names} is unplaced"
        whose = "" if lost == [root] else f"for {root.activity.id}, "
        cures = f"give {root.activity.id} another window or other needs, or take {names} out of its `after`"
        return f"{lead} ({whose}{self.cause(root)}). To keep {job.activity.id}, {cures}"

    def _lost_stages(self, job: Job) -> list[Job]:
        return [self.board.jobs[number] for number in job.earlier if number in self.board.lost]

    def _too_long(self, job: Job) -> str:
        """Whether it outlasts its own hours, or those of everything that could meet one of its needs."""
        activity = job.activity
        lasts = f"it lasts {length_words(activity.duration)}"
        if activity.duration > (longest := _longest_span(activity.hours)):
            return f"{lasts}, longer than any span of its hours ({length_words(int(longest))} at most). {SPLIT_IT}"
        rooms = [] if job.venues == (NO_VENUE,) else [("any suitable room", job.venues)]
        named = [("", (unit,)) for unit in job.named]
        for name, resources in (*rooms, *named, *((f"anyone in {pool.group}", pool.members) for pool in job.pools)):
            longest, resource = self._longest(resources)
            begin, end = self.obstacles.span(job, resource, 0)
            if (end - begin) * self.problem.slot > longest:
                buffers = " plus setup and teardown" if end - begin > job.length else ""
                unit = self.obstacles.resource(resource)
                who = unit.id if len(resources) == 1 else name
                limit = "any working day" if unit.kind == "staff" else "any opening"
                text = f"{lasts}{buffers}, longer than {limit} of {who} ({length_words(int(longest))} at most)"
                if job.first == job.last:
                    text += f": {self.obstacles.closed(job, resource, job.first)}"
                return f"{text}. {SPLIT_IT}"
        return ""

    def _longest_opening(self, resources: tuple[int, ...]) -> tuple[float, int]:
        """The longest span of hours among some resources, and whose it is."""
        spans = ((_longest_span(self.obstacles.resource(resource).open), resource) for resource in resources)
        return max(spans, key=lambda span: span[0])

    def _no_time(self, job: Job) -> str:
        """Why it has no start to choose from, even with every resource free."""
        activity, slot = job.activity, self.problem.slot
        first, last = self.board.bounds(job, job.first, job.last)
        latest_start = activity.window[1] - activity.duration
        if activity.requested is not None and activity.requested > latest_start >= activity.earliest:
            return f"it was requested at {format_moment(activity.requested)}, too late for its window"
        if activity.window[0] > latest_start:
            pinned_outside = activity.pinned and activity.latest - activity.earliest >= activity.duration
            return "it is pinned outside its window" if pinned_outside else "its window is shorter than it is"
        if self.problem.is_past(job):
            return f"its window is past: it had to start by {format_moment(latest_start)}"
        end, name = max(((self._end(name), name) for name in activity.after), default=(0, ""))
        if name and end + activity.gap > last * slot:
            gap = f" with a gap of {length_words(activity.gap)}" if activity.gap else ""
            return f"its earlier stage {name} ends at {format_moment(end)}, too late for its window{gap}"
        if first > last or not self.board.timely_starts(job, first, last - first + 1):
            culprit = f"the grid of {self.spec.grid} minutes leaves" if activity.hours == ALWAYS else "its hours leave"
            return f"{culprit} no time for it in what is left of its window"
        return ""

    def _end(self, name: str) -> int:
        if name in self.problem.started:
            return self.problem.started[name].end
        job = self.problem.job[name]
        place = self.board.places[job.number]
        return (place.start + job.length) * self.problem.slot if place else 0

    def _in_the_way(self, job: Job) -> str:
        """What is never free for it. Failing that, what is not free at the start that comes closest to working."""
        first, last = self.board.bounds(job, job.first, job.last)
        count = last - first + 1
        starts = self.board.timely_starts(job, first, count)
        needs = self._needs(job, first, count, starts)
        never = [need for need in needs if not need.starts]
        for need in needs:
            starts = starts & need.starts or self._open_starts(job, need, first, count, starts) or starts
        morning = (first * self.problem.slot // DAY * DAY + PLANNER.daytime[0]) // self.problem.slot
        start = bits.nearest(starts, (morning if job.preferred is None else job.preferred) - first)
        missing = never or [need for need in needs if not bits.has(need.starts, start)]
        if not missing:
            return NOT_TRIED
        details = "; ".join(self._describe(job, need, first + start) for need in missing[:MOST_NAMES])
        example = f"for a start at {format_moment((first + start) * self.problem.slot)}, {details}"
        if first == last:
            return example
        summary = f"{never[0].lead} at any time that it could take" if never else "what it needs is never all free"
        return f"{summary}: {example}"

    def _open_starts(self, job: Job, need: _Need, first: int, count: int, starts: int) -> int:
        """Where bookings, not closures, are what stands in the way, since those are what a reader can change."""
        found = 0
        for resource in need.resources:
            if resource in self.problem.footprints:
                found |= starts & self._bare.venue_starts(job, resource, first, count)
            else:
                found |= starts & self._bare.unit_starts(job, resource, 1, first, count)
            if found and len(need.resources) > MOST_NAMES:
                break
        return found

    def _needs(self, job: Job, first: int, count: int, timely: int) -> list[_Need]:
        board, names = self.board, self.problem.names
        needs = []
        if job.venues != (NO_VENUE,):
            lead = f"{names[job.venues[0]]} is not free" if len(job.venues) == 1 else "no suitable room is free"
            in_a_room = bits.union(starts for _, starts in board.smallest_venues(job, job.venues, first, count, timely))
            needs.append(_Need(lead, job.venues, in_a_room))
        for unit, units in job.named.items():
            lead = f"{names[unit]} is not free" if units == 1 else f"{units} of {names[unit]} are not free"
            needs.append(_Need(lead, [unit], timely & board.unit_starts(job, unit, units, first, count)))
        for pool in job.pools:
            starts = board.pool_starts(job, pool, first, count, timely)
            needs.append(_Need(f"too few of {pool.group} are free", pool.members, starts))
        return needs

    def _describe(self, job: Job, need: _Need, start: int) -> str:
        states = filter(None, (self.obstacles.describe(job, resource, start) for resource in need.resources))
        named = ", ".join(islice(states, MOST_NAMES))
        return f"{named}, and so on" if next(states, None) else named or need.lead

    def _alternative(self, job: Job) -> str:
        start = self._alternative_start(job)
        if start is None:
            return "No alternative is free within two years"
        largest_cramped_first = job.venues[: len(job.cramped)][::-1]
        venue = next(one for one in (*job.roomy, *largest_cramped_first) if self.board.venue_starts(job, one, start, 1))
        where = "" if venue == NO_VENUE else f" in {self.problem.names[venue]}"
        return f"Nearest free alternative: {format_moment(start * self.problem.slot)}{where}"

    def _alternative_start(self, job: Job) -> int | None:
        """The free start outside its window that suits it best, among those within a week of the nearest."""
        slot = self.problem.slot
        opens = min(-(-job.activity.window[0] // slot), job.last + 1)
        first, last = self.board.bounds(job, job.release, sys.maxsize)
        closes = max(first, job.last + 1)
        for _, reach in widening(0, 0, FURTHEST_ALTERNATIVE // slot, DAY // slot):
            look = reach + WEEK // slot
            earlier = self._free_starts(job, max(first, opens - look), min(last, opens - 1))
            later = self._free_starts(job, closes, min(last, closes + look))
            starts = np.concatenate([later, earlier])
            distances = np.maximum(opens - starts, starts - job.last)
            if (opens - earlier <= reach).any() or (later - closes <= reach).any():
                return self._best_suited(job, starts, distances * slot)
        return None

    def _free_starts(self, job: Job, first: int, last: int) -> Indices:
        """Those at which it has a venue and all that it needs, whatever its window and stages."""
        count = last - first + 1
        possible = self.board.possible_starts(job, first, count)
        by_venue = self.board.smallest_venues(job, job.venues, first, count, possible)
        return first + bits.to_array(bits.union(starts for _, starts in by_venue))

    def _best_suited(self, job: Job, starts: Indices, minutes_from_window: Indices) -> int:
        """By the planner's preferences: near the preferred start or else in the daytime, and few days away."""
        out_of_daytime = self._preference.time_cost(job, starts, None)
        if job.preferred is None:
            costs = out_of_daytime + PLANNER.day_off * minutes_from_window / DAY
        else:
            costs = self._preference.time_cost(job, starts, job.preferred)
        return starts.item(np.lexsort((out_of_daytime, costs))[0])


@cache
def _longest_span(hours: WeeklyHours) -> float:
    """In minutes. Hours that never close are endless."""
    longest = max((end - start for start, end in hours.within(0, 2 * WEEK)), default=0)
    return math.inf if longest >= WEEK else longest
