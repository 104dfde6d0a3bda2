"""How close a frame is to the true one. Frames are (H, W) ink in 0..1, with 0 on white paper.

CD, WCD and EMD are those of TPS-Inbetween (Zhu, Shang and Ren, AAAI 2025), as its text defines
them. PSNR, SSIM and IE are those of SAIN (ACM MM 2024).
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import cv2
import numpy as np
from scipy.special import expit
from scipy.stats import wasserstein_distance

from inktween.arrays import Array, Floats, Mask
from inktween.raster.pixels import BODY, components, has_alpha, premultiplied
from inktween.raster.skeleton import thin
from inktween.search import Tree

EFFECTIVE = 0.05  # The paper counts every pixel darker than 0.95 as line.
SCALES = {"CD": 1e5, "WCD": 1e4, "EMD": 1e3, "PSNR": 1.0, "SSIM": 1.0, "IE": 1e2}


def ink_of(image: Array) -> Floats:
    """How dark each pixel of an (H, W, C) image is, when it lies on white."""
    pixels = premultiplied(image)
    dark = pixels[..., -1:] - pixels[..., :-1] if has_alpha(image) else 1 - pixels
    return dark[..., 0] if dark.shape[2] == 1 else dark @ np.array([0.299, 0.587, 0.114])


def _distances(lines: Mask, others: Mask) -> Floats:
    """From each pixel of `lines` to the nearest of `others`; the diagonal, if there is none."""
    if not others.any():
        return np.full(np.count_nonzero(lines), math.hypot(*lines.shape))
    field = cv2.distanceTransform((~others).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(field[lines], float)


def _both_ways(a: Mask, b: Mask) -> Floats:
    return np.concatenate([_distances(a, b), _distances(b, a)])


def chamfer(a: Mask, b: Mask) -> float:
    """CD: equation 1."""
    return float(_both_ways(a, b).sum() / (2 * a.size * math.hypot(*a.shape)))


def weighted_chamfer(a: Mask, b: Mask) -> float:
    """WCD: equation 15. Softplus applies to blank pixels too, so a perfect frame is above zero."""
    fewer, more = sorted(map(np.count_nonzero, (a, b)))
    distances = _both_ways(a, b)
    total = np.logaddexp(0, distances).sum() + math.log(2) * (2 * a.size - len(distances))
    weight = expit((more - fewer) / fewer) if fewer else 1.0 if more else 0.5
    return float(weight * total / (a.size * math.hypot(*a.shape)))


def earth_movers(a: Mask, b: Mask) -> float:
    """EMD: the mean of the distances along x and along y, each in shares of the frame's side."""
    if not (a.any() and b.any()):
        return float(a.any() or b.any())
    profiles = [(a.sum(axis), b.sum(axis)) for axis in (0, 1)]
    return float(
        np.mean(
            [wasserstein_distance(*[np.arange(len(p)) / len(p)] * 2, p, q) for p, q in profiles]
        )
    )


def interpolation_error(a: Floats, b: Floats) -> float:
    """IE: the root of the mean squared difference."""
    return math.sqrt(np.mean(np.square(a - b), dtype=float))


def psnr(a: Floats, b: Floats) -> float:
    """In decibels; infinite for equal frames."""
    error = interpolation_error(a, b)
    return -20 * math.log10(error) if error else math.inf


def ssim(a: Floats, b: Floats) -> float:
    """Wang and others' index of the grey pictures, in Gaussian windows that lie wholly inside."""
    x, y = 1.0 - a.astype(float), 1.0 - b.astype(float)
    inside = tuple(slice(5, -5) if side > 10 else slice(None) for side in a.shape)
    mx, my, xx, yy, xy = (
        cv2.GaussianBlur(z, (11, 11), 1.5)[inside] for z in (x, y, x * x, y * y, x * y)
    )
    luminance = (2 * mx * my + 0.01**2) / (mx**2 + my**2 + 0.01**2)
    structure = (2 * (xy - mx * my) + 0.03**2) / (xx - mx**2 + yy - my**2 + 0.03**2)
    return float(np.mean(luminance * structure))


def paper_scores(result: Floats, truth: Floats, names: Iterable[str] = SCALES) -> dict[str, float]:
    """The metrics by name, at the SCALES of the papers' tables."""
    lines = result > EFFECTIVE, truth > EFFECTIVE
    of_lines = {"CD": chamfer, "WCD": weighted_chamfer, "EMD": earth_movers}
    of_ink = {"PSNR": psnr, "SSIM": ssim, "IE": interpolation_error}
    return {
        name: SCALES[name]
        * (of_ink[name](result, truth) if name in of_ink else of_lines[name](*lines))
        for name in names
    }


def line_scores(result: Floats, truth: Floats) -> dict[str, float]:
    """Pixels between centre lines, the relative difference in ink, and the surplus of pieces."""
    bodies = result > BODY, truth > BODY
    ours, true = (thin(body)[0] if body.any() else np.zeros((1, 2)) for body in bodies)
    error = (Tree(true).nearest(ours)[0].mean() + Tree(ours).nearest(true)[0].mean()) / 2
    pieces, true_pieces = (components(body)[0] for body in bodies)
    ink = abs(result.sum() - truth.sum()) / max(truth.sum(), 1)
    return {"error": float(error), "ink": float(ink), "pieces": float(pieces - true_pieces)}
