"""From two keys' lines to their motion: one line of stages."""

from __future__ import annotations

import hashlib
import pickle
from dataclasses import replace

from inktween import paths
from inktween.affine import as_one_body
from inktween.arrays import Floats
from inktween.fields import carried_knots
from inktween.fusion import find_partners, fuse
from inktween.graph import LineGraph
from inktween.lifetimes import schedule
from inktween.lines import Lines
from inktween.matching.shapes import match_shapes
from inktween.matching.untrained import follow_matches
from inktween.motion import NO_MATCHES, Matches, Motion, Pair
from inktween.options import Options
from inktween.pins import NO_PINS, Pins
from inktween.steering import Pinning
from inktween.twins import Twins

Marks = tuple[Floats, Floats]

REMEMBERED = 12  # motions
_DEFAULTS = Options()
_recent: dict[bytes, Motion] = {}


def estimate_motion(
    first: Lines,
    last: Lines,
    pins: Pins = NO_PINS,
    options: Options = _DEFAULTS,
    marks: Marks | None = None,
) -> Motion:
    """The motion of a gap. `marks` is a value for each point that a sculpted copy would keep."""
    inputs = (first.points, first.offsets, last.points, last.offsets, pins, options, marks)
    name = hashlib.blake2b(pickle.dumps(inputs)).digest()
    motion = _recent.pop(name, None) or _estimate(
        Twins.find((first, last), marks, pins), pins, options
    )
    _recent[name] = motion
    if len(_recent) > REMEMBERED:
        del _recent[next(iter(_recent))]
    return motion


def _estimate(twins: Twins, pins: Pins, options: Options) -> Motion:
    tracks, matches = twins.tracks, NO_MATCHES
    if not all(mask.any() for mask in twins.moving):
        return _finished(tracks, twins, matches)
    graphs = [LineGraph.of(own.lines) for own in tracks]
    pinning = Pinning(graphs, pins)
    turning, unknown = options.path != "straight", all(mask.any() for mask in twins.free)
    if unknown:
        matches = match_shapes(twins.subject(0), twins.subject(1), pins)
        tracks = twins.restore(follow_matches(tracks, matches, pins))
    else:
        tracks = twins.with_strays_carried()
    tracks = pinning.obey(tracks)
    if body := as_one_body(tracks, twins.moving, certain=not unknown, turning=turning):
        tracks = body
    else:
        if turning:
            tracks = paths.arcs(tracks[0], 0, graphs[0]), paths.arcs(tracks[1], 1, graphs[1])
        tracks = fuse(pinning.obey(twins.restore(tracks)), graphs, twins.free)
    return _finished(twins.hold(pinning.obey(tracks)), twins, matches)


def follow_motion(first: Lines, last: Lines, guide: Motion, marks: Marks | None = None) -> Motion:
    """The motion of lines that move with a guide instead of being matched, such as flat fills."""
    twins = Twins.find((first, last), marks, NO_PINS)
    carried0, carried1 = (
        replace(own, knots=carried_knots(guide.tracks[side], side, own.lines.points))
        for side, own in enumerate(twins.tracks)
    )
    tracks = twins.restore((carried0, carried1))
    if all(mask.any() for mask in twins.free):
        tracks = fuse(tracks, [LineGraph.of(own.lines) for own in tracks], twins.free)
    motion = _finished(tracks, twins, NO_MATCHES)
    first_tracks, last_tracks = (
        replace(own, confidence=own.confidence.clip(min=guide.confidence)) for own in motion.tracks
    )
    return replace(motion, tracks=(first_tracks, last_tracks))


def _finished(tracks: Pair, twins: Twins, matches: Matches) -> Motion:
    first, last = find_partners(tracks, twins.free)
    return Motion((schedule(first), schedule(last)), matches)
