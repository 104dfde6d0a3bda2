"""What our PyTorch networks have in common: settings, weights files and a way to be exported."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from inktween.errors import InktweenError
from inktween.networks.weights import header, read_safetensors


class Network(nn.Module):
    """A network named N is the class `N.capitalize()` of the module `inktween.networks.N`.

    Its `forward` takes tensors by position, and gives one tensor or a tuple of them.
    """

    half_precision: ClassVar[bool] = True  # whether CUDA may run it in float16

    def __init__(self, **config: Any) -> None:
        """`config` holds the subclass's own arguments, as JSON can store them."""
        super().__init__()
        self.config = config

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def example(self) -> list[tuple[Tensor, tuple[int, ...]]]:
        """For each input, a sample and the axes that vary. Those must be longer than 1 here."""
        raise NotImplementedError

    def save(self, path: Path) -> None:
        tensors = {name: value.cpu().contiguous() for name, value in self.state_dict().items()}
        save_file(tensors, path, header(self.name, self.config))


def network_class(name: str) -> type[Network]:
    return getattr(import_module(f"inktween.networks.{name}"), name.capitalize())


def read_network(name: str, path: Path) -> Network:
    """The network of a safetensors file, on the CPU."""
    config, tensors = read_safetensors(path, name)
    try:
        network = network_class(name)(**config)
        network.load_state_dict({key: torch.from_numpy(value) for key, value in tensors.items()})
    except (RuntimeError, TypeError):
        raise InktweenError(f"{path} does not fit the {name} network") from None
    return network.eval()
