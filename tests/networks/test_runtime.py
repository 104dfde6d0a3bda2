"""Weights files and devices."""

import subprocess
import sys

import inktween
import numpy as np
import pytest
from cartoon import figure
from inktween.errors import InktweenError
from inktween.lines import Lines
from inktween.matching.learned import predict
from inktween.networks import devices, runtime
from inktween.networks.weights import SHIPPED, header, read_safetensors
from inktween.pins import NO_PINS
from safetensors.numpy import save_file

without_cuda = pytest.mark.skipif(not devices.why_no_cuda(), reason="this machine has CUDA")


def rewritten(path, name, change=lambda key, tensor: tensor, **metadata):
    config, tensors = read_safetensors(SHIPPED / f"{name}.safetensors", name)
    changed = {key: change(key, tensor) for key, tensor in tensors.items()}
    save_file(changed, path, header(name, config) | metadata)
    return str(path)


@pytest.mark.parametrize("name", ["matcher", "refine", "sain"])
def test_safetensors_on_pytorch_agree_with_onnx(name):
    torch = pytest.importorskip("torch")
    from inktween.networks.base import read_network
    from inktween.networks.torch_runner import TorchRunner

    torch.manual_seed(0)
    network = read_network(name, SHIPPED / f"{name}.safetensors")
    # Other sizes than it was exported with.
    inputs = [
        np.tile(tensor.numpy(), [1 + (axis in varying) for axis in range(tensor.ndim)])
        for tensor, varying in network.example()
    ]
    pairs = zip(TorchRunner(network, "cpu")(*inputs), runtime.load(name)(*inputs), strict=True)
    for ours, exported in pairs:
        assert ours.std() > 0.01
        np.testing.assert_allclose(ours, exported, atol=2e-3, rtol=1e-3)
    assert all(path.stat().st_size <= 10_000_000 for path in SHIPPED.glob(f"{name}.*"))


@pytest.mark.parametrize(("alike", "stage"), [(True, 1), (False, 2)])
def test_the_matcher_stops_after_one_round_only_when_it_is_sure(alike, stage, monkeypatch):
    torch = pytest.importorskip("torch")
    from inktween.networks.base import read_network

    calls, exported = [], runtime.load("matcher")
    monkeypatch.setattr(runtime, "load", lambda *_: lambda *x: calls.append(x) or exported(*x))
    random = np.random.default_rng(0)
    first, other = (Lines.of(list(random.normal(0, 12, (9, 30, 2)).cumsum(1))) for _ in "ab")
    predict(first, first if alike else other, NO_PINS, "cpu")
    network, inputs = read_network("matcher", SHIPPED / "matcher.safetensors"), calls[0]
    with torch.inference_mode():
        wanted = network.estimates(*map(torch.from_numpy, inputs))[stage].flow.numpy()
        np.testing.assert_array_equal(network(*map(torch.from_numpy, inputs))[0], wanted)
    assert np.median(np.abs(exported(*inputs)[0] - wanted)) < 1e-3


def test_own_safetensors_run_on_onnx_runtime(tmp_path):
    """Without its last layer SAIN gives back the frame that it is shown."""
    path = rewritten(tmp_path / "é.safetensors", "sain", lambda key, x: x * ("redraw" not in key))
    planes = np.random.default_rng(0).random((1, 6, 64, 64), np.float32)
    inputs = planes, np.float32([0.5]), np.ones((1, 3), np.float32)
    network = runtime.load("sain", "cpu", path)
    assert isinstance(network, runtime.OnnxRunner)
    assert np.array_equal(network(*inputs)[0], planes[:, :1])
    assert not np.allclose(runtime.load("sain")(*inputs)[0], planes[:, :1])


