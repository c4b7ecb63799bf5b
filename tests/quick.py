"""Compiling without optimising, which is four times as fast. Tests of tiny programs spend their time there."""

from contextlib import contextmanager
from functools import cache
from unittest import mock

import jax
from jax._src import compiler

OPTIONS = {
    "xla_backend_optimization_level": 0,
    "xla_cpu_use_fusion_emitters": False,
    "xla_llvm_disable_expensive_passes": True,
}


@cache
def _is_known(name):
    """XLA's options come and go between releases."""
    try:
        jax.jit(lambda: 0, compiler_options={name: OPTIONS[name]}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


@contextmanager
def quick_compilation():
    """`XLA_FLAGS` would do the same, but only for a whole process."""
    get_options = compiler.get_compile_options

    def quick_options(*arguments, env_options_overrides=None, **others):
        overrides = env_options_overrides or {name: value for name, value in OPTIONS.items() if _is_known(name)}
        return get_options(*arguments, env_options_overrides=overrides, **others)

    with mock.patch.object(compiler, "get_compile_options", quick_options):
        yield
