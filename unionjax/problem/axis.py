"""From minutes on the wall clock to slots on a grid, and back."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from unionjax.problem import bits
from unionjax.problem.arrays import Grid
from unionjax.problem.clock import DAY, WEEK, Span, WeeklyHours


@dataclass(frozen=True)
class Axis:
    """Ties a grid to the wall clock."""

    grid: Grid
    monday: int  # the minute at which day 0 begins

    def minute(self, slot: int) -> int:
        day, within = divmod(slot, self.grid.day_slots)
        week, weekday = divmod(day, self.grid.week_days)
        return self.monday + week * WEEK + weekday * DAY + self.grid.day_start + within * self.grid.slot_minutes

    def slot(self, minute: int) -> int:
        """The first slot that begins at or after a minute."""
        grid = self.grid
        week, within_week = divmod(minute - self.monday, WEEK)
        weekday, within_day = divmod(within_week, DAY)
        within = min(max(-((grid.day_start - within_day) // grid.slot_minutes), 0), grid.day_slots)
        week_slots = grid.week_days * grid.day_slots
        return week * week_slots + min(weekday * grid.day_slots + within, week_slots)

    def row(self, spans: Iterable[Span], days: int) -> np.ndarray:
        return bits.from_spans(((self.slot(a), self.slot(b)) for a, b in spans), days * self.grid.day_words)

    def week(self, hours: WeeklyHours) -> np.ndarray:
        """bits [week_days, day_slots]"""
        days = self.grid.week_days
        return self.row(hours.within(self.monday, self.monday + WEEK), days).reshape(days, -1)
