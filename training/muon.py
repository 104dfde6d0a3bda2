"""The Muon optimizer, batched over matrices of one shape.

PyTorch's own takes them one at a time, and on a GPU that costs as much as the rest of a step.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

MOMENTUM, DECAY = 0.95, 0.05


def _orthogonalised(matrices: Tensor) -> Tensor:
    """(B, R, C) with singular values near 1, by Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


class Muon(torch.optim.Optimizer):
    """Its steps are scaled to AdamW's size, so one learning rate serves both."""

    def __init__(self, matrices: Sequence[Tensor], rate: float) -> None:
        shapes = dict.fromkeys(matrix.shape for matrix in matrices)
        groups = [{"params": [m for m in matrices if m.shape == shape]} for shape in shapes]
        super().__init__(groups, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        for group in self.param_groups:
            matrices, rate = group["params"], group["lr"]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            momentum = self.state[matrices[0]].setdefault("momentum", torch.zeros_like(gradients))
            steps = _orthogonalised(
                gradients.lerp(momentum.lerp_(gradients, 1 - MOMENTUM), MOMENTUM)
            )
            size = 0.2 * max(matrices[0].shape) ** 0.5
            torch._foreach_mul_(matrices, 1 - rate * DECAY)
            torch._foreach_add_(matrices, steps.contiguous().unbind(), alpha=-rate * size)
