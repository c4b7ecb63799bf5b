"""Each operation on a batch of rows, against the same on sets of slots."""

import random
from itertools import groupby

import jax
import numpy as np
import pytest

from unionjax.problem import bits

WORDS = 4
SLOTS = range(WORDS * bits.WORD)
_dice = random.Random(0)


def _runs(longest):
    """Alternating runs of set and clear slots."""
    flags = [flag for _ in SLOTS for flag in [_dice.random() < 0.6] * _dice.randint(1, longest)]
    return {slot for slot in SLOTS if flags[slot]}


SETS = [
    set(),
    set(SLOTS),
    *({slot} for slot in (0, 31, 32, 127)),
    *(_runs(n) for n in (1, 3, 10, 40) for _ in range(60)),
]
UNLINKED = [{slot for slot in slots if 0 < slot % bits.WORD < 31} for slots in SETS]
PLACES = np.array([_dice.choice((_dice.randrange(-40, 170), 32 * _dice.randrange(-1, 6))) for _ in SETS])


def rows(sets):
    return np.stack([bits.from_spans(((slot, slot + 1) for slot in slots), WORDS) for slots in sets])


def as_sets(array):
    numbers = (sum(int(word) << (32 * w) for w, word in enumerate(row)) for row in np.asarray(array))
    return [{slot for slot in SLOTS if number >> slot & 1} for number in numbers]


def run(function, *arrays, **static):
    return np.asarray(jax.jit(lambda *arrays: function(*arrays, **static))(*arrays))


def test_from_spans_clips_to_the_row():
    assert as_sets([bits.from_spans([(-5, 2), (30, 34), (9, 7), (126, 400)], WORDS)]) == [
        {0, 1, 30, 31, 32, 33, 126, 127}
    ]
    assert [bits.words_for(slots) for slots in (0, 1, 32, 33)] == [1, 1, 1, 2]


def test_pack_and_unpack():
    flags = np.array([[slot in slots for slot in SLOTS] for slots in SETS])
    assert np.array_equal(run(bits.unpack, rows(SETS)), flags)
    assert as_sets(run(bits.pack, flags[:, :100])) == [slots & set(range(100)) for slots in SETS]


def test_span():
    expected = [set(range(start, end)) & set(SLOTS) for start, end in zip(PLACES, PLACES[::-1], strict=True)]
    assert as_sets(run(bits.span, PLACES, PLACES[::-1], words=WORDS)) == expected


def test_count_any_set_union_and_intersection():
    assert run(bits.count, rows(SETS)).tolist() == list(map(len, SETS))
    assert run(bits.any_set, rows(SETS)).tolist() == list(map(bool, SETS))
    pairs = np.stack([rows(SETS), rows(SETS[::-1])])
    assert as_sets(run(bits.union, pairs, axis=0)) == list(map(set.union, SETS, SETS[::-1]))
    assert as_sets(run(bits.intersection, pairs, axis=0)) == list(map(set.intersection, SETS, SETS[::-1]))


@pytest.mark.parametrize(
    ("function", "plain"),
    [
        (bits.is_set, lambda slots, place: place in slots),
        (bits.first_from, lambda slots, place: min((slot for slot in slots if slot >= place), default=bits.FAR)),
        (bits.last_before, lambda slots, place: max((slot for slot in slots if slot < place), default=-bits.FAR)),
    ],
)
def test_searches(function, plain):
    assert run(function, rows(SETS), PLACES).tolist() == list(map(plain, SETS, PLACES))


def test_nearest_takes_the_earlier_of_two_and_is_far_away_in_an_empty_row():
    empty, *found = run(bits.nearest, rows(SETS), PLACES).tolist()
    assert abs(empty) == bits.FAR
    assert found == list(
        map(lambda slots, place: min(sorted(slots), key=lambda s: abs(s - place)), SETS[1:], PLACES[1:])
    )


def test_columns():
    assert run(bits.columns, rows(SETS), np.array(SLOTS)).tolist() == [[slot in s for s in SETS] for slot in SLOTS]


@pytest.mark.parametrize("linked", [True, False])
def test_delay(linked):
    """Unlinked words lose what leaves them."""
    delays = PLACES - 64 if linked else PLACES // 2 - 32
    expected = [
        {slot + by for slot in slots if slot + by in SLOTS and (linked or (slot + by) // 32 == slot // 32)}
        for slots, by in zip(SETS, delays.tolist(), strict=True)
    ]
    assert as_sets(run(bits.delay, rows(SETS), delays, linked=linked)) == expected


@pytest.mark.parametrize(("linked", "sets"), [(True, SETS), (False, UNLINKED)])
def test_free_starts(linked, sets):
    lengths = np.array([1, 2, 3, 5, 8, 16, 17, 30, 31, 32, 33, 47, 64, 65, 128, 129])
    found = run(bits.free_starts, np.stack([rows(sets)] * len(lengths)), lengths[:, None], linked=linked)
    for length, starts in zip(lengths, found, strict=True):
        assert as_sets(starts) == [{s for s in slots if slots.issuperset(range(s, s + length))} for slots in sets]


def test_longest_run_stays_within_a_word_and_counts_up_to_31():
    def plain(slots):
        runs = groupby(SLOTS, lambda slot: (slot in slots, slot // bits.WORD))
        return max((len(list(run)) for (is_set, _), run in runs if is_set), default=0)

    assert run(bits.longest_run, rows(SETS)).tolist() == [min(plain(slots), 31) for slots in SETS]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 8])
def test_at_least(size):
    needed = np.arange(2 * size + 3)
    groups = [random.Random(n).sample(SETS, size) for n in range(len(needed))]
    expected = [
        {slot for slot in SLOTS if sum(slot in slots for slots in group) >= count}
        for group, count in zip(groups, needed, strict=True)
    ]
    assert as_sets(run(bits.at_least, np.stack(list(map(rows, groups))), needed)) == expected


def test_from_indices_ignores_padding_and_what_is_not_chosen():
    indices, chosen = np.array([[3, -1, 32], [127, 3, 70]]), np.array([[1, 1, 1], [1, 1, 0]], bool)
    assert as_sets([run(bits.from_indices, indices, chosen, words=WORDS)]) == [{3, 32, 127}]
