"""Running a function of one episode as a single kernel on a CPU.

A step is hundreds of operations on tiny arrays. A GPU does best to run each on all episodes at once, which is what
`vmap` gives. On a CPU most of the time would go to starting those operations, and to branches that few episodes take.
So there the whole function is compiled as one kernel, which takes the episodes in turn.
"""

import dataclasses
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.scheduling_groups import xla_metadata_call

from unionjax.env.batching.platforms import by_platform
from unionjax.problem.records import RowOf, fusion_barrier, take

Function = TypeVar("Function", bound=Callable[..., Any])


def one_kernel(function: Function) -> Function:
    """The same function. On a CPU it is one kernel, in which `lax.cond` stays a branch even under `vmap`.

    It must not scatter, sort, multiply matrices, or reduce thousands of floats but by `pairwise_sum`. XLA leaves those
    to libraries that such a kernel cannot call. It reads the fields that are declared `LARGE` only through `take`, and
    returns none of them.
    """
    traced_once = jax.jit(function)

    @jax.custom_batching.custom_vmap
    def run(*arguments: Any) -> Any:
        return lax.platform_dependent(*arguments, cpu=_fused(traced_once), default=traced_once)

    @run.def_vmap
    def run_batch(size: int, batched: list[Any], *arguments: Any) -> tuple[Any, Any]:
        def in_turn(*arguments: Any) -> Any:
            def for_episode(episode: Array) -> Any:
                return function(*(_of_episode(episode, *pair) for pair in zip(arguments, batched, strict=True)))

            return lax.map(for_episode, jnp.arange(size))

        axes = jax.tree.map(lambda is_batched: 0 if is_batched else None, tuple(batched))
        with jax.enable_x64(False):
            at_once = jax.vmap(traced_once, axes, axis_size=size)
            results = by_platform(*arguments, cpu=_fused(in_turn), default=at_once)
        return results, jax.tree.map(lambda _: True, results)

    return wraps(function)(lambda *arguments: run(*arguments))  # type: ignore[return-value]


def for_each(function: Callable[[Array, Any], Any], items: Array, shared: Any) -> Any:
    """`vmap` over the items, within `one_kernel`. A CPU takes them in turn, so that `lax.cond` stays a branch.

    Every traced value that the function reads besides its item must be in `shared`.
    """

    def in_turn(items: Array, shared: Any) -> Any:
        return lax.map(lambda item: function(item, shared), items)

    return by_platform(items, shared, cpu=in_turn, default=jax.vmap(function, (0, None)))


def pairwise_sum(terms: Array) -> Array:
    """The sum along the last axis, as additions of halves. So it can be of any size, and needs no kernel of its own."""
    terms = fusion_barrier(terms)
    while (count := terms.shape[-1]) > 1:
        terms = jnp.pad(terms, [(0, 0)] * (terms.ndim - 1) + [(0, count % 2)]) if count % 2 else terms
        terms = jnp.add(*jnp.split(terms, 2, -1))
    return fusion_barrier(terms[..., 0])


def sums(*counts: Array) -> tuple[Array, ...]:
    """The sum of each array of whole numbers along its last axis. Taken together, they are one pass."""
    terms = list(jnp.broadcast_arrays(*(count.astype(jnp.int32) for count in counts)))

    def add(left: list[Array], right: list[Array]) -> list[Array]:
        return list(map(jnp.add, left, right))

    return tuple(lax.reduce(terms, [np.int32(0)] * len(terms), add, (terms[0].ndim - 1,)))


def _fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """XLA marks its own small loops like this. A compiler that ignored the mark would give the same results."""
    call = xla_metadata_call(
        lambda *arguments: (function(*arguments), arguments), xla_cpu_small_call="true", inlineable="false"
    )

    def fused(*arguments: Any) -> Any:
        # XLA aborts on such a kernel if its simplifications leave an argument unused. So the kernel also returns
        # them all, and its results are tied to those, or JAX would drop them again. The first barrier keeps XLA
        # from replacing an argument by its value where that is a constant, which would leave it unused too.
        results, returned = call(*lax.optimization_barrier(arguments))
        tie = lax.optimization_barrier((jnp.int32(0), returned))[0]
        return jax.tree.map(lambda result: lax.optimization_barrier((result, tie))[0], results)

    return fused


def _of_episode(episode: Array, node: Any, batched: Any) -> Any:
    """One episode's part of an argument. A large field is not copied, but read where it lies."""
    if not dataclasses.is_dataclass(node) or isinstance(node, type):
        return jax.tree.map(lambda leaf, is_batched: take(leaf, episode) if is_batched else leaf, node, batched)
    parts = {}
    for field in dataclasses.fields(node):
        part, part_batched = getattr(node, field.name), getattr(batched, field.name)
        if field.metadata.get("large"):
            parts[field.name] = RowOf(part, episode) if part_batched else part
        elif field.metadata.get("pytree_node", True):
            parts[field.name] = _of_episode(episode, part, part_batched)
    return dataclasses.replace(node, **parts)
