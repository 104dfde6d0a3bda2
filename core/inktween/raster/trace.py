"""Tracing ink to smooth centre lines, and flat colour to its edges."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise

import cv2
import numpy as np

from inktween import limits
from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, as_points, offsets_of
from inktween.raster.along import is_inner, neighbours, relaxed
from inktween.raster.junctions import long_lines
from inktween.raster.paper import tone_of
from inktween.raster.pixels import blurred, eroded, look_up, sample
from inktween.raster.skeleton import thin
from inktween.raster.sparse import complex_of
from inktween.search import Tree
from inktween.thinning import needed_points

EDGE_STEP = 0.13  # The least step in colour, as a share of the key's contrast, that is an edge.
SHORTEST_EDGE = 6  # Pixels.
_ACROSS = np.linspace(-1, 1, 9, dtype=np.float32)


def centre_lines(mask: Mask, strength: Array, step: int = 2) -> Lines:
    """The centre lines of a mask, about `step` pixels a point, on the ridge of `strength`."""
    pixels, branches = thin(mask)
    bits = len(branches.counts)
    limits.check(bits, limits.IMAGE_LINES, "bits of line in a noisy or dithered image")
    if not bits:
        return Lines.of([])
    depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
    x, y = pixels.astype(np.intp).T
    radii = np.minimum(depth[y, x], max(mask.shape))
    visits, offsets = long_lines(pixels, radii, branches)
    if not len(visits):
        return Lines.of([])
    lines = relaxed(Lines(pixels.take(visits, axis=0), offsets), 2)

    is_joint = np.bincount(visits)[visits] > 1
    shifts = _to_ridge(lines, strength, radii[visits] + 0.75) * ~is_joint[:, None]
    rounds = int(np.clip(np.median(radii) ** 2, 1, 12))
    lines = relaxed(Lines(lines.points + shifts, lines.offsets), rounds)
    lines = Lines(_welded(lines, visits, is_joint), lines.offsets)

    rank = np.arange(len(visits)) - lines.offsets[lines.owners]
    kept = (rank % step == 0) | is_joint | ~lines.continues
    return Lines(lines.points[kept], offsets_of(np.bincount(lines.owners[kept])))


def edges(colors: Floats, contrast: float, allowed: Mask) -> Lines:
    """The borders between the flat areas of (H, W, C) colours in -1..1, where `allowed`."""
    levels = blurred(np.clip(colors * (127 / contrast) + 128, 0, 255).astype(np.uint8), 0.7)
    step = 127 * EDGE_STEP * 3  # Sobel's gain on a slightly blurred step is three.
    mask = cv2.Canny(levels, step * 0.6, step, L2gradient=True) > 0
    if allowed.all() and not mask.any():  # Airbrushed shapes give their outline at half strength.
        body = tone_of(colors) > contrast / 2
        mask = body & ~eroded(body, 1)
    mask &= allowed
    slopes = cv2.magnitude(*(cv2.Sobel(levels, cv2.CV_32F, dx, 1 - dx) for dx in (0, 1)))
    lines = centre_lines(mask, reduce(np.maximum, np.atleast_3d(slopes).transpose(2, 0, 1)))
    return lines.chosen(np.bincount(lines.owners, lines.steps) >= SHORTEST_EDGE)


def bridges(lines: Lines, loose: Mask, tone: Floats, reach: float) -> list[Floats]:
    """Short links from the line ends in `loose` (H, W) to the nearest line ahead, through ink.

    A centre line stops short of the solid that it runs into, and so does that solid's edge.
    """
    if not len(lines.points):
        return []
    ends = np.concatenate([lines.offsets[:-1], lines.offsets[1:] - 1])
    outward = lines.directions(3)[ends] * np.repeat([-1, 1], len(ends) // 2)[:, None]
    tips = lines.points[ends]
    gaps, near = Tree(lines.points).several(tips, 24)
    ahead = np.einsum("nki,ni->nk", lines.points[near] - tips[:, None], outward) >= 0.4 * gaps
    gaps[~ahead | (near == ends[:, None])] = np.inf
    goals = near[np.arange(len(ends)), gaps.argmin(axis=1)]
    wanted = look_up(loose, tips) & (gaps.min(axis=1) > 0) & (gaps.min(axis=1) <= reach)
    wanted &= look_up(tone, (tips + lines.points[goals]) / 2) > 0.7 * look_up(tone, tips)
    pairs = np.unique(np.sort(np.column_stack([ends, goals])[wanted], axis=1), axis=0)
    return list(lines.points[pairs])


def widths_across(lines: Lines, ink: Array, reach: float) -> Floats:
    """(P,) the ink summed across each point. Where one side runs into a line, the other tells."""
    count = int(np.clip(1.5 * reach, 4, 24))
    normals = lines.directions(1)[:, ::-1] * (-1, 1)
    normals[~normals.any(axis=1)] = 1, 0  # a dot
    steps = ((np.arange(count) + 0.5) * reach / count).astype(np.float32)
    places = np.multiply.outer(steps, np.array([normals, -normals], np.float32))
    places += lines.points
    sides = _falling(sample(ink, places)).sum(axis=0) * reach / count
    widths = np.minimum(sides.sum(axis=0), 2.1 * sides.min(axis=0))
    steady = np.sort(neighbours(lines, widths, 3), axis=0)[3]  # Crossings are wide both ways.
    return neighbours(lines, steady, 1).mean(axis=0)


def simplified(lines: Lines, widths: Floats) -> tuple[Lines, Mask]:
    """Lines with only the points that their shapes and widths need, and which those are."""
    ends = ~is_inner(lines)
    kept = needed_points(np.column_stack([2 * lines.points, widths])[None], ends, len(ends))
    return Lines(lines.points[kept], offsets_of(np.bincount(lines.owners[kept]))), kept


def _to_ridge(lines: Lines, strength: Array, spans: Floats) -> Floats:
    """(P, 2) the sideways step from each point to the centre of the ink across it."""
    normals, across = (1j * lines.headings(2)).astype(np.complex64), np.outer(_ACROSS, spans)
    profile = sample(strength, as_points(complex_of(lines.points) + across * normals))
    # The profile may only fall from the middle outward, so a line nearby does not attract this.
    middle = len(_ACROSS) // 2
    for half in (profile[middle + 2 :], profile[middle - 2 :: -1]):
        _falling(half)
    offsets = (profile * across).sum(axis=0) / (profile.sum(axis=0) + 1e-6)
    return as_points(normals * offsets.clip(-1, 1))


def _falling(profile: Array) -> Array:
    """Lowers each row to the one before it, in place. It is far quicker than `accumulate`."""
    for before, row in pairwise(profile):
        np.minimum(before, row, out=row)
    return profile


def _welded(lines: Lines, visits: Ints, is_joint: Mask) -> Floats:
    """The points, with all that share a junction put together on the line that runs through."""
    weights = np.where(is_inner(lines), 1.0, 1e-3)
    sums = np.stack([np.bincount(visits, weights * axis)[visits] for axis in lines.points.T], 1)
    joints = sums / np.bincount(visits, weights)[visits, None]
    return np.where(is_joint[:, None], joints, lines.points)
