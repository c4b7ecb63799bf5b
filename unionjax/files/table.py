"""A table with named columns, found in a grid of text, whose cells report their own faults."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from typing import TypeVar

from unionjax.errors import InputError
from unionjax.files.cells import fold
from unionjax.files.faults import Faults
from unionjax.files.times import moment, proves_day_first

T = TypeVar("T")
D = TypeVar("D")

HEADER_WITHIN = 50
"""How many rows of titles and notes may stand above a header."""
_INVISIBLE = " \t\r\n\u00a0\u202f\u3000\u200b\u200e\u200f\ufeff"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table, in the order in which they are written."""

    name: str
    columns: tuple[str, ...]
    required: tuple[str, ...]
    times: tuple[str, ...] = ()  # the columns that hold dates
    most_rows: int = 1_000_000

    def recognised(self, cells: Sequence[str]) -> int:
        return len({_heading(cell) for cell in cells}.intersection(self.columns))

    def check_size(self, rows: int) -> None:
        if rows > self.most_rows:
            raise InputError(f"has more than {self.most_rows:,} rows, the limit. Plan it in parts.")

    def arrange(self, rows: Iterable[Mapping[str, str]]) -> list[list[str]]:
        return [[row.get(column, "") for column in self.columns] for row in rows]


@dataclass(frozen=True, slots=True)
class Row:
    table: "Table"
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # those that are not blank

    def fault(self, column: str, message: str) -> None:
        self.table.faults.add(self.table.source, message, self.number, column)

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def get(self, column: str, parse: Callable[[str], T], blank: D) -> T | D:
        """The cell's value. A faulty cell is reported and counts as blank, so that reading goes on."""
        if column not in self.cells:
            return blank
        try:
            return parse(self.cells[column])
        except InputError as error:
            self.fault(column, str(error))
            return blank

    def values(self, parsers: Mapping[str, Callable[[str], T]]) -> dict[str, T]:
        """The cells that are neither blank nor faulty, each read by its column's parser."""
        values = {}
        for column, text in self.cells.items():
            try:
                if column in parsers:
                    values[column] = parsers[column](text)
            except InputError as error:
                self.fault(column, str(error))
        return values

    def require(self, columns: Iterable[str]) -> None:
        for column in columns:
            if column not in self.cells:
                self.fault(column, "is blank, but required. Fill it in, or delete the row.")


class Table:
    """Raises `InputError` if the grid is no such table at all. Lesser faults go to `faults`."""

    def __init__(self, source: str, layout: Layout, grid: Iterable[Sequence[str]], faults: Faults) -> None:
        self.source, self.layout, self.faults = source, layout, faults
        numbered = enumerate(grid, start=1)
        above = [line for _, line in zip(range(HEADER_WITHIN), numbered, strict=False)]
        number, header = max(above, key=lambda line: layout.recognised(line[1]), default=(1, []))
        self.header = [_heading(cell) for cell in header]
        self._check_header(number)
        self.rows = list(self._rows(chain(above[number:], numbered)))

    def _check_header(self, number: int) -> None:
        layout = self.layout
        unknown = [heading for heading in self.header if heading not in layout.columns]
        hints = {
            column: f" Is {match!r} meant to be {column!r}?"
            for column in layout.columns
            if column not in self.header
            for match in get_close_matches(column, unknown, n=1, cutoff=0.7 if column in layout.required else 0.82)
        }
        if missing := [column for column in layout.required if column not in self.header]:
            cure = "".join(hints.get(column, "") for column in missing)
            cure = cure or f" The header needs at least: {', '.join(layout.required)}."
            raise InputError(f"row {number} has no column {', '.join(map(repr, missing))}.{cure}")
        for hint in hints.values():
            log.warning("%s has a column that is not read.%s", self.source, hint)
        for column in layout.columns:
            if self.header.count(column) > 1:
                self.faults.add(self.source, "is there twice. Rename or delete one.", number, column)

    def _rows(self, lines: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Row]:
        places = [(place, name) for place, name in enumerate(self.header) if name in self.layout.columns]
        count = 0
        for number, line in lines:
            cells = {name: text for place, name in places if place < len(line) and (text := _trim(line[place]))}
            if all(_heading(text) == name for name, text in cells.items()) and len(cells) != 1:
                continue  # an empty row, or the header again
            count += 1
            self.layout.check_size(count)
            row = Row(self, number, cells)
            if any(map(_trim, line[len(self.header) :])):
                row.fault("", "has more cells than the header. Put quotes around a cell that holds the separator.")
            yield row

    @cached_property
    def _day_first(self) -> bool | None:
        return proves_day_first({row.text(column) for row in self.rows for column in self.layout.times})

    def opening(self, text: str) -> int:
        """The minute at which a span starts."""
        return moment(text, day_first=self._day_first)

    def closing(self, text: str) -> int:
        """The minute at which a span ends: a bare date includes that day."""
        return moment(text, closing=True, day_first=self._day_first)

    def by_id(self) -> dict[str, Row]:
        """The rows that have an id, reporting any id that is used again."""
        rows: dict[str, Row] = {}
        for row in self.rows:
            name = row.text("id")
            if not name:
                row.require(["id"])
            elif rows.setdefault(name, row) is not row:
                row.fault("id", f"duplicate id {name!r}, first used in row {rows[name].number}. Rename or delete one.")
        return rows


def _trim(text: str) -> str:
    return text.strip(_INVISIBLE)


def _heading(text: str) -> str:
    return fold(text).strip(_INVISIBLE + "*:")
