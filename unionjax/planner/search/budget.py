"""When search must stop: out of time, out of iterations, or told to by Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

REPORT_EVERY = 0.25  # seconds

# Search stops when the budget ends. What a usable plan cannot do without goes on for so many seconds more.
LONG_CHAINS_GRACE = 0.25  # moving several others to save an announced booking
CHAINS_GRACE = 1.25  # moving one
FIRST_FIT_GRACE = 2.0  # giving each request a free place, and the last touches
EXPLAINING_GRACE = 2.5

SMALL_PROBLEM = 60
"""Up to so many activities, all of that but the long chains is so little work that the clock does not stop it."""


class Budget:
    """Given `iterations`, the clock decides nothing, so that a run can be repeated."""

    def __init__(self, seconds: float, iterations: int | None = None, *, small: bool = False) -> None:
        self.repeatable = iterations is not None
        self._deadline = math.inf if self.repeatable else seconds
        self._small = small
        self.interrupted = False
        self.listener: Callable[[float], None] = lambda seconds: None
        self._end = seconds if iterations is None else iterations
        self._iterations = 0
        self._began = time.monotonic()
        self._next_report = 0.0

    @property
    def seconds(self) -> float:
        """Since the run began."""
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        """In iterations if the run is repeatable, otherwise in seconds."""
        return 0 if self.interrupted else max(0, self._end - (self._iterations if self.repeatable else self.seconds))

    def within(self, grace: float) -> bool:
        """Whether less than so many seconds have passed since the time ran out, or since Ctrl-C."""
        if self._small and grace > LONG_CHAINS_GRACE and not self.interrupted:
            return True
        return self.seconds < self._deadline + grace

    def interrupt(self) -> None:
        """End the budget now."""
        self.interrupted = True
        self._deadline = min(self._deadline, self.seconds)

    def spend(self, iterations: int = 1) -> bool:
        """Count some work, and say whether more may follow."""
        self._iterations += iterations
        return self.left > 0

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Hold back all but a fraction of what is left."""
        held = (1 - fraction) * self.left if self.left < math.inf else 0
        self._end -= held
        try:
            yield
        finally:
            self._end += held

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the time that something else takes out of the count."""
        before = self.seconds
        try:
            yield
        finally:
            self._began += self.seconds - before
            if self.interrupted:
                self.interrupt()

    def report(self, *, always: bool = False) -> None:
        """Tell the listener, though not too often. Call it only while the board holds the best plan so far."""
        if always or self.seconds >= self._next_report:
            self._next_report = self.seconds + REPORT_EVERY
            try:
                self.listener(self.seconds)
            except KeyboardInterrupt:
                self.interrupt()

    @contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """Let Ctrl-C end the budget, since an exception could strike in the middle of a move. A second one raises."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def interrupt(*_: object) -> None:
            self.interrupt()
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
