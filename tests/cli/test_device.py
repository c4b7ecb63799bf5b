"""How the commands set JAX up."""

import os
from types import SimpleNamespace

import pytest

from unionjax.agents.programs import jax_settings
from unionjax.cli import device

JAX_DEFAULTS = {
    "jax_cpu_enable_async_dispatch": True,
    "jax_persistent_cache_min_compile_time_secs": 1.0,
    "jax_compilation_cache_dir": None,
    "jax_compilation_cache_max_size": -1,
    "jax_num_cpu_devices": -1,
    "jax_platforms": None,
}


@pytest.fixture
def settings(monkeypatch):
    """Those of a process that has just started, on two cores with no accelerator's plugin."""
    values = dict(JAX_DEFAULTS)
    fake = SimpleNamespace(config=SimpleNamespace(values=values, update=values.__setitem__))
    monkeypatch.setattr(device, "jax", fake)
    monkeypatch.setattr(jax_settings, "jax", fake)
    monkeypatch.setattr(device, "cores", lambda: 2)
    monkeypatch.setattr(device, "entry_points", lambda group: [])
    monkeypatch.setattr(device, "find_spec", lambda name: None)
    monkeypatch.setattr(os, "environ", {"HOME": "/home/user"})
    return values


def test_a_cpu_is_split_and_the_cache_is_bounded(settings):
    device.prepare(cpu_devices=2)
    assert (settings["jax_num_cpu_devices"], os.environ["PJRT_NPROC"]) == (2, "1")
    assert "unionjax" in settings["jax_compilation_cache_dir"]
    assert settings["jax_compilation_cache_max_size"] == jax_settings.CACHE_BYTES


@pytest.mark.parametrize(("platforms", "threads"), [(None, None), ("cuda,cpu", None), ("cpu", "1")])
def test_a_gpus_compiler_keeps_its_threads(settings, monkeypatch, platforms, threads):
    monkeypatch.setattr(device, "entry_points", lambda group: ["xla_cuda12"])
    settings["jax_platforms"] = platforms
    device.prepare(cpu_devices=2)
    assert os.environ.get("PJRT_NPROC") == threads


def test_settings_from_the_environment_stay_even_where_they_are_jaxs_defaults(settings):
    os.environ |= {name.upper(): str(value) for name, value in JAX_DEFAULTS.items()}
    device.prepare(cpu_devices=2, waits=True)
    assert settings == JAX_DEFAULTS
    assert "PJRT_NPROC" not in os.environ


def test_settings_that_a_program_has_made_stay(settings):
    chosen = {"jax_compilation_cache_dir": "mine", "jax_num_cpu_devices": 1, "jax_cpu_enable_async_dispatch": False}
    settings |= chosen
    device.prepare(cpu_devices=2)
    assert chosen.items() <= settings.items()
    assert settings["jax_compilation_cache_max_size"] == -1  # nothing is evicted from the user's own folder


def test_several_machines_keep_no_cache_of_their_own(settings):
    device.prepare(processes=2)
    assert settings["jax_compilation_cache_dir"] is None
