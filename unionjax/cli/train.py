"""`unionjax train`: train an agent."""

import argparse
import itertools
import math
import re
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from unionjax.agents.config import FINE_TUNING, PRESETS, Config, Run, stored_run
from unionjax.cli.organisation import OrganisationFile, read_organisation
from unionjax.errors import InputError

if TYPE_CHECKING:
    from unionjax.agents.run.log import Line

_LINES_IN_A_LOG = 20
_MOST_CPU_DEVICES = 8
_OF_GENERATED_EPISODES = {"scenario", "density", "organisation", "variety"}
_SIGNALLED = 128  # plus the signal's number is the exit status, as in a shell


@dataclass(frozen=True)
class Cluster:
    """To train on several machines, run the same command on each, with a folder that all of them see."""

    coordinator: str | None = None
    """HOST:PORT of process 0."""
    processes: int = 1
    process_id: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.process_id < self.processes:
            raise InputError(f"there is no process {self.process_id} of {self.processes}; they count from 0")
        if self.processes > 1 and not re.fullmatch(r".+:\d+", self.coordinator or ""):
            raise InputError("training in several processes needs --coordinator HOST:PORT")
        if self.coordinator and self.processes == 1:
            raise InputError("--coordinator needs --processes, the number of machines")


@dataclass(frozen=True)
class Options:
    """Train an agent. Ctrl-C saves and exits; --resume goes on from there."""

    config: Config = field(default_factory=Config)
    preset: Literal["default", "paper"] = "default"
    """`paper` starts from the study's settings and budget."""
    seed: int = 0
    organisation: OrganisationFile = None
    data: Annotated[Path | None, tyro.conf.arg(metavar="PROBLEM")] = None
    """A log of requests to fine-tune the shipped weights on."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """For logs and checkpoints. Default: a new folder under runs/."""
    resume: tyro.conf.FlagCreatePairsOff[bool] = False
    """Go on with the training in --out, with its settings."""
    checkpoint_seconds: float | None = None
    """The least time between checkpoints. Default: a minute, or 25 times as long as saving takes."""
    cluster: Cluster = field(default_factory=Cluster)


def parse(arguments: Sequence[str] | None, prog: str | None) -> Options:
    """A preset, or the training being resumed, gives the defaults of the other options."""
    first = argparse.ArgumentParser(prog, add_help=False, allow_abbrev=False)
    first.add_argument("--preset", choices=PRESETS)
    first.add_argument("--data")
    first.add_argument("--out", type=Path)
    first.add_argument("--resume", action="store_true")
    known = first.parse_known_args(arguments)[0]
    default = Options(FINE_TUNING if known.data and not known.preset else PRESETS[known.preset or "default"])
    if known.resume:
        if known.out is None:
            raise InputError("--resume needs the training's folder as --out")
        stored = stored_run(known.out)
        default = Options(default.config if known.preset else stored.config, seed=stored.seed)
    options = tyro.cli(Options, args=arguments, prog=prog, default=default, config=(tyro.conf.OmitArgPrefixes,))
    _refuse_unused(options, sys.argv[1:] if arguments is None else arguments)
    if options.organisation is None:
        return options
    return replace(options, config=replace(options.config, organisation=read_organisation(options.organisation)))


def _refuse_unused(options: Options, arguments: Sequence[str]) -> None:
    config = options.config
    for argument in arguments:
        if not (option := re.match(r"--(?:no[-_])?([\w-]+)", argument)):
            continue
        name = option[1].replace("-", "_")
        if name in config.unused:
            critic = " with the study's critic" if name == "critic_stride" and not config.day_critic else ""
            raise InputError(f"{option[0]} does nothing for {config.agent}{critic}; leave it out")
        if name in _OF_GENERATED_EPISODES and options.data:
            raise InputError(f"{option[0]} does nothing with --data, whose episodes come from the log; leave it out")


def run(options: Options) -> int:
    """Train, and return the exit status."""
    import jax

    from unionjax.cli import device

    config, cluster = options.config, options.cluster
    device.prepare(
        cpu_devices=_cpu_devices(config, device.cores()) if cluster.processes == 1 else 1, processes=cluster.processes
    )
    if cluster.processes > 1:
        if options.out is None:
            raise InputError("training in several processes needs --out, a folder that all of them see")
        jax.distributed.initialize(
            cluster.coordinator,
            cluster.processes,
            cluster.process_id,
            cluster_detection_method="deactivate",
            coordinator_bind_address=cluster.coordinator,
        )
    print(device.describe())

    from unionjax.agents.run import train_in
    from unionjax.agents.sizes import ENOUGH_UPDATES, updates
    from unionjax.agents.train import Trainer

    task, variables, digest = None, None, None
    if options.data:
        from unionjax.agents.run.finetune import fine_tuning
        from unionjax.files.problem import read_problem

        log = read_problem(options.data)
        for note in log.notes:
            print(f"Note: {note}")
        task, variables, digest = fine_tuning(log, config)
    trainer = Trainer(config, task)
    folder = options.out or _new_folder(config.agent)
    with _stop_request() as signals:
        lines = train_in(
            folder,
            trainer,
            Run(config, options.seed, digest),
            resume=options.resume,
            variables=variables,
            checkpoint_seconds=options.checkpoint_seconds,
            should_stop=lambda: bool(signals),
        )
        sizes = f"{trainer.total_steps:,} steps, {trainer.config.num_envs} episodes at a time"
        print(f"Training {config.agent} in {folder}: {sizes}.", flush=True)
        if (count := updates(trainer.config)) < ENOUGH_UPDATES:
            print(
                f"Note: that is only about {count} update{'s' * (count > 1)}, and learning takes some hundreds. "
                "Raise --total-steps, or lower --num-envs or --rollout.",
                flush=True,
            )
        steps = _follow(lines, trainer.total_steps)
    if steps is not None and steps < trainer.total_steps:
        print(f"Stopped and saved at {steps:,} steps. Go on with: --out {folder} --resume")
        return _SIGNALLED + (signals or [signal.SIGTERM])[0]  # none here, if another process was the one told
    print(f"Done. Compare it with: unionjax eval --checkpoint {folder}")
    return 0


def _new_folder(agent: str) -> Path:
    numbered = (Path("runs", f"{agent}-{number}") for number in itertools.count(1))
    return next(path for path in numbered if not path.exists())


def _cpu_devices(config: Config, cores: int) -> int:
    """As many as the sizes divide over. Filling in the defaults changes nothing, so a resumed run has as many."""
    return math.gcd(cores, _MOST_CPU_DEVICES, config.num_envs or 0, (config.minibatch or 0) // config.rollout_steps)


@contextmanager
def _stop_request() -> Iterator[list[int]]:
    """Notes the first Ctrl-C or SIGTERM. A second one acts at once."""
    received, signals = list[int](), (signal.SIGINT, signal.SIGTERM)
    before = {number: signal.getsignal(number) for number in signals}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def request(number: int, frame: object) -> None:
        received.append(number)
        restore()

    for number in signals:
        signal.signal(number, request)
    try:
        yield received
    finally:
        restore()


def _follow(lines: Iterator["Line"], total_steps: int) -> int | None:
    """A bar on a terminal, and a few lines in a log. Returns the steps reached, if it trained at all."""
    from rich import progress
    from rich.console import Console

    console, steps, shown = Console(), None, -1
    latest: dict[str, float] = {}
    columns = "{task.description}", progress.BarColumn(), progress.TaskProgressColumn()
    with progress.Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("Compiling", total=total_steps)
        for line in lines:
            latest |= {name: value for name, value in line.items() if value is not None}
            steps, text = int(latest["steps"]), _progress_text(latest, total_steps)
            bar.update(task, description=text, completed=steps)
            due = _LINES_IN_A_LOG * steps // total_steps
            if not console.is_terminal and (due > shown or line["eval_loss"] is not None):
                print(text, flush=True)
                shown = due
    return steps


def _progress_text(latest: dict[str, float], total_steps: int) -> str:
    """The training episodes' loss mostly shows their luck, so it is given only where the policy is not scored."""
    parts = [f"{latest['steps']:,} steps"]
    if "eval_loss" in latest:
        parts.append(f"eval loss {latest['eval_loss']:.4f} (best-fit {latest['best_fit_loss']:.4f})")
    elif "loss" in latest:
        parts.append(f"loss {latest['loss']:.3f}")
    if rate := latest.get("steps_per_second"):
        minutes, seconds = divmod(round(max(total_steps - latest["steps"], 0) / rate), 60)
        parts += [f"{rate:,.0f} steps/s", f"{minutes}:{seconds:02} left"]
    return ", ".join(parts)
