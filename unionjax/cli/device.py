"""Setting JAX up for a command, before it first touches a device."""

import logging
import os
import shutil
import sys
from contextlib import suppress

import jax
import platformdirs


def prepare(cpu_devices: int = 1, waits: bool = False) -> None:
    """Keep compiled programs between runs. Several CPU devices use the cores better than XLA's own threads do.

    A command that `waits` for each small step gains nothing from handing it to another thread.
    """
    jax.config.update("jax_cpu_enable_async_dispatch", not waits)
    _quiet_orbax()
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("unionjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    is_chosen = jax.config.values["jax_num_cpu_devices"] > 0 or "device_count" in os.environ.get("XLA_FLAGS", "")
    if cpu_devices > 1 and not is_chosen:
        with suppress(RuntimeError):  # called from a program that has already used its devices
            jax.config.update("jax_num_cpu_devices", cpu_devices)
        if cpu_devices == cores():  # no core is left over for splitting one operation between threads
            os.environ.setdefault("PJRT_NPROC", "1")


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
    devices = jax.devices()
    if devices[0].platform != "cpu":
        return f"Device: {len(devices)} x {devices[0].device_kind}"
    advice = '\nAn NVIDIA GPU is present but unused. To use it: pip install -e ".[cuda12]"'
    return f"Device: CPU, {cores()} core{'s' * (cores() > 1)}{advice * bool(shutil.which('nvidia-smi'))}"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
