"""The agents that take part, with their training logs: the shipped ones, or ones trained afresh."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import jax

from unionjax.agents import checkpoint, registry, tune_rule
from unionjax.agents.agent import Agent, Memoryless
from unionjax.agents.registry import DEFAULT_AGENT, NO_MEMORY, RULES, load_agent, stored_rule
from unionjax.agents.run.log import Line, read_log
from unionjax.agents.sizes import resolve_defaults
from unionjax.env import make_params
from unionjax.evaluation.paper.published import TABLE_3
from unionjax.files.atomic import write_files
from unionjax.problem.generator import TRAINING_VARIETY

PRESET = "paper-"
"""Begins the names of the weights that were trained under `--preset paper`."""
STUDY_AGENT = PRESET + DEFAULT_AGENT
CLIPS = {0.1: PRESET + "clip-01", 0.2: STUDY_AGENT, 0.3: PRESET + "clip-03"}
NO_RESIDUAL = PRESET + "no-residual"
MEMORYLESS = DEFAULT_AGENT + NO_MEMORY

Tell = Callable[[str], None]
"""Is told what is being done."""


@dataclass(frozen=True)
class SeededAgent:
    """One agent, with a version for each training seed."""

    versions: list[Agent]
    logs: list[list[Line]]  # none for a rule

    def version(self, seed: int) -> Agent:
        """That of a training seed. A rule that needs no training has one for all."""
        return self.versions[seed % len(self.versions)]

    def memoryless(self) -> "SeededAgent":
        """The same weights, with the memory wiped at every step."""
        return SeededAgent([Memoryless(version) for version in self.versions], [])


def preset_rows(agents: Iterable[str]) -> list[str]:
    """Those of the agents that table 3 also shows under the study's settings."""
    return [PRESET + name for name in TABLE_3 if name in agents]


def needed(agents: tuple[str, ...]) -> list[str]:
    """The agents, and the other weights that the tables and figures need."""
    return list(dict.fromkeys([*agents, *preset_rows(agents), *CLIPS.values(), NO_RESIDUAL]))


def shipped(name: str) -> SeededAgent:
    """As it comes with the package."""
    return SeededAgent([load_agent(name)], [] if name in RULES else [read_log(registry.SHIPPED / name)])


def retrained(name: str, folder: Path, seeds: int, total_steps: int | None, tell: Tell) -> SeededAgent:
    """Trained with the settings of the shipped weights. Whatever `folder` already holds is not trained again."""
    if name == "tuned-rule":
        return SeededAgent([_tuned(folder / name, seed, total_steps, tell) for seed in range(seeds)], [])
    if name in RULES:
        return shipped(name)
    from unionjax.agents.run import train_seeds
    from unionjax.agents.train import Trainer

    config = resolve_defaults(checkpoint.load(registry.SHIPPED / name).run.config, jax.devices()[:1])
    assert config.total_steps and config.minibatch
    steps = min(total_steps or config.total_steps, config.total_steps)
    devices = jax.devices()[: math.gcd(jax.device_count(), config.minibatch // config.rollout_steps)]
    trainer = Trainer(replace(config, total_steps=steps), devices=devices)
    for done in train_seeds(folder / name, trainer, seeds):
        tell(f"{min(done / steps, 1):.0%}")
    folders = [folder / name / str(seed) for seed in range(seeds)]
    return SeededAgent([load_agent(path) for path in folders], [read_log(path) for path in folders])


def _tuned(folder: Path, seed: int, total_steps: int | None, tell: Tell) -> Agent:
    path, usual = folder / f"{seed}.json", tune_rule.Search()
    search = replace(usual, seed=usual.seed + seed, most_steps=min(total_steps or usual.most_steps, usual.most_steps))
    if not path.exists():
        for weights, _, steps in tune_rule.tune(make_params(variety=TRAINING_VARIETY), search):
            tell(f"seed {seed}, {steps:,} steps")
            best = tune_rule.as_json(weights, search.seed, steps)
        write_files({path: best.encode()})
    return stored_rule(path)
