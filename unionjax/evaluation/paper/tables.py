"""Tables 1 to 3. Each has the loss too, since declining everything is perfectly stable, balanced and robust."""

import csv
import io
from dataclasses import dataclass
from typing import NamedTuple

from unionjax.agents.registry import DEFAULT_AGENT
from unionjax.evaluation.compare import Estimate
from unionjax.evaluation.paper import published
from unionjax.evaluation.paper.cast import PRESET, preset_rows
from unionjax.evaluation.paper.experiments import MIXED, Results


class Cell(NamedTuple):
    ours: Estimate
    difference: Estimate  # paired, minus the default agent's
    published: float | None


class Row(NamedTuple):
    scenario: str
    density: int
    agent: str
    cells: dict[str, Cell]  # by metric


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]

    def csv(self) -> str:
        text, ends = io.StringIO(), ("", "_ci95", "_difference", "_difference_ci95", "_published")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*Row._fields[:-1], *(metric + end for metric in self.rows[0].cells for end in ends)])
        for *labels, cells in self.rows:
            numbers = [
                number
                for ours, difference, theirs in cells.values()
                for number in (ours.mean, ours.ci95, difference.mean, difference.ci95, theirs)
            ]
            writer.writerow([*labels, *("" if number is None else f"{number:.6g}" for number in numbers)])
        return text.getvalue()


def tables(results: Results) -> dict[str, Table]:
    plan = results.plan

    def rows(cases: list[tuple[str, int]], agents: list[str], metrics: tuple[str, ...]) -> list[Row]:
        return [
            Row(*case, agent, {metric: _cell(results, *case, agent, metric) for metric in (*metrics, "loss")})
            for case in cases
            for agent in agents
        ]

    agents = list(plan.agents)
    by_scenario = [(scenario, plan.density) for scenario in plan.scenarios]
    by_density = [(MIXED, density) for density in plan.robust_densities]
    overall = rows([(MIXED, plan.density)], agents + preset_rows(agents), published.TABLE_3_METRICS)
    return {
        "table1": Table("Table 1. Stability by scenario", rows(by_scenario, agents, ("stability",))),
        "table2": Table("Table 2. Balance and robustness", rows(by_density, agents, ("balance", "robustness"))),
        "table3": Table("Table 3. All agents, and the study's four under its own settings", overall),
    }


def _cell(results: Results, scenario: str, density: int, agent: str, metric: str) -> Cell:
    ours, default = (results.of(name, scenario, density)[metric] for name in (agent, DEFAULT_AGENT))
    theirs = published.FIGURES.get((scenario, density, agent.removeprefix(PRESET), metric))
    return Cell(ours, ours.minus(default), theirs)
