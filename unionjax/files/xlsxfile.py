"""A workbook's sheets as grids of text that say what the cells show."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.styles.numbers import is_datetime
from python_calamine import CalamineWorkbook, CellError

from unionjax.errors import InputError
from unionjax.files.table import HEADER_WITHIN, Layout


class Workbook:
    """Read by two libraries, since neither gives everything.

    openpyxl has the cells' formats, which alone tell a bare date from midnight, and their formulas. calamine has the
    formulas' results, the merged cells and the true extent of a sheet.
    """

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        with _reading(f"{path}: "):
            self._typed = openpyxl.load_workbook(BytesIO(content), read_only=True)
            self._computed = CalamineWorkbook.from_filelike(BytesIO(content))
        self.sheets = [sheet.title for sheet in self._typed.worksheets]

    def read_grid(self, name: str, layout: Layout) -> list[list[str]]:
        with _reading(""):
            computed = self._computed.get_sheet_by_name(name, load_merged_cells=True)
            results = computed.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
            layout.check_size(sum(map(any, results)) - HEADER_WITHIN)  # before the slower of the two starts
            if not results:
                return []
            typed = self._typed[name].iter_rows(min_row=1, max_row=len(results), min_col=1, max_col=len(results[0]))
            grid = [list(map(_text, cells, row)) for cells, row in zip(typed, results, strict=False)]
            for (top, left), (bottom, right) in computed.merged_cell_ranges or ():
                for line in grid[top : bottom + 1]:
                    line[left : right + 1] = grid[top][left : left + 1] * len(line[left : right + 1])
            return grid


@contextmanager
def _reading(prefix: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and features we don't read
            yield
    except InputError:
        raise
    except Exception as error:  # a damaged file fails in the zip, XML or spreadsheet layer, each in its own way
        raise InputError(
            f"{prefix}can't be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None


def _text(cell: Any, result: object) -> str:
    """A formula that no spreadsheet has computed yet has no result, and stays the text that was typed."""
    value = result if cell.data_type == "f" and result is not None else cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, CellError):
        return value.value
    if type(value) is date:
        value = datetime.combine(value, time())
    if isinstance(value, datetime):
        nearest = value + timedelta(seconds=30)
        bare = (nearest.hour, nearest.minute) == (0, 0) and _shows_only_a_date(cell.number_format)
        return nearest.date().isoformat() if bare else nearest.isoformat(" ", "minutes")
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        return "{}:{:02}".format(*divmod(round(value / timedelta(minutes=1)), 60))
    if isinstance(value, int | float):
        padded = re.fullmatch("0+", cell.number_format)  # 7 shown as 007
        return f"{value:.15g}".zfill(len(padded[0]) if padded else 0)
    return str(value)


@cache
def _shows_only_a_date(number_format: str) -> bool:
    return bool(is_datetime(re.sub(r'\[.*?\]|".*?"|\\.', "", number_format).lower()) == "date")