def test_weights_of_format_1_run_as_they_were_trained_without_pytorch(tmp_path):
    """Their header, as that release wrote it. Their IFBlocks saw the page at its full size."""
    config = (
        '{"flow_widths": [96, 48, 32], "flow_depth": 2, "context_widths": [4, 8, 8, 16], '
        '"unet_widths": [16, 32, 48, 64], "unet_depth": 1}'
    )
    path = rewritten(tmp_path / "old.safetensors", "refine", inktween_format="1", config=config)
    network = runtime.load("refine", "cpu", path)
    assert isinstance(network, runtime.OnnxRunner)
    assert network.config["flow_zoom"] == 1 != runtime.load("refine").config["flow_zoom"]
    (frame,) = inktween.inbetween(figure(0, 0), figure(0, 1), [0.5], weights=path)
    assert (255 - frame).sum() == pytest.approx((255 - figure(0, 0.5)).sum(), rel=0.05)


def test_unusable_weights_are_refused_by_their_cause(tmp_path):
    for suffix in ("pt", "onnx", "safetensors"):
        (tmp_path / f"junk.{suffix}").write_bytes(b"junk")
    save_file({"x": np.zeros(1)}, tmp_path / "foreign.safetensors")
    cases = {
        tmp_path / "junk.pt": "must be a .safetensors or .onnx",
        tmp_path / "junk.onnx": "not a readable ONNX",
        tmp_path / "junk.safetensors": "not a readable safetensors",
        tmp_path / "absent.onnx": "No weights file",
        tmp_path / "foreign.safetensors": "not written by Inktween",
        SHIPPED / "sain.onnx": "for sain, not for refine",
        rewritten(tmp_path / "new.safetensors", "refine", inktween_format="3"): "format 3",
        rewritten(tmp_path / "cut.safetensors", "refine", lambda _, x: x[:1]): "does not fit",
        rewritten(tmp_path / "nan.safetensors", "refine", lambda _, x: x * np.nan): "not finite",
    }
    for path, cause in cases.items():
        with pytest.raises(InktweenError, match=cause):
            runtime.load("refine", "cpu", str(path))


@without_cuda
def test_cuda_without_a_gpu_says_what_is_missing():
    with pytest.raises(InktweenError, match=r"Cannot use device cuda.*(PyTorch|NVIDIA)"):
        inktween.inbetween(figure(0, 0), figure(0, 1), [0.5], model="refine", device="cuda")
    assert "CPU only" in devices.report()


@without_cuda
def test_auto_does_not_import_pytorch_without_a_gpu():
    script = (
        "import sys; from inktween.networks import finishing, runtime; "
        "runtime.load('refine', 'auto'); sys.exit('torch' in sys.modules)"
    )
    if "finds no CUDA GPU" in devices.why_no_cuda():
        pytest.skip("with a driver, only PyTorch can tell")
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_running_out_of_memory_falls_back_and_says_so():
    torch = pytest.importorskip("torch")
    from inktween.networks.base import Network
    from inktween.networks.torch_runner import TorchRunner

    class Greedy(Network):
        def __init__(self):
            super().__init__()
            self.scale, self.failed = torch.nn.Parameter(torch.tensor(2.0)), False

        def forward(self, x):
            if not self.failed:
                self.failed = True
                raise torch.OutOfMemoryError
            return self.scale * x

    with pytest.warns(UserWarning, match="ran out of memory"):
        assert TorchRunner(Greedy(), "cpu")(np.float32([3]))[0] == 6


def test_the_papers_size_has_about_14_million_parameters():
    pytest.importorskip("torch")
    from inktween.networks.refine import PAPER, Refine

    assert round(sum(p.numel() for p in Refine(**PAPER).parameters()) / 1e6) == 14


def test_gluestick_says_where_it_comes_from(monkeypatch):
    from inktween.matching.gluestick import match_images

    monkeypatch.setitem(sys.modules, "gluestick", None)
    with pytest.raises(InktweenError, match=r"github\.com/cvg/GlueStick, not from PyPI"):
        match_images(np.eye(32), np.eye(32))
