"""The sizes of a training that its config leaves open, derived from those that it gives and from the devices."""

import math
from collections.abc import Sequence
from dataclasses import replace

import jax

from unionjax.agents.config import Config
from unionjax.errors import InputError

ENOUGH_UPDATES = 200
"""With fewer, the critic has too few rounds to carry a cost back to its cause."""
CPU_STEPS, CPU_ENVS = 3_000_000, 64
ACCELERATOR_STEPS, ACCELERATOR_ENVS = 200_000_000, 4096
FEWEST_ENVS = 8
SHORTEST_ROLLOUT = 32
SMALLEST_MINIBATCH, USUAL_MINIBATCH = 512, 1024
FEWEST_MINIBATCHES, MOST_MINIBATCHES = 8, 32


def resolve_defaults(config: Config, devices: Sequence[jax.Device]) -> Config:
    """Fill in the defaults for these devices, and check that the sizes divide over them.

    To make `ENOUGH_UPDATES`, it first takes fewer episodes, then shorter rollouts, and then a larger budget.
    It never changes a size that is given.
    """
    steps, envs = (CPU_STEPS, CPU_ENVS) if devices[0].platform == "cpu" else (ACCELERATOR_STEPS, ACCELERATOR_ENVS)
    steps_an_update = (config.total_steps or steps) / ENOUGH_UPDATES
    num_envs = config.num_envs or _num_envs(config, envs, steps_an_update, len(devices))
    if num_envs % len(devices):
        next_size = math.ceil(num_envs / len(devices)) * len(devices)
        raise InputError(f"{num_envs} episodes do not divide over {len(devices)} devices; use --num-envs {next_size}")

    rollout = replace(config, num_envs=num_envs).rollout_steps
    if config.rollout is None and config.minibatch is None:
        rollout = min(rollout, max(power_of_two(steps_an_update / num_envs), SHORTEST_ROLLOUT))
    return replace(
        config,
        num_envs=num_envs,
        rollout=rollout,
        total_steps=config.total_steps or max(steps, ENOUGH_UPDATES * num_envs * rollout),
        minibatch=_minibatch(config.minibatch, num_envs, rollout, len(devices)),
        precision=config.precision or ("bfloat16" if _has_bfloat16(devices[0]) else "float32"),
        settings=config.settings.for_agent(config.agent),
    )


def updates(config: Config) -> int:
    """The fewest updates that a resolved config makes. Idle steps are not counted as steps, so it makes a few more."""
    assert config.total_steps and config.num_envs
    return math.ceil(config.total_steps / (config.num_envs * config.rollout_steps))


def power_of_two(at_most: float) -> int:
    """The largest that is no larger, and at least 1."""
    return 2 ** math.floor(math.log2(max(at_most, 1)))


def _num_envs(config: Config, most: int, steps_an_update: float, devices: int) -> int:
    """As many as the budget allows, in whole minibatches if their size is given."""
    rollout = replace(config, num_envs=most).rollout_steps
    if steps_an_update < most * rollout:
        rollout = config.rollout_steps
    wanted = min(most, max(steps_an_update / rollout, FEWEST_ENVS))
    unit = math.lcm(devices, max((config.minibatch or 0) // rollout, 1))
    return unit * power_of_two(wanted / unit)


def _minibatch(given: int | None, num_envs: int, rollout: int, devices: int) -> int:
    """The nearest size that is whole rollouts, as many on each device, and divides the episodes."""
    fitting = [size * rollout for size in range(devices, num_envs + 1, devices) if num_envs % size == 0]
    steps = num_envs * rollout
    usual = min(max(USUAL_MINIBATCH, steps / MOST_MINIBATCHES), steps / FEWEST_MINIBATCHES)
    wanted = given or max(usual, SMALLEST_MINIBATCH)
    minibatch = min(fitting, key=lambda size: max(size / wanted, wanted / size))
    if given not in (None, minibatch):
        raise InputError(
            f"a minibatch must be whole rollouts, and divide over {num_envs} episodes and {devices} devices; "
            f"use --minibatch {minibatch}"
        )
    return minibatch


def _has_bfloat16(device: jax.Device) -> bool:
    """TPUs have it, and so do NVIDIA's cards from compute capability 8 on. Other devices would emulate it slowly."""
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return device.platform == "tpu" or (major.isdecimal() and int(major) >= 8)
