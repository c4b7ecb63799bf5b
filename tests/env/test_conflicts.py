import numpy as np

from tests.env.problems import in_office, meeting
from unionjax.env import Weights, conflict_weights
from unionjax.problem.encode import encode


def test_conflict_weights_add_the_kinds_of_resource_that_overlapping_requests_share():
    spec = in_office(
        meeting("a", between=(8, 12), venue=("small",), needs=(("tutors", 1), ("piano", 1))),
        meeting("b", between=(9, 12), venue=("east",), needs=(("tutor2", 1), ("piano", 1))),
        meeting("c", between=(10, 13), venue=("foyer",), needs=(("clerks", 1), ("piano", 1))),
        meeting("d", between=(11, 14), venue=None, needs=(("clerk1", 1),)),
        meeting("e", between=(12, 14), venue=None, needs=(("piano", 1),)),
    )
    problem, legend = encode(spec)
    assert legend.activities == list("abcde")
    expected = [[0, 7, 1, 0, 0], [7, 0, 5, 0, 0], [1, 5, 0, 2, 1], [0, 0, 2, 0, 0], [0, 0, 1, 0, 0]]
    np.testing.assert_allclose(
        conflict_weights(problem, problem.activities[:], Weights(sensitivity=(4, 2, 1))), expected
    )
