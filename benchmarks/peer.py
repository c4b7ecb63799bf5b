"""The obvious way to use CP-SAT, as a yardstick: one model of the whole problem, started from first fit.

It shares no code with the planner. Its only aim is the planner's first two: pins, then weight.
"""

import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from ortools.sat.python import cp_model

from unionjax.problem.clock import Span, join
from unionjax.problem.spec import Activity, Booking, ProblemSpec, Schedule

WORKERS = 8  # the fewest with which CP-SAT runs its full portfolio, neighbourhood search included


@dataclass(frozen=True)
class _Variables:
    booked: cp_model.IntVar
    start: cp_model.IntVar
    venues: dict[str, cp_model.IntVar]
    members: dict[str, cp_model.IntVar]


def cp_sat_plan(spec: ProblemSpec, first: Schedule, seconds: float, seed: int) -> Schedule:
    """For problems whose groups hold single units, none of whom is also asked for by name."""
    deadline = time.monotonic() + seconds
    peer = _Peer(spec)
    peer.hint(first)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.random_seed = WORKERS, seed
    solver.parameters.max_time_in_seconds = max(0.0, deadline - time.monotonic())
    # Keep presolve short, so that the budget goes to search.
    solver.parameters.cp_model_probing_level = 0
    solver.parameters.max_presolve_iterations = 1
    found = solver.solve(peer.model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return peer.schedule(solver) if found else first


class _Peer:
    def __init__(self, spec: ProblemSpec) -> None:
        self.spec, self.model, self.slot = spec, cp_model.CpModel(), math.gcd(60, *spec.times)
        self.uses: dict[str, list[tuple[cp_model.IntervalVar, int]]] = defaultdict(list)
        self.variables = {activity.id: self._add(activity) for activity in spec.activities}
        for activity in spec.activities:
            self._order(activity)
        for name, uses in self.uses.items():
            self._limit(name, uses)
        pin = 1 + sum(activity.weight for activity in spec.activities)
        self.model.maximize(sum((a.weight + pin * a.pinned) * self.variables[a.id].booked for a in spec.activities))

    def _add(self, activity: Activity) -> _Variables:
        spec, model, slot = self.spec, self.model, self.slot
        spans = activity.hours.within(*activity.window)
        starts = [[a // slot, (b - activity.duration) // slot] for a, b in spans if b - a >= activity.duration]
        start = model.new_int_var_from_domain(cp_model.Domain.from_intervals(starts or [[0, 0]]), "")
        own = _Variables(model.new_bool_var(""), start, {}, {})
        model.add(own.booked <= len(starts))

        def span(present: cp_model.IntVar, before: int = 0, after: int = 0) -> cp_model.IntervalVar:
            length = (before + activity.duration + after) // slot
            return model.new_optional_fixed_size_interval_var(start - before // slot, length, present, "")

        for venue in spec.suitable_venues(activity):
            own.venues[venue] = model.new_bool_var("")
            held = span(own.venues[venue], activity.setup, activity.teardown)
            for unit in spec.footprint(venue):
                self.uses[unit].append((held, 1))
        if activity.venue is not None:
            model.add(sum(own.venues.values()) == own.booked)
        for name, units in activity.needs:
            self.uses[name].append((span(own.booked), units))
            if name not in spec.resource:
                for member in spec.groups[name]:
                    own.members[member] = model.new_bool_var("")
                    self.uses[member].append((span(own.members[member]), 1))
                model.add(sum(own.members[member] for member in spec.groups[name]) == units * own.booked)
        return own

    def _order(self, activity: Activity) -> None:
        own = self.variables[activity.id]
        for name in activity.after:
            stage, length = self.variables[name], self.spec.activity[name].duration // self.slot
            self.model.add_implication(own.booked, stage.booked)
            self.model.add(own.start >= stage.start + length).only_enforce_if(own.booked)

    def _limit(self, name: str, uses: list[tuple[cp_model.IntervalVar, int]]) -> None:
        """A group's limit is implied by its members', but helps the solver."""
        quantity = sum(self.spec.resource[member].quantity for member in self.spec.members(name))
        for a, b in self._shut(name) if name in self.spec.resource else ():
            uses.append((self.model.new_fixed_size_interval_var(a // self.slot, (b - a) // self.slot, ""), quantity))
        if quantity == 1 and all(units == 1 for _, units in uses):
            self.model.add_no_overlap([span for span, _ in uses])
        else:
            self.model.add_cumulative([span for span, _ in uses], [units for _, units in uses], quantity)

    def _shut(self, name: str) -> list[Span]:
        first, end = self.spec.horizon
        edges = [first, *(time for span in self.spec.resource[name].open.within(first, end) for time in span), end]
        closed = [(c.start, c.end) for c in self.spec.closures if name in self.spec.closed_by(c)]
        return join([*zip(edges[::2], edges[1::2], strict=True), *closed])

    def hint(self, schedule: Schedule) -> None:
        """A complete hint, which the solver takes as its first solution."""
        for name, own in self.variables.items():
            booking = schedule.get(name)
            self.model.add_hint(own.booked, booking is not None)
            self.model.add_hint(own.start, booking.start // self.slot if booking else own.start.proto.domain[0])
            taken = {booking.venue, *dict(booking.resources)} if booking else set()
            for resource, chosen in (own.venues | own.members).items():
                self.model.add_hint(chosen, resource in taken)

    def schedule(self, solver: cp_model.CpSolver) -> Schedule:
        schedule = {}
        for name, own in self.variables.items():
            if solver.value(own.booked):
                activity, start = self.spec.activity[name], solver.value(own.start) * self.slot
                venue = next((venue for venue, chosen in own.venues.items() if solver.value(chosen)), "")
                crew = Counter({need: units for need, units in activity.needs if need in self.spec.resource})
                crew.update(member for member, chosen in own.members.items() if solver.value(chosen))
                schedule[name] = Booking(start, start + activity.duration, venue, tuple(sorted(crew.items())))
        return schedule
