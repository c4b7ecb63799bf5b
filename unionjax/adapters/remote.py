"""An `EpisodeBatch` in a process of its own. JAX hangs in a forked process, and Gymnasium's `AsyncVectorEnv` forks.

Its workers are daemons, which `multiprocessing` allows no children. So this starts a new interpreter by itself.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from unionjax.adapters.batch import EpisodeBatch


class RemoteBatch:
    """Has the methods of `EpisodeBatch`. Its process ends when it is closed, or when this one does."""

    def __init__(self, size: int, settings: dict[str, Any]) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        with theirs:
            command = [sys.executable, "-m", __name__, str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment)
        self._connection.send((size, settings))

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        self._connection.send((method, arguments))
        return self._connection.recv()

    def close(self) -> None:
        """End the process."""
        self._connection.close()
        self._process.wait()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller answers Ctrl-C
    batch = EpisodeBatch(*connection.recv())
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        connection.send(getattr(batch, method)(*arguments))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
