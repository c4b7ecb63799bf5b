"""The state that a training starts or goes on from, also when an earlier version of unionjax began it."""

import math
import re
from typing import Any

import jax
import numpy as np

from unionjax.agents import checkpoint
from unionjax.agents.checkpoint import Checkpoint
from unionjax.agents.run.compile import state_shapes
from unionjax.agents.train.algorithm import CRITIC_PARTS
from unionjax.agents.train.trainer import Trainer, TrainState
from unionjax.env import VERSION
from unionjax.env.observation import FEATURE_NAMES
from unionjax.errors import InputError
from unionjax.networks.network import Variables

_KEPT = {"counters": "counters", "learner": "learner", "progress": "counters", "model": "learner"}
"""The parts of the state that outlive the episodes, from their names in formats 3 and 2 to today's."""
_MOMENT = re.compile(r"learner\.optimiser\.inner_states\.(actor|critic)\..*\.(mu|nu)")
_WEIGHTS = "learner.variables."


def first_state(trainer: Trainer, seed: int, variables: Variables | None, saved: Checkpoint | None) -> TrainState:
    """The saved state, or a new one from the seed and any weights to start from.

    A state that was saved under another environment keeps its counters, weights, optimiser and target network. Its
    episodes and its replay buffer start afresh.
    """
    if saved and _has_todays_episodes(saved, shapes := state_shapes(trainer)):
        return checkpoint.load_training(saved, shapes)
    fresh = jax.jit(trainer.start, out_shardings=trainer.shardings)(jax.random.key(seed), variables)
    return fresh if saved is None else _migrated(saved, fresh)


def _has_todays_episodes(saved: Checkpoint, shapes: TrainState) -> bool:
    return (
        saved.versions["environment"] == VERSION
        and saved.features == {field: list(names) for field, names in FEATURE_NAMES.items()}
        and checkpoint.training_shapes(saved).keys() == checkpoint.by_path(shapes).keys()
    )


def _migrated(saved: Checkpoint, fresh: TrainState) -> TrainState:
    stored = _kept_arrays(saved)

    def carried_over(name: str, leaf: jax.Array) -> jax.Array:
        if name.partition(".")[0] not in _KEPT:
            return leaf
        if _MOMENT.fullmatch(name):
            array = _moment(name, stored, saved.features)
        else:
            array = checkpoint.for_today(name, stored[name], saved.features)
        return jax.device_put(array.astype(leaf.dtype).reshape(leaf.shape), leaf.sharding)

    try:
        leaves = [carried_over(name, leaf) for name, leaf in checkpoint.by_path(fresh).items()]
    except (KeyError, ValueError) as error:
        raise InputError(f"cannot resume from {saved.path}: it does not fit this network ({error})") from error
    return jax.tree.unflatten(jax.tree.structure(fresh), leaves)


def _kept_arrays(saved: Checkpoint) -> dict[str, np.ndarray]:
    """Under today's names."""
    shapes = {name: shape for name, shape in checkpoint.training_shapes(saved).items() if name.split(".")[0] in _KEPT}
    arrays = {}
    for name, array in checkpoint.load_training(saved, shapes).items():
        part, _, rest = name.partition(".")
        arrays[f"{_KEPT[part]}.{rest}"] = np.asarray(array)
    return arrays


def _moment(name: str, stored: dict[str, np.ndarray], features: dict[str, Any]) -> np.ndarray:
    """One of Adam's moments of the actor or the critic, as one vector, with zeros for new features.

    Format 2 has an array for each layer. Format 3 joins them, in the order of their paths.
    """
    is_critic = ".critic." in name
    paths = sorted(path.removeprefix(_WEIGHTS).split(".") for path in stored if path.startswith(_WEIGHTS))
    layers = [".".join(path) for path in paths if (path[1] in CRITIC_PARTS) == is_critic]
    shapes = [stored[_WEIGHTS + layer].shape for layer in layers]
    if name in stored:
        pieces = np.split(stored[name], np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    else:
        pieces = [stored[f"{name}.{layer}"] for layer in layers]
    return np.concatenate(
        [
            checkpoint.for_today(layer, piece.reshape(shape), features).ravel()
            for layer, piece, shape in zip(layers, pieces, shapes, strict=True)
        ]
    )
