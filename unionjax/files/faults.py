"""Collecting what is wrong with the input, so that one run reports all of it."""

from collections import defaultdict

from unionjax.errors import InputError

_ROWS_NAMED = 8
_FAULTS_SHOWN = 200


class Faults:
    def __init__(self) -> None:
        self._rows: dict[tuple[str, str, str], list[int]] = defaultdict(list)

    def add(self, source: str, message: str, row: int = 0, column: str = "") -> None:
        rows = self._rows[source, column, message]
        if row and row not in rows[-1:]:
            rows.append(row)

    def raise_any(self) -> None:
        """Raise one error with a line for each fault. Rows with the very same fault share a line."""
        if not self._rows:
            return
        ordered = sorted(self._rows.items(), key=lambda fault: (fault[0][0], fault[1][:1]))
        lines = [_line(*fault, rows) for fault, rows in ordered[:_FAULTS_SHOWN]]
        if len(ordered) > _FAULTS_SHOWN:
            lines.append(f"and {len(ordered) - _FAULTS_SHOWN:,} more")
        raise InputError(lines[0] if len(lines) == 1 else "\n  ".join([f"{len(ordered):,} things to fix", *lines]))


def _line(source: str, column: str, message: str, rows: list[int]) -> str:
    place = [source, *(f"row {row}" for row in rows[:_ROWS_NAMED])]
    if len(rows) > _ROWS_NAMED:
        place[-1] += f" and {len(rows) - _ROWS_NAMED:,} more"
    if column:
        place.append(f"column {column}")
    return f"{', '.join(place)}: {message}"
