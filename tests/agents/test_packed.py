import chex
import jax
import numpy as np

from unionjax.agents.programs.packed import Packed

TREE = {
    "flags": np.array([[True, False], [False, True], [True, True]]),
    "scalars": np.array([-0.0, 1e-42, np.inf], np.float32),
    "bits": np.full((3, 2, 2), 2**32 - 1, np.uint32),
    "table": np.arange(3 * 500, dtype=np.int32).reshape(3, 500),
}


def test_small_arrays_share_one_buffer_and_come_back_exactly_on_the_host_and_in_jit():
    packed = jax.jit(Packed.of)(TREE)
    assert [leaf.shape for leaf in jax.tree.leaves(packed)] == [(3, 7), (3, 500)]
    for tree in (packed.unpack(), jax.jit(Packed.unpack)(packed)):
        chex.assert_trees_all_equal_shapes_and_dtypes(tree, TREE)
        assert all(np.asarray(tree[name]).tobytes() == array.tobytes() for name, array in TREE.items())
