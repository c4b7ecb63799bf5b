"""The state of an episode. Shapes are named as in `unionjax.problem.arrays`."""

from flax import struct
from jax import Array

from unionjax.problem.arrays import Problem
from unionjax.problem.records import LARGE, RecordArray, narrow

ABSENT, WAITING, BOOKED, UNPLACED = range(4)
"""An activity's status. It is WAITING from the start, even before it has arrived."""


class Calendar(struct.PyTreeNode):
    """Which resources are busy when. `unionjax.env.calendar` reads and writes it."""

    venues: Array = struct.field(metadata=LARGE)  # bits [V, slots]
    units: Array = struct.field(metadata=LARGE)  # bits [U, slots]
    venue_load: Array  # [V] slots booked
    unit_load: Array  # [U] slots booked, over all the units of its resource


class BookingRecord(struct.PyTreeNode):
    """What has become of one activity. The place keeps its last value when it is not booked."""

    status: Array = struct.field(metadata=narrow(3))
    knocked_out: Array = struct.field(
        metadata=narrow(1)
    )  # ever, by a closure, an eviction or the loss of an earlier stage
    deferrals: Array = struct.field(metadata=narrow(3))
    start: Array
    end: Array
    venue: Array
    picked: Array  # bits [K, M]: the units of its pools that it has
    takes: Array  # bits [R]: every resource that it holds
    cost: Array  # charged for this place, and refunded if it is given up
    first_start: Array  # -1 until it is first booked
    first_venue: Array


class Queue(struct.PyTreeNode):
    """`order[head:arrived]` are waiting. A returned request goes in front, where it left a gap."""

    order: Array = struct.field(metadata=LARGE)  # [N + VISIBLE] activities, padded with -1
    head: Array
    arrived: Array
    length: Array  # the number of present activities
    batch_end: Array = struct.field(
        metadata=LARGE
    )  # [N] by position: where the requests that arrive together with that one end
    demand: Array = struct.field(metadata=LARGE)  # [N + 1] by first position: the slots asked for before it
    slots: Array  # asked for by those waiting


class Move(struct.PyTreeNode):
    """What becomes of a booking that gives up its place."""

    activity: Array  # -1 if none does
    start: Array
    venue: Array  # -1 if it goes back to the queue
    picked: Array  # bits [K, M]
    cost: Array  # of its new place


class Offer(struct.PyTreeNode):
    """What each action would do."""

    activity: Array  # -1 on an idle step and at the end
    frame: Array  # the first of the days among which the places lie
    mask: Array  # [ACTIONS]
    start: Array  # [PLACES]
    venue: Array  # [PLACES]
    cost: Array  # [PLACES] of the request's own place
    moves: Move  # [PLACES]


class PendingEvent(struct.PyTreeNode):
    """The bookkeeping of an idle step: knock out one booking or, once none is in the way, mark a closure."""

    victim: Array  # or -1
    closing: Array


class Feedback(struct.PyTreeNode):
    """What has happened since the last decision was put to the agent."""

    first: Array  # nothing has
    action: Array  # that decision, or -1
    made_room: Array
    loss: Array
    knock_outs: Array
    closures: Array
    decided_at: Array


class Requested(struct.PyTreeNode):
    """The hours that the requests seen so far have asked for, and the open hours to set them against."""

    by_notice: Array  # [classes of notice] of all requests but repeats, and those known from the start
    total: Array
    repeats: Array  # of the occurrences of a series after its first
    by_day: Array = struct.field(metadata=LARGE)  # [D] of rooms, spread over each window
    by_size: Array  # [V] by requests that need this venue or a larger one
    by_venue: Array  # [V] spread over the venues that suit each
    open_by_day: Array = struct.field(metadata=LARGE)  # [D] of all rooms
    open_by_size: Array  # [V] of this room and the larger ones
    since: Array  # when the first request came


class State(struct.PyTreeNode):
    """All of an episode. `problem` and `queue` hold its future too, which an agent must not read."""

    problem: Problem
    calendar: Calendar
    bookings: RecordArray[BookingRecord]  # [N]
    diary: Array = struct.field(
        metadata=LARGE
    )  # [D, day_bookings] booked activities by the day that each first holds its venue, or -1
    queue: Queue
    requested: Requested
    now: Array
    next_closure: Array
    venue_closures: Array  # [V] how many have been announced for each
    dropped: Array  # the activity last declined, whose later stages must go too; or -1
    offer: Offer
    pending: PendingEvent
    feedback: Feedback
    loss: Array  # so far
    done: Array  # every request has been answered, and every closure has come

    @property
    def idle(self) -> Array:
        """The next step does bookkeeping, and ignores its action."""
        return (self.pending.victim >= 0) | self.pending.closing
