"""A picture as SVG: centre-line strokes with their measured width and colour, over its flats."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import find_objects

from inktween.arrays import Array, Floats
from inktween.lifetimes import Runs
from inktween.lines import Lines
from inktween.raster.along import neighbours
from inktween.raster.keys import Key, separate
from inktween.raster.linework import line_colors
from inktween.raster.paper import CLEAR, tone_of
from inktween.raster.pixels import dilated, eroded, premultiplied
from inktween.raster.placement import Placement, Window
from inktween.raster.recolor import flat_areas
from inktween.raster.ribbon import Ribbon
from inktween.raster.trace import simplified
from inktween.search import Tree

WIDTH_STEP = 1.7  # An SVG stroke has one width, so a line is split where it changes by this ratio.


def svg_of(image: Array) -> str:
    """The document for an (H, W, C) image. It holds only numbers, so nothing needs escaping."""
    window, pen, (key,) = separate([image])
    height, width = image.shape[:2]
    paper = premultiplied(key.blank[::16, ::16]).mean(axis=(0, 1))
    elements = []
    if _rgba(paper)[3] > CLEAR:
        elements.append(f'<rect width="{width}" height="{height}" {_paint("fill", paper)}/>')
    if key.flats is not None:
        elements += _areas(key.flats, paper, window)
    elements.append('<g fill="none" stroke-linecap="round" stroke-linejoin="round">')
    elements += [*_strokes(key, window, pen.reach), "</g>"]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}">\n' + "\n".join(elements) + "\n</svg>\n"
    )


def _strokes(key: Key, window: Window, reach: float) -> list[str]:
    lines = Placement(1.0, -window.origin).lines(key.lines.chosen(key.inked))
    if not len(lines.points):
        return []
    widths, colors = Ribbon.of(key.ink, lines, reach).widths, line_colors(key, lines)
    steady = np.median(neighbours(lines, widths, 10), axis=0)
    grades = np.rint(np.log(steady / lines.per_line(steady)[lines.owners]) / np.log(WIDTH_STEP))
    runs = Runs.of(lines, grades)
    elements = []
    for start, stop in zip(runs.offsets, runs.offsets[1:] + ~runs.closes, strict=False):
        path = simplified(Lines.of([lines.points[start:stop]]), np.zeros(stop - start))[0].points
        elements.append(
            f'<path d="{_path(path, window)}" stroke-width="{steady[start:stop].mean():.2f}" '
            f"{_paint('stroke', np.median(colors[start:stop], axis=0))}/>"
        )
    return elements


def _areas(flats: Floats, paper: Floats, window: Window) -> list[str]:
    """Each even area as a filled outline. Shading takes the area's mean colour."""
    labels, colors = flat_areas(flats)
    # A patch too small or rough to be an area joins the one of its colour, not the nearest.
    astray = tone_of(flats - colors[labels]) > 0.25
    labels[astray] = Tree(colors).nearest(flats[astray])[1]
    labels = labels * (tone_of(flats) > tone_of(colors)[labels] / 3)
    elements = []
    for label, box in enumerate(find_objects(labels), 1):
        if box is None:
            continue
        mask = (labels[box] == label).view(np.uint8)
        found = cv2.findContours(
            dilated(eroded(mask, 1), 1), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )[0]
        corner = np.array([box[1].start, box[0].start])
        rings = [cv2.approxPolyDP(ring, 0.7, True)[:, 0] + corner for ring in found]
        # The outline runs through the centres of the outermost pixels; the stroke covers the rest.
        fill, edge = (_paint(name, paper + colors[label]) for name in ("fill", "stroke"))
        outline = "".join(_path(ring, window) + "Z" for ring in rings)
        if rings:
            elements.append(f'<path d="{outline}" fill-rule="evenodd" {fill} {edge}/>')
    return elements


def _path(points: Floats, window: Window) -> str:
    first, *rest = (f"{x:.2f} {y:.2f}" for x, y in points + window.origin + 0.5)
    return f"M{first}L{' '.join(rest) or first}"


def _rgba(color: Floats) -> Floats:
    """A premultiplied colour of one to four channels as straight RGBA."""
    *channels, alpha = color if len(color) % 2 == 0 else (*color, 1.0)
    return np.clip([*np.resize(channels, 3) / max(alpha, 1e-6), alpha], 0, 1)


def _paint(name: str, color: Floats) -> str:
    *channels, alpha = _rgba(color)
    code = "".join(f"{round(255 * channel):02x}" for channel in channels)
    return f'{name}="#{code}"' + (f' {name}-opacity="{alpha:.2f}"' if alpha < 0.995 else "")
