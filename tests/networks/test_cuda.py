"""What only a GPU can show: that it draws what the CPU draws, also when its memory runs out."""

import inktween
import numpy as np
import pytest
from cartoon import keys
from engine.figures import TIMES, distance, drawing, frame, gap, poses, strokes_of
from inktween.networks import devices, runtime
from inktween.options import Options
from inktween.strokes import StrokeGap

pytestmark = pytest.mark.skipif(bool(devices.why_no_cuda()), reason="needs CUDA")


def differing_share(ours, theirs):
    """The ink that differs between two sets of frames, as a share of all ink."""
    ours, theirs = (255 - np.array(frames, float) for frames in (ours, theirs))
    return np.abs(ours - theirs).sum() / theirs.sum()


@pytest.mark.parametrize("seed", range(3))
def test_strokes_agree_with_the_cpu(seed):
    on_gpu, on_cpu = (gap(*poses(seed), device=device) for device in ("cuda", "cpu"))
    assert runtime.load("matcher", "cuda").device == "cuda"
    assert max(distance(frame(on_gpu, t), frame(on_cpu, t)) for t in TIMES) < 0.1


def test_layers_that_share_the_gpu_agree_with_the_cpu():
    first, last = ([drawing(poses(seed)[side]) for seed in range(4)] for side in (0, 1))
    on_gpu, on_cpu = (StrokeGap(first, last, None, Options(device=own)) for own in ("cuda", "cpu"))
    for ours, theirs in zip(on_gpu.at(0.4), on_cpu.at(0.4), strict=True):
        assert distance(strokes_of(ours), strokes_of(theirs)) < 0.1


@pytest.mark.parametrize("model", ["refine", "sain"])
def test_frames_agree_with_the_cpu(model):
    on_gpu, on_cpu = (
        inktween.inbetween(*keys(4, 720), TIMES[1:-1], model=model, device=device)
        for device in ("cuda", "cpu")
    )
    assert runtime.load(model, "cuda").device == "cuda"
    assert differing_share(on_gpu, on_cpu) < 0.01


def test_a_full_gpu_hands_over_to_the_cpu():
    import torch

    inputs = *keys(2, 720), [0.3, 0.5]
    expected = inktween.inbetween(*inputs, model="sain", device="cuda")
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        with pytest.warns(UserWarning, match="ran out of memory"):
            frames = inktween.inbetween(*inputs, model="sain", device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
        runtime._load.cache_clear()
    assert differing_share(frames, expected) < 0.01
