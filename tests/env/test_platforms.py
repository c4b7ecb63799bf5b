import jax
import jax.numpy as jnp
import pytest
from jax import export

from unionjax.env.batching.platforms import by_platform


def test_the_accelerators_code_is_traced_only_when_it_is_lowered():
    traces = []

    def default(x):
        traces.append(x.shape)
        return {"y": jnp.sin(x)}

    function = jax.jit(lambda x: by_platform(x, cpu=lambda x: {"y": jnp.cos(x)}, default=default))
    assert function(jnp.zeros(()))["y"] == 1
    assert traces == []
    program = export.export(function, platforms=["cuda"])(jnp.zeros(())).mlir_module()
    assert "stablehlo.sine" in program and "stablehlo.cosine" not in program


def test_it_batches_and_differentiates():
    def cube(x):
        return by_platform(x, 3, cpu=jnp.power, default=jnp.power)

    assert jax.jit(jax.vmap(jax.grad(cube)))(jnp.array([1.0, 2.0])).tolist() == pytest.approx([3, 12])
