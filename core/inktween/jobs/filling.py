"""From a job to its frames."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from inktween.drawing import Drawing
from inktween.errors import InktweenError
from inktween.jobs import Job, Keys, Picture
from inktween.jobs.following import Leader, followed
from inktween.jobs.gaps import picture_gap, stroke_gap
from inktween.options import Options
from inktween.strokes import StrokeGap

Frames = Iterable[Sequence[Drawing | Picture]]  # for each inbetween, for each layer


def inbetweens(job: Job) -> tuple[Frames, float]:
    """The frames, and the gap's confidence."""
    options, times = job.keys.options, job.times[1:-1]
    if job.keys.pictures:
        images = picture_gap(job.keys)
        return [[picture] for picture in images.pictures(times)], images.confidence
    if options.model == "sain" and options.output == "strokes":
        raise InktweenError("model sain redraws each frame, so its output must be raster or traced")
    gap = stroke_gap(job.keys)
    frames = _stroke_frames(job, gap)
    if options.output == "strokes":
        return frames, gap.confidence

    from inktween.raster.frames import raster_frames, traced_frames

    if options.output == "traced":
        return list(traced_frames(gap, times, frames, options)), gap.confidence
    rasters = raster_frames(gap, times, frames, options, job.pixels_per_unit)
    return [
        [Picture(r.png(), r.corners) if r else empty for r, empty in zip(row, frame, strict=True)]
        for row, frame in zip(rasters, frames, strict=True)
    ], gap.confidence


def _stroke_frames(job: Job, gap: StrokeGap) -> list[list[Drawing]]:
    frames = [gap.at(t) for t in job.times[1:-1]]
    if not job.guides:
        return frames
    others = [Leader(stroke_gap(guide.keys), guide.frames, guide.times) for guide in job.guides]
    pairs = zip(job.keys.first, job.keys.last, strict=True)
    lined = [any(key.line_colors[:, 3].any() for key in pair) for pair in pairs]
    own = [Leader(gap, job.frames, job.times)] if any(lined) else []
    for layer in np.flatnonzero(~np.array(lined)):
        for frame, drawing in zip(frames, followed(job, layer, others, own) or (), strict=False):
            frame[layer] = drawing
    return frames


def rehearse(options: Options) -> None:
    """Fill a gap between two hooks."""
    hook = np.array([[0, 0, 0], [1, 0, 0], [1, 0, 2.0]])
    black = np.array([[0, 0, 0, 1.0]])
    first, last = (
        (Drawing(points, np.array([0, len(points)]), {}, {}, black, 0 * black),)
        for points in (hook, np.vstack([hook, [0.8, 0, 2]]) + 0.1)
    )
    inbetweens(Job(Keys(first, last, options), (0, 1, 2), (0, 0.5, 1)))
