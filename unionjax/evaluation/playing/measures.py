"""The metrics that need an episode's turns, and not just its final state."""

from typing import NamedTuple

import numpy as np

from unionjax.agents.episodes import Turn
from unionjax.env import DECLINE, LATER
from unionjax.problem.arrays import Grid


class Trace(NamedTuple):
    """What was asked and answered at each turn of one episode. Every array begins with the axis of the turns."""

    now: np.ndarray
    activity: np.ndarray  # the request that was put, or -1
    start: np.ndarray  # [PLACES]
    mask: np.ndarray  # [ACTIONS]
    action: np.ndarray
    probabilities: np.ndarray  # [ACTIONS]


def copy_of(turn: Turn) -> list[np.ndarray]:
    """What `by_episode` needs of a turn."""
    return [np.array(array) for array in (turn.changing.small, turn.action, turn.probabilities)]


def by_episode(copies: list[list[np.ndarray]], last: Turn) -> list[Trace]:
    """The trace of each episode, from `copy_of` each turn. The states are unpacked once, for all turns together."""
    if not copies:
        return []
    small, action, probabilities = (np.stack(column, 1) for column in zip(*copies, strict=True))
    state = last.changing.replace(small=small).unpack().state
    columns = state.now, state.offer.activity, state.offer.start, state.offer.mask
    return [Trace(*rows) for rows in zip(*columns, action, probabilities, strict=True)]


def robustness(full: Trace, thinned: Trace, grid: Grid) -> float:
    """Equation 8: one minus the mean total-variation distance between a request's distributions under both loads."""
    in_full, full_turns = _first_answers(full)
    in_thinned, thinned_turns = _first_answers(thinned)
    _, here, there = np.intersect1d(in_full, in_thinned, return_indices=True)
    if not len(here):
        return 1.0
    difference = _days(full, grid)[full_turns[here]] - _days(thinned, grid)[thinned_turns[there]]
    return float(1 - 0.5 * abs(difference).sum(-1).mean())


def times(trace: Trace, seconds: np.ndarray, arrivals: np.ndarray) -> dict[str, float]:
    """The wall-clock metrics, from the `seconds` of each turn and the slot at which each activity arrives.

    By the wall clock, a request arrives when the episode's clock reaches it.
    """
    activities, answered = _first_answers(trace)
    arrived = np.searchsorted(trace.now, arrivals[activities])
    clock, live = np.append(0, np.cumsum(seconds)), trace.activity >= 0
    return {
        "decision_seconds": float(seconds[live].sum() / max(1, live.sum())),
        "response_seconds": float((clock[answered + 1] - clock[arrived]).sum() / max(1, len(activities))),
        "episode_seconds": float(clock[-1]),
    }


def _first_answers(trace: Trace) -> tuple[np.ndarray, np.ndarray]:
    """The activities in order, and the turn at which each was first placed or declined."""
    deferred = (trace.action == LATER) & trace.mask[:, LATER]
    activities, turns = np.unique(np.where(deferred, -1, trace.activity), return_index=True)
    return activities[activities >= 0], turns[activities >= 0]


def _days(trace: Trace, grid: Grid) -> np.ndarray:
    """[turns, days + 1] the policy's distribution over the days, and last over declining, if it answers."""
    day, legal = (trace.start // grid.day_slots).clip(0, grid.days - 1), trace.probabilities * trace.mask
    by_day = np.zeros((len(day), grid.days))
    np.add.at(by_day, (np.arange(len(day))[:, None], day), legal[:, :LATER])
    declines = legal[:, DECLINE] + np.maximum(1 - legal.sum(-1), 0)  # as an illegal action does
    days = np.column_stack([by_day, declines])
    return days / np.maximum(days.sum(-1, keepdims=True), 1e-9)
