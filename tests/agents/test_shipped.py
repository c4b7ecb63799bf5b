"""The weights that come with the package still do what the docs say of them."""

import numpy as np
import pytest
from flax import struct

from unionjax import evaluate
from unionjax.agents.registry import DEFAULT_AGENT, ready_agents
from unionjax.env import make_params

pytestmark = pytest.mark.usefixtures("quick_compilation")


class Thinned(struct.PyTreeNode):
    """A tenth of each episode, in the same shapes, which spares a compilation."""

    source: object

    def draw(self, key):
        problem = self.source.draw(key)
        return problem.keep(np.arange(len(problem.activities)) % 10 == 0)


def mean(agent, metric, params):
    return evaluate(agent, params, episodes=3, seed=3, timed=False, robustness=False)[metric].mean


def test_the_default_agent_beats_best_fit_and_loses_a_third_less_than_greedy():
    losses = {agent: mean(agent, "loss", make_params()) for agent in (DEFAULT_AGENT, "best-fit", "greedy")}
    assert losses[DEFAULT_AGENT] < losses["best-fit"]
    assert losses[DEFAULT_AGENT] < 2 / 3 * losses["greedy"]


def test_with_plenty_of_room_no_agent_leaves_more_unplaced_than_greedy():
    params = make_params()
    sparse = params.replace(source=Thinned(params.source))
    rates = {agent: mean(agent, "unplaced_rate", sparse) for agent in ready_agents() if agent != "random"}
    assert max(rates.values()) <= rates["greedy"] < 0.02
