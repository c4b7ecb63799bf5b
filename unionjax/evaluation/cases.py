"""What agents are compared on, and how its first episode is written out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jax

from unionjax.env import Organisation, Params, State, make_params
from unionjax.env.schedule import schedule_of
from unionjax.errors import InputError
from unionjax.evaluation.episodes import draw, episode_keys
from unionjax.problem.decode import decode
from unionjax.problem.encode import Legend, encode
from unionjax.problem.spec import ProblemSpec


@dataclass(frozen=True)
class Case:
    scenario: str
    density: int
    params: Params
    name_first_episode: Callable[[], tuple[ProblemSpec, Legend]]

    @cached_property
    def _named(self) -> tuple[ProblemSpec, Legend]:
        return self.name_first_episode()

    def export_problem(self, folder: Path) -> None:
        """A folder that already holds this problem is left as it is, and one that holds another is refused."""
        from unionjax.files.problem import read_problem, write_problem

        spec = self._named[0]
        if not any((folder / f"{table}.csv").exists() for table in ("resources", "activities", "closures")):
            write_problem(spec, folder)
        elif _contents(read_problem(folder)) != _contents(spec):
            raise InputError(f"{folder} holds another problem; choose another folder to export to")

    def export_schedule(self, path: Path, state: State) -> None:
        from unionjax.files.schedule import write_schedule

        write_schedule(path, self._named[0], schedule_of(jax.device_put(state), self._named[1]))


def _contents(spec: ProblemSpec) -> set[object]:
    return {*spec.resources, *spec.activities, *spec.closures}


def generated_case(scenario: str, density: int, seed: int) -> Case:
    params = make_params(scenario, density)
    return Case(scenario, density, params, lambda: decode(draw(episode_keys(seed, 1)[0], params), Organisation()))


def stored_case(path: Path) -> Case:
    from unionjax.files.problem import read_problem

    spec = read_problem(path)
    problem, legend = encode(spec)
    return Case(path.resolve().name, len(spec.activities), Params(problem), lambda: (spec, legend))
