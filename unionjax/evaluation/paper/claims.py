"""The study's claims, each tested on the results. Where a test needs a tolerance, the statement gives it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unionjax.agents.registry import DEFAULT_AGENT
from unionjax.evaluation.paper import published
from unionjax.evaluation.paper.agents import CLIPS, NO_RESIDUAL, PRESET, STUDY_AGENT
from unionjax.evaluation.paper.experiments import MIXED, Results
from unionjax.evaluation.paper.interpretability import attention_received, roughness
from unionjax.evaluation.paper.learning import STUDY_STEPS, attribution_shares
from unionjax.evaluation.paper.verdicts import all_above_zero, all_at_least_zero, leads, only_these
from unionjax.evaluation.results import Estimate
from unionjax.problem.spec import HIGH, LOW

NAMES = {"response_seconds": "response delay", "conflict_rate": "conflict rate", "utilization": "utilisation"}


class Claim(NamedTuple):
    """One of the study's claims, with our verdict."""

    rests_on: str
    statement: str
    found: str
    verdict: str


def claims(results: Results) -> list[Claim]:
    """Every claim, in the order of the study's tables and figures."""
    parts = _of_tables, _of_updates, _of_the_network, _of_training, _of_outcomes
    return [claim for part in parts for claim in part(results)]


def _of_tables(results: Results) -> Iterator[Claim]:
    main, cases = [(MIXED, published.DENSITY)], [(scenario, published.DENSITY) for scenario in published.STABILITY]
    found = leads(results, DEFAULT_AGENT, published.COMPARED, "stability", cases)
    yield Claim("Table 1, default training", "Transformer-PPO is the most stable in all 7 scenarios", *found)
    for metric in ("balance", "robustness"):
        found = leads(results, DEFAULT_AGENT, published.COMPARED, metric, [(MIXED, n) for n in published.BALANCE])
        yield Claim("Table 2, default training", f"It has the best {metric} at all 3 densities", *found)
    for prefix, rows in (("", "Table 3, default training"), (PRESET, f"Table 3, the {PRESET} rows")):
        leader, rivals = prefix + DEFAULT_AGENT, [prefix + name for name in published.TABLE_3]
        for metric in published.TABLE_3_METRICS:
            found = leads(results, leader, rivals, metric, main)
            yield Claim(rows, f"It has the best {NAMES.get(metric, metric)} of the four", *found)
        ours = [results.of(leader)[metric].mean for metric in published.TABLE_3_METRICS[1:]]
        theirs = published.TABLE_3[DEFAULT_AGENT][1:]
        yield Claim(
            rows,
            "Its conflict rate, utilisation and stability reach {}, {} and {} (by our definitions)".format(*theirs),
            ", ".join(f"{mean:.3f}" for mean in ours),
            all_at_least_zero(*_at_its_density(results, np.subtract(ours, theirs) * [-1, 1, 1])),
        )


def _of_updates(results: Results) -> Iterator[Claim]:
    late = {clip: _quarter(results, name, "objective", -1) for clip, name in CLIPS.items()}
    yield Claim(
        f"Figure 3A, the {PRESET} trainings",
        "The objective swings more at ε 0.3 than at ε 0.1 (by its spread in the last quarter)",
        "; ".join(f"ε {clip}: mean {values.mean():.4f}, spread {values.std():.4f}" for clip, values in late.items()),
        only_these(all_at_least_zero(late[0.3].std() - late[0.1].std(), complete=len(late[0.1]) > 1)),
    )
    rough = {lam: Estimate.of(roughness(series)) for lam, series in results.internals.advantages.items()}
    yield Claim(
        f"Figure 3B, {STUDY_AGENT}",
        "A higher λ gives smoother advantages",
        "roughness " + ", ".join(f"{estimate:.2f} at {lam}" for lam, estimate in rough.items()),
        all_above_zero([rough[0.8].minus(rough[0.9]), rough[0.9].minus(rough[1.0])]),
    )


