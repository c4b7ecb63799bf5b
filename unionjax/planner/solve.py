"""Plan a problem, or repair a previous plan of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from unionjax.planner.board.board import Board
from unionjax.planner.board.indexed_problem import IndexedProblem
from unionjax.planner.explain.unplaced import Explainer
from unionjax.planner.finish import finish
from unionjax.planner.finish.attendance import absentees, book_guests
from unionjax.planner.repair.advice import Advice
from unionjax.planner.repair.announced import restore
from unionjax.planner.repair.changes import Change, changes, faults
from unionjax.planner.repair.repair import Repair
from unionjax.planner.search import improve
from unionjax.planner.search.budget import SMALL_PROBLEM, Budget
from unionjax.planner.search.first_fit import fill
from unionjax.problem.spec import Booking, ProblemSpec, Schedule

SEARCH_SHARE = 0.98
"""Of the seconds. The rest is for the last touches and the explanations."""
CUT_SHORT = "The time ran out before other bookings could be moved for it"


@dataclass(frozen=True)
class Solution:
    """A legal schedule, and what its readers need to be told about it."""

    schedule: Schedule
    reasons: dict[str, str]  # for each unplaced id, what blocks it and the nearest free alternative
    changes: list[Change]  # from the previous plan; empty if there was none
    interrupted: bool
    missed_preferences: list[str] = field(default_factory=list)  # booked, but not at their preferred start
    absent: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by id, the invited people who cannot come
    past: list[str] = field(default_factory=list)  # unplaced, and too late to place
    advised: list[str] = field(default_factory=list)  # booked where `advice` proposed


@dataclass(frozen=True)
class Progress:
    """The best plan so far."""

    seconds: float
    unplaced: int
    unplaced_weight: int


def solve(
    spec: ProblemSpec,
    *,
    now: int,
    previous: Mapping[str, Booking | None] | None = None,
    seconds: float = 30,
    seed: int = 0,
    iterations: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    start: Schedule | None = None,
    edited: frozenset[str] | None = None,
    advice: Advice | None = None,
) -> Solution:
    """Place the pins, then as much weight as possible, then everything near its preferred time.

    Args:
        now: Nothing new starts before this minute.
        previous: The announced plan to repair. None stands for a row that was listed as unplaced, and an activity
            that is absent is a new request.
        seconds: When to stop, unless nothing can improve before then. Ctrl-C stops it early. What a usable plan
            cannot do without may take up to 2.5 seconds more, and is never cut short for a small problem.
        iterations: A budget to use in place of `seconds`. The same seed then gives the same plan.
        start: A first plan to improve, in place of first fit. Whatever is illegal in it is planned afresh.
        edited: The activities whose rows have changed since `previous`. In a clash, they are the ones to give way.
        advice: Called once in a repair that has new requests, with the bookings that stand and the new ids. The
            starts and venues that it proposes are taken where they are free and legal.
    """
    if previous is not None and start is not None:
        raise ValueError("A repair starts from the previous plan: give `previous` or `start`, not both.")
    budget = Budget(seconds, iterations, small=len(spec.activities) <= SMALL_PROBLEM)
    with budget.catching_ctrl_c():
        board = empty_board(spec, now, previous or {}, start or {})
        if progress is not None:
            budget.listener = lambda elapsed: progress(_progress(board, elapsed))
        if previous is None:
            return _plan(board, budget, seed, start or {})
        return _repair(Repair(board, previous, budget, edited), seed, advice)


def empty_board(spec: ProblemSpec, now: int, previous: Mapping[str, Booking | None], start: Schedule) -> Board:
    """A board that holds only what has started, in slots fine enough for the bookings of both schedules."""
    known = {
        name: booking for name, booking in sorted({**previous, **start}.items()) if booking and name in spec.activity
    }
    started = {name: booking for name, booking in known.items() if name in previous and booking.start < now}
    return Board(IndexedProblem(spec, now, known, started))


def _plan(board: Board, budget: Budget, seed: int, start: Schedule) -> Solution:
    restore(board, start)
    with budget.share(1 if budget.repeatable else SEARCH_SHARE):
        improve.plan(board, board.jobs, budget, seed)
    before = list(board.places)
    finish(board, board.jobs, budget)
    if board.places != before:
        fill(board, board.jobs, budget)
    budget.report(always=True)
    reasons = Explainer(board).reasons(board.lost_jobs(), budget)
    book_guests(board, {})
    return _solution(board, reasons, budget)


def _repair(repair: Repair, seed: int, advice: Advice | None) -> Solution:
    board, budget = repair.board, repair.budget
    causes = faults(repair)
    with budget.share(1 if budget.repeatable else SEARCH_SHARE):
        repair.run(seed, advice)
    budget.report(always=True)
    explainer = Explainer(board)
    reasons = explainer.reasons(board.lost_jobs(), budget)
    for number in repair.displaced & board.lost if repair.cut_short else ():
        reasons[board.jobs[number].activity.id] += f". {CUT_SHORT}"
    book_guests(board, repair.announced)
    solution = _solution(board, reasons, budget)
    advised = sorted(board.jobs[number].activity.id for number in repair.advised)
    return replace(solution, changes=changes(repair, solution.schedule, causes, explainer), advised=advised)


def _solution(board: Board, reasons: dict[str, str], budget: Budget) -> Solution:
    problem = board.problem
    booked = dict(sorted(board.schedule().items()))
    return Solution(
        schedule=dict(sorted((problem.started | booked).items())),
        reasons=reasons,
        changes=[],
        interrupted=budget.interrupted,
        missed_preferences=missed_preferences(problem.spec, booked, problem.now),
        absent=absentees(board),
        past=[name for name in reasons if problem.is_past(problem.job[name])],
    )


def missed_preferences(spec: ProblemSpec, schedule: Schedule, now: int) -> list[str]:
    """The bookings still to come that are not at their preferred start."""
    to_come = ((name, booking.start) for name, booking in schedule.items() if booking.start >= now)
    return [name for name, start in to_come if spec.activity[name].preferred not in (None, start)]


def _progress(board: Board, seconds: float) -> Progress:
    return Progress(seconds, len(board.lost), sum(board.jobs[number].activity.weight for number in board.lost))
