"""Cross-entropy search for the weights of `tuned-rule`: `python -m unionjax.agents.tune_rule > tuned-rule.json`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from unionjax.agents.episodes import play
from unionjax.agents.rules import GUIDE, TERMS, Linear
from unionjax.env import Params, episode_metrics, make_params
from unionjax.problem.generator import TRAINING_VARIETY


@dataclass(frozen=True)
class Search:
    """The settings and budget of a cross-entropy search."""

    seed: int = 1000
    population: int = 32
    elite: int = 8
    episodes: int = 8  # for each member of a generation, which all meet the same ones
    smoothing: float = 0.15
    spreads: tuple[float, float, float] = (0.003, 0.03, 0.1)  # at first: of plain weights, `crowded` ones and the gate
    generations_per_check: int = 10
    patience: int = 8  # checks without a better loss on the held-out episodes
    most_steps: int = 20_000_000


@jax.jit
def losses(weights: Array, keys: Array, params: Params) -> tuple[Array, Array]:
    """The loss of each row of weights on the episode of the same row, and the decisions that all took."""
    played = play(Linear(weights), params, keys, in_axes=(0, None))
    return jax.vmap(episode_metrics, (0, None))(played.state, params.weights).loss, played.decisions.sum()


def tune(params: Params, search: Search) -> Iterator[tuple[np.ndarray, float, int]]:
    """Yields the weights, their held-out loss and the steps so far: at first `GUIDE`, and then each improvement.

    The weight of `cost` stays, since scaling all weights changes nothing.
    """
    random, (key, held_out) = np.random.default_rng(search.seed), jax.random.split(jax.random.key(search.seed))
    mean, rows = np.asarray(Linear.of(GUIDE).weights), search.population * search.episodes
    spreads = dict(zip(("", "crowded", "gate"), search.spreads, strict=True))
    spread = np.array([spreads[name.rpartition(".")[0]] * (name != "cost") for name in TERMS])
    stale, steps = 0, 0

    def held_out_loss(weights: np.ndarray) -> float:
        return float(
            losses(np.tile(np.float32(weights), (rows, 1)), jax.random.split(held_out, rows), params)[0].mean()
        )

    best = held_out_loss(mean)
    yield mean, best, steps
    while stale < search.patience and steps < search.most_steps:
        for _ in range(search.generations_per_check):
            key, episode_key = jax.random.split(key)
            noise = random.normal(size=(search.population // 2, len(mean))) * spread
            members = (mean + np.concatenate([noise, -noise])).astype(np.float32)
            keys = jnp.tile(jax.random.split(episode_key, search.episodes), search.population)
            loss, decisions = losses(members.repeat(search.episodes, 0), keys, params)
            elite = members[np.argsort(np.reshape(loss, (search.population, -1)).mean(1))[: search.elite]]
            # Spread is measured from the old mean, which keeps it from collapsing while the mean still travels.
            spread = np.sqrt(spread**2 + search.smoothing * (((elite - mean) ** 2).mean(0) - spread**2))
            mean, steps = mean + 2 * search.smoothing * (elite.mean(0) - mean), steps + int(decisions)
            if steps >= search.most_steps:
                break
        loss = held_out_loss(mean)
        stale = 0 if loss < best else stale + 1
        if loss < best:
            best = float(loss)
            yield mean, best, steps


def as_json(weights: np.ndarray, seed: int, steps: int) -> str:
    """The text of tuned-rule.json."""
    named = {name: round(float(weight), 4) for name, weight in zip(TERMS, weights, strict=True)}
    return json.dumps({"seed": seed, "steps": steps, "weights": named}, indent=1)


if __name__ == "__main__":
    for weights, loss, steps in tune(make_params(variety=TRAINING_VARIETY), Search()):
        print(f"{steps:,} steps: {loss:.4f}", file=sys.stderr)
        best = as_json(weights, Search.seed, steps)
    print(best)
