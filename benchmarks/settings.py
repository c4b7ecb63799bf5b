"""The same small search of settings for every learned agent: `python -m benchmarks.settings [--agents NAME...]`."""

from functools import partial

import jax
import numpy as np
import tyro

from benchmarks.targets import DENSITIES
from unionjax import evaluate, make_train
from unionjax.agents.config import Config, Settings
from unionjax.agents.neural import LEARNED
from unionjax.cli import device
from unionjax.env import make_params

TRAINING_SEED, EPISODE_SEED = 100, 500
"""Neither is a seed that results are reported on."""

TRIALS = (
    Settings(learning_rate=5e-4),
    Settings(learning_rate=1.5e-3),
    Settings(learning_rate=1e-3, guidance=0.3, entropy=0.05),
)


def search(agents: tuple[str, ...] = tuple(LEARNED), steps: int = 500_000, episodes: int = 25) -> None:
    """Train each agent under each trial's settings, and print its mean loss over the five densities."""
    device.prepare()
    judge = partial(evaluate, episodes=episodes, seed=EPISODE_SEED, timed=False, robustness=False)
    for agent in agents:
        train = jax.jit(make_train(Config(agent, total_steps=steps)))
        for settings in TRIALS:
            trained = train(jax.random.key(TRAINING_SEED), jax.tree.map(np.float32, settings)).agent
            losses = [judge(trained, make_params(density=density))["loss"].mean for density in DENSITIES]
            trial = f"rate {settings.learning_rate}, guidance {settings.guidance}"
            print(f"{agent:16} {np.mean(losses):.4f} {trial}", flush=True)


if __name__ == "__main__":
    tyro.cli(search)
