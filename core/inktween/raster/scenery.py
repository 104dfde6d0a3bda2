"""Lifting the moving figures off held scenery, so that they are inbetweened alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from inktween.arrays import Array, Mask
from inktween.raster.figures import figures_of
from inktween.raster.paper import Paper, blank_between, tone_of
from inktween.raster.pixels import (
    border_of,
    difference,
    dilated,
    eroded,
    has_alpha,
    listed,
    nearest,
    premultiplied,
    resized,
    shrunk,
    store,
)
from inktween.raster.placement import Window

NOISE = 9  # Levels of 255. A smaller difference between the keys is no change.
MARGIN = 40  # Thin lines' widths around the changes, from which the scenery is learned.
MARK = 0.02  # The least tone of scenery on paper.
PAINTED, LINED = 0.1, 3  # It covers this share of that margin's edge, or crosses it so often.
BROAD = 6  # Thin lines' widths. A change that holds a disc of this radius is no line.
SIZE, CELLS = 360, 24  # Corners are looked for at this size, in so many cells along a side,
HELD = 0.5  # and it holds still if they do in this share of those that have any.
ALIKE = 0.15  # A figure whose colour is this near the scenery's shows nothing of its opacity.
THIN = 1 / 1080  # A thin line's width, as a share of the picture's longer side.


@dataclass(frozen=True)
class Scenery:
    plates: Sequence[Array]  # each key with its figures rubbed out
    figures: Sequence[Array]  # and those alone, on transparency

    @classmethod
    def behind(cls, images: Sequence[Array]) -> Scenery | None:
        """That of two (H, W, C) keys. None if they are on paper, or if all of the view moves."""
        shape, level = images[0].shape, np.iinfo(images[0].dtype).max // 255
        differences, pixel = difference(*images), max(THIN * max(shape[:2]), 1)
        if has_alpha(images[0]):  # Programs leave any colour under clear pixels.
            differences *= (images[0][..., -1] | images[1][..., -1]) > 0
        changed = differences > NOISE * level
        x, y, width, height = cv2.boundingRect(changed.view(np.uint8))
        window = Window.around(np.array([(x, y), (x + width, y + height)]), MARGIN * pixel, shape)
        around = width and _has_scenery_around(window, images[0], changed, pixel)
        if not (around and _holds_still(images[0], changed, level)):
            return None
        parts, soft = [window.of(image).copy() for image in images], 1.5 * pixel
        cut = window.of(dilated(~window.placed(np.ones(window.shape, bool), shape[:2]), 1))
        masks = figures_of(list(map(_on_grey, parts)), window.of(changed).copy(), cut, pixel)
        near = [mask | dilated(mask, soft) & (window.of(differences) > 0) for mask in masks]
        plates, figures = [image.copy() for image in images], []
        for side, ground in enumerate(_grounds(parts, near, soft)):
            window.of(plates[side])[:] = ground
            figure = _lifted(parts[side], ground, near[side], masks[side], soft)
            figures.append(window.placed(figure, (*shape[:2], figure.shape[2])))
        return cls(plates, figures)

    def under(self, figures: Array, t: float) -> Array:
        """The whole frame at time `t`, from its figures."""
        frame = blank_between(self.plates[0], self.plates[1], t)
        index = np.flatnonzero(figures[..., -1])
        over, behind = premultiplied(listed(figures, index)), listed(frame, index)
        mixed = over[:, : frame.shape[2]] + (1 - over[:, -1:]) * premultiplied(behind)
        frame.reshape(-1, frame.shape[2])[index] = store(mixed, behind)
        return frame


def _has_scenery_around(window: Window, image: Array, changed: Mask, pixel: float) -> bool:
    """Whether the window's edge runs over colour, or across lines while areas of colour change.

    Lines that move among held lines are better left with them, which keeps their joins.
    """
    edge, sheet = (border_of(window.of(own)) for own in (image, Paper.of(image).sheet(image.shape)))
    marked, changed = tone_of(premultiplied(edge) - sheet) > MARK, window.of(changed)
    lined = np.count_nonzero(marked[1:] > marked[:-1]) >= LINED
    return bool(marked.mean() > PAINTED or (lined and eroded(changed, BROAD * pixel).any()))


def _on_grey(image: Array) -> Array:
    """As uint8 without alpha. Black lines and white paint both show on grey."""
    levels = cv2.convertScaleAbs(image, alpha=255 / np.iinfo(image.dtype).max).reshape(image.shape)
    if not has_alpha(image):
        return levels
    *colors, alpha = cv2.split(levels)
    mixed = [cv2.multiply(own, alpha, scale=1 / 255) + ~alpha // 2 for own in colors]
    return cv2.merge(mixed).reshape(*alpha.shape, -1)


def _holds_still(image: Array, changed: Mask, level: int) -> bool:
    """Whether the border is held, or the corners toward it: a pan can slide along edges."""
    if not border_of(changed).any():
        return True
    shape, cells = shrunk(image.shape, SIZE), shrunk(image.shape, CELLS)
    grey = resized(image, shape).mean(axis=2, dtype=np.float32) / level
    corners = cv2.cornerMinEigenVal(grey, 3) > 1
    held = corners & ~dilated(resized(changed * np.uint8(255), shape) > 0, 2)
    detail, kept = (resized(own.astype(np.float32), cells) for own in (corners, held))
    outward = np.add.outer(*(np.linspace(-1, 1, count) ** 2 for count in cells))
    return outward[kept > detail / 2].sum() > HELD * outward[detail > 0].sum()


def _grounds(parts: Sequence[Array], near: Sequence[Mask], soft: float) -> list[Array]:
    """Each key's scenery: its own, else the other's, else a guess from what is around."""
    grounds = [np.where(near[n][..., None], parts[1 - n], parts[n]) for n in (0, 1)]
    hidden = near[0] & near[1]
    known = ~dilated(hidden, soft)
    if known.any():
        sources, deep = nearest(known)[hidden], eroded(hidden, 2 * soft)
        for ground in grounds:
            ground[hidden] = listed(ground, sources)
            ground[deep] = cv2.blur(ground, (round(12 * soft),) * 2).reshape(ground.shape)[deep]
    if has_alpha(parts[0]):  # Nothing lies behind a clear pixel.
        for ground, part in zip(grounds, parts, strict=True):
            np.copyto(ground, part, where=ground[..., -1:] > part[..., -1:])
    return grounds


def _lifted(image: Array, ground: Array, near: Mask, body: Mask, soft: float) -> Array:
    """The layer, with alpha, that gives the image when it is laid over the ground."""
    index = np.flatnonzero(near)
    own, behind = (premultiplied(listed(picture, index)) for picture in (image, ground))
    # A soft edge is as opaque as it must be to give its colour, beside what its line must be.
    least = np.zeros(near.shape, np.float32)
    shares = np.maximum((own - behind) / (1.03 - behind), (behind - own) / (behind + 0.03))
    least.put(index, shares.T.copy().max(axis=0))
    alpha = least.take(index) / np.maximum(dilated(least, soft).take(index), 0.3)
    # Where a line crosses scenery of its own colour, it is as opaque as on either side.
    least.put(index, np.where(eroded(body, soft).take(index), 1, alpha))
    unseen = body.take(index) & (np.abs(own - behind).T.copy().max(axis=0) < ALIKE)
    closed = eroded(dilated(least, 2 * soft), 2 * soft)
    alpha = np.where(unseen, closed.take(index), least.take(index))[:, None]
    if has_alpha(image):  # Where the ground is clear, the picture's own alpha tells.
        alpha = (own[:, -1:] - behind[:, -1:] + 1e-3 * alpha) / (1.001 - behind[:, -1:])
    count = image.shape[2] - has_alpha(image)
    layer = np.zeros((*near.shape, count + 1), image.dtype)
    pixels = np.hstack([(own - (1 - alpha) * behind)[:, :count], alpha])
    layer.reshape(near.size, -1)[index] = store(pixels, listed(layer, index))
    return layer
