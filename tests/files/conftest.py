from textwrap import dedent

import pytest

from unionjax.errors import InputError
from unionjax.files.problem import read_problem

RESOURCES = """
    id,kind,group,capacity,quantity,features,open
    Room 1,venue,,20,,screen,Mon-Fri 08:00-18:00
    Hall,venue,,200,,,
    treasurer,staff,,,,,
    tutor,staff,Education,,,,
    projector,equipment,,,3,,
"""


@pytest.fixture
def read(tmp_path):
    """Read a problem from the text of its tables."""

    def read(activities="id,duration,earliest,latest", resources=RESOURCES, **others):
        for name, text in {"activities": activities, "resources": resources, **others}.items():
            (tmp_path / f"{name}.csv").write_bytes(dedent(text).lstrip("\n").encode())
        return read_problem(tmp_path)

    return read


@pytest.fixture
def refusal(read):
    """The message with which those tables are refused."""

    def refusal(*tables, **named):
        with pytest.raises(InputError) as caught:
            read(*tables, **named)
        return str(caught.value)

    return refusal
