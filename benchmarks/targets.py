"""Losses at the study's five densities, beside an earlier commit's weights: `python -m benchmarks.targets`."""

from pathlib import Path

import numpy as np
import tyro

from benchmarks.commits import exported
from unionjax import evaluate, load_agent
from unionjax.agents.registry import DEFAULT_AGENT
from unionjax.cli import device
from unionjax.cli.eval.tables import markdown
from unionjax.env import make_params
from unionjax.evaluation.results import Estimate

DENSITIES = (100, 300, 500, 700, 1000)
AGENTS = (DEFAULT_AGENT, f"{DEFAULT_AGENT}-no-memory", "mlp-ppo", "tuned-rule", "best-fit", "greedy")


def main(episodes: int = 50, seed: int = 0, commit: str = "1662f23", checkpoints: tuple[Path, ...] = ()) -> None:
    """Print each agent's loss at each density, their mean, and its paired difference from the default agent's.

    Args:
        commit: Its default agent's weights play in today's environment.
        checkpoints: Further trainings to compare.
    """
    device.prepare(waits=True)
    agents = {name: load_agent(name) for name in AGENTS} | {path.name: load_agent(path) for path in checkpoints}
    with exported(commit) as tree:
        agents[f"The weights of {commit}"] = load_agent(tree / "unionjax" / "agents" / "shipped" / DEFAULT_AGENT)

    options = {"episodes": episodes, "seed": seed, "timed": False, "robustness": False}
    rows, means = [], {}
    for name, agent in agents.items():
        losses = [evaluate(agent, make_params(density=density), **options)["loss"] for density in DENSITIES]
        means[name] = Estimate.of(np.mean([loss.values for loss in losses], 0))
        behind = f"{means[name].minus(means[DEFAULT_AGENT]):+.4f}"
        rows.append([name, *(f"{loss.mean:.4f}" for loss in (*losses, means[name])), behind])
    print(markdown(["Agent", *(f"{density:,}" for density in DENSITIES), "Mean", "Behind the default"], rows))


if __name__ == "__main__":
    tyro.cli(main)
