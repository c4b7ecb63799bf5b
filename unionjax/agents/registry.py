"""Agents by name."""

import json
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import jax
from flax.errors import FlaxError

from unionjax.agents.agent import Agent, FunctionAgent, Memoryless
from unionjax.agents.neural import LEARNED, NeuralAgent
from unionjax.agents.rules import BEST_FIT, Linear, Random, greedy
from unionjax.env.observation.observe import blank_observation
from unionjax.errors import InputError
from unionjax.networks.encoder import Encoder

SHIPPED = Path(__file__).parent / "shipped"
TUNED_RULE = SHIPPED / "tuned-rule.json"
DEFAULT_AGENT = "transformer-ppo"

RULES: dict[str, Callable[[], Agent]] = {
    "tuned-rule": lambda: stored_rule(TUNED_RULE),
    "best-fit": lambda: Linear.of(BEST_FIT),
    "greedy": lambda: FunctionAgent(greedy),
    "random": Random,
}
AGENTS = (*LEARNED, *RULES)
"""Those that are compared unless others are named."""

NO_MEMORY = "-no-memory"
EXTRA_AGENTS: dict[str, Callable[[], Agent]] = {
    name + NO_MEMORY: partial(lambda name: Memoryless(load_agent(name)), name)
    for name in ("transformer-ppo", "lstm-ppo", "gru-ppo", "transformer-dqn")
}
"""Those that run only when they are named."""


def stored_rule(path: Path) -> Agent:
    """The linear rule whose weights `tune_rule` wrote to a file."""
    return Linear.of(json.loads(path.read_text())["weights"])


def load_agent(agent: str | Path = DEFAULT_AGENT, encoder: Encoder | None = None) -> Agent:
    """A rule or shipped weights by name, or the latest checkpoint in a training's folder.

    Weights that were trained with an `encoder` of one's own need it again here, since a checkpoint holds no code.
    """
    if isinstance(agent, Path):
        return _learned(agent, encoder)
    if make := (RULES | EXTRA_AGENTS).get(agent):
        return make()
    if agent in LEARNED or any(path.name == agent for path in SHIPPED.glob("*/")):
        return _learned(SHIPPED / agent, encoder)
    if agent and Path(agent).is_dir():
        return _learned(Path(agent), encoder)
    names = [*AGENTS, *EXTRA_AGENTS]
    guess = "".join(f" Did you mean {name}?" for name in get_close_matches(agent.lower(), names, 1))
    raise InputError(f"unknown agent {agent!r}: it is no folder, nor one of {', '.join(names)}.{guess}")


def _learned(folder: Path, encoder: Encoder | None) -> NeuralAgent:
    from unionjax.agents import checkpoint  # orbax takes longer to import than a rule takes to run

    saved = checkpoint.load(folder)
    # Whatever it was trained in, float32 runs everywhere.
    agent = NeuralAgent.of(replace(saved.run.config, precision="float32"), jax.device_put(saved.variables), encoder)
    try:
        jax.eval_shape(lambda: agent.act(jax.random.key(0), agent.initial_memory(), blank_observation()))
    except FlaxError as error:
        raise InputError(
            f"the weights in {saved.path} do not fit the network of {saved.run.config.agent}. If they were trained "
            "with an encoder of your own, pass it to load_agent"
        ) from error
    return agent
