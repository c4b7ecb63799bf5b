"""Where an agent would put the requests that a schedule has not answered yet."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from unionjax.agents.agent import Agent
from unionjax.agents.programs.jax_settings import keep_compiled_programs
from unionjax.agents.programs.stored import run_stored
from unionjax.agents.registry import AGENTS, load_agent
from unionjax.env import ACTIONS, DECLINE, Params, State, step
from unionjax.env.engine import jit32
from unionjax.env.start import begin
from unionjax.env.state import BOOKED
from unionjax.problem.announced import Bookings
from unionjax.problem.arrays import Problem
from unionjax.problem.encode import encode
from unionjax.problem.padding import SHARED
from unionjax.problem.spec import ProblemSpec


def propose(agent: str | Path, spec: ProblemSpec, schedule: Bookings, now: int) -> dict[str, tuple[int, str]]:
    """A start and a venue for each request that has a free place when its turn comes. No booking is moved.

    Args:
        agent: A name or a training's folder, as for `load_agent`.
    """
    keep_compiled_programs()
    problem, legend = encode(spec, schedule, now, SHARED)
    folders = [] if agent in AGENTS else [Path(agent).resolve()]
    places = run_stored(f"propose {agent!r}", lambda: partial(_places, load_agent(agent)), problem, folders)
    booked, starts, venues = jax.device_get(places)
    return {
        name: (legend.axis.minute(int(starts[row])), legend.resources[venues[row]])
        for row, name in enumerate(legend.activities)
        if booked[row] and name not in schedule
    }


@jit32
def _places(agent: Agent, problem: Problem) -> tuple[Array, Array, Array]:
    """[N] each, once the agent has answered every request: whether it is booked, its start and its venue."""
    params, declines = Params(problem), jnp.arange(ACTIONS) == DECLINE

    def turn(carry: tuple[State, Any, Array, Array]) -> tuple[State, Any, Array, Array]:
        state, memory, action, key = carry
        key, own_key = jax.random.split(key)
        observation, state, *_ = step(key, state, action, params)
        has_free_place = observation.action_mask[0]
        mask = jnp.where(has_free_place, observation.action_mask & ~declines, declines)
        memory, action, _ = agent.act(own_key, memory, observation.replace(action_mask=mask))
        return state, memory, jnp.where(has_free_place, action, DECLINE).astype(jnp.int32), key

    start = begin(problem, params.weights), agent.initial_memory(), jnp.int32(DECLINE), jax.random.key(0)
    bookings = lax.while_loop(lambda carry: ~carry[0].done, turn, start)[0].bookings[:]
    return bookings.status == BOOKED, bookings.start, bookings.venue
