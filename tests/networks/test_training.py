"""The training loop, and the way from a studio's clip to frames from its own weights."""

import json
import time
from itertools import count

import inktween
import numpy as np
import pytest
from cartoon import clip, keys, write_video
from inktween.cli import main
from inktween.errors import InktweenError
from inktween.networks import runtime
from inktween.networks.weights import SHIPPED

torch = pytest.importorskip("torch")

from inktween.networks.base import Network  # noqa: E402
from safetensors.torch import save_file  # noqa: E402

from training import lpips, prepare, train  # noqa: E402
from training.export import export  # noqa: E402
from training.loop import Schedule  # noqa: E402
from training.loop import train as run_loop  # noqa: E402
from training.losses import frame_losses  # noqa: E402


class Adder(Network):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layer = torch.nn.Linear(2, 1)

    def forward(self, pairs):
        return self.layer(pairs)

    def example(self):
        return [(torch.rand(5, 2), (0,))]


def trained(folder, schedule, batches=None, validate=None):
    def losses(network, pairs):
        return {"sum": (network(pairs)[:, 0] - pairs.sum(1)).square().mean()}

    network, pairs = Adder(), (torch.randn(16, 2) for _ in batches or count())
    run_loop(network, pairs, losses, schedule, folder, validate)
    return network


def test_an_interrupted_run_resumes_exactly(tmp_path):
    schedule = Schedule(steps=200, rate=0.05, checks=4)
    whole = trained(tmp_path / "whole", schedule)
    with pytest.raises(StopIteration):
        trained(tmp_path / "parts", schedule, range(120))
    resumed = trained(tmp_path / "parts", schedule, range(100))
    assert torch.equal(whole.layer.weight, resumed.layer.weight)
    assert torch.allclose(whole.layer.weight, torch.ones(1, 2), atol=0.03)


def test_a_timed_run_ends_and_keeps_its_best_weights(tmp_path):
    seen = []

    def validate(network):
        seen.append(network.layer.weight.clone())
        return {"score": abs(len(seen) - 2)}

    slowly = (time.sleep(0.01) for _ in count())
    network = trained(tmp_path, Schedule(seconds=1, rate=0.05, checks=3), slowly, validate)
    assert torch.equal(network.layer.weight, seen[1])
    assert json.loads((tmp_path / "adder.jsonl").read_text().splitlines()[-1])["seconds"] >= 1


def test_an_export_runs_at_any_size_and_names_no_source_file(tmp_path):
    export(Adder(), tmp_path)
    pairs = torch.rand(9, 2)
    result = runtime.load("adder", "cpu", str(tmp_path / "adder.onnx"))(pairs.numpy())[0]
    np.testing.assert_allclose(result, Adder()(pairs).detach(), atol=1e-6)
    assert b".py" not in (tmp_path / "adder.onnx").read_bytes()


def test_a_line_a_little_off_loses_less_than_none_or_a_blur():
    target, shifted, blurred = torch.zeros(3, 1, 1, 64, 64)
    target[..., 30:32, :], shifted[..., 31:33, :], blurred[..., 30:36, :] = 1, 1, 1 / 3
    exact, off, *worse = (
        sum(frame_losses(ink, target, torch.ones_like(target)).values())
        for ink in (target, shifted, blurred, 0 * target)
    )
    assert 0 == exact < off < min(worse)


def test_lpips_ranks_a_faint_line_above_none_and_names_a_wrong_file(tmp_path):
    """Even a backbone of random filters tells them apart."""
    torch.manual_seed(0)
    tensors, inputs = {}, 3
    for stage, width in zip(lpips.STAGES, (64, 128, 256, 512, 512), strict=True):
        for index in stage:
            layer, inputs = torch.nn.Conv2d(inputs, width, 3), width
            torch.nn.init.kaiming_normal_(layer.weight)
            tensors |= layer.state_dict(prefix=f"features.{index}.")
    save_file(tensors, tmp_path / "vgg.safetensors")
    distance = lpips.Lpips(tmp_path / "vgg.safetensors", "cpu")
    target, faint = torch.zeros(2, 1, 1, 32, 32)
    target[..., 15:17, :], faint[..., 15:17, :] = 1, 0.9
    assert 0 == distance(target, target) < distance(faint, target) < distance(0 * target, target)
    with pytest.raises(InktweenError, match="not the weights of VGG16"):
        lpips.Lpips(SHIPPED / "sain.safetensors", "cpu")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    write_video(folder / "shot.avi", clip()[:8])
    assert main(["triplets", str(folder / "shot.avi"), "-o", str(folder / "triplets")]) == 0
    prepare.main([str(folder / "triplets"), "-o", str(folder / "prepared")])
    assert len(list(folder.glob("prepared/*.npz"))) == 2
    return folder / "prepared"


@pytest.mark.parametrize("model", ["refine", "sain"])
def test_from_a_coloured_clip_to_frames_with_new_weights(prepared, tmp_path, model):
    settings = ["--steps=3", "--batch=1", "--checks=1", "--rate=0.005", "--device=cpu"]
    train.main([model, str(prepared), "-o", str(tmp_path), *settings])
    weights = str(tmp_path / f"{model}.safetensors")
    (shipped,) = inktween.inbetween(*keys(1), [0.5], model=model)
    (tuned,) = inktween.inbetween(*keys(1), [0.5], model=model, weights=weights)
    assert 0 < np.abs(tuned.astype(int) - shipped).sum() < 0.3 * (255 - shipped).sum()
