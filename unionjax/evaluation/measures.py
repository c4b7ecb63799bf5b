"""The metrics that need an episode's record, and not just its final state."""

import numpy as np

from unionjax.evaluation.episodes import Record


def first_answers(record: Record, episode: int) -> tuple[np.ndarray, np.ndarray]:
    """The activities in order, and the step at which each was first placed or declined."""
    activities, steps = np.unique(record.answered[:, episode], return_index=True)
    return activities[activities >= 0], steps[activities >= 0]


def robustness(full: Record, thinned: Record, episode: int) -> float:
    """Equation 8: one minus the mean total-variation distance between a request's distributions under both loads."""
    (in_full, full_steps), (in_thinned, thinned_steps) = first_answers(full, episode), first_answers(thinned, episode)
    _, here, there = np.intersect1d(in_full, in_thinned, return_indices=True)
    if not len(here):
        return 1.0
    high, low = full.days[full_steps[here], episode], thinned.days[thinned_steps[there], episode]
    high, low = (days / np.maximum(days.sum(-1, keepdims=True), 1e-9) for days in (high, low))  # given that it answers
    return float(1 - 0.5 * abs(high - low).sum(-1).mean())


def seconds(record: Record, arrivals: np.ndarray) -> dict[str, float]:
    """Of a record of one episode. A request arrives, by the wall clock, when the episode's clock reaches it."""
    (activities, answered), clock = first_answers(record, 0), record.clock
    arrived = np.searchsorted(record.now[:, 0], arrivals[activities])
    return {
        "decision_seconds": float(np.diff(clock)[record.live[:, 0]].sum() / max(1, record.live.sum())),
        "response_seconds": float((clock[answered + 1] - clock[arrived]).sum() / max(1, len(activities))),
        "episode_seconds": float(clock[-1] - clock[0]),
    }
