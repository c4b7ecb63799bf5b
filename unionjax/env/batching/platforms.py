"""Choosing code by the platform, without tracing an accelerator's unless the program is compiled for one."""

from collections.abc import Callable
from typing import Any

import jax
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import mlir

Flat = Callable[..., list[Array]]

_deferred = Primitive("deferred")
_deferred.multiple_results = True
_deferred.def_impl(lambda *leaves, function, types: function(*leaves))
_deferred.def_abstract_eval(lambda *_, function, types: types)
mlir.register_lowering(_deferred, lambda context, *leaves, function, types: mlir.lower_fun(function)(context, *leaves))


def by_platform(*arguments: Any, cpu: Callable[..., Any], default: Callable[..., Any]) -> Any:
    """`lax.platform_dependent`, but `default` is traced only when it is lowered. So it must close over no tracer.

    Tracing a batch of steps for an accelerator takes longer than tracing it for a CPU.
    """
    on_cpu = jax.jit(cpu)
    traced, (leaves, structure) = on_cpu.trace(*arguments), jax.tree.flatten(arguments)

    def flat(*leaves: Array) -> list[Array]:
        with jax.enable_x64(False):
            return jax.tree.leaves(default(*jax.tree.unflatten(structure, leaves)))

    def elsewhere(*_: Any) -> Any:
        results = _defer(flat, tuple(traced.jaxpr.out_avals))(*leaves)
        return jax.tree.unflatten(jax.tree.structure(traced.out_info), results)

    return lax.platform_dependent(*arguments, cpu=on_cpu, default=elsewhere)


def _defer(function: Flat, types: tuple[Any, ...]) -> Flat:
    """The same function, whose results have these types. Only lowering, `vmap` or `jvp` traces it."""
    batchable = jax.custom_batching.custom_vmap(lambda *leaves: _deferred.bind(*leaves, function=function, types=types))

    @batchable.def_vmap
    def run_batch(size: int, batched: list[bool], *leaves: Array) -> tuple[list[Array], list[bool]]:
        axes = tuple(0 if is_batched else None for is_batched in batched)
        return jax.vmap(function, axes, axis_size=size)(*leaves), [True] * len(types)

    differentiable = jax.custom_jvp(lambda *leaves: batchable(*leaves))

    @differentiable.defjvp
    def derivative(leaves: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[list[Array], list[Array]]:
        results, linear = jax.linearize(function, *leaves)
        return results, linear(*tangents)

    return differentiable
