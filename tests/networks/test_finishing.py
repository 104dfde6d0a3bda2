"""What the networks may and may not do to motion and to frames."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from cartoon import keys
from inktween.lines import Lines
from inktween.metrics import line_scores
from inktween.motion import KNOTS, Tracks
from inktween.networks import finishing, runtime
from inktween.networks.cells import areas
from inktween.networks.finishing import finish
from inktween.networks.guidance import KINDS, Guide, window
from inktween.networks.refining import refine_motion
from inktween.networks.settling import Draft, settled
from inktween.options import Options
from inktween.raster.gap import ImageGap
from inktween.regions import carried, regions_of, trapped_ball
from inktween.sketch import rasterize

REFINE = Options(model="refine")
both_models = pytest.mark.parametrize("model", ["refine", "sain"])
BUSY = [(4, 360), (8, 720), (9, 720)]  # The seeds and sizes of gaps that the UNet has work in.


@cache
def gap(seed=0, size=360):
    return ImageGap(*keys(seed, size), None, Options(model="none"))


def finished(model, times, case=BUSY[0]):
    study = gap(*case).lines.study
    aligned = [study.aligned(t) for t in times]
    frames = finish(aligned, times, study.motion, Options(model=model))
    return [own.frame for own in aligned], frames


def at_odds(aligned):
    """With the first key's lines 3 px astray, so that the networks are asked everywhere."""
    first = aligned.nearer
    shifted = first._replace(pixels=first.pixels - 3 * aligned.frame.shape[1] - 3)
    return replace(aligned, nearer=shifted.chosen(shifted.pixels >= 0))


def greyness(ink):
    return np.minimum(ink, 1 - ink).sum() / ink.sum()


@both_models
@pytest.mark.parametrize("case", BUSY)
def test_frames_stay_whole_and_crisp_at_the_keys_weight(model, case):
    plain, frames = finished(model, [0.25, 0.5], case)
    assert not np.array_equal(plain, frames)
    for before, after in zip(plain, frames, strict=True):
        scores = line_scores(after, before)
        assert scores["error"] < 0.5 and scores["ink"] < 0.05 and scores["pieces"] <= 0
        assert greyness(after) < 1.1 * greyness(before)
        ghosts = after * (cv2.dilate(after, np.ones((5, 5))) < 0.5)
        assert ghosts.sum() < 0.002 * after.sum()


@both_models
def test_frames_are_left_alone_where_the_keys_agree(model):
    aligned = gap().lines.study.aligned(0.4)
    agreed = replace(aligned, farther=lambda boxes: aligned.nearer)
    (frame,) = finish([agreed], [0.4], gap().lines.study.motion, Options(model=model))
    assert np.array_equal(frame, agreed.frame)


def test_the_unet_leaves_the_nearer_keys_whole_lines_alone_where_sain_redraws_them():
    study = gap().lines.study
    aligned = at_odds(study.aligned(0.4))
    whole = replace(aligned, frame=aligned.nearer.image(aligned.frame.shape))
    for model, kept in (("refine", True), ("sain", False)):
        (frame,) = finish([whole], [0.4], study.motion, Options(model=model))
        assert np.array_equal(frame, whole.frame) == kept


@both_models
@pytest.mark.parametrize("case", BUSY)
def test_guidance_is_whole_in_the_areas_that_a_network_sees(model, case):
    study = gap(*case).lines.study
    aligned = study.aligned(0.5)
    guide = Guide((aligned.ink0, aligned.ink1), study.motion)
    part, whole = (guide.at(aligned, 0.5, model, everywhere) for everywhere in (False, True))
    assert part.cells.any()
    for box, _ in areas(part.cells, model):
        assert np.array_equal(*(window(np.array(own.planes), *box) for own in (part, whole)))


@both_models
def test_a_gpus_batches_draw_what_single_frames_do(model, monkeypatch):
    single = np.array(finished(model, [0.2, 0.5, 0.8])[1])
    monkeypatch.setattr(runtime.load(model, "auto"), "device", "cuda")
    batched = np.array(finished(model, [0.2, 0.5, 0.8])[1])
    assert np.abs(batched - single).sum() < 0.001 * single.sum()


def test_doubtful_lines_are_kept_or_dropped_whole():
    frame = np.zeros((60, 60), np.float32)
    frame[10:12, 5:55] = frame[12:40, 15:17] = frame[12:40, 35:37] = 1
    drawn, expected = frame.copy(), frame.copy()
    drawn[12:40, 15:17] = 0.7  # in doubt
    drawn[12:40, 35:37], expected[13:40, 35:37] = 0.2, 0  # rubbed out
    drawn[10:12, 24:28] = 0  # a break
    drawn[50:52, 5:30] = 0.4  # a ghost
    drawn[50:52, 45:48] = 1  # a speck
    result = settled(frame, [Draft(np.s_[5:, 2:], drawn[5:, 2:])], 0.5)
    np.testing.assert_allclose(result[13:], expected[13:])
    assert result[10:12, 5:55].all()


