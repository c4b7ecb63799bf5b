"""Cycles among names that point to one another."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

_MOST_REPORTED = 20


def cycles(links: Mapping[str, Sequence[str]]) -> Iterator[list[str]]:
    """Cycles that share no name, each following the links and ending where it began."""
    left = {name: targets for name, targets in links.items() if targets}
    for _ in range(_MOST_REPORTED):
        try:
            TopologicalSorter(left).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        yield cycle
        for name in cycle[1:]:
            del left[name]
