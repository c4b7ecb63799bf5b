"""A training that lives in a folder: the host's loop over compiled chunks, with its logs and checkpoints."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import filelock
import jax
import numpy as np
from flax.traverse_util import flatten_dict
from jax.experimental import multihost_utils
from tensorboardX import SummaryWriter

from unionjax.agents import checkpoint
from unionjax.agents.checkpoint import Checkpoint
from unionjax.agents.config import Run, stored_run
from unionjax.agents.train import Trainer, TrainState
from unionjax.errors import InputError
from unionjax.networks.network import Variables

Line = dict[str, float | None]
"""A line of metrics.jsonl."""


def train_in(
    folder: Path,
    trainer: Trainer,
    run: Run,
    *,
    resume: bool = False,
    variables: Variables | None = None,
    checkpoint_seconds: float = 60,
    should_stop: Callable[[], bool] = lambda: False,
) -> Iterator[Line]:
    """Train until the steps are spent or `should_stop`, yielding each line that it logs. It saves before it ends."""
    run = replace(run, config=trainer.config)
    with _claimed(folder, run, resume) as saved, ExitStack() as stack:
        start = jax.jit(trainer.start, out_shardings=trainer.shardings).trace(jax.random.key(run.seed), variables)
        like = _with_shardings(start.out_info, trainer)
        settings = jax.tree.map(np.float32, trainer.config.settings)
        advance = (
            jax.jit(trainer.advance, donate_argnums=0, out_shardings=(trainer.shardings, None))
            .lower(like, settings)
            .compile()
        )
        _check_memory(advance, trainer)
        state = (
            checkpoint.load_training(saved, like)
            if saved
            else start.lower().compile()(jax.random.key(run.seed), variables)
        )
        log = stack.enter_context(_log(folder, saved.steps if saved else 0))

        steps, saved_at = int(state.progress.steps), time.monotonic()
        while steps < trainer.total_steps:
            began = time.monotonic()
            state, report = advance(state, settings)
            before, steps = steps, int(state.progress.steps)
            if not report.pop("finite"):
                raise InputError(
                    f"training diverged after {before:,} steps: the loss is not finite. "
                    f"{'The last good checkpoint is kept. ' * bool(checkpoint.latest(folder))}Try a lower learning rate"
                )
            line: Line = {"steps": steps, "steps_per_second": (steps - before) / (time.monotonic() - began)}
            line |= {
                name: None if math.isnan(value) else float(value) for name, value in jax.device_get(report).items()
            }
            log(line)
            stop, due = _agreed(should_stop(), time.monotonic() - saved_at >= checkpoint_seconds)
            if stop or due or steps >= trainer.total_steps:
                checkpoint.save(folder, run, steps, int(state.progress.updates), state.model.variables, state)
                saved_at = time.monotonic()
            yield line
            if stop:
                return


def _with_shardings(shapes: TrainState, trainer: Trainer) -> TrainState:
    def place(sharding: Any, part: Any) -> Any:
        return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), part)

    return jax.tree.map(place, trainer.shardings, shapes)


def _agreed(*flags: bool) -> np.ndarray:
    """Whether any process has raised each flag, so that all of them save and stop together."""
    return multihost_utils.process_allgather(np.array(flags)).any(0) if jax.process_count() > 1 else np.array(flags)


@contextmanager
def _claimed(folder: Path, run: Run, resume: bool) -> Iterator[Checkpoint | None]:
    """Hold the folder against other trainings, and give the checkpoint to go on from."""
    used = (folder / "metrics.jsonl").exists() or (folder / "checkpoints").exists()
    if resume:
        _check_same(folder, run)
    with ExitStack() as stack:
        if jax.process_index() == 0:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(filelock.FileLock(folder / ".lock", timeout=0))
            except filelock.Timeout:
                raise InputError(f"another training is running in {folder}; choose another --out") from None
        if used and not resume:
            raise InputError(f"{folder} holds an earlier training; go on with --resume, or choose another --out")
        if not resume and jax.process_index() == 0:
            (folder / "run.tmp").write_text(json.dumps(asdict(run), indent=2))
            (folder / "run.tmp").replace(folder / "run.json")
        yield checkpoint.load(folder) if checkpoint.latest(folder) else None


def _check_same(folder: Path, run: Run) -> None:
    old, new = (flatten_dict(asdict(run)) for run in (stored_run(folder), run))
    if changes := [
        f"{name[-1].replace('_', '-')} was {old[name]}, not {new[name]}" for name in new if old[name] != new[name]
    ]:
        raise InputError(f"cannot resume {folder} with other settings: {'; '.join(changes)}")


@contextmanager
def _log(folder: Path, steps: int) -> Iterator[Callable[[Line], None]]:
    """Append to metrics.jsonl and TensorBoard, after dropping the lines that the checkpoint has not seen."""
    if jax.process_index() > 0:
        yield lambda line: None
        return
    with (folder / "metrics.jsonl").open("a+b", buffering=0) as file:
        file.seek(0)
        lines = file.read().splitlines(keepends=True)
        file.truncate(sum(len(line) for line in lines if line.endswith(b"\n") and json.loads(line)["steps"] <= steps))
        with SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1) as board:

            def write(line: Line) -> None:
                file.write(json.dumps(line).encode() + b"\n")
                for name, value in line.items():
                    if value is not None:
                        board.add_scalar(name, value, line["steps"])

            yield write


def _check_memory(advance: jax.stages.Compiled, trainer: Trainer) -> None:
    analysis, devices = advance.memory_analysis(), trainer.mesh.local_devices
    if analysis is None:
        return
    needed = analysis.argument_size_in_bytes + analysis.temp_size_in_bytes
    host = (
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / len(devices) if hasattr(os, "sysconf") else math.inf
    )
    available = (devices[0].memory_stats() or {}).get("bytes_limit", host)
    if needed > available:
        episodes = trainer.local_envs * trainer.mesh.size
        fitting = trainer.mesh.size * 2 ** max(0, math.floor(math.log2(0.7 * trainer.local_envs * available / needed)))
        raise InputError(
            f"{episodes} episodes need {needed / 1e9:.1f} GB on each device, which has {available / 1e9:.1f} GB; "
            f"use --num-envs {fitting}"
        )
