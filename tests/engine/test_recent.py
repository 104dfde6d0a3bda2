from inktween import Options
from inktween.recent import Recent


def computed(sizes):
    """Which of these results, asked for in turn, were not remembered."""
    recent, fresh = Recent(10, lambda size: size), []
    for size in sizes:
        assert recent.get(size, Options(), lambda size=size: fresh.append(size) or size) == size
    return fresh


def test_small_results_stay_while_they_fit_and_the_longest_unused_goes_first():
    assert computed([1, 2, 3, 4, 1, 2, 3, 4]) == [1, 2, 3, 4]
    assert computed([2, 3, 4, 2, 1, 5, 2, 1, 3]) == [2, 3, 4, 1, 5, 3]


def test_the_last_two_stay_however_large():
    assert computed([1, 20, 30, 20, 30, 1]) == [1, 20, 30, 1]
