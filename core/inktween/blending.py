"""Drawing a time of a gap with the keys' own strokes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.attributes import Blend, is_blended, retinted
from inktween.curves import Curve
from inktween.drawing import Drawing, with_defaults
from inktween.keys import Key, is_filled
from inktween.lines import flanking, lengths, offsets_of, read_at, shifted
from inktween.motion import FADE, Motion, Tracks, knot_weights, mixed, progress
from inktween.plane import Plane
from inktween.thinning import needed_points

EXTRA_POINTS = 0.7  # The points that bending may add, as a share of the larger key's.
FILL_FADE = 0.7  # The share of the gap over which a fill with no partner fades.
CURVE_FIT = 1.0  # A curve keeps its type if its control points can follow this closely.
ENTERING_FILL_IDS = 1 << 20  # Added to the ids of the farther key's fills.
FAINT = 0.05  # Points thinned below this are left out.


@dataclass(frozen=True)
class _Tracked:
    """A key's attributes at its tracked points, and at its strokes."""

    key: Key
    tracks: Tracks
    positions: Floats
    points: dict[str, Array]
    strokes: dict[str, Array]

    @classmethod
    def of(cls, key: Key, tracks: Tracks, points: dict, strokes: dict) -> _Tracked:
        def tracked(values: Array) -> Array:
            if values.dtype.kind != "f":
                return values[key.sources][np.rint(tracks.places).astype(np.intp)]
            return read_at(values[key.sources], tracks.places).astype(values.dtype)

        drawing = key.drawing
        points = with_defaults(drawing.point_attributes, points, len(drawing.positions))
        strokes = with_defaults(drawing.stroke_attributes, strokes, drawing.stroke_count)
        at_points = {name: tracked(values) for name, values in points.items()}
        return cls(key, tracks, tracked(drawing.positions), at_points, strokes)


def _nearest_shared(tracks: Tracks) -> Ints:
    """(P,) the closest shared point on each point's own line; itself if there is none."""
    index, owners = np.arange(len(tracks.shared)), tracks.lines.owners
    options = flanking(tracks.shared)
    usable = tracks.shared[options] & (owners[options] == owners)
    best = options[np.where(usable, np.abs(options - index), len(index)).argmin(axis=0), index]
    return np.where(usable.any(axis=0), best, index)


