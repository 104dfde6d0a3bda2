"""Running a network through PyTorch: the CUDA route."""

from __future__ import annotations

import warnings
from threading import Lock

import torch

from inktween.arrays import Array
from inktween.networks.base import Network


class TorchRunner:
    """Runs on `device`, and on the CPU from the moment that the GPU's memory runs out."""

    def __init__(self, network: Network, device: str) -> None:
        self.network, self.device, self.config = network, device, network.config
        self._lock = Lock()  # No thread may move the network while another runs it.

    def __call__(self, *inputs: Array) -> list[Array]:
        with self._lock:
            return self._run_anywhere(inputs)

    def _run_anywhere(self, inputs: tuple[Array, ...]) -> list[Array]:
        try:
            return self._run(inputs)
        except torch.OutOfMemoryError:
            warnings.warn(
                f"The GPU ran out of memory, so the {self.network.name} network runs on the CPU",
                stacklevel=2,
            )
        self.device = "cpu"
        self.network.cpu()
        torch.cuda.empty_cache()
        return self._run(inputs)

    def _run(self, inputs: tuple[Array, ...]) -> list[Array]:
        if next(self.network.parameters()).device.type != self.device:
            self.network.to(self.device)
        half = self.device == "cuda" and self.network.half_precision
        with torch.inference_mode(), torch.autocast(self.device, torch.float16, enabled=half):
            outputs = self.network(*(torch.as_tensor(x, device=self.device) for x in inputs))
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return [(y.float() if y.is_floating_point() else y).cpu().numpy() for y in outputs]
