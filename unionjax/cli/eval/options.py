"""The options of `unionjax eval`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from unionjax.cli.organisation import OrganisationFile
from unionjax.errors import InputError

EPISODES = 50
SUITE_EPISODES = 10
PAPER_EPISODES = 10

_NEEDS = {
    "previous": "now",
    "now": "data",
    "out": "paper",
    "retrain": "paper",
    "seeds": "retrain",
    "total_steps": "retrain",
}
_RULES_OUT = {
    "paper": ("suite", "checkpoint", "data", "organisation", "json", "export"),
    "suite": ("density", "scenario", "data", "organisation", "export"),
    "data": ("density", "scenario", "organisation"),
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
    organisation: OrganisationFile = None
    agents: Annotated[tuple[str, ...], _flag("NAME ...", "the eleven")] = ()
    """Also replan, which is slow, and transformer-ppo-no-memory and the like, whose memory is wiped at every step."""
    checkpoint: Annotated[tuple[Path, ...], tyro.conf.arg(metavar="DIR ...", help_behavior_hint="")] = ()
    """Folders of trainings to compare with them."""
    data: Annotated[Path | None, tyro.conf.arg(metavar="PROBLEM")] = None
    """Replay this folder or workbook instead of generated episodes."""
    previous: Annotated[Path | None, tyro.conf.arg(metavar="SCHEDULE")] = None
    """The announced schedule, CSV or XLSX, that the replay goes on from."""
    now: Annotated[str | None, tyro.conf.arg(metavar="TIME")] = None
    """When the replay begins. Nothing new is put before it, and what started before it stays."""
    episodes: Annotated[
        int | None,
        _flag("N", f"{EPISODES}; 1 with --data, {SUITE_EPISODES} with --suite, {PAPER_EPISODES} with --paper"),
    ] = None
    seed: int = 0
    timed: bool = True
    """Time the first three episodes, which then run one at a time."""
    json: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None
    """Write every episode's metrics here."""
    export: Annotated[Path | None, tyro.conf.arg(metavar="DIR")] = None
    """Write the first episode here as a problem folder, with each agent's schedule."""
    suite: tyro.conf.FlagCreatePairsOff[bool] = False
    """Score the agents on a fixed set of densities, scenarios, sizes and offices, with one figure for each."""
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
        """Raise `InputError` if the options do not go together."""
        if () in (self.density, self.scenario):
            raise InputError("--density and --scenario each need at least one value")
        for name, needed in _NEEDS.items():
            if self._is_given(name) and not self._is_given(needed):
                raise InputError(f"--{name.replace('_', '-')} goes with --{needed}")
        for name, others in _RULES_OUT.items():
            if self._is_given(name) and (given := list(filter(self._is_given, others))):
                raise InputError(f"--{name} takes no --{given[0]}")

    def _is_given(self, name: str) -> bool:
        return getattr(self, name) != getattr(Options, name)
