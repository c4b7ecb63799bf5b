"""`evaluate`: every metric of one agent, episode by episode."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import jax
import numpy as np
from jax import Array
from scipy.special import stdtrit

from unionjax.agents.agent import Agent, Function
from unionjax.agents.config import check_seed
from unionjax.agents.registry import DEFAULT_AGENT, load_agent
from unionjax.env import Observation, Params, State, episode_metrics, make_params
from unionjax.errors import InputError
from unionjax.evaluation import measures
from unionjax.evaluation.episodes import episode_keys, play


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci95: float | None  # the half-width of Student's 95% interval; None for a single value
    values: list[float]

    @classmethod
    def of(cls, values: Sequence[float] | np.ndarray) -> "Estimate":
        array, count = np.asarray(values, float), len(values)
        ci95 = float(stdtrit(count - 1, 0.975) * array.std(ddof=1) / count**0.5) if count > 1 else None
        return cls(float(array.mean()), ci95, array.tolist())

    def __format__(self, spec: str) -> str:
        """`f"{estimate:.3f}"` is the mean ± the interval."""
        return f"{self.mean:{spec}}" + ("" if self.ci95 is None else f" ± {self.ci95:{spec.lstrip('+')}}")

    def minus(self, other: "Estimate") -> "Estimate":
        """The paired difference, of two agents on the same episodes."""
        return Estimate.of(np.subtract(self.values, other.values))


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Estimate]
    first_episode: State  # as it ended

    def __getitem__(self, metric: str) -> Estimate:
        return self.metrics[metric]

    def as_row(self, agent: str, scenario: str, density: int) -> dict[str, object]:
        """One item of the list that `--json` writes."""
        metrics = {metric: asdict(estimate) for metric, estimate in self.metrics.items()}
        episodes = len(self["loss"].values)
        return {"agent": agent, "scenario": scenario, "density": density, "episodes": episodes, "metrics": metrics}


_measure = jax.jit(jax.vmap(episode_metrics, (0, None)))
_arrivals = jax.jit(lambda state: jax.vmap(lambda problem: problem.activities[:].arrival)(state.problem))


def check_episodes(episodes: int, seed: int) -> None:
    if episodes < 1:
        raise InputError(f"the number of episodes must be at least 1, not {episodes}")
    check_seed(seed)


def evaluate(
    agent: Agent | str | Path | Callable[[Array, Observation], Array] = DEFAULT_AGENT,
    params: Params | None = None,
    *,
    episodes: int | range = 10,
    seed: int = 0,
    timed: bool = True,
    robustness: bool = True,
) -> Evaluation:
    """Run an agent, a name, a checkpoint folder or a `policy(key, observation) -> action` on the seed's episodes.

    Timed episodes run one at a time. Untimed ones run side by side, which is faster for many. Robustness takes a
    second run of each at half the load. A range of `episodes` picks those from the seed's list.
    """
    chosen = np.array(episodes) if isinstance(episodes, range) else np.arange(episodes)
    check_episodes(len(chosen) if isinstance(episodes, range) else episodes, seed)
    if not isinstance(agent, Agent):
        agent = Function(agent) if callable(agent) else load_agent(agent)
    params, keys = params or make_params(), episode_keys(seed, chosen.max() + 1)
    values, first = defaultdict(list), None
    for batch in chosen.reshape(len(chosen) if timed else 1, -1):
        record = play(agent, params, keys[batch])
        first = first or jax.tree.map(lambda x: np.asarray(x)[0], record.state)
        for name, column in asdict(jax.device_get(_measure(record.state, params.weights))).items():
            values[name].extend(column)
        if robustness:
            thinned = play(agent, params, keys[batch], thinned=True)
            values["robustness"].extend(measures.robustness(record, thinned, episode) for episode in range(len(batch)))
        if timed:
            for name, value in measures.seconds(record, np.asarray(_arrivals(record.state))[0]).items():
                values[name].append(value)
    assert first is not None
    return Evaluation({name: Estimate.of(column) for name, column in values.items()}, first)