def _partner_strokes(own: Tracks, other: Tracks) -> Ints:
    """(S,) the stroke of the other key that each stroke shares most with, or -1."""
    count, size = len(own.lines.offsets) - 1, len(other.lines.offsets)
    theirs = other.lines.owners[own.partners[own.shared].astype(np.intp)]
    pairs, votes = np.unique(own.lines.owners[own.shared] * size + theirs, return_counts=True)
    partners, by_votes = np.full(count, -1), pairs[np.argsort(votes, kind="stable")]
    partners[by_votes // size] = by_votes % size
    return partners


class _Side:
    """One key's part in every inbetween."""

    def __init__(self, own: _Tracked, other: _Tracked, plane: Plane, side: int) -> None:
        tracks, drawing, theirs = own.tracks, own.key.drawing, other.key.drawing
        self.drawing, self.lines, self.side = drawing, tracks.lines, side
        self.partners = _partner_strokes(tracks, other.tracks)
        self.fading = is_filled(drawing) & (self.partners < 0)
        # A fill that shuts with its outline stays solid until it has.
        folds = tracks.lines.per_line(tracks.folded) > 0.5
        self.fade_times = np.where(folds, 1 - FADE, 0.5), np.where(folds, FADE, FILL_FADE)
        self.positions = own.positions
        # (K, P, 3) where each point is at each knot, from where it was drawn.
        self.shifts = plane.shift_in_space(tracks.knots - tracks.lines.points).astype(np.float32)
        self.points, self.strokes = Blend(own.points, {}), Blend(own.strokes, {})
        if tracks.shared.any():
            nearest = _nearest_shared(tracks)
            paired = tracks.shared[nearest]
            spots = np.where(paired, tracks.partners[nearest], 0)
            at_points = {n: read_at(v, spots) for n, v in other.points.items() if is_blended(n, v)}
            at_strokes = {name: values[self.partners] for name, values in other.strokes.items()}
            if "vertex_color" in at_points:
                materials = theirs.line_colors[other.tracks.lines.owners[spots.astype(np.intp)]]
                onto = drawing.line_colors[tracks.lines.owners]
                at_points["vertex_color"] = retinted(at_points["vertex_color"], materials, onto)
            if "fill_color" in at_strokes:
                at_strokes["fill_color"] = retinted(
                    at_strokes["fill_color"], theirs.fill_colors[self.partners], drawing.fill_colors
                )
            self.points = Blend.of(own.points, at_points, paired)
            self.strokes = Blend.of(own.strokes, at_strokes, self.partners >= 0)
            sinking = (
                read_at(plane.depth(other.positions), spots) - plane.depth(own.positions)[nearest]
            )
            sinking = np.where(paired, sinking, np.median(sinking[paired]))
            self.shifts += progress(side) * sinking[:, None] * plane.axes[2]

        widths = self.points.at(0.5, np.arange(len(self.positions)))["radius"] * plane.scale
        poses = tracks.knots[1:-1]
        shapes = np.dstack([poses, np.broadcast_to(widths, poses.shape[:2])])
        drawn = tracks.places % 1 == 0
        budget = max(len(drawing.positions), len(theirs.positions)) * EXTRA_POINTS
        self.needed = needed_points(shapes, drawn, max(int(budget), 16))
        self.curves = {
            stroke: fit
            for stroke, curve in own.key.curves.items()
            if (fit := self._fit(curve, self._drawn_points(stroke, drawn, curve), plane))
        }

    def _drawn_points(self, stroke: int, drawn: Mask, curve: Curve) -> Ints:
        start, stop = self.lines.offsets[stroke : stroke + 2]
        return start + np.flatnonzero(drawn[start:stop])[: len(curve.shape)]

    def _fit(self, curve: Curve, rows: Ints, plane: Plane) -> tuple[Curve, Floats, Ints] | None:
        """The curve, its controls' shifts at each knot, and the point nearest each control."""
        wanted = self.shifts[:, rows]
        mean = wanted.mean(axis=1, keepdims=True)
        shifts = mean + np.linalg.pinv(curve.shape, 1e-4) @ (wanted - mean)
        if lengths(curve.shape @ shifts - wanted).max() * plane.scale > CURVE_FIT:
            return None
        return curve, shifts, rows[curve.values.argmax(axis=0)]

    def at(self, t: float, shown: Floats) -> tuple[Drawing, Ints]:
        """What is drawn of this key, and the stroke that each piece comes from."""
        lines, elapsed = self.lines, min(max(1 - t if self.side else t, 0.0), 1.0)
        middle, span = self.fade_times
        fade = np.where(self.fading, np.clip(0.5 + (middle - elapsed) / span, 0, 1), 1)
        visible = (shown > FAINT) & (fade > 0)[lines.owners]
        level = np.digitize(shown * visible, [FAINT, 0.5, 1])
        changes = (level != shifted(level, -1)) & lines.continues
        rows = np.flatnonzero(visible & (self.needed | changes | shifted(changes, 1)))
        starts = np.flatnonzero(~shifted(visible & lines.continues, 1)[rows])
        sources, counts = lines.owners[rows[starts]], np.diff(starts, append=len(rows))
        whole = np.bincount(lines.owners, ~visible, len(fade))[sources] == 0
        closed = whole & self.drawing.stroke_values("cyclic")[sources].astype(bool)
        crumb = ~whole & (counts < 2)
        rows = np.delete(rows, (starts + counts - 1)[closed | crumb])
        sources, counts, closed = sources[~crumb], (counts - closed)[~crumb], closed[~crumb]

        points, strokes = self.points.at(elapsed, rows), self.strokes.at(elapsed, sources)
        points["radius"] *= shown[rows]
        if self.fading.any():
            points["opacity"] *= fade[lines.owners[rows]]
            strokes["fill_opacity"] *= fade[sources]
        if "cyclic" in strokes:
            strokes["cyclic"] = closed
        weights = knot_weights(t)
        positions = (self.positions + mixed(weights, self.shifts)).take(rows, axis=0)
        colors = self.drawing.line_colors[sources], self.drawing.fill_colors[sources]
        drawing = Drawing(
            positions.astype(np.float32), offsets_of(counts), points, strokes, *colors
        )
        untrimmed = np.bincount(lines.owners, shown < 1, len(fade)) == 0
        return self._as_curves(drawing, sources, untrimmed & (fade == 1), weights, elapsed), sources

    def _as_curves(
        self, drawing: Drawing, sources: Ints, intact: Mask, weights: Floats, elapsed: float
    ) -> Drawing:
        parts, order = [drawing], np.arange(drawing.stroke_count)
        for piece in np.flatnonzero(np.isin(sources, list(self.curves)) & intact[sources]):
            curve, shifts, rows = self.curves[sources[piece]]
            stroke = curve.with_controls(curve.controls + mixed(weights, shifts))
            own = with_defaults(stroke.point_attributes, self.points.own, len(rows))
            targets = {
                name: own[name] + (values - self.points.own[name])[rows]
                for name, values in self.points.targets.items()
            }
            points = Blend(own, targets).at(elapsed, np.arange(len(rows)))
            strokes = {name: values[[piece]] for name, values in drawing.stroke_attributes.items()}
            strokes["curve_type"] = stroke.stroke_attributes["curve_type"]
            order[piece] = drawing.stroke_count + len(parts) - 1
            parts.append(replace(stroke, point_attributes=points, stroke_attributes=strokes))
        return Drawing.join(parts).take(order) if len(parts) > 1 else drawing


def _needed_attributes(keys: tuple[Key, Key], motion: Motion) -> tuple[dict, dict]:
    """An example of each point and stroke attribute that the inbetweens must have."""
    first, last = (key.drawing for key in keys)
    scalar, color = np.empty(0, np.float32), np.empty((0, 4), np.float32)
    points = {"radius": scalar, **last.point_attributes, **first.point_attributes}
    strokes = {**last.stroke_attributes, **first.stroke_attributes}
    for own, other, step in ((first, last, 1), (last, first, -1)):
        partners = _partner_strokes(*motion.tracks[::step])
        paired = partners >= 0
        if (is_filled(own) & ~paired).any():
            points.setdefault("opacity", scalar)
            strokes.setdefault("fill_opacity", scalar)
        if (own.line_colors[paired, :3] != other.line_colors[partners[paired], :3]).any():
            points.setdefault("vertex_color", color)
        if (own.fill_colors[paired, :3] != other.fill_colors[partners[paired], :3]).any():
            strokes.setdefault("fill_color", color)
    return points, strokes


class StrokeBlend:
    """The inbetweens of some strokes. `ranks` gives each key's strokes their stacking order."""

    def __init__(
        self, keys: tuple[Key, Key], motion: Motion, plane: Plane, ranks: list[Ints]
    ) -> None:
        attributes = _needed_attributes(keys, motion)
        tracked = [_Tracked.of(keys[side], motion.tracks[side], *attributes) for side in (0, 1)]
        self.motion, self.ranks = motion, ranks
        self.sides = [_Side(tracked[side], tracked[1 - side], plane, side) for side in (0, 1)]

    def at(self, t: float) -> tuple[Drawing, Floats]:
        """The strokes at `t`, and each one's place in the nearer key's stacking order."""
        near, shown = int(t > 0.5), self.motion.shown(t)
        base, base_sources = self.sides[near].at(t, shown[near])
        extra, extra_sources = self.sides[1 - near].at(t, shown[1 - near])
        # A stroke of the farther key goes just above the partner of the last shared one beneath it.
        partners = self.sides[1 - near].partners
        beneath = np.maximum.accumulate(np.where(partners >= 0, np.arange(len(partners)), -1))
        places = np.append(self.ranks[near], -1)[np.append(partners, -1)[beneath]] + 0.5
        if "fill_id" in extra.stroke_attributes:  # Fills that share an id cut holes in each other.
            ids = extra.stroke_attributes["fill_id"]
            ids += (ids != 0) * ids.dtype.type(ENTERING_FILL_IDS)
        order = np.concatenate([self.ranks[near][base_sources], places[extra_sources]])
        return Drawing.join([base, extra]), order
