"""Setting JAX up for a command, before it first touches a device."""

import gc
import logging
import os
import shutil
import sys
from contextlib import suppress
from importlib.metadata import entry_points
from importlib.util import find_spec

import jax

from unionjax.agents.programs.jax_settings import keep_compiled_programs, suggest
from unionjax.evaluation.playing.workers import cores

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""At Python's own 700, a third of the time that tracing takes goes to looking for garbage."""


def prepare(cpu_devices: int = 1, waits: bool = False, processes: int = 1) -> None:
    """Set JAX up for a command, leaving every setting that the user has chosen as it is.

    Args:
        cpu_devices: How many to split a CPU into. Several use its cores better than XLA's own threads do.
        waits: The command waits for each small step, and so gains nothing from handing it to another thread.
        processes: How many train together.
    """
    _quiet_orbax()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    suggest("jax_cpu_enable_async_dispatch", not waits, unset=True)
    # Only process 0 writes the cache. With one on each machine, the others would wait for it to compile with them.
    if processes == 1:
        keep_compiled_programs()
    if cpu_devices > 1 and "device_count" not in os.environ.get("XLA_FLAGS", ""):
        with suppress(RuntimeError):  # called from a program that has already used its devices
            is_split = suggest("jax_num_cpu_devices", cpu_devices, unset=-1)
            # No core is left over for splitting one operation between threads. A GPU's compiler reads this too.
            if is_split and cpu_devices == cores() and _has_only_the_cpu():
                os.environ.setdefault("PJRT_NPROC", "1")


def _has_only_the_cpu() -> bool:
    """Asking JAX for its devices would start them, after which no setting counts."""
    if platforms := jax.config.values["jax_platforms"]:
        return platforms == "cpu"
    return not (entry_points(group="jax_plugins") or find_spec("jax_plugins") or find_spec("libtpu"))


def _quiet_orbax() -> None:
    """When a checkpoint fails, orbax raises once. But it also logs a traceback for each array, and the reads or writes
    that are still under way end later on an event loop that it has closed.
    """
    for name in ("absl", "asyncio", "concurrent.futures"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    report = sys.unraisablehook

    def report_others(event: "sys.UnraisableHookArgs") -> None:
        if str(event.exc_value) != "Event loop is closed":
            report(event)

    sys.unraisablehook = report_others


def describe() -> str:
    """A line that names the devices in use, and another if a GPU is left unused."""
    devices = jax.devices()
    if devices[0].platform != "cpu":
        return f"Device: {len(devices)} x {devices[0].device_kind}"
    advice = '\nAn NVIDIA GPU is present but unused. To use it: pip install -e ".[cuda12]"'
    return f"Device: CPU, {cores()} core{'s' * (cores() > 1)}{advice * bool(shutil.which('nvidia-smi'))}"
