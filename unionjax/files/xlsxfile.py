"""A workbook's sheets as grids of text that say what the cells show."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.styles.numbers import is_datetime
from python_calamine import CalamineWorkbook

from unionjax.errors import InputError


class Workbook:
    """openpyxl gives the cells' formats, which alone tell a bare date from midnight; calamine gives merged cells."""

    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        with _reading(f"{path}: "):
            self._cells = openpyxl.load_workbook(BytesIO(content), read_only=True, data_only=True)
            self._shapes = CalamineWorkbook.from_filelike(BytesIO(content))
        self.sheets = [sheet.title for sheet in self._cells.worksheets]

    def read_grid(self, name: str) -> Iterator[list[str]]:
        with _reading(""):
            sheet, shape = self._cells[name], self._shapes.get_sheet_by_name(name)
            if shape.end is None:
                return
            height, width = shape.end[0] + 1, shape.end[1] + 1
            merged: dict[int, list[tuple[int, tuple[int, int]]]] = defaultdict(list)
            for (top, left), (bottom, right) in shape.merged_cell_ranges or ():
                for row in range(top, min(bottom + 1, height)):
                    merged[row] += [(column, (top, left)) for column in range(left, min(right + 1, width))]
            corners: dict[tuple[int, int], str] = {}
            for row, cells in enumerate(sheet.iter_rows(min_row=1, max_row=height, min_col=1, max_col=width)):
                line = [_text(cell) for cell in cells]
                for column, corner in merged.get(row, ()):
                    line[column] = corners.setdefault(corner, line[column])
                yield line


@contextmanager
def _reading(prefix: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and features we don't read
            yield
    except Exception as error:  # a damaged file fails in the zip, XML or spreadsheet layer, each in its own way
        raise InputError(
            f"{prefix}can't be read as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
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