def _of_the_network(results: Results) -> Iterator[Claim]:
    shares = attribution_shares(results, STUDY_STEPS)
    x, means = shares["task"][0], {part: np.nanmean(own, -1) for part, (_, own) in shares.items()}
    task, feedback = (x[np.nan_to_num(means[part]).argmax()] for part in ("task", "feedback"))
    yield Claim(
        f"Figure 4, {DEFAULT_AGENT}",
        "The task's share peaks near step 15, and the feedback's near step 35 (within 5)",
        f"near {task:.0f} and {feedback:.0f}",
        only_these(all_at_least_zero(5 - abs(task - 15), 5 - abs(feedback - 35))),
    )
    low, high = np.nanmin(means["resource"]), np.nanmax(means["resource"])
    yield Claim(
        f"Figure 4, {DEFAULT_AGENT}",
        "The resources' share swings from 0.2 to 0.8 (within 0.1)",
        f"from {low:.2f} to {high:.2f}",
        only_these(all_at_least_zero(0.3 - low, high - 0.7)),
    )
    change = {residual: Estimate.of(steps.mean(-1)) for residual, steps in results.internals.state_change.items()}
    losses = [results.of(name)["loss"].mean for name in (STUDY_AGENT, NO_RESIDUAL)]
    yield Claim(
        f"Figure 5A, the {PRESET} trainings",
        "Residual connections smooth the hidden state",
        f"it moves {change[True]:.3f} with them and {change[False]:.3f} without; "
        f"loss {losses[0]:.3f} and {losses[1]:.3f}",
        only_these(all_above_zero([change[False].minus(change[True])])),
    )
    to_high, to_low = (
        Estimate.of(np.nanmean(attention_received(results.internals, n)[:, 10:], -1)) for n in (HIGH, LOW)
    )
    yield Claim(
        f"Figure 5B, {DEFAULT_AGENT}",
        "High priority stays active while low priority fades (by the attention paid after 10 decisions or more)",
        f"{to_high:.4f} to high, {to_low:.4f} to low",
        only_these(all_above_zero([to_high.minus(to_low)])),
    )


def _of_training(results: Results) -> Iterator[Claim]:
    for name in (DEFAULT_AGENT, STUDY_AGENT):
        rests_on, entropy = f"Figure 6, {name}", results.curve(name, "entropy")[1]
        third, fourth = (_quarter(results, name, "reward", index).mean() for index in (-2, -1))
        yield Claim(
            rests_on,
            "The reward levels off (its last two quarters within 5%)",
            f"{third:.3f} and {fourth:.3f}",
            all_at_least_zero(0.05 * abs(fourth) - abs(fourth - third)),
        )
        last = _quarter(results, name, "entropy", -1).mean()
        yield Claim(
            rests_on,
            "The entropy falls from 2.2 to 0.6 (by as large a factor)",
            f"from {entropy[0]:.2f} to {last:.2f} in the last quarter",
            all_at_least_zero(entropy[0] * 0.6 / 2.2 - last),
        )
        # Not from the training's own episodes: most are too light for any policy to fill the rooms.
        conflicts, used = (results.of(name)[key].mean for key in ("conflict_rate", "utilization"))
        yield Claim(
            rests_on,
            "The conflict rate falls under 0.10, and utilisation nears 0.75 (at least 0.72, by our definitions)",
            f"{conflicts:.3f} and {used:.3f} after training, at density {results.design.density:,}",
            all_at_least_zero(0.1 - conflicts, used - 0.72),
        )


def _of_outcomes(results: Results) -> Iterator[Claim]:
    design = results.design
    times = {name: results.of(name)["decision_seconds"] for name in published.COMPARED if name in design.agents}
    ends = [time.minus(times["greedy"]) for name, time in times.items() if name != "greedy"]
    ends += [times["dqn"].minus(time) for name, time in times.items() if name != "dqn" and "dqn" in times]
    yield Claim(
        "Figure 7, default training",
        "Greedy decides fastest, and DQN slowest",
        ", ".join(f"{name} {1000 * time.mean:.2f} ms" for name, time in times.items()),
        all_above_zero(ends, complete=len(times) == len(published.COMPARED)),
    )
    conflicts, used = (
        [results.of(DEFAULT_AGENT, scenario)[metric].mean for scenario in design.scenarios]
        for metric in ("conflict_rate", "utilization")
    )
    margins = _at_its_density(results, np.array([0.12 - max(conflicts), min(used) - 0.75]))
    yield Claim(
        "Figure 8, default training",
        "In every scenario Transformer-PPO's conflict rate is at most 0.12, and its utilisation at least 0.75 "
        "(by our definitions)",
        f"{min(conflicts):.3f} to {max(conflicts):.3f}, and {min(used):.3f} to {max(used):.3f}",
        all_at_least_zero(*margins, complete=published.STABILITY.keys() <= set(design.scenarios)),
    )


def _at_its_density(results: Results, margins: np.ndarray) -> np.ndarray:
    """At any other, the study's levels say nothing."""
    return np.where(results.design.density == published.DENSITY, margins, np.nan)


def _quarter(results: Results, name: str, key: str, index: int) -> np.ndarray:
    """Of one key of a training's log. NaN if the log is too short to have quarters."""
    values = results.curve(name, key)[1]
    return np.array_split(values, 4)[index] if len(values) >= 4 else np.full(1, np.nan)
