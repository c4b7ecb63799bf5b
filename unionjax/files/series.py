"""Repeat rules: from a rule to the days of its occurrences, and back."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from unionjax.errors import InputError
from unionjax.files.cells import format_list
from unionjax.files.times import format_date
from unionjax.problem.clock import DAY, to_datetime, to_minute

LONGEST_HORIZON = (5 * 365 + 2) * DAY
_EXAMPLE = "Write one such as FREQ=WEEKLY;COUNT=8 or FREQ=MONTHLY;BYDAY=1TU;UNTIL=20271231."
_ONE_A_DAY = "repeats more than once a day. Give each time of day its own row."


def occurrence_id(series: str, start: int) -> str:
    return f"{series}@{format_date(start)}"


@lru_cache(maxsize=4096)
def occurrences(first: int, text: str) -> tuple[int, ...]:
    """The minutes at which an RFC 5545 rule recurs, counting from `first`."""
    from dateutil.rrule import rrulestr

    rule = _tidy(text)
    starts: list[int] = []
    try:
        for date in rrulestr(rule, dtstart=to_datetime(first), ignoretz=True):
            starts.append(to_minute(date))
            if starts[-1] - first > LONGEST_HORIZON or (len(starts) > 1 and starts[-2] // DAY == starts[-1] // DAY):
                break
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise InputError(f"{text!r} is not a repeat rule ({error}). {_EXAMPLE}") from None
    if not starts:
        raise InputError(f"{text!r} never occurs from {format_date(first)} on. Check it against `earliest`.")
    if starts[-1] - first > LONGEST_HORIZON:
        raise InputError(f"{text!r} runs for more than five years, the limit. Lower its COUNT or UNTIL.")
    if len({start // DAY for start in starts}) < len(starts):
        raise InputError(f"{text!r} {_ONE_A_DAY}")
    return tuple(starts)


def _tidy(text: str) -> str:
    rule = re.sub(r"\s", "", text.upper()).removeprefix("RRULE:").strip(";")
    rule = re.sub(r"UNTIL=(\d{4})-?(\d\d)-?(\d\d)(?=;|$)", r"UNTIL=\1\2\3T235959", rule)
    if "FREQ=" not in rule or re.search(r"INTERVAL=(?!0*[1-9])", rule):
        raise InputError(f"{text!r} is not a repeat rule. {_EXAMPLE}")
    if re.search("HOURLY|MINUTELY|SECONDLY", rule):
        raise InputError(f"{text!r} {_ONE_A_DAY}")
    if "COUNT=" not in rule and "UNTIL=" not in rule:
        raise InputError(f"{text!r} is an endless series. End it with ;COUNT=8 or ;UNTIL=20271231.")
    if re.search(r"UNTIL=(?!\d{4}-?\d\d-?\d\dT)", rule):
        raise InputError(f"{text!r} has an UNTIL that is not a date, year first. {_EXAMPLE}")
    return rule


def rule_for(days: Sequence[int]) -> tuple[int, dict[str, str]]:
    """The minutes between repeats, and the `repeat` and `except` cells, that give just these sorted midnights."""
    step = math.gcd(*(b - a for a, b in pairwise(days))) or 7 * DAY
    every = range(days[0], days[-1] + 1, step)
    frequency, interval = ("WEEKLY", step // DAY // 7) if step // DAY % 7 == 0 else ("DAILY", step // DAY)
    rule = f"FREQ={frequency}{f';INTERVAL={interval}' * (interval > 1)};COUNT={len(every)}"
    return step, {"repeat": rule, "except": format_list(map(format_date, sorted(set(every) - set(days))))}
