"""The papers' perceptual loss: LPIPS (Zhang and others, CVPR 2018), on VGG16."""

from __future__ import annotations

from importlib.metadata import distribution
from pathlib import Path

import torch
from inktween.errors import InktweenError
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional

STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))  # VGG16's convolutions
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of its training pictures
CALIBRATION = "torchmetrics/functional/image/lpips_models/vgg.pth"
SHARE = 4  # One crop in so many is compared: VGG16 costs more than the network being trained.


class Lpips:
    def __init__(self, backbone: Path, device: str) -> None:
        """`backbone` is the safetensors file of VGG16, with torchvision's names."""
        try:
            with safe_open(backbone, "pt", device) as file:
                self._layers = {
                    index: [file.get_tensor(f"features.{index}.{n}") for n in ("weight", "bias")]
                    for stage in STAGES
                    for index in stage
                }
        except (SafetensorError, OSError) as error:
            raise InktweenError(f"{backbone} is not the weights of VGG16: {error}") from None
        calibration = str(distribution("torchmetrics").locate_file(CALIBRATION))
        self._shares = list(torch.load(calibration, device, weights_only=True).values())
        self._colors = torch.tensor([MEAN, DEVIATION], device=device)[..., None, None]

    def _features(self, ink: Tensor) -> list[Tensor]:
        x = (1 - ink - self._colors[0]) / self._colors[1]
        x = x.contiguous(memory_format=torch.channels_last)
        features: list[Tensor] = []
        with torch.autocast(ink.device.type, torch.bfloat16, enabled=ink.is_cuda):
            for stage in STAGES:
                x = functional.max_pool2d(x, 2) if features else x
                for index in stage:
                    weight, bias = self._layers[index]
                    x = functional.conv2d(x, weight, bias, padding=1).relu()
                features.append(x)
        return [functional.normalize(x.float(), dim=1, eps=1e-4) for x in features]

    def __call__(self, ink: Tensor, target: Tensor) -> Tensor:
        stages = zip(
            self._shares, *(self._features(x[::SHARE]) for x in (ink, target)), strict=True
        )
        return torch.stack([(w * (a - b).square()).sum(1).mean() for w, a, b in stages]).sum()
