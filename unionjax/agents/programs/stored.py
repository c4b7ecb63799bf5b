"""Keeping a program between runs, so that a later run neither traces nor compiles it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import jax
from jax import export

from unionjax.agents.programs.jax_settings import keep_compiled_programs
from unionjax.files.atomic import write_files

MOST_PROGRAMS = 32
_PACKAGE = Path(__file__).parents[2]
_loaded: dict[Path, Callable[..., Any]] = {}


def run_stored(name: str, make: Callable[[], Callable[[Any], Any]], argument: Any, sources: Iterable[Path] = ()) -> Any:
    """`make()(argument)`, where `make` is called only if no run has stored that program for arguments of these shapes.

    JAX's own cache finds a program by its traced form, and tracing the environment takes several seconds.

    Args:
        name: With the package's files and the files in the `sources` folders, it must determine the function.
    """
    leaves, structure = jax.tree.flatten(argument)
    shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
    files = [_package_stamp(), *map(_stamp, sources)]
    key = repr((name, files, structure, shapes, jax.__version__, jax.default_backend()))
    path = keep_compiled_programs() / f"{sha256(key.encode()).hexdigest()}.exported"
    if path not in _loaded:
        if not path.exists():
            function = make()
            of_leaves = jax.jit(lambda *leaves: function(jax.tree.unflatten(structure, leaves)))
            content = bytes(export.export(of_leaves)(*shapes).serialize())
            with suppress(OSError):  # without a cache it is only slower
                path.parent.mkdir(parents=True, exist_ok=True)
                write_files({path: content})
                _drop_oldest(path.parent)
        else:
            content = path.read_bytes()
        _loaded[path] = jax.jit(export.deserialize(bytearray(content)).call)
    return _loaded[path](*leaves)


def _drop_oldest(folder: Path) -> None:
    """JAX bounds only its own files in the cache."""
    for path in sorted(folder.glob("*.exported"), key=lambda path: path.stat().st_mtime)[:-MOST_PROGRAMS]:
        path.unlink()


def _stamp(folder: Path) -> list[tuple[str, int, int]]:
    """Something that changes whenever a file in the folder does."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return [(str(path), status.st_size, status.st_mtime_ns) for path in files for status in [path.stat()]]


@cache
def _package_stamp() -> list[list[tuple[str, int, int]]]:
    return [_stamp(_PACKAGE / layer) for layer in ("problem", "env", "networks", "agents")]
