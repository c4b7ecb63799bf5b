import pytest

from unionjax.errors import InputError
from unionjax.files.cells import minutes, whole_number


@pytest.mark.parametrize(
    "text", ["90", "90.0", "90,0", "1:30", "01:30:00", "1:29:59.995", "1h30", "1H 30m", "1.5 hours", "1,5h", "90 min"]
)
def test_durations_in_every_usual_form(text):
    assert minutes(text) == 90


def test_durations_of_days():
    assert [minutes(text) for text in ("2 days", "48:00", "1d 2h")] == [2880, 2880, 1560]


@pytest.mark.parametrize("text", ["1.5", "1.30", "-30", "1:75", "about 60", "NaN", "0.5 min"])
def test_what_is_not_whole_minutes_is_refused(text):
    with pytest.raises(InputError, match="90, 1:30 or 1h30"):
        minutes(text)


@pytest.mark.parametrize("text", ["1200", "1,200", "1.200", "1 200", "1\u202f200", "1200.00", "1.2E+03", "１２００"])
def test_whole_numbers_in_every_usual_form(text):
    assert whole_number(text) == 1200


def test_a_point_that_may_be_decimal_or_thousands_is_refused():
    with pytest.raises(InputError, match="could be 1 or 1000"):
        whole_number("1.000")
