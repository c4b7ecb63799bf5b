"""One measurement, printed as JSON: `python -m benchmarks.workloads NAME [INTEGER...]`."""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict
from jax import Array
from jax.sharding import PartitionSpec

from unionjax.cli import device

Figures = dict[str, float]
EPISODES = 4096


def timed(
    function: Callable[..., Any],
    carry: Any,
    work: Callable[[Any], float],
    repeats: int = 3,
    average: Callable[[list[float]], float] = statistics.median,
) -> tuple[Figures, Any]:
    """The rate of `carry, summary = function(carry)`. `work` counts what was done, from the second result."""
    began = time.perf_counter()
    compiled = jax.jit(function, donate_argnums=0).lower(carry).compile()
    figures, rates = {"compile_seconds": time.perf_counter() - began}, []
    for _ in range(1 + repeats):
        began = time.perf_counter()
        carry, summary = jax.block_until_ready(compiled(carry))
        rates.append(work(summary) / (time.perf_counter() - began))
    return figures | {"per_second": average(rates[1:])}, carry


def matrix_product() -> Figures:
    """Floating-point operations, at the best of two sizes."""

    def rate(size: int) -> Figures:
        return timed(lambda x: (x @ x, ()), jnp.full((size, size), 1 / size), lambda _: 2 * size**3, repeats=15)[0]

    return max(rate(1024), rate(2048), key=lambda figures: figures["per_second"])


