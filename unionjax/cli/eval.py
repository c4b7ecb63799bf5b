"""`unionjax eval`: compare agents on the same episodes."""

import itertools
import json
from dataclasses import dataclass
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
        return f"{estimate.of([self.scale * value for value in estimate.values]):.{self.places}f}"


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


def _flag(metavar: str, default: str) -> object:
    return tyro.conf.arg(metavar=metavar, help_behavior_hint=f"(default: {default})")


@dataclass(frozen=True)
class Options:
    """Compare agents on the same episodes, with 95% intervals."""

    density: Annotated[tuple[int, ...] | None, _flag("N ...", "1000, or the study's five")] = None
    """Activities in an episode."""
    scenario: Annotated[tuple[str, ...] | None, _flag("NAME ...", "mixed, or the study's seven")] = None
    """single, independent, crossing, multistage, crossdept, insertion, recurring or mixed."""
    agents: Annotated[tuple[str, ...], _flag("NAME ...", "all")] = ()
    checkpoint: Annotated[tuple[Path, ...], tyro.conf.arg(metavar="DIR ...", help_behavior_hint="")] = ()
    """Folders of trainings to compare with them."""
    data: Annotated[Path | None, tyro.conf.arg(metavar="PROBLEM")] = None
    """Replay this folder or workbook instead of generated episodes."""
    episodes: Annotated[int | None, _flag("N", f"{EPISODES}, or 1 with --data, or 10 with --paper")] = None
    seed: int = 0
    timed: bool = True
    """Timed episodes run one at a time; untimed ones side by side, which is faster for many."""
    json: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None
    """Write every episode's metrics here."""
    export: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Write the first episode here as a problem folder, with each agent's schedule."""
    paper: tyro.conf.FlagCreatePairsOff[bool] = False
    """Run all of the study's experiments, and write its tables and figures."""
    out: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Where --paper writes."""
    retrain: tyro.conf.FlagCreatePairsOff[bool] = False
    """With --paper, train every agent afresh in --out. The same command goes on from where it was stopped."""
    seeds: Annotated[int | None, _flag("N", "1")] = None
    """How many trainings of each agent --retrain runs side by side."""
    total_steps: Annotated[int | None, _flag("N", "as for the shipped weights")] = None
    """The most that each of them may take."""

    def check(self) -> None:
        if () in (self.density, self.scenario):
            raise InputError("--density and --scenario each need at least one value")
        for name, needed in {"out": "paper", "retrain": "paper", "seeds": "retrain", "total_steps": "retrain"}.items():
            if getattr(self, name) != getattr(Options, name) and not getattr(self, needed):
                raise InputError(f"--{name.replace('_', '-')} goes with --{needed}")


def run(options: Options) -> int:
    from rich.console import Console

    from unionjax.cli import device

    options.check()
    device.prepare(waits=True)
    if options.paper:
        from unionjax.cli import paper

        return paper.run(options)
    from unionjax.evaluation.cases import generated_case, stored_case
    from unionjax.evaluation.compare import check_episodes, evaluate
    from unionjax.files.atomic import write_files

    combinations = dict.fromkeys(itertools.product(options.scenario or ["mixed"], options.density or [1000]))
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
            results.append(evaluations[name].as_row(name, case.scenario, case.density))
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
