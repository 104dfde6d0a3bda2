"""A short coloured cartoon of our own, and line drawings to finish."""

import cv2
import numpy as np
from engine.figures import character
from inktween.lines import Lines
from inktween.sketch import rasterize

SIZE = (240, 320)


def _painted(paper, shapes):
    """Outlined flat shapes, drawn large and shrunk to smooth their edges."""
    image = np.full((SIZE[0] * 4, SIZE[1] * 4, 3), paper, np.uint8)
    for outline, color in shapes:
        points = [np.rint(4 * np.asarray(outline)).astype(np.int32)]
        cv2.fillPoly(image, points, color)
        cv2.polylines(image, points, True, (30, 20, 20), 8)
    return cv2.resize(image, SIZE[::-1], interpolation=cv2.INTER_AREA)


def _oval(x, y, width, height, angle=0):
    return cv2.ellipse2Poly((x, y), (width, height), angle, 0, 360, 5)


def bird(step):
    x = 110 + 9 * step
    shapes = [
        (_oval(x, 130, 60, 40), (240, 190, 60)),
        (_oval(x + 55, 85, 28, 26), (240, 120, 60)),
        (_oval(x - 10, 125, 36, 14, 9 * step), (90, 160, 90)),
    ]
    return _painted((170, 210, 245), shapes)


def houses(step):
    walls = [[(x, 220), (x, 60), (x + 35, 20), (x + 70, 60), (x + 70, 220)] for x in (20, 120, 220)]
    return _painted(
        (250, 235, 200), [(np.add(wall, (5 * step, 0)), (200, 90, 90)) for wall in walls]
    )


def clip():
    """Five drawings of a bird on twos, a cut, and three of houses on ones."""
    return [bird(frame // 2) for frame in range(10)] + [houses(step) for step in range(3)]


def write_video(path, frames):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 24, SIZE[::-1])
    for frame in frames:
        video.write(frame[..., ::-1])
    video.release()


def figure(seed, pose, size=360):
    """A line drawing on white."""
    lines = Lines.of([line * size / 720 for line in character(seed, pose, take=round(10 * pose))])
    return np.rint(255 - 255 * rasterize(lines, (size, size))).astype(np.uint8)


def keys(seed, size=360):
    """Two poses that disagree about one long scar, which gives the networks work to do."""
    ends = (size // 4,) * 2, (3 * size // 4,) * 2
    return figure(seed, 0, size), cv2.line(figure(seed, 1, size), *ends, 0, 1, cv2.LINE_AA)
