"""From a job to its frames."""

from __future__ import annotations

import numpy as np

from inktween.drawing import Drawing
from inktween.jobs import Job, Keys, Picture
from inktween.jobs.gaps import stroke_gap
from inktween.options import Options


def inbetweens(job: Job) -> tuple[list[list[Drawing | Picture]], float]:
    """Each inbetween's layers, and the gap's confidence."""
    gap = stroke_gap(job.keys)
    return [list(gap.at(t)) for t in job.times[1:-1]], gap.confidence


def rehearse(options: Options) -> None:
    """Fill a gap between two hooks."""
    hook = np.array([[0, 0, 0], [1, 0, 0], [1, 0, 2.0]])
    black = np.array([[0, 0, 0, 1.0]])
    first, last = (
        (Drawing(points, np.array([0, len(points)]), {}, {}, black, 0 * black),)
        for points in (hook, np.vstack([hook, [0.8, 0, 2]]) + 0.1)
    )
    inbetweens(Job(Keys(first, last, options), (0, 1, 2), (0, 0.5, 1)))
