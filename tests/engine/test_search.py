"""The nearest-point search, against comparing every pair."""

import numpy as np
import pytest
from inktween.search import Tree
from scipy.spatial.distance import cdist


@pytest.mark.parametrize("seed", range(12))
def test_the_nearest_points_are_found_among_repeated_and_lined_up_ones(seed):
    random = np.random.default_rng(seed)
    size, axes = random.choice([1, 2, 17, 900]), random.integers(1, 5)
    points = random.uniform(0, 720, (size, axes)).round(-random.integers(4))
    places = np.vstack([points, random.uniform(-2000, 2000, (50, axes))])
    every = cdist(places, points)
    distances, found = Tree(points).several(places, 6)
    assert distances == pytest.approx(np.sort(every)[:, :6], abs=1e-3)
    assert distances == pytest.approx(np.take_along_axis(every, found, 1), abs=1e-3)
    assert all(len(set(row)) == min(size, 6) for row in found)


def test_nothing_is_infinitely_far_away():
    assert np.isinf(Tree(np.empty((0, 2))).nearest(np.ones((3, 2)))[0]).all()
    assert Tree(np.ones((3, 2))).nearest(np.empty((0, 2)))[1].shape == (0,)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_place_that_has_no_distance_is_refused(value):
    with pytest.raises(ValueError, match="finite"):
        Tree(np.ones((3, 2))).nearest(np.array([[0, value]]))


def test_a_place_beyond_single_precision_still_finds_points():
    """The inverse of a map that flattens a drawing gives such places."""
    distances, found = Tree(np.eye(2)).several(np.array([[1e25, -1e60]]), 2)
    assert sorted(found[0]) == [0, 1] and np.isfinite(distances).all()
