"""The host's loop over compiled chunks of updates, which logs, scores and saves between them."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import jax

from unionjax.agents import checkpoint
from unionjax.agents.checkpoint import Checkpoint
from unionjax.agents.config import Run
from unionjax.agents.run.compile import compile_chunk, within_memory
from unionjax.agents.run.folder import RUN, agreed, claimed, writable
from unionjax.agents.run.log import Line, open_log
from unionjax.agents.run.resume import first_state
from unionjax.agents.run.scoring import NO_SCORES, Scoring
from unionjax.agents.train.rollout import Report
from unionjax.agents.train.trainer import Trainer, TrainState
from unionjax.errors import InputError
from unionjax.networks.network import Variables

CHECKPOINT_SECONDS = 60
SAVING_SHARE = 0.04
"""By default, checkpoints are spaced so that saving takes no more than this share of the time."""
_DISK_BYTES_PER_SECOND = 2e8  # until a save has been timed


def train_in(
    folder: Path,
    trainer: Trainer,
    run: Run,
    *,
    resume: bool = False,
    variables: Variables | None = None,
    checkpoint_seconds: float | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Iterator[Line]:
    """Train until the steps are spent or `should_stop`, yielding each line that it logs. It saves before it ends.

    Args:
        variables: Weights to start from, in place of random ones.
        checkpoint_seconds: The least time between checkpoints. Default: a minute, or more if saving is slow.
    """
    run = replace(run, config=trainer.config)
    with writable(folder), claimed(folder, run, resume) as saved:
        yield from _train(trainer, [_Training(folder, run, saved)], variables, checkpoint_seconds, should_stop)


def train_seeds(folder: Path, trainer: Trainer, seeds: int, checkpoint_seconds: float | None = None) -> Iterator[int]:
    """Train seeds 0, 1, ... side by side under vmap, going on from what is there. Yields the least of their steps.

    Each is an ordinary training in `folder/SEED`, so they need not stand at the same step.
    """
    with writable(folder), ExitStack() as stack:
        trainings, least = [], 0
        for seed in range(seeds):
            path, run = folder / str(seed), Run(trainer.config, seed)
            trainings.append(_Training(path, run, stack.enter_context(claimed(path, run, (path / RUN).exists()))))
        for _ in _train(trainer, trainings, None, checkpoint_seconds, lambda: False):
            if (steps := min(training.steps for training in trainings)) > least:
                yield (least := steps)


@dataclass
class _Training:
    """One seed's folder, and how far it has come."""

    folder: Path
    run: Run
    saved: Checkpoint | None  # what it goes on from
    log: Callable[[Line], None] = lambda line: None  # only process 0 has one
    is_read_back: bool = False

    def __post_init__(self) -> None:
        self.steps = self.saved.steps if self.saved else 0

    @property
    def is_finished(self) -> bool:
        return self.steps >= (self.run.config.total_steps or 0)

    def line(self, report: Report, seconds: float) -> Line:
        """Of the chunk that took so long."""
        numbers = jax.device_get(report)
        steps = int(numbers.pop("steps"))
        if not numbers.pop("finite"):
            kept = "The last good checkpoint is kept. " if checkpoint.saved_in(self.folder) else ""
            raise InputError(
                f"training diverged after {self.steps:,} steps: the loss is not finite. {kept}Try a lower learning rate"
            )
        line: Line = {"steps": steps, "steps_per_second": (steps - self.steps) / seconds}
        return line | {name: float(value) if math.isfinite(value) else None for name, value in numbers.items()}

    def save(self, state: TrainState) -> None:
        """The first checkpoint is read back, so that a long run does not end with none that opens."""
        if self.is_finished:  # nothing goes on from these, and they are nearly all of the bytes
            state = state.replace(actors=None, replay=None)
        checkpoint.save(self.folder, self.run, self.steps, int(state.counters.updates), state.learner.variables, state)
        if not self.is_read_back:
            checkpoint.training_shapes(checkpoint.load(self.folder))
            self.is_read_back = True


def _train(
    trainer: Trainer,
    trainings: list[_Training],
    variables: Variables | None,
    checkpoint_seconds: float | None,
    should_stop: Callable[[], bool],
) -> Iterator[Line]:
    """Advance those that are unfinished side by side, and yield each line once it is logged and any save is done."""
    trainings = [training for training in trainings if not training.is_finished]
    if not trainings:
        return
    with within_memory(trainer, len(trainings)), ExitStack() as stack:
        scoring = Scoring(trainer)
        with ThreadPoolExecutor(1) as beside:
            prepared = beside.submit(scoring.prepare)
            advance = compile_chunk(trainer, len(trainings))  # first, so that no state is made until it is known to fit
            states = [first_state(trainer, training.run.seed, variables, training.saved) for training in trainings]
            prepared.result()
        for training, state in zip(trainings, states, strict=True):
            if jax.process_index() == 0:
                training.log = stack.enter_context(open_log(training.folder, training.steps))
            if not training.steps and (scores := scoring.first(state.learner.variables)) != NO_SCORES:
                training.log(line := _first_line(advance.report_keys) | scores)
                yield line

        saving_seconds = sum(leaf.nbytes for leaf in jax.tree.leaves(states)) / _DISK_BYTES_PER_SECOND
        saved_at, stop = time.monotonic(), False
        while not stop and not all(training.is_finished for training in trainings):
            began = time.monotonic()
            states, reports = jax.block_until_ready(advance(states))
            seconds = time.monotonic() - began

            lines, running = [], []
            for training, state, report in zip(trainings, states, reports, strict=True):
                if not training.is_finished:
                    line, steps = training.line(report, seconds), int(state.counters.steps)
                    line |= scoring.after(training.steps, steps, state.learner.variables)
                    training.log(line)
                    training.steps = steps
                    lines.append(line)
                    running.append((training, state))

            began = time.monotonic()
            stop, is_due = agreed(should_stop(), began - saved_at >= _interval(checkpoint_seconds, saving_seconds))
            for training, state in running:
                if stop or is_due or training.is_finished:
                    training.save(state)
            if is_due:
                saved_at = time.monotonic()
                saving_seconds = saved_at - began
            yield from lines


def _first_line(report_keys: list[str]) -> Line:
    """Of step 0. It has the keys of every other line, so that the log reads as one table."""
    line: Line = {"steps": 0, "steps_per_second": None}
    return line | {name: None for name in report_keys if name not in ("steps", "finite")} | {"episodes": 0.0}


def _interval(checkpoint_seconds: float | None, saving_seconds: float) -> float:
    if checkpoint_seconds is not None:
        return checkpoint_seconds
    return max(CHECKPOINT_SECONDS, saving_seconds / SAVING_SHARE)
