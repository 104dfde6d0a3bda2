"""Loads a named network on the chosen device, to be run on numpy arrays."""

from __future__ import annotations

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

import onnxruntime

from inktween.arrays import Array
from inktween.errors import InktweenError
from inktween.networks.devices import chosen_device
from inktween.networks.weights import SHIPPED, checked_config, graph_with
from inktween.threads import allowed_threads

_loading = Lock()  # Threads that ask for a network at once must not each load it.


class Runner(Protocol):
    """A loaded network. Inputs go in the order of its `forward`; floats are float32."""

    device: str
    config: dict[str, Any]  # the settings that it was built with

    def __call__(self, *inputs: Array) -> list[Array]: ...


class OnnxRunner:
    """Runs on the CPU, without PyTorch."""

    device = "cpu"

    def __init__(self, graph: bytes, name: str, path: Path) -> None:
        settings = onnxruntime.SessionOptions()
        settings.log_severity_level = 4
        settings.enable_mem_pattern = False  # It doubles the memory, and sizes seldom repeat.
        # The refine network's callers have work for the other cores.
        settings.intra_op_num_threads = 1 if name == "refine" else allowed_threads()
        # Threads that spin while they wait take three times as long when another program is busy.
        settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, settings, ["CPUExecutionProvider"])
        except Exception:  # Its errors share no narrower class.
            raise InktweenError(f"{path} is not a readable ONNX file") from None
        self.config = checked_config(self._session.get_modelmeta().custom_metadata_map, name, path)
        self._names = [node.name for node in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))


def load(name: str, device: str = "cpu", weights: str = "") -> Runner:
    """The network `name`, with the shipped weights or the user's file. Loaded once a process."""
    if not weights:
        device = chosen_device(device)
        path = SHIPPED / f"{name}.{'safetensors' if device == 'cuda' else 'onnx'}"
    else:
        path = Path(weights).expanduser()
        if path.suffix.lower() not in (".safetensors", ".onnx"):
            raise InktweenError(f"Weights must be a .safetensors or .onnx file, not {path.name}")
        if path.suffix.lower() == ".onnx" and device == "cuda":
            raise InktweenError(f"Device cuda needs the .safetensors weights, not {path.name}")
        device = "cpu" if path.suffix.lower() == ".onnx" else chosen_device(device)
    if not path.is_file():
        raise InktweenError(f"No weights file at {path}")
    with _loading:
        return _load(name, device, path, path.stat().st_mtime_ns)


@lru_cache(maxsize=6)
def _load(name: str, device: str, path: Path, _modified: int) -> Runner:
    if path.suffix.lower() == ".onnx":
        return OnnxRunner(path.read_bytes(), name, path)
    if device == "cpu" and (patched := graph_with(path, name)):
        runner = OnnxRunner(patched[0], name, path)
        runner.config = patched[1]
        return runner
    if find_spec("torch") is None:
        raise InktweenError(
            f"{path} is not of the shipped size, so it needs PyTorch: use its .onnx export instead"
        )
    from inktween.networks.base import read_network
    from inktween.networks.torch_runner import TorchRunner

    return TorchRunner(read_network(name, path), device)
