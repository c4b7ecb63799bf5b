"""Today's speed beside that of an earlier commit, in one run: `python -m benchmarks.release [--rows NAME...]`.

Each measurement is a process of its own with an empty compilation cache. It uses only what both commits offer users.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import tyro

from benchmarks.commits import ROOT, exported, run_in
from unionjax.cli.eval.tables import markdown

Figures = dict[str, float]
"""By what was measured, with its unit."""
TRAINING_STEPS = 330_000


def workload(name: str, *arguments: object, tree: Path) -> Figures:
    """A function of release_workloads.py."""
    output = run_in(tree, Path(__file__).with_name("release_workloads.py"), name, *arguments)
    return json.loads(output.splitlines()[-1])


def training(tree: Path) -> Figures:
    """train.py at its default sizes. The rate is the median over the last half of a short run."""
    sizes = "--num-envs", 64, "--rollout", 128, "--total-steps", TRAINING_STEPS
    with TemporaryDirectory() as scratch:
        log, began = Path(scratch, "run", "metrics.jsonl"), time.time()
        first_checkpoint = Path(scratch, "run", "run.json")
        run_in(tree, "train.py", *sizes, "--out", log.parent, "--checkpoint-seconds", 10**6)
        lines = [line for line in map(json.loads, log.read_text().splitlines()) if line["steps_per_second"]]
        whole, claimed = time.time() - began, first_checkpoint.stat().st_mtime - began
    steps = [0, *(line["steps"] for line in lines)]
    in_chunks = sum(
        (line["steps"] - before) / line["steps_per_second"] for before, line in zip(steps, lines, strict=False)
    )
    rate = statistics.median(line["steps_per_second"] for line in lines[len(lines) // 2 :])
    return {"train.py (steps/s)": rate, "train.py, all but its updates and imports (s)": whole - claimed - in_chunks}


def evaluation(tree: Path) -> Figures:
    """eval.py as it comes."""
    with TemporaryDirectory() as scratch:
        results, began = Path(scratch, "results.json"), time.perf_counter()
        run_in(tree, "eval.py", "--density", 1000, "--json", results)
        seconds, rows = time.perf_counter() - began, json.loads(results.read_text())
    (default,) = (row for row in rows if row["agent"] == "transformer-ppo")
    return {
        "eval.py --density 1000 (s)": seconds,
        "Its episodes for each agent": default["episodes"],
        "One episode of the Transformer, as it times it (s)": default["metrics"]["episode_seconds"]["mean"],
    }


ROWS: dict[str, Callable[..., Figures]] = {
    "step-64": partial(workload, "scan", 64),
    "step-4096": partial(workload, "scan", 4096),
    "training": training,
    "evaluation": evaluation,
    "long-window": partial(workload, "long_window"),
}


def _medians(runs: tuple[Figures, ...]) -> Figures:
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def main(commit: str = "1662f23", rows: tuple[str, ...] = tuple(ROWS), repeats: int = 1) -> None:
    """Print each figure for both, and their ratio. With repeats the two take turns, and each figure is a median."""
    table = []
    with exported(commit) as earlier:
        for row in rows:
            turns = [(ROWS[row](tree=earlier), ROWS[row](tree=ROOT)) for _ in range(repeats)]
            old, new = map(_medians, zip(*turns, strict=True))
            for name in new:
                table.append([name, f"{old[name]:,.4g}", f"{new[name]:,.4g}", f"{new[name] / old[name]:.2f}"])
                print(*table[-1], sep=" | ", file=sys.stderr)
    print(markdown(["Work", commit, "Now", "Ratio"], table))


if __name__ == "__main__":
    tyro.cli(main)
