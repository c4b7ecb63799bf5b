"""The table of times at which resources are closed."""

from collections.abc import Callable
from typing import Any

from unionjax.files.names import Names
from unionjax.files.table import Layout, Table
from unionjax.files.times import format_moment
from unionjax.problem.spec import Closure

LAYOUT = Layout(
    "closures",
    columns=("resource", "start", "end", "reason", "announced"),
    required=("resource", "start", "end"),
    times=("start", "end", "announced"),
)


def read_closures(table: Table, names: Names) -> tuple[Closure, ...]:
    parsers: dict[str, Callable[[str], Any]] = {
        "resource": names.several,
        "start": table.opening,
        "end": table.closing,
        "reason": str,
        "announced": table.opening,
    }
    closures = []
    for row in table.rows:
        row.require(LAYOUT.required)
        values = row.values(parsers)
        if not values.keys() >= {"start", "end"}:
            continue
        if values["end"] <= values["start"]:
            row.fault("end", f"{row.text('end')!r} is not after the start, {row.text('start')!r}. Correct one.")
        if values.get("resource") == ():
            row.fault("resource", "names nothing. Write an id, a group or *.")
        closures += [Closure(**values | {"resource": name}) for name in values.get("resource", ())]
    return tuple(closures)


def closure_cells(closure: Closure) -> dict[str, str]:
    times = {column: format_moment(getattr(closure, column)) for column in LAYOUT.times}
    return {"resource": closure.resource, "reason": closure.reason, **times}
