"""Plan a problem, or repair a previous plan of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from unionjax.planner.board import Board
from unionjax.planner.first_fit import fill
from unionjax.planner.model import Model
from unionjax.problem.spec import Booking, ProblemSpec, Schedule


@dataclass(frozen=True)
class Change:
    id: str
    kind: Literal["added", "moved", "reassigned", "dropped"]
    before: Booking | None
    after: Booking | None
    why: str


@dataclass(frozen=True)
class Solution:
    schedule: Schedule
    reasons: dict[str, str]
    changes: list[Change]
    interrupted: bool


@dataclass(frozen=True)
class Progress:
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
) -> Solution:
    booked = {name: b for name, b in sorted((previous or start or {}).items()) if b and name in spec.activity}
    started = {name: b for name, b in booked.items() if b.start < now}
    board = Board(Model(spec, now, booked, started))
    for task in board.tasks:
        if task.activity.id in booked and board.is_ready(task):
            old = board.model.place(booked[task.activity.id])
            if place := board.fit(task, *old):
                board.put(task, place)
    fill(board, board.tasks)
    schedule = started | board.schedule()
    return Solution(schedule, {a.id: "no free place" for a in spec.activities if a.id not in schedule}, [], False)
