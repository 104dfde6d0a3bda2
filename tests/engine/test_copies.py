"""Which strokes of a duplicated key are recognised, and as whose copies."""

import numpy as np
import pytest
from figures import ellipse
from inktween import copies
from inktween.lines import Lines

pytestmark = pytest.mark.parametrize("seed", range(4))


def hatching(rng, count):
    """Trembling strokes of one point count."""
    slant = np.linspace((0, 0), (30, 40), 14)
    return [slant + rng.uniform(100, 600, 2) + rng.normal(0, 0.4, (14, 2)) for _ in range(count)]


def sculpted(lines):
    return [line + 25 * np.sin(line[:, ::-1] / 120) for line in lines]


def paired(first, last):
    keys = Lines.of(first), Lines.of(last)
    marks = [np.ones(len(key.points)) for key in keys]
    pairs = copies.copied_points(keys, marks, [np.ones(len(own), bool) for own in (first, last)])
    return keys[0].points[pairs[:, 0]], keys[1].points[pairs[:, 1]]


def test_a_stroke_erased_and_another_drawn_displace_no_copy(seed):
    rng = np.random.default_rng(seed)
    first = hatching(rng, 80)
    starts, ends = paired(first, sculpted(first[1:]) + hatching(rng, 1))
    right = np.isclose(sculpted([starts])[0], ends).all(axis=1)
    assert right.sum() == 79 * 14 and (~right).sum() <= 14


@pytest.mark.parametrize("small", [False, True])
def test_copies_are_found_reordered_reversed_and_begun_elsewhere(seed, small, monkeypatch):
    if small:
        monkeypatch.setattr(copies, "TABLE", 100)
        monkeypatch.setattr(copies, "AT_ONCE", 100)
    rng = np.random.default_rng(seed)
    ring = ellipse((300, 300), 80, 30)[:-1] + rng.normal(0, 1, (29, 2))
    first = [*hatching(rng, 60), np.vstack([ring, ring[:1]])]
    last = sculpted([*first[:-1], np.vstack([ring[7:], ring[:8]])])
    last = [last[index][:: rng.choice([1, -1])] for index in rng.permutation(len(last))]
    starts, ends = paired(first, last)
    assert len(starts) == sum(map(len, first))
    np.testing.assert_allclose(sculpted([starts])[0], ends)


def test_strokes_drawn_afresh_are_no_copies(seed):
    rng = np.random.default_rng(seed)
    assert not len(paired(hatching(rng, 80), hatching(rng, 80))[0])
