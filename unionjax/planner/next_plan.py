"""From where a plan stands to its next version: the search, with the hand edits held fast, and what changed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from unionjax.planner.check import violations
from unionjax.planner.output.current import CurrentPlan
from unionjax.planner.policy.adviser import NONE, Adviser
from unionjax.planner.repair.changes import Change, change_kind
from unionjax.planner.result import Plan
from unionjax.planner.solve import Progress, Solution, missed_preferences, solve
from unionjax.problem.spec import Activity


def next_plan(
    current: CurrentPlan,
    *,
    afresh: bool,
    seconds: float,
    seed: int,
    iterations: int | None,
    progress: Callable[[Progress], None] | None,
    agent: str | Path = NONE,
) -> Plan:
    """Search, and check the result against the rules. The arguments are those of `plan`."""
    spec, now = current.spec, current.now
    previous = current.announced
    edits = current.announcement.edits
    held_fast = replace(spec, activities=tuple(_held_fast(one, current) for one in spec.activities))
    if previous and afresh:
        staying = (name for name, one in previous.items() if one and (one.start < now or name in edits))
        previous = {name: previous[name] for name in staying} or None
    edited = current.edited_rows and current.edited_rows.difference(edits)
    adviser = Adviser(agent, held_fast, now, current.memory.first_seen)
    found = solve(
        held_fast,
        now=now,
        previous=previous,
        edited=edited,
        seconds=seconds,
        seed=seed,
        iterations=iterations,
        progress=progress,
        advice=None if afresh else adviser,
    )
    if broken := violations(spec, found.schedule, now=now, previous=previous):
        raise RuntimeError(f"a bug in unionjax: its plan breaks a rule, so nothing was written. {broken[0]}")
    return Plan(
        name=current.name,
        spec=spec,
        now=now,
        schedule=found.schedule,
        reasons=found.reasons | current.withheld,
        changes=_changes(current, found, afresh) if current.exists else [],
        interrupted=found.interrupted,
        missed_preferences=missed_preferences(spec, found.schedule, now),
        absent=found.absent,
        past=found.past,
        notes=list(spec.notes),
        repaired=current.exists,
        agent=adviser.asked,
        advised=found.advised,
        why_no_agent=adviser.why_not,
    )


def _held_fast(activity: Activity, current: CurrentPlan) -> Activity:
    """The activity as the search is to see it, so that it can't undo a hand edit."""
    if activity.id in current.withheld:
        return replace(activity, requested=activity.latest)  # which leaves it no time
    edit = current.announcement.edits.get(activity.id)
    if edit and edit.booking:
        return replace(activity, pinned=True, preferred=edit.booking.start)
    return activity


def _changes(current: CurrentPlan, found: Solution, afresh: bool) -> list[Change]:
    """Everything that differs from what was last written, by hand or by the search, in order of id."""
    announcement = current.announcement
    whys = {} if afresh else {change.id: change.why for change in found.changes}
    changes = []
    for name in sorted({*announcement.unedited, *found.schedule}):
        before, after = announcement.unedited.get(name), found.schedule.get(name)
        if not (kind := change_kind(before, after)):
            continue
        if name in whys:
            why = whys[name]
        elif name in announcement.edits and not change_kind(announcement.edits[name].booking, after):
            why = "edited by hand"
        else:
            why = "planned afresh" if name in current.spec.activity else "it is no longer in the problem"
        changes.append(Change(name, kind, before, after, why))
    return changes
