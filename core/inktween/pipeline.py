"""From two keys' lines to their motion: one line of stages."""

from __future__ import annotations

from dataclasses import replace

from inktween import paths
from inktween.affine import as_one_body, the_short_way
from inktween.arrays import Floats
from inktween.bridging import bridge
from inktween.coarse import Coarse
from inktween.contours import Contours, unite
from inktween.folds import fold
from inktween.fusion import find_partners, fuse
from inktween.graph import LineGraph
from inktween.joins import rejoin
from inktween.lifetimes import schedule
from inktween.lines import Lines
from inktween.matching.learned import matches_of, predict
from inktween.matching.shapes import match_shapes
from inktween.matching.sparse import follow_matches, match_with_gluestick
from inktween.motion import NO_MATCHES, Matches, Motion, Pair
from inktween.networks.refining import refine_motion
from inktween.occlusion import hidden_spans, occlude
from inktween.options import Options
from inktween.parts import follow, spread
from inktween.pins import NO_PINS, Pins
from inktween.recent import Recent
from inktween.steering import Pinning
from inktween.threads import side_by_side
from inktween.twins import Twins

Marks = tuple[Floats, Floats]

_DEFAULTS = Options()
_recent: Recent[Motion] = Recent(200_000, lambda motion: motion.size)


def estimate_motion(
    first: Lines,
    last: Lines,
    pins: Pins = NO_PINS,
    options: Options = _DEFAULTS,
    marks: Marks | None = None,
) -> Motion:
    """The motion of a gap. `marks` is a value for each point that a sculpted copy would keep."""
    inputs = (first.points, first.offsets, last.points, last.offsets, pins, marks)
    return _recent.get(
        inputs, options, lambda: _estimate(Twins.find((first, last), marks, pins), pins, options)
    )


def _estimate(twins: Twins, pins: Pins, options: Options) -> Motion:
    if not all(mask.any() for mask in twins.moving):
        return _finished(twins.tracks, twins)
    graphs = LineGraph.of(twins.tracks[0].lines), LineGraph.of(twins.tracks[1].lines)
    coarse = [Coarse.of(graph) for graph in graphs]
    pinning, turning = Pinning(graphs, pins), options.path != "straight"

    tracks, matches = _match(twins, coarse, pins, options)
    if not (twins.explain_all or len(pins.ends)):
        tracks = the_short_way(tracks, twins.moving)
    tracks = pinning.obey(twins.restore(tracks))
    body = as_one_body(tracks, twins.moving, certain=twins.explain_all, turning=turning)
    if body:
        tracks = body
    else:
        if not turning:
            tracks = paths.straight(tracks)
        elif _is_learned(twins, options):
            tracks = paths.with_swings(tracks, coarse)
        else:
            tracks = paths.arcs(tracks, coarse)
        tracks = fuse(pinning.obey(twins.hold(tracks)), coarse, twins.free)
        tracks = rejoin(tracks, graphs, twins.free)
    motion = _finished(pinning.obey(tracks), twins, matches, pins)
    refining = turning and options.model != "none" and not (body or twins.explain_all)
    # The network leaves Python's lock free, and moves lines too little to change what hides them.
    refined, spans = side_by_side(
        lambda: refine_motion(motion, options) if refining else motion,
        lambda: hidden_spans(twins.hold(motion.tracks), graphs, pins),
    )
    return replace(refined, tracks=occlude(twins.hold(pinning.obey(refined.tracks)), spans))


def _is_learned(twins: Twins, options: Options) -> bool:
    return options.model != "none" and options.matcher == "inktween" and not twins.explain_all


def _match(
    twins: Twins, coarse: list[Coarse], pins: Pins, options: Options
) -> tuple[Pair, Matches]:
    """A first path for every point, and the matches that it rests on."""
    if twins.explain_all:
        return twins.with_strays_carried(), NO_MATCHES
    keys = twins.subject(0), twins.subject(1)
    if _is_learned(twins, options):
        samples = predict(*keys, pins, options.device)
        first, last = map(spread, twins.tracks, samples, coarse)
        return (first, last), matches_of(samples)
    if options.matcher == "gluestick":
        matches = match_with_gluestick(*keys, options.device)
    else:
        matches = match_shapes(*keys, pins)
    return follow_matches(twins.tracks, matches, pins), matches


def follow_motion(first: Lines, last: Lines, guide: Motion, marks: Marks | None = None) -> Motion:
    """The motion of lines that move with a guide instead of being matched, such as flat fills."""
    twins = Twins.find((first, last), marks, NO_PINS)
    graphs = [LineGraph.of(own.lines) for own in twins.tracks]
    followers = [
        replace(
            follow(own, guide.tracks[side], side, graphs[side]),
            confidence=own.confidence + guide.confidence,
        )
        for side, own in enumerate(twins.tracks)
    ]
    tracks = twins.restore((followers[0], followers[1]))
    return _finished(fuse(tracks, list(map(Coarse.of, graphs)), twins.free), twins)


def _finished(
    tracks: Pair, twins: Twins, matches: Matches = NO_MATCHES, pins: Pins = NO_PINS
) -> Motion:
    tracks = find_partners(tracks, twins.free)
    if not all(len(own.shared) for own in tracks) or all(own.shared.all() for own in tracks):
        return Motion((schedule(tracks[0]), schedule(tracks[1])), matches)
    contours = [Contours.of(own.lines) for own in tracks]
    first, last = bridge(unite(tracks, contours, twins.free, pins))
    return Motion(fold((schedule(first), schedule(last)), contours, twins.free), matches)
