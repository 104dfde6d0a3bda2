import numpy as np
import pytest
from engine.figures import character, distance, ellipse, farthest, turned
from inktween.lines import Lines
from inktween.raster.keys import separate
from inktween.raster.pixels import blurred, components, premultiplied
from inktween.raster.ribbon import Ribbon
from inktween.raster.skeleton import thin
from inktween.raster.sparse import in_strips
from inktween.raster.trace import centre_lines
from raster.pictures import BLACK, WHITE, ink, inside, laid, leaf, on_white, stored
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components


def traced(cover):
    return centre_lines(cover > 0.45, cover)


@pytest.mark.parametrize("width", [1.5, 3, 7])
@pytest.mark.parametrize("seed", range(2))
def test_centre_lines_are_sub_pixel(seed, width):
    lines = character(seed)
    assert distance(traced(ink(lines, width, 720)).split(), lines) < 0.12 + 0.02 * width


@pytest.mark.parametrize("width", [2, 6])
@pytest.mark.parametrize("angle", [0.9, 1.2, 1.57])
def test_crossing_lines_run_through(angle, width):
    bar = np.array([[-200.0, 0], [200, 0]])
    cross = [turned(bar, 0.2) + 360, turned(bar, 0.2 + angle) + 360]
    lines = traced(ink(cross, width, 720)).split()
    assert len(lines) == 2
    assert all(min(farthest([line], [bar]) for line in lines) < width for bar in cross)


def test_a_stem_ends_on_the_line_that_it_meets():
    tee = [np.array([[100.0, 200], [600, 260]]), np.array([[350.0, 230], [300, 600]])]
    stem, bar = sorted(traced(ink(tee, 5, 720)).split(), key=lambda line: np.ptp(line[:, 0]))
    assert np.abs(bar[:, None] - stem[[0, -1]]).sum(axis=2).min() < 1e-6


def test_a_ring_is_closed_and_a_dot_is_kept():
    dot, ring = sorted(
        traced(ink([ellipse((300, 300), 90), np.array([[600.0, 600]])], 4)).split(), key=len
    )
    assert np.allclose(ring[0], ring[-1])
    assert np.abs(dot - 300).max() < 1.5


@pytest.mark.parametrize("seed", range(20))
def test_branches_walk_every_link_of_a_skeleton_once(seed):
    rng = np.random.default_rng(seed)
    mask = blurred(rng.random((40, 50)), rng.uniform(0.3, 2)) > 0.5
    pixels, branches = thin(mask)
    walks = np.split(branches.visits, branches.offsets[1:-1])
    links = np.sort(np.concatenate([np.column_stack([w[:-1], w[1:]]) for w in walks]), axis=1)
    assert len(np.unique(links, axis=0)) == len(links)
    assert np.abs(pixels[links[:, 0]] - pixels[links[:, 1]]).max() == 1
    graph = coo_matrix((np.ones(len(links)), links.T), (len(pixels),) * 2)
    assert connected_components(graph)[0] == components(mask)[0] - 1
    inner = np.concatenate([walk[1:-1] for walk in walks])
    assert (np.bincount(links.ravel())[inner] == 2).all()
    assert set(branches.visits) == set(range(len(pixels)))


@pytest.mark.parametrize("width", [2, 4, 9])
def test_widths_are_measured(width):
    cover = ink([ellipse((360, 360), (250, 150), 200)], width, 720)
    assert Ribbon.of(cover, traced(cover), 20).widths == pytest.approx(width, rel=0.15)


def test_a_solid_gives_its_edge():
    (key,) = separate([on_white(inside(leaf(0)))[..., None]]).keys
    assert not key.inked.any()
    assert distance(key.lines.split(), [leaf(0) / 2]) < 0.4


def test_layers_give_the_picture_back():
    picture = laid(inside(leaf(0)), (240, 90, 40), np.float64(WHITE))
    picture = stored(laid(ink([leaf(0), *character(1)], 3), BLACK, picture))
    window, _, (key,) = separate([picture])
    base = premultiplied(window.of(key.blank)) + key.flats
    rebuilt = base * (1 - key.ink[..., None]) + key.colors
    assert np.abs(rebuilt - premultiplied(window.of(picture))).max() < 0.015
    assert base.max(axis=2).min() > 0.4, "no black is left among the flats"


@pytest.mark.parametrize("turn", [0, np.pi / 2, 0.7, 2.9])
def test_a_strip_has_exactly_the_pixels_of_its_rectangle(turn):
    start, heading = np.complex64([12.3 + 8.6j]), np.complex64([np.exp(1j * turn)])
    ((_, pixels, _),) = in_strips(start, heading, np.float32([20]), np.float32([4.2]), (25, 30))
    y, x = np.indices((25, 30))
    local = (x + 1j * y - start) / heading
    inside = (np.abs(local.real - 10) <= 10.01) & (np.abs(local.imag) <= 4.2)
    assert pixels.tolist() == np.flatnonzero(inside).tolist()


def test_ink_keeps_its_weight_on_a_stretched_line():
    line = Lines.of([np.array([[20.0, 50], [80, 50]])]).subdivided(3)[0]
    cover = ink([2 * line.points], 4)
    stretched = (line.points - (20, 50)) @ [[2, 2], [0, 1]] + (100, 100)
    moved = Ribbon.of(cover, line, 10).laid(stretched, np.ones(len(stretched)))
    assert np.abs(moved.image(cover.shape) - ink([2 * stretched], 4)).sum() < 0.12 * moved.ink.sum()
