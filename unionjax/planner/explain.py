"""Say by name what keeps a task out, and where else it would fit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from unionjax.files.times import format_moment
from unionjax.planner import bits
from unionjax.planner.board import Board
from unionjax.planner.model import NO_VENUE, Place, Task
from unionjax.problem.clock import DAY
from unionjax.problem.spec import Booking

MOST_NAMES = 3
FURTHEST_ALTERNATIVE = 2 * 366 * DAY


@dataclass(frozen=True)
class _Need:
    """Something that a task must have, any of `resources` being able to give it."""

    lead: str
    resources: Sequence[int]
    starts: int  # at which it can be had


class Explainer:
    def __init__(self, board: Board) -> None:
        self.board, self.model, self.spec = board, board.model, board.model.spec
        self._bare = Board(board.model)
        self._started = list(self.model.started)
        self._closures = {
            name: sorted(closures, key=lambda closure: (closure.start, closure.reason))
            for name, closures in self.spec.closures_of.items()
        }

    def reason(self, task: Task) -> str:
        """Why a task is unplaced."""
        if hopeless := self._unmet_wish(task) or self._unplaced_stage(task):
            return hopeless
        return f"{self._no_time(task) or self._obstacles(task)}. {self._alternative(task)}"

    def fault(self, task: Task, booking: Booking) -> str:
        """Why an announced booking could not stand."""
        activity, place = task.activity, self.model.place(booking)
        gone = [name for name in (booking.venue, *dict(booking.resources)) if name and name not in self.spec.resource]
        first, last = self.board.bounds(task, task.first, task.last)
        if gone:
            return f"{_listed(gone)} left the problem"
        if booking.end - booking.start != activity.duration:
            return f"it now lasts {activity.duration} minutes"
        if activity.pinned and booking.start != activity.preferred:
            return f"it is pinned to {format_moment(activity.preferred)}"
        if place.venue not in task.venues:
            return f"{booking.venue} no longer suits it" if booking.venue else "it now needs a venue"
        if closed := [text for unit, hold in self.board.holds(task, place) if (text := self._closed(unit, *hold[:2]))]:
            return closed[0]
        if stage := self._unplaced_stage(task):
            return stage
        if not first <= place.start <= last:
            return "its window or its stages no longer allow that time"
        if not activity.hours.cover(booking.start, booking.end):
            return "its hours no longer allow that time"
        if not _meets_needs(task, place):
            return "it now needs other people or equipment"
        clashes = (self._holders(task, unit, *hold[:2]) for unit, hold in self.board.holds(task, place))
        return f"after an edit it clashed with {_listed(name for names in clashes for name in names) or 'another'}"

    def _unmet_wish(self, task: Task) -> str:
        """What it asks for that the problem does not have at any time."""
        if not task.venues:
            return self._no_venue(task)
        quantity = {unit: self.board.diaries[unit].quantity for unit in self.model.usable_by(task)}
        for unit, units in task.named.items():
            if units > quantity[unit]:
                return f"it needs {units} of {self.model.names[unit]}, and there are only {quantity[unit]}"
        for group, members, units in task.pools:
            if units > (total := sum(quantity[member] - task.named.get(member, 0) for member in members)):
                return f"it needs {units} from {group}, which has only {total} to give"
        return ""

    def _no_venue(self, task: Task) -> str:
        activity = task.activity
        allowed = {member for name in activity.venue or () for member in self.spec.members(name)}
        rooms = [venue for venue in self.spec.venues if not allowed or venue.id in allowed]
        among = f" among {_listed(activity.venue)}" if activity.venue else ""
        seats, offers = f"seats {activity.attendees}", f"offers {_listed(sorted(activity.features))}"
        if not rooms:
            return f"it needs a venue, and there is none{among}"
        if rooms[-1].capacity is not None and rooms[-1].capacity < activity.attendees:
            return f"no room{among} {seats}: the largest is {rooms[-1].id}, with {rooms[-1].capacity}"
        if not any(activity.features <= room.features for room in rooms):
            return f"no room{among} {offers}"
        return f"no room{among} both {seats} and {offers}"

    def _unplaced_stage(self, task: Task) -> str:
        lost = [self.board.tasks[number].activity.id for number in task.earlier if number in self.board.lost]
        if len(lost) > 1:
            return f"its earlier stages {_listed(lost)} are unplaced"
        return f"its earlier stage {lost[0]} is unplaced" if lost else ""

    def _no_time(self, task: Task) -> str:
        """Why it has no start to choose from, even with every resource free."""
        activity, slot = task.activity, self.model.slot
        first, last = self.board.bounds(task, task.first, task.last)
        latest_start = activity.window[1] - activity.duration
        if activity.requested is not None and activity.requested > latest_start >= activity.earliest:
            return f"it was requested at {format_moment(activity.requested)}, too late for its window"
        if activity.window[0] > latest_start:
            pinned_outside = activity.pinned and activity.latest - activity.earliest >= activity.duration
            return "it is pinned outside its window" if pinned_outside else "its window is shorter than it is"
        if self.model.now > last * slot:
            return f"its window is past: it had to start by {format_moment(latest_start)}"
        if first > last:
            end, name = max(((self._end(name), name) for name in activity.after), default=(0, ""))
            if end > last * slot:
                return f"its earlier stage {name} ends at {format_moment(end)}, too late for its window"
        if first > last or not self.board.timely_starts(task, first, last - first + 1):
            return "its hours leave no time for it in its window"
        return ""

    def _end(self, name: str) -> int:
        if name in self.model.started:
            return self.model.started[name].end
        task = self.model.task[name]
        place = self.board.places[task.number]
        return (place.start + task.length) * self.model.slot if place else 0

    def _obstacles(self, task: Task) -> str:
        """What is never free for it. Failing that, what is not free at the start that comes closest to working."""
        first, last = self.board.bounds(task, task.first, task.last)
        count = last - first + 1
        timely = self.board.timely_starts(task, first, count)
        needs = self._needs(task, first, count, timely)
        wish = (first if task.preferred is None else task.preferred) - first
        never = [need for need in needs if not need.starts]
        for need in needs:
            timely = timely & (need.starts or self._open_starts(task, need, first, count)) or timely
        start = bits.nearest(timely, wish)
        missing = never or [need for need in needs if not bits.has(need.starts, start)]
        details = "; ".join(self._describe(task, need, first + start) for need in missing[:MOST_NAMES])
        moment = format_moment((first + start) * self.model.slot)
        if first == last:
            return f"at {moment}, {details}"
        summary = f"{never[0].lead} at any time that it could take" if never else "what it needs is never all free"
        return f"{summary}: at {moment}, {details}"

    def _open_starts(self, task: Task, need: _Need, first: int, count: int) -> int:
        """Where bookings, not closures, are what stands in the way, since those are what a reader can change."""
        found = 0
        for resource in need.resources:
            if resource in self.model.footprints:
                found |= self._bare.venue_starts(task, resource, first, count)
            else:
                found |= self._bare.unit_starts(task, resource, 1, first, count)
        return found

    def _needs(self, task: Task, first: int, count: int, timely: int) -> list[_Need]:
        board, names, in_a_room = self.board, self.model.names, 0
        for venue in task.venues:
            in_a_room |= timely & board.venue_starts(task, venue, first, count)
        lead = f"{names[task.venues[0]]} is not free" if len(task.venues) == 1 else "no suitable room is free"
        needs = [] if task.venues == (NO_VENUE,) else [_Need(lead, task.venues, in_a_room)]
        for unit, units in task.named.items():
            lead = f"{names[unit]} is not free" if units == 1 else f"{units} of {names[unit]} are not free"
            needs.append(_Need(lead, [unit], timely & board.unit_starts(task, unit, units, first, count)))
        for pool in task.pools:
            starts = board.pool_starts(task, pool, first, count, timely)
            needs.append(_Need(f"too few of {pool.group} are free", pool.members, starts))
        return needs

    def _describe(self, task: Task, need: _Need, start: int) -> str:
        states = [state for resource in need.resources if (state := self._state(task, resource, start))]
        more = f", and so on for {len(states) - MOST_NAMES} more" if len(states) > MOST_NAMES else ""
        return ", ".join(states[:MOST_NAMES]) + more or need.lead

    def _state(self, task: Task, resource: int, start: int) -> str:
        """What keeps a resource from a task, if anything does."""
        name, end = self.model.names[resource], start + task.length
        units = self.model.footprints.get(resource, (resource,))
        if resource in self.model.footprints:
            start, end = start - task.setup, end + task.teardown
        for unit in units:
            if closed := self._closed(unit, start, end):
                return closed
        holders = _listed(holder for unit in units for holder in self._holders(task, unit, start, end))
        return holders and f"{name} is {'in' if self.spec.resource[name].kind == 'staff' else 'taken by'} {holders}"

    def _holders(self, task: Task, unit: int, start: int, end: int) -> list[str]:
        holds = self.board.diaries[unit].holds(start, end)
        names = [self.board.tasks[hold[2]].activity.id for hold in holds if hold[2] != task.number]
        return names + [self._started[hold[2]] for hold in self.model.past[unit] if hold[0] < end and start < hold[1]]

    def _closed(self, unit: int, start: int, end: int) -> str:
        resource = self.spec.resource[self.model.names[unit]]
        start, end = start * self.model.slot, end * self.model.slot
        for closure in self._closures[resource.id]:
            if closure.start < end and start < closure.end:
                state = "closed" if resource.kind == "venue" else "unavailable"
                reason = "" if closure.reason in ("", state) else f" ({closure.reason})"
                return f"{resource.id} is {state}{reason}"
        return "" if resource.open.cover(start, end) else f"{resource.id} is outside its open hours"

    def _alternative(self, task: Task) -> str:
        if place := self.nearest_alternative(task):
            booking = self.model.booking(task, place)
            where = f" in {booking.venue}" if booking.venue else ""
            return f"Nearest free alternative: {format_moment(booking.start)}{where}"
        return "No alternative is free within two years"

    def nearest_alternative(self, task: Task) -> Place | None:
        """The free place closest to its window, on either side, that keeps its hours and its stages."""
        board, reach = self.board, FURTHEST_ALTERNATIVE // self.model.slot
        opens = min(-(-task.activity.window[0] // self.model.slot), task.last + 1)
        first, last = board.bounds(task, max(task.release, opens - reach), max(task.release, task.last) + reach)
        earlier = board.nearest_between(task, opens, first, min(last, opens - 1))
        later = board.nearest_between(task, task.last, max(first, task.last + 1), last)
        found = (place for place in (later, earlier) if place)
        return min(found, key=lambda place: max(opens - place.start, place.start - task.last), default=None)


def _meets_needs(task: Task, place: Place) -> bool:
    crew = dict(place.crew)
    drawn = [sum(crew.get(m, 0) - task.named.get(m, 0) for m in pool.members) == pool.units for pool in task.pools]
    total = sum(task.named.values()) + sum(pool.units for pool in task.pools)
    return all(drawn) and sum(crew.values()) == total and all(crew.get(u, 0) >= n for u, n in task.named.items())


def _listed(names: Iterable[str]) -> str:
    *others, last = list(dict.fromkeys(names)) or [""]
    if len(others) >= MOST_NAMES:
        others, last = others[: MOST_NAMES - 1], f"{len(others) + 2 - MOST_NAMES} more"
    return f"{', '.join(others)} and {last}" if others else last
