"""Where tables come from: a folder of CSV files, one CSV file or a workbook."""

import logging
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from unionjax.errors import InputError
from unionjax.files import csvfile
from unionjax.files.cells import fold
from unionjax.files.faults import Faults
from unionjax.files.table import Layout, Table

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_Reader = Callable[[Layout], Iterable[Sequence[str]]]

log = logging.getLogger(__name__)


class Source:
    def __init__(self, path: Path, faults: Faults) -> None:
        self._path, self._faults = path, faults
        self._tables: list[tuple[str, str, _Reader]]  # its name, what messages call it, and how to read it
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if path.is_dir():
            files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".csv")
            self._tables = [(file.stem, str(file), partial(csvfile.read_grid, file)) for file in files]
        elif path.suffix.lower() in WORKBOOK_SUFFIXES:
            from unionjax.files.xlsxfile import Workbook

            book = Workbook(path)
            self._tables = [(name, f"{path}, sheet {name}", partial(book.read_grid, name)) for name in book.sheets]
        elif path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError(f"{path}: this kind of spreadsheet is not read. Save it as an Excel workbook (.xlsx).")
        else:
            self._tables = [(path.stem, str(path), partial(csvfile.read_grid, path))]

    def table(self, layout: Layout, *, optional: bool = False, or_only: bool = False) -> Table | None:
        """The table of that name or, with `or_only`, the only one. None if it is absent or unreadable."""
        found = [table for table in self._tables if fold(table[0]) == layout.name]
        if not found and or_only and len(self._tables) == 1:
            found = self._tables
        if len(found) != 1:
            if found or not optional:
                self._faults.add(str(self._path), self._not_one(layout.name, len(found)))
            for stem, label, _ in self._tables:
                if not found and optional and get_close_matches(fold(stem), [layout.name], cutoff=0.75):
                    log.warning("%s is not read. If it holds the %s, rename it to that.", label, layout.name)
            return None
        _, label, read = found[0]
        try:
            grid = read(layout)
            if optional and not any(map(any, grid := list(grid))):
                return None
            return Table(label, layout, grid, self._faults)
        except InputError as error:
            self._faults.add(label, str(error))
            return None

    def _not_one(self, name: str, count: int) -> str:
        wanted = f"file {name}.csv" if self._path.is_dir() else f"sheet {name!r}"
        if count:
            return f"has the {wanted} in {count} spellings. Keep one."
        if self._path.is_dir() and (books := sorted(self._path.glob("*.xlsx"))):
            return f"has no {wanted}. To read a workbook, name the file itself, such as {books[0]}."
        return f"has no {wanted}. Add it, or rename one of: {', '.join(t[0] for t in self._tables) or '(none)'}."
