"""The paper that a key is drawn on: transparent, tinted, or scanned with its grain and shading."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from inktween.arrays import Array, Floats
from inktween.raster.pixels import border_of, has_alpha, premultiplied, resized, shrunk
from inktween.raster.placement import Window

FAINTEST = 0.012  # A smaller difference from the paper is no mark.
DIFFERENT = 0.08  # Two flat colours that differ by less tone are one.
CLEAR = 0.03  # Less alpha than this is meant as none.
WHITE_TONE = 0.35  # The tone of opaque white on transparent paper, where black has 1.
ROUGHEST = 0.1  # Paper's grain stays within this tone.
SAMPLES = 96  # Along the longer side, to estimate the paper from.
DEGREE = 4  # Of the polynomial that models uneven lighting.


@dataclass(frozen=True)
class Paper:
    color: Array  # (C,) as stored
    shading: Floats | None  # (h, w, C) the whole sheet, small and premultiplied; None if even
    grain: float  # the spread of bare paper's tone

    @classmethod
    def of(cls, image: Array) -> Paper:
        """The paper of an (H, W, C) image: its transparent part, or what its border mostly is."""
        rows, columns = (
            np.linspace(0, side - 1, count).astype(np.intp)
            for side, count in zip(image.shape, shrunk(image.shape, SAMPLES), strict=False)
        )
        grid = image[np.ix_(rows, columns)]
        if has_alpha(image):
            clear = grid[grid[..., -1] < CLEAR * np.iinfo(image.dtype).max]
            if len(clear) > 0.02 * rows.size * columns.size:
                return cls(_typical(clear), None, 0.0)
        border = border_of(grid)
        color = _typical(border)
        if (tone_of(premultiplied(border) - premultiplied(color)) < FAINTEST / 2).mean() > 0.9:
            return cls(color, None, 0.0)
        shading, grain = _fit_shading(premultiplied(grid), premultiplied(color))
        bare = tone_of(premultiplied(grid) - shading) < min(3 * grain + FAINTEST, ROUGHEST)
        if bare.mean() < 0.5:  # A painting from edge to edge shows no paper to model.
            return cls(color, None, 0.0)
        even = tone_of(shading - premultiplied(color)).max() + grain < FAINTEST / 4
        return cls(color, None, 0.0) if even else cls(color, shading, grain)

    @property
    def floor(self) -> float:
        """The tone that a mark must pass to be told from this paper."""
        return max(FAINTEST, 3 * self.grain)

    def sheet(self, shape: tuple[int, ...]) -> Floats:
        """(H, W, C) the paper without its grain, premultiplied. Do not write to it."""
        if self.shading is None:
            return np.broadcast_to(premultiplied(self.color), shape)
        return resized(self.shading, shape)

    def marked_corners(self, image: Array) -> Floats:
        """(2, 2) opposite corners of all that is drawn on it, or (0, 2) for a blank image."""
        if self.shading is not None:
            return np.array([(0, 0), image.shape[1::-1]], float)
        full = np.iinfo(image.dtype).max
        slack = np.full(image.shape[2], FAINTEST * full)
        if has_alpha(image) and self.color[-1] < CLEAR * full:
            slack[:-1] = full
        bare = cv2.inRange(image, np.ceil(self.color - slack), np.floor(self.color + slack))
        x, y, width, height = cv2.boundingRect(~bare)
        return np.array([(x, y), (x + width - 1, y + height - 1)], float)[: 2 * bool(width)]

    def marks(self, image: Array, window: Window) -> Floats:
        """(h, w, C) how the image differs from the paper inside the window."""
        marks = premultiplied(window.of(image))
        marks -= window.of(self.sheet(image.shape))
        return marks


def tone_of(marks: Floats) -> Floats:
    """(...) how strongly differences (..., C) from the paper show, in 0..1."""
    alpha = marks[..., -1] if has_alpha(marks) else np.float32(0)
    count = marks.shape[-1] - has_alpha(marks)
    tone = np.abs(marks[..., 0] - alpha)
    for channel in range(1, count):
        tone += np.abs(marks[..., channel] - alpha)
    return np.maximum(tone / count, WHITE_TONE * np.abs(alpha))


def blank_between(first: Array, last: Array, t: float) -> Array:
    """A new image of bare paper, between two keys' at time `t`. Its grain holds still."""
    if first.strides[0] == last.strides[0] == 0:  # One colour each, so one row will do.
        return np.repeat(blank_between(first[:1].copy(), last[:1].copy(), t), len(first), axis=0)
    return cv2.addWeighted(first, 1 - t, last, t, 0).reshape(first.shape)


def _typical(colors: Array) -> Array:
    """One of the (N, C) colours, from the middle of the largest group of similar ones."""
    few = premultiplied(colors[:: len(colors) // 200 + 1])
    close = tone_of(few[:, None] - few) < 0.06
    centre = np.median(few[close[close.sum(axis=1).argmax()]], axis=0)
    return colors[tone_of(premultiplied(colors) - centre).argmin()]


def _fit_shading(grid: Floats, color: Floats) -> tuple[Floats, float]:
    """A smooth sheet through the samples that are bare paper, and their spread about it."""
    y, x = (np.polynomial.legendre.legvander(np.linspace(-1, 1, n), DEGREE) for n in grid.shape[:2])
    terms, samples = np.kron(y, x), (grid - color).reshape(-1, len(color))
    misses, limit = tone_of(samples), 0.06
    for _ in range(8):
        bare = terms[misses <= limit]
        normal = bare.T @ bare + 1e-2 * np.eye(terms.shape[1])
        sheet = terms @ np.linalg.solve(normal, bare.T @ samples[misses <= limit])
        bare_misses = (misses := tone_of(samples - sheet))[misses <= max(limit, misses.min())]
        grain = 1.48 * float(np.median(bare_misses))
        limit = min(3 * grain + FAINTEST / 2, 0.15)
    return (sheet.reshape(grid.shape) + color).astype(np.float32), grain
