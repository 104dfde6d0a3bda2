"""Seeded pictures whose true inbetweens are known, and ways to compare pictures."""

import cv2
import inktween
import numpy as np
from engine.figures import character, ellipse, turned
from inktween.lines import Lines
from inktween.sketch import rasterize
from scipy.spatial import cKDTree

SIZE = 360
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


def ink(lines, width=2.0, size=SIZE):
    """Lines given on a 720 px page, as ink in 0..1."""
    scaled = Lines.of([line * size / 720 for line in lines])
    cover = rasterize(scaled, (size, size), width + 3)
    distances = cKDTree(scaled.subdivided(0.2)[0].points).query(np.argwhere(cover)[:, ::-1])[0]
    cover[cover > 0] = np.clip(width / 2 + 0.5 - distances, 0, 1)
    return cover


def figure(t, width=2.0, seed=3, size=SIZE):
    return ink(character(seed, t), width, size)


def laid(cover, color, behind):
    return behind + cover[..., None] * (np.asarray(color, float) - behind)


def stored(pixels):
    return np.rint(np.clip(pixels, 0, 255)).astype(np.uint8)


def on_white(cover):
    return stored(255 - 255 * cover)


def inside(outline):
    samples = np.zeros((4 * SIZE, 4 * SIZE), np.uint8)
    cv2.fillPoly(samples, [np.rint(2 * outline + 1.5).astype(np.int32)], 255)
    return cv2.resize(samples, (SIZE, SIZE), interpolation=cv2.INTER_AREA) / 255


def leaf(t):
    """An outline that slides and turns."""
    return turned(ellipse((0, 0), (130, 70)), 0.5 * t) + np.array([300 + 100 * t, 380 - 40 * t])


def between(first, last, t=0.4, **options):
    return inktween.inbetween(first, last, [t], **{"model": "none", **options})[0]


def distance(mask, other):
    """The mean distance between two masks' pixels, both ways."""
    ours, theirs = np.argwhere(mask), np.argwhere(other)
    return (cKDTree(ours).query(theirs)[0].mean() + cKDTree(theirs).query(ours)[0].mean()) / 2


def centre(cover):
    return np.average(np.indices(cover.shape)[::-1].reshape(2, -1), axis=1, weights=cover.ravel())


def pieces(mask):
    return cv2.connectedComponents(mask.astype(np.uint8))[0] - 1