def test_the_context_leads_from_warped_ink_back_to_its_key():
    study = gap().lines.study
    aligned = study.aligned(0.3)
    guidance = Guide((aligned.ink0, aligned.ink1), study.motion).at(aligned, 0.3, "refine", True)
    parts, sources = guidance.context(32, 64, 128, 160, 32)
    for part, source, warped in zip(parts, np.split(sources, 2), guidance.planes[1:], strict=True):
        inked = warped[64:224:2, 32:160:2] > 0.8
        x, y = np.rint((source[:, inked] + 1) * [[96], [112]] - 1).astype(int)
        assert inked.sum() > 50 and part[y, x].mean() > 0.85


@both_models
def test_frames_tend_to_the_keys(model):
    for before, after in zip(*finished(model, [0.001, 0.999]), strict=True):
        assert np.abs(after - before).max() < 0.02


@both_models
def test_tiles_leave_no_seams(model, monkeypatch):
    study = gap(0, 720).lines.study
    aligned = at_odds(study.aligned(0.4))
    monkeypatch.setattr(finishing, "TILE", 1024)
    (whole,) = finish([aligned], [0.4], study.motion, Options(model=model))
    monkeypatch.setattr(finishing, "TILE", 2 * finishing.OVERLAP + 128)
    assert max(cv2.boundingRect(np.uint8(whole != aligned.frame))[2:]) > finishing.TILE
    (tiled,) = finish([aligned], [0.4], study.motion, Options(model=model))
    assert np.abs(tiled - whole).max() < 0.02


@pytest.mark.parametrize("kind", KINDS)
def test_sain_uses_each_kind_of_guidance_and_draws_without_it(kind):
    study, options = gap().lines.study, Options(model="sain")
    aligned = [at_odds(study.aligned(0.4))]
    full, without = (finish(aligned, [0.4], study.motion, options, own)[0] for own in ((), [kind]))
    assert not np.array_equal(full, without)
    assert line_scores(without, full)["error"] < 2


def test_refined_paths_keep_their_ends_and_their_partners():
    motion = gap().motion
    refined = refine_motion(motion, REFINE)
    for before, after in zip(motion.tracks, refined.tracks, strict=True):
        assert np.array_equal(before.knots[[0, -1]], after.knots[[0, -1]])
        assert 0 < np.abs(after.middles - before.middles).mean() < 2
    shifts = [
        new.middles - old.middles for new, old in zip(refined.tracks, motion.tracks, strict=True)
    ]
    own = motion.tracks[0]
    apart = shifts[0] - shifts[1][np.rint(own.partners).astype(int)]
    assert np.abs(apart[own.shared]).mean() < 0.1


def test_refining_is_the_same_backward_in_time():
    def reverse(motion):
        return replace(
            motion, tracks=[replace(t, knots=t.knots[::-1]) for t in motion.tracks[::-1]]
        )

    forward = refine_motion(gap().motion, REFINE)
    backward = reverse(refine_motion(reverse(gap().motion), REFINE))
    np.testing.assert_allclose(forward.tracks[0].knots, backward.tracks[0].knots, atol=0.02)


def test_held_lines_and_sliding_drawings_are_not_refined():
    motion = gap().motion
    own, held = motion.tracks[0], motion.tracks[0].lines.owners == 0
    part = replace(own, knots=np.where(held[:, None], own.lines.points, own.knots))
    refined = refine_motion(replace(motion, tracks=(part, motion.tracks[1])), REFINE)
    assert np.array_equal(refined.tracks[0].knots[:, held], part.knots[:, held])
    slid = replace(own, knots=own.lines.points + KNOTS[:, None, None] * (80, 30))
    sliding = replace(motion, tracks=(slid, slid))
    assert refine_motion(sliding, REFINE) is sliding


def box(left, gap=0):
    corners = [(0, gap), (0, 50), (40, 50), (40, 0), (0, 0)]
    return np.add(corners, (left, 20.0))


def test_a_trapped_ball_does_not_leak_through_a_small_gap():
    labels = trapped_ball(rasterize(Lines.of([box(20, gap=8), box(90, gap=35)]), (90, 160)))
    outside = labels[0, 0]
    assert labels.min() > 0
    assert labels[45, 40] != outside
    assert labels[45, 110] == outside


def test_each_region_carries_its_outline_as_one_body():
    lines = Lines.of([box(20), box(90)])
    tracks = Tracks.still(lines)
    travel = np.array([(0, 20), (16, 0)])[tracks.lines.owners]
    tracks = replace(tracks, knots=tracks.knots + KNOTS[:, None, None] * travel)
    moved = carried(regions_of(rasterize(lines, (100, 160)), tracks), tracks, 0.5, (100, 160))
    np.testing.assert_allclose(moved, rasterize(tracks.lines_at(0.5), (100, 160)), atol=0.1)
