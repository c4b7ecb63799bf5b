"""`unionjax eval`: compare agents on the same episodes."""

import itertools
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import tyro

from unionjax.errors import InputError

if TYPE_CHECKING:
    from unionjax.agents.agent import Agent
    from unionjax.evaluation.compare import Estimate, Evaluation

EPISODES = 5


class Column(NamedTuple):
    heading: str
    scale: float = 1
    places: int = 3

    def cell(self, estimate: "Estimate") -> str:
        interval = "" if estimate.ci95 is None else f" ± {self.scale * estimate.ci95:.{self.places}f}"
        return f"{self.scale * estimate.mean:.{self.places}f}{interval}"


TABLES = {
    "Schedules": {
        "loss": Column("loss"),
        "behind": Column("behind the best", places=4),
        "conflict_rate": Column("conflict rate"),
        "unplaced_rate": Column("unplaced"),
        "utilization": Column("utilisation"),
        "stability": Column("stability"),
    },
    "Balance and robustness": {
        "loss": Column("loss"),
        "balance": Column("balance"),
        "venue_balance": Column("of venues"),
        "staff_balance": Column("of staff"),
        "equipment_balance": Column("of equipment"),
        "robustness": Column("robustness"),
    },
    "Wall-clock time": {
        "decision_seconds": Column("decision (ms)", scale=1000, places=3),
        "response_seconds": Column("response (ms)", scale=1000, places=2),
        "episode_seconds": Column("episode (s)"),
    },
}


@dataclass(frozen=True)
class Options:
    """Compare agents on the same episodes, with 95% intervals."""

    density: tuple[int, ...] = (1000,)
    """Activities in an episode."""
    scenario: tuple[str, ...] = ("mixed",)
    """single, independent, crossing, multistage, crossdept, insertion, recurring or mixed."""
    agents: Annotated[tuple[str, ...], tyro.conf.arg(help_behavior_hint="(default: all that need no training)")] = ()
    checkpoint: Annotated[tuple[Path, ...], tyro.conf.arg(metavar="DIR ...", help_behavior_hint="")] = ()
    """Folders of trainings to compare with them."""
    data: Annotated[Path | None, tyro.conf.arg(metavar="PROBLEM")] = None
    """Replay this folder or workbook instead of generated episodes."""
    episodes: Annotated[
        int | None, tyro.conf.arg(metavar="N", help_behavior_hint=f"(default: {EPISODES}, or 1 with --data)")
    ] = None
    seed: int = 0
    timed: bool = True
    """Timed episodes run one at a time; untimed ones side by side, which is faster for many."""
    json: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None
    """Write every episode's metrics here."""
    export: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Write the first episode here as a problem folder, with each agent's schedule."""


def run(options: Options) -> int:
    from rich.console import Console

    from unionjax.cli import device

    device.prepare(waits=True)
    from unionjax.evaluation.cases import generated_case, stored_case
    from unionjax.evaluation.compare import check_episodes, evaluate
    from unionjax.files.atomic import write_files

    if not (options.density and options.scenario):
        raise InputError("--density and --scenario each need at least one value")
    combinations = dict.fromkeys(itertools.product(options.scenario, options.density))
    if options.data:
        cases = [stored_case(options.data)]
    else:
        cases = [generated_case(scenario, density, options.seed) for scenario, density in combinations]
    episodes = (1 if options.data else EPISODES) if options.episodes is None else options.episodes
    check_episodes(episodes, options.seed)
    if options.json and options.json.is_dir():
        raise InputError(f"--json needs the name of a file, and {options.json} is a folder")
    agents, console, results = _agents(options), Console(), []
    subfolders = [f"{case.scenario}-{case.density}" for case in cases] if len(cases) > 1 else [""]
    folders = [options.export / name if options.export else None for name in subfolders]
    for case, folder in zip(cases, folders, strict=True):
        if folder:
            case.export_problem(folder)
    if options.json:
        options.json.parent.mkdir(parents=True, exist_ok=True)
    print(device.describe())

    for case, folder in zip(cases, folders, strict=True):
        evaluations: dict[str, Evaluation] = {}
        for name, agent in agents.items():
            with console.status(f"Running {name} ({len(evaluations) + 1} of {len(agents)})"):
                evaluations[name] = evaluate(
                    agent, case.params, episodes=episodes, seed=options.seed, timed=options.timed
                )
            if folder:
                case.export_schedule(folder / f"{name}.csv", evaluations[name].first_episode)
            metrics = {metric: asdict(estimate) for metric, estimate in evaluations[name].metrics.items()}
            results.append(
                {
                    "agent": name,
                    "scenario": case.scenario,
                    "density": case.density,
                    "episodes": episodes,
                    "metrics": metrics,
                }
            )
        sample = f"{episodes} episodes of seed {options.seed}: mean ± 95% interval" if episodes > 1 else "1 episode"
        print(f"\n{case.scenario}, density {case.density}, {sample}")
        _print_tables(evaluations)
        if options.json:  # after each case, so that Ctrl-C keeps those that are finished
            write_files({options.json: json.dumps(results, indent=1).encode()})
    return 0


def _agents(options: Options) -> dict[str, "Agent"]:
    """A checkpoint is named after its folder, with a number if that name is taken."""
    from unionjax.agents.registry import AGENTS, load_agent, ready_agents

    agents: dict[str, Agent] = {}
    for agent in dict.fromkeys([*options.checkpoint, *(options.agents or ready_agents())]):
        name = base = str(agent) if agent in AGENTS else Path(agent).resolve().name
        taken = {*agents, "resources", "activities", "closures", *(() if agent in AGENTS else AGENTS)}
        for number in itertools.count(2):
            if name not in taken:
                break
            name = f"{base}-{number}"
        agents[name] = load_agent(agent)
    return agents


def _print_tables(evaluations: dict[str, "Evaluation"]) -> None:
    """As Markdown, best first. Episodes differ far more than agents do, so the paired difference says the most."""

    ranked = sorted(evaluations, key=lambda name: evaluations[name]["loss"].mean)
    best = evaluations[ranked[0]]["loss"]
    metrics = {name: result.metrics | {"behind": result["loss"].minus(best)} for name, result in evaluations.items()}
    for title, columns in TABLES.items():
        if columns.keys() <= metrics[ranked[0]].keys():
            rows = [[name, *(column.cell(metrics[name][key]) for key, column in columns.items())] for name in ranked]
            header = ["agent", *(column.heading for column in columns.values())]
            print(f"\n{title}\n\n{markdown(header, rows)}")


def markdown(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
