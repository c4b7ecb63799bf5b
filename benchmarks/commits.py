"""Running this commit's code, or an earlier one's, in a process of its own."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent


@contextmanager
def exported(commit: str) -> Iterator[Path]:
    """A temporary folder with the files of that commit."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def run_in(tree: Path, *arguments: object, cache: str | None = None) -> str:
    """What Python prints with these arguments, given the package in `tree`. The compilation cache starts empty."""
    with TemporaryDirectory() as empty:
        environment = os.environ | {"PYTHONPATH": str(tree), "JAX_COMPILATION_CACHE_DIR": cache or empty}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tree, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
