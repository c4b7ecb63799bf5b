"""A batch of pytrees in few buffers. A call from Python pays for each array that goes in or out, however small."""

import math
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

Tree = TypeVar("Tree")
_MOST_CELLS = 128
"""In a row of a small array. Larger ones keep their own buffers, in which they can be updated in place."""


class Packed(struct.PyTreeNode, Generic[Tree]):
    """Arrays of bools and 32-bit numbers that share their first axis."""

    small: Array  # int32 [rows, cells]
    large: tuple[Array, ...]
    structure: Any = struct.field(pytree_node=False)
    layout: tuple[tuple[tuple[int, ...], np.dtype] | None, ...] = struct.field(pytree_node=False)  # None if large

    @classmethod
    def of(cls, tree: Tree) -> "Packed[Tree]":
        """The tree's arrays, with the small ones side by side."""
        leaves, structure = jax.tree.flatten(tree)
        rows = ((leaf.shape[1:], leaf.dtype) for leaf in leaves)
        layout = tuple((shape, dtype) if math.prod(shape) <= _MOST_CELLS else None for shape, dtype in rows)
        small = [_cells(leaf) for leaf, is_small in zip(leaves, layout, strict=True) if is_small]
        large = tuple(leaf for leaf, is_small in zip(leaves, layout, strict=True) if not is_small)
        return cls(jnp.concatenate(small, 1), large, structure, layout)

    def unpack(self) -> Tree:
        """The tree again. Outside `jit` its small arrays are copies on the host, which takes one transfer."""
        small = self.small if isinstance(self.small, jax.core.Tracer) else np.array(self.small)
        leaves, large, offset = list[Any](), iter(self.large), 0
        for column in self.layout:
            if column is None:
                leaves.append(next(large))
                continue
            shape, dtype = column
            end = offset + math.prod(shape)
            cells, offset = small[..., offset:end].reshape(small.shape[:-1] + shape), end
            leaves.append(cells != 0 if dtype == np.bool_ else cells.view(dtype))
        return jax.tree.unflatten(self.structure, leaves)


def _cells(array: Array) -> Array:
    return (array.astype(jnp.int32) if array.dtype == np.bool_ else array.view(jnp.int32)).reshape(len(array), -1)