def _simulate(reset: Callable[[Array], Any], step: Callable[[Any, Any], Any], block: int) -> Figures:
    """Both environments go through here, for 200 steps at a time. The observation is carried, so all of it is made.

    Each takes the first legal action, which costs next to nothing to choose. A device runs `block` episodes at a
    time, since on a CPU a smaller working set can be faster.
    """
    device.prepare(cpu_devices=device.cores())
    mesh, spread = jax.sharding.Mesh(jax.devices(), "episodes"), PartitionSpec("episodes")
    block = min(block, EPISODES // jax.device_count())

    def on_blocks(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        each = partial(jax.lax.map, function)
        return jax.shard_map(each, mesh=mesh, in_specs=spread, out_specs=spread, check_vma=False)

    keys = jax.random.split(jax.random.key(7), (EPISODES // block, block))
    run = on_blocks(lambda carry: jax.lax.scan(lambda carry, _: jax.vmap(step)(*carry), carry, length=200))
    return timed(run, jax.jit(on_blocks(jax.vmap(reset)))(keys), lambda counts: int(counts.sum()), repeats=2)[0]


def environment(block: int) -> Figures:
    """Decisions. Idle steps take time and are not counted."""
    from unionjax import env

    def params() -> env.Params:
        with jax.ensure_compile_time_eval():
            return env.make_params()

    def step(observation: Any, state: Any) -> tuple[Any, Array]:
        return env.step(jax.random.key(0), state, observation.action_mask.argmax(), params())[:2], observation.live

    return _simulate(lambda key: env.reset(key, params()), step, block)


def tools() -> Figures:
    """Seconds for one of 64 episodes: of a step, with and without auto-reset, and of the calendar as a tensor.

    Plain steps are timed over one episode, and auto-reset over several. The tensors are made half-way through.
    """
    from unionjax import env

    params, key, steps = env.make_params(), jax.random.key(7), 1100
    start = jax.jit(lambda: jax.vmap(env.reset, (0, None))(jax.random.split(key, 64), params))

    def play(step: Callable[..., Any], length: int, carry: Any) -> tuple[Any, Array]:
        def turn(carry: Any, key: Array) -> tuple[Any, Array]:
            actions, keys = carry[0].action_mask.argmax(-1), jax.random.split(key, 64)
            return jax.vmap(step, (0, 0, 0, None))(keys, carry[1], actions, params)[:2], carry[0].live.sum()

        return jax.lax.scan(turn, carry, jax.random.split(key, length))

    def tensor_seconds(tensor: Callable[[Any], Array]) -> float:
        return 1 / timed(lambda state: (state, jax.vmap(tensor)(state)), half_way()[1], len, 15)[0]["per_second"]

    def of_frame(state: Any) -> Array:
        return env.occupancy_tensor(state, state.offer.frame, state.problem.grid.frame_days)

    half_way = jax.jit(lambda: play(env.step, steps // 2, start())[0])
    plain = timed(
        partial(play, env.step, steps // 10), start(), lambda live: int(live.sum()), 9, statistics.harmonic_mean
    )[0]
    resetting = timed(partial(play, env.auto_reset_step, steps), start(), lambda live: int(live.sum()), 7)[0]
    return plain | {
        "auto_reset_seconds": 1 / resetting["per_second"],
        "frame_seconds": tensor_seconds(of_frame),
        "month_seconds": tensor_seconds(env.occupancy_tensor),
    }


def jumanji(block: int) -> Figures:
    """Every step counts, also those after an episode has ended."""
    import jumanji

    job_shop = jumanji.make("JobShop-v0")

    def seen(state: Any, timestep: Any) -> tuple[Any, Any]:
        return timestep.observation, state

    def step(observation: Any, state: Any) -> tuple[Any, Array]:
        return seen(*job_shop.step(state, observation.action_mask.argmax(-1))), jnp.bool_(True)

    return _simulate(lambda key: seen(*job_shop.reset(jax.random.key_data(key))), step, block)


def training(epochs: int) -> Figures:
    """Decisions, at the default sizes, in chunks as train.py runs them. No update is cut short by the KL threshold."""
    device.prepare(cpu_devices=np.gcd(device.cores(), 8).item())
    from unionjax.agents.config import Config, Settings
    from unionjax.agents.train import Trainer

    trainer = Trainer(Config(epochs=epochs, settings=Settings(max_kl=np.inf)))

    def advance(state: Any) -> tuple[Any, Array]:
        after, _ = trainer.advance(state, trainer.config.settings)
        return after, after.counters.steps - state.counters.steps

    state = jax.jit(trainer.start, out_shardings=trainer.shardings)(jax.random.key(7))
    figures, state = timed(advance, state, int, repeats=5)
    return figures | {"flops_per_step": _useful_flops(trainer, state)}


def _useful_flops(trainer: Any, state: Any) -> float:
    """Of the matrix products of one live step: acting once, and learning, which costs three times as much."""
    situation, encoder = state.actors.situation, trainer.network.encoder
    live = np.asarray(situation.observation.live)
    legal, days = np.asarray(situation.observation.action_mask)[live].sum(-1).mean(), situation.outlook.shape[1]
    policy, critic = 2 * encoder.layers * encoder.window * encoder.width, 0
    for path, array in flatten_dict(state.learner.variables["params"]).items():
        if path[-1] == "kernel" and path[0] == "critic":
            critic += days * array.size
        elif path[-1] == "kernel":
            policy += array.size * (legal if "scorer" in path else 1)
    epochs = trainer.config.epochs
    return 2 * float(policy * (1 + 3 * epochs) + critic * (1 + 3 * epochs / trainer.config.critic_stride))


def stepped_episode(scale: int) -> Figures:
    """Decisions of the shipped Transformer in single episodes, as eval.py times them."""
    device.prepare(waits=True)
    from unionjax import evaluate
    from unionjax.env import Organisation, make_params

    params, began = make_params(density=1000 * scale, organisation=Organisation(weeks=4 * scale)), time.perf_counter()
    result = evaluate(params=params, episodes=3 if scale > 1 else 10, seed=7, robustness=False)
    return {
        "compile_seconds": time.perf_counter() - began - sum(result["episode_seconds"].values),
        "per_second": 1 / statistics.median(result["decision_seconds"].values),
        "episode_seconds": statistics.median(result["episode_seconds"].values),
    }


def compiled_episode(scale: int) -> Figures:
    """Decisions of the shipped Transformer in single episodes, each generated and played inside one jit."""
    from unionjax import env, load_agent

    agent, params = load_agent(), env.make_params(density=1000 * scale, organisation=env.Organisation(weeks=4 * scale))

    def decide(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        key, memory, observation, state, decisions = carry
        memory, action, _ = agent.act(key, memory, observation)
        return key, memory, *env.step(key, state, action, params)[:2], decisions + observation.live

    def play(key: Array) -> tuple[Array, Array]:
        start = key, agent.initial_memory(), *env.reset(key, params), 0
        return jax.random.fold_in(key, 0), jax.lax.while_loop(lambda carry: ~carry[3].done, decide, start)[-1]

    decisions: list[int] = []
    figures = timed(play, jax.random.key(7), lambda count: decisions.append(int(count)) or int(count), repeats=5)[0]
    return figures | {"episode_seconds": statistics.median(decisions) / figures["per_second"]}


def history(length: int) -> Figures:
    """Steps through the Transformer's gradient: 1,280 at a time, in sequences of this length."""
    from unionjax.env.observation.observe import blank_observation
    from unionjax.networks.transformer import Transformer

    encoder, key, sequences = Transformer(), jax.random.key(7), 1280 // length
    seen = jax.tree.map(lambda x: jnp.zeros((length, *x.shape), x.dtype), blank_observation())
    one = encoder.initial_memory(), seen.replace(token=jax.random.normal(key, seen.token.shape))
    variables, batch = (
        encoder.init(key, *one, method="sequence"),
        jax.tree.map(lambda x: jnp.stack([x] * sequences), one),
    )

    def loss(variables: Any, batch: Any) -> Array:
        return jax.vmap(lambda inputs: encoder.bind(variables).sequence(*inputs))(batch)[..., 0].sum()

    return timed(lambda carry: (carry, jax.grad(loss)(*carry)), (variables, batch), lambda _: 1280, repeats=15)[0]


def maskable_ppo() -> Figures:
    from benchmarks.maskable_ppo import steps_per_second

    return steps_per_second()


if __name__ == "__main__":
    figures = globals()[sys.argv[1]](*map(int, sys.argv[2:]))
    on_host = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak = (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use", on_host)
    print(json.dumps(figures | {"peak_bytes": peak, "on_gpu": jax.default_backend() == "gpu"}))
