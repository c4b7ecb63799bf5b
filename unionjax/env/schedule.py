"""A state's bookings, by name."""

import jax
import numpy as np

from unionjax.env.state import BOOKED, State
from unionjax.problem.encode import Legend
from unionjax.problem.spec import Booking, Schedule


def schedule_of(state: State, legend: Legend) -> Schedule:
    problem, names, minute = state.problem, legend.resources, legend.axis.minute
    pools = problem.resources.pools[problem.activities[:].pools]
    bookings, members = jax.device_get((state.bookings[:], pools.resource))
    schedule = {}
    for row in np.flatnonzero(bookings.status == BOOKED).tolist():
        amounts = zip(members[row].ravel(), bookings.amounts[row].ravel().tolist(), strict=True)
        taken = {names[resource]: amount for resource, amount in amounts if amount}
        start, end = minute(int(bookings.start[row])), minute(int(bookings.end[row]))
        schedule[legend.activities[row]] = Booking(start, end, names[bookings.venue[row]], tuple(sorted(taken.items())))
    return schedule
