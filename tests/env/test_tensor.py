import numpy as np

from tests.env.episodes import first_legal, play
from tests.env.problems import LONG, at, in_office, meeting
from unionjax.env import occupancy_tensor
from unionjax.problem.spec import HIGH, LOW


def test_the_tensor_holds_the_items_in_use_the_activity_and_its_weight():
    spec = in_office(
        meeting("talk", 2, between=(9, 11), priority=LOW, venue=("hall",), setup=30, needs=(("beamer", 2),)),
        meeting("call", 2, between=(10, 12), priority=HIGH, venue=None, needs=(("beamer", 1), ("clerk2", 1))),
        meeting("too big", attendees=500, needs=(("piano", 1),)),
    )
    params, legend = LONG.build(spec)
    tensor = np.asarray(occupancy_tensor(play(params, first_legal)[1]))

    talk, call = map(legend.activities.index, ("talk", "call"))
    expected = np.broadcast_to([0, -1, 0], tensor.shape).copy()
    for name, start, end, cell in [
        *((venue, 8.5, 11, (1, talk, 1)) for venue in ("hall", "left", "right")),
        ("beamer", 9, 10, (2, talk, 1)),
        ("beamer", 10, 11, (3, call, 4)),
        ("beamer", 11, 12, (1, call, 4)),
        ("clerk2", 10, 12, (1, call, 4)),
    ]:
        expected[legend.axis.slot(at(0, start)) : legend.axis.slot(at(0, end)), legend.resources.index(name)] = cell
    np.testing.assert_array_equal(tensor, expected)
