"""Agents by name."""

import json
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import jax

from unionjax.agents.agent import Agent, Function
from unionjax.agents.learned import LEARNED, Learned
from unionjax.agents.rules import BEST_FIT, Linear, Random, greedy
from unionjax.errors import InputError

SHIPPED = Path(__file__).parent / "shipped"
TUNED_RULE = SHIPPED / "tuned-rule.json"
DEFAULT_AGENT = "transformer-ppo"

RULES: dict[str, Callable[[], Agent]] = {
    "tuned-rule": lambda: Linear.of(json.loads(TUNED_RULE.read_text())["weights"]),
    "best-fit": lambda: Linear.of(BEST_FIT),
    "greedy": lambda: Function(greedy),
    "random": Random,
}
AGENTS = (*LEARNED, *RULES)


def load_agent(agent: str | Path = DEFAULT_AGENT) -> Agent:
    """One of `AGENTS` with its shipped weights, or the latest checkpoint in a training's folder."""
    if isinstance(agent, str) and agent in RULES:
        return RULES[agent]()
    if isinstance(agent, str) and agent not in LEARNED and not Path(agent).is_dir():
        guess = "".join(f" Did you mean {name}?" for name in get_close_matches(agent.lower(), AGENTS, 1))
        raise InputError(f"unknown agent {agent!r}: it is no folder, nor one of {', '.join(AGENTS)}.{guess}")
    from unionjax.agents import checkpoint  # orbax takes longer to import than a rule takes to run

    saved = checkpoint.load(SHIPPED / agent if agent in LEARNED else Path(agent))
    # Whatever it was trained in, float32 runs everywhere.
    return Learned.of(replace(saved.run.config, precision="float32"), jax.device_put(saved.variables))
