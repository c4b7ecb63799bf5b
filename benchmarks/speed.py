"""unionjax beside its peers: `python -m benchmarks.speed`.

Each measurement runs in a process of its own, with an empty compilation cache, so that its compilation time and
peak memory are its own. The peers are not dependencies: `pip install jumanji sb3-contrib`.
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec

import tyro

from benchmarks.commits import ROOT, run_in
from unionjax.cli.eval.tables import markdown

Figures = dict[str, float]
PEERS = {"jumanji": "jumanji", "maskable_ppo": "sb3_contrib"}
GPU_TESTS = ("tests/networks", "tests/env/test_reference.py", "tests/agents/test_learning.py")
BLOCKS = {"jumanji": (16, 64, 256, 4096), "environment": (64, 4096)}
"""How many episodes a device runs at a time. Each side is credited with its best."""
DETAILS: dict[str, Figures] = {}


@cache
def measure(name: str, *arguments: int) -> Figures:
    """Call a function of `benchmarks.workloads`."""
    if name in PEERS and not find_spec(PEERS[name]):
        raise LookupError(f"{PEERS[name]} is not installed")
    print(f"measuring {name}{arguments or ''}", file=sys.stderr)
    output = run_in(ROOT, "-m", "benchmarks.workloads", name, *arguments)
    figures = DETAILS[" ".join([name, *map(str, arguments)])] = json.loads(output.splitlines()[-1])
    return figures


def seconds(*arguments: str, cache_folder: str) -> float:
    began = time.perf_counter()
    run_in(ROOT, *arguments, cache=cache_folder)
    return time.perf_counter() - began


def four_epochs() -> list[str]:
    ours, peer = measure("training", 4)["per_second"], measure("maskable_ppo")["per_second"]
    return ["Training, four epochs", f"{ours:,.0f} steps/s", f"MaskablePPO: {peer:,.0f} steps/s", f"{ours / peer:.0f}x"]


def arithmetic() -> list[str]:
    ours, peak = measure("training", 1), measure("matrix_product")["per_second"]
    rate = ours["per_second"] * ours["flops_per_step"]
    figure = f"{ours['per_second']:,.0f} steps/s, {rate / 1e9:.0f} GFLOP/s"
    return ["Training, default settings", figure, f"Matrix product: {peak / 1e9:.0f} GFLOP/s", f"{rate / peak:.0%}"]


def environment() -> list[str]:
    peer, ours = (max(measure(name, block)["per_second"] for block in blocks) for name, blocks in BLOCKS.items())
    return [
        "Environment, 4,096 episodes",
        f"{ours:,.0f} steps/s",
        f"Jumanji JobShop-v0: {peer:,.0f} steps/s",
        f"1/{peer / ours:.0f}",
    ]


def episode(workload: str, how: str) -> list[str]:
    ours = measure(workload, 1)["episode_seconds"]
    return [f"One Transformer episode, {how}", f"{ours:.2f} s", "The study: 0.72 s", f"{ours / 0.72:.2f}x"]


def horizon(workload: str, how: str) -> list[str]:
    short, long = (1e6 / measure(workload, scale)["per_second"] for scale in (1, 10))
    return [f"One decision at 10x the size, {how}", f"{long:.0f} µs", f"At 1x: {short:.0f} µs", f"{long / short:.2f}x"]


def history() -> list[str]:
    short, long = (1e6 / measure("history", length)["per_second"] for length in (128, 1280))
    return [
        "Gradient per step, sequences of 1,280",
        f"{long:.0f} µs",
        f"Of 128: {short:.0f} µs",
        f"{long / short:.2f}x",
    ]


def tool(figure: str, name: str) -> list[str]:
    ours, step = 1e6 * measure("tools")[figure], 1e6 / measure("tools")["per_second"]
    return [name, f"{ours:.1f} µs", f"`step`: {step:.1f} µs", f"{ours / step:.2f}x"]


def start_up() -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        helping = max(seconds(script, "--help", cache_folder=folder) for script in ("train.py", "eval.py"))
        first, second = (seconds("eval.py", "--episodes", "1", cache_folder=folder) for _ in range(2))
    return [
        f"A second eval.py (--help: {helping:.2f} s)",
        f"{second:.1f} s",
        f"The first: {first:.1f} s",
        f"{second / first:.2f}x",
    ]


ROWS: dict[str, Callable[[], list[str]]] = {
    "four-epochs": four_epochs,
    "arithmetic": arithmetic,
    "environment": environment,
    "episode": partial(episode, "compiled_episode", "in one jit"),
    "stepped-episode": partial(episode, "stepped_episode", "as in eval.py"),
    "horizon": partial(horizon, "compiled_episode", "in one jit"),
    "stepped-horizon": partial(horizon, "stepped_episode", "as in eval.py"),
    "history": history,
    "auto-reset": partial(tool, "auto_reset_seconds", "`auto_reset_step`"),
    "frame-tensor": partial(tool, "frame_seconds", "`occupancy_tensor` of the request's days"),
    "month-tensor": partial(tool, "month_seconds", "`occupancy_tensor` of the month"),
    "start-up": start_up,
}


@dataclass(frozen=True)
class Options:
    """Time unionjax beside its peers."""

    rows: tuple[str, ...] = tuple(ROWS)
    gpu: bool = False
    """Instead, run the tests that depend on the device, and time the environment and training alone."""


def main(options: Options) -> None:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, jax {version('jax')}\n")
    if options.gpu:
        if not measure("matrix_product")["on_gpu"]:
            sys.exit('JAX sees no GPU. Install its support with: pip install -e ".[cuda12]"')
        subprocess.run([sys.executable, "-m", "pytest", "-q", *GPU_TESTS], check=True)
        for workload in (("environment", 4096), ("training", 1), ("training", 4)):
            measure(*workload)
    else:
        rows = []
        for name in options.rows:
            try:
                rows.append(ROWS[name]())
            except LookupError as missing:
                print(f"skipped {name}: {missing}", file=sys.stderr)
        print(markdown(["Work", "unionjax", "Peer or limit", "Ratio"], rows), end="\n\n")
    details = [
        [
            name,
            f"{figures['per_second']:,.0f}",
            f"{figures['compile_seconds']:.1f}",
            f"{figures['peak_bytes'] / 1e9:.1f}",
        ]
        for name, figures in DETAILS.items()
    ]
    print(markdown(["Measurement", "Per second", "Compilation (s)", "Peak memory (GB)"], details))


if __name__ == "__main__":
    main(tyro.cli(Options))
