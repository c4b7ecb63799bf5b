"""The sizes that a config leaves open."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.agents.child import advised
from unionjax.agents.config import FINE_TUNING, PAPER, Config
from unionjax.agents.sizes import ENOUGH_UPDATES, resolve_defaults, updates
from unionjax.cli.train import _cpu_devices
from unionjax.errors import InputError

CPU = SimpleNamespace(platform="cpu")
H100 = SimpleNamespace(platform="gpu", compute_capability="9.0")


def sizes(config, *devices):
    resolved = resolve_defaults(config, devices)
    return resolved.num_envs, resolved.rollout, resolved.minibatch, resolved.total_steps


def test_the_defaults():
    assert sizes(Config(), CPU) == sizes(Config(), CPU, CPU) == (64, 128, 1024, 3_000_000)
    assert sizes(Config(), H100) == (4096, 64, 8192, 200_000_000)


@pytest.mark.parametrize("devices", [[CPU], [CPU] * 8, [H100], [H100] * 3, [H100] * 8], ids=len)
@pytest.mark.parametrize(
    "config",
    [
        FINE_TUNING,
        *(Config(total_steps=steps) for steps in (60_000, 200_000, 5_000_000, 40_000_000, 10**9)),
        *(Config(num_envs=episodes) for episodes in (24, 6144, 98304)),
        Config(rollout=1024),
        Config(num_envs=240, total_steps=2_000_000),
    ],
)
def test_a_run_makes_some_hundreds_of_updates_and_keeps_what_was_given(config, devices):
    resolved = resolve_defaults(config, devices)
    assert updates(resolved) >= ENOUGH_UPDATES
    for name in ("num_envs", "rollout", "total_steps"):
        assert getattr(config, name) in (None, getattr(resolved, name))


def test_many_episodes_on_a_cpu_get_short_rollouts_and_then_a_larger_budget():
    assert sizes(Config(num_envs=512), CPU) == (512, 32, 1024, 200 * 512 * 32)
    assert sizes(Config(num_envs=4096), CPU) == (4096, 32, 4096, 200 * 4096 * 32)


def test_the_studys_sizes_stay():
    assert sizes(PAPER, CPU) == sizes(PAPER, H100) == (8, 100, 200, 500_000)


@pytest.mark.parametrize("devices", [1, 2, 3, 8])
@pytest.mark.parametrize("num_envs", [None, 1, 7, 24, 100])
@pytest.mark.parametrize("minibatch", [None, 1, 50, 60, 10_000])
def test_sizes_divide_or_the_message_names_some_that_do(devices, num_envs, minibatch):
    config = Config(num_envs=num_envs, rollout=10, minibatch=minibatch)
    for _ in ("episodes", "minibatch"):
        try:
            resolve_defaults(config, [CPU] * devices)
        except InputError as error:
            config = replace(config, **advised(error))
    resolved = resolve_defaults(config, [CPU] * devices)
    assert resolved.minibatch % (devices * 10) == resolved.num_envs * 10 % resolved.minibatch == 0
    assert resolve_defaults(resolved, [H100] * devices) == resolved


@pytest.mark.parametrize("cores", [1, 2, 6, 12, 64])
@pytest.mark.parametrize("num_envs", [None, 1, 12, 100, 4096])
@pytest.mark.parametrize("total_steps", [None, 1000, 1_000_000])
def test_a_resumed_training_has_as_many_cpu_devices_as_it_began_with(cores, num_envs, total_steps):
    config = Config(num_envs=num_envs, total_steps=total_steps)
    devices = _cpu_devices(config, cores)
    assert _cpu_devices(resolve_defaults(config, [CPU] * devices), cores) == devices


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        (CPU, "float32"),
        (H100, "bfloat16"),
        (SimpleNamespace(platform="gpu", compute_capability="12.0"), "bfloat16"),
        (SimpleNamespace(platform="gpu", compute_capability="7.5"), "float32"),
        (SimpleNamespace(platform="tpu"), "bfloat16"),
    ],
)
def test_bfloat16_is_chosen_only_where_the_device_has_it(device, precision):
    assert resolve_defaults(Config(), [device]).precision == precision
