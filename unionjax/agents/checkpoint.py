"""Checkpoints: `FOLDER/checkpoints/UPDATES/`, written by orbax and renamed into place when whole.

Each holds a JSON `manifest`, the `weights`, and (unless it is only for evaluation) the rest of the `training` state.
They are arrays and JSON, so loading runs no code from the file.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax.traverse_util import flatten_dict, unflatten_dict

from unionjax.agents.config import Run
from unionjax.env.observation import FEATURE_NAMES
from unionjax.errors import InputError
from unionjax.networks.network import Variables

FORMAT = 1
KEPT = 2


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: Run
    steps: int
    updates: int
    variables: Variables


def _manager(folder: Path, *, writes: bool) -> ocp.CheckpointManager:
    options = ocp.CheckpointManagerOptions(
        max_to_keep=KEPT,
        enable_async_checkpointing=False,
        create=writes,
        read_only=not writes,
        cleanup_tmp_directories=writes,
    )
    return ocp.CheckpointManager((folder / "checkpoints").resolve(), options=options)


def save(folder: Path, run: Run, steps: int, updates: int, variables: Variables, training: Any = None) -> None:
    weights = flatten_dict(jax.device_get(variables), sep=".")
    manifest = {"format": FORMAT, "steps": steps, "features": FEATURE_NAMES, "digest": _digest(weights), **asdict(run)}
    items = {"manifest": ocp.args.JsonSave(manifest), "weights": ocp.args.StandardSave(weights)}
    if training is not None:
        items["training"] = ocp.args.StandardSave(_by_path(training))
    with _manager(folder, writes=True) as manager:
        manager.save(updates, args=ocp.args.Composite(**items))


def latest(folder: Path) -> Path | None:
    """A checkpoint whose save was cut short still has its temporary name, and is passed over."""
    whole = [path for path in (folder / "checkpoints").glob("*") if path.name.isdigit()]
    return max(whole, key=lambda path: int(path.name), default=None)


def load(folder: Path) -> Checkpoint:
    """The latest checkpoint of a training's folder, with float32 weights for today's features."""
    path = folder if (folder / "manifest").is_dir() and folder.name.isdigit() else latest(folder)
    if path is None:
        raise InputError(f"no checkpoint in {folder}: give the folder that a training wrote with --out")
    with _readable(path):
        manifest = ocp.Checkpointer(ocp.JsonCheckpointHandler()).restore(path.resolve() / "manifest")
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{path} is in checkpoint format {manifest['format']}, but this unionjax reads up to {FORMAT}; upgrade it"
            )
        weights = ocp.Checkpointer(ocp.StandardCheckpointHandler()).restore(path.resolve() / "weights")
        if _digest(weights) != manifest["digest"]:
            raise ValueError("its weights do not match their digest")
        weights = {
            name: _for_today(name, np.asarray(array, np.float32), manifest["features"])
            for name, array in weights.items()
        }
        run = Run.from_json(manifest)
        return Checkpoint(path, run, manifest["steps"], int(path.name), unflatten_dict(weights, sep="."))


def load_training(checkpoint: Checkpoint, like: Any) -> Any:
    """The training state, in the shapes and on the devices of `like`."""
    with _readable(checkpoint.path):
        handler, target = ocp.StandardCheckpointHandler(), ocp.args.StandardRestore(_by_path(like))
        restored = ocp.Checkpointer(handler).restore(checkpoint.path.resolve() / "training", args=target)
    return jax.tree.unflatten(jax.tree.structure(like), [restored[name] for name in _by_path(like)])


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # orbax and tensorstore raise many kinds, the plain one included
        raise InputError(
            f"the checkpoint {path} is damaged: {str(error).splitlines()[0][:200] if str(error) else type(error).__name__}"
        ) from error


def _by_path(tree: Any) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _digest(weights: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(
        b"".join(name.encode() + np.asarray(weights[name]).tobytes() for name in sorted(weights))
    ).hexdigest()


def _for_today(name: str, array: np.ndarray, stored: dict[str, list[str]]) -> np.ndarray:
    """A layer named `from_FIELD` reads that field of the observation. A feature added since gets weights of zero."""
    for field, features in FEATURE_NAMES.items():
        if name.endswith(f".from_{field}.kernel"):
            rows = dict(zip(stored[field], array, strict=True))
            return np.stack([rows.get(feature, np.zeros_like(array[0])) for feature in features])
    return array
