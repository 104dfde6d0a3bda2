"""Weights files: where the shipped ones are, and what every one says about itself."""

from __future__ import annotations

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from inktween.arrays import Array
from inktween.errors import InktweenError

FORMAT = 2
SHIPPED = Path(str(files("inktween.weights")))


def header(network: str, config: Mapping[str, Any]) -> dict[str, str]:
    """The metadata of a weights file, of either kind."""
    return {"inktween_format": str(FORMAT), "network": network, "config": json.dumps(config)}


def checked_config(metadata: Mapping[str, str], network: str, path: Path) -> dict[str, Any]:
    """The settings that the file's network was built with, if it is the network that is wanted."""
    try:
        version, found = int(metadata["inktween_format"]), metadata["network"]
        config = dict(json.loads(metadata["config"]))
    except (KeyError, TypeError, ValueError):
        raise InktweenError(f"{path} was not written by Inktween's training") from None
    if version > FORMAT:
        raise InktweenError(
            f"{path} has weights format {version}; this Inktween reads up to {FORMAT}: update it"
        )
    if found != network:
        raise InktweenError(f"{path} holds weights for {found}, not for {network}")
    if version < 2 and network == "refine":
        config["flow_zoom"] = 1.0  # Format 1 had no such setting.
    return config


def read_safetensors(path: Path, network: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The settings and the tensors of a file."""
    try:
        with safe_open(path, "numpy") as file:
            config = checked_config(file.metadata() or {}, network, path)
            tensors = {name: file.get_tensor(name) for name in list(file.keys())}
    except (SafetensorError, OSError, TypeError) as error:
        raise InktweenError(f"{path} is not a readable safetensors file: {error}") from None
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise InktweenError(f"{path} has weights that are not finite: its training diverged")
    return config, tensors


def _sizes(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that shape a graph. The zoom is applied outside it."""
    return {name: value for name, value in config.items() if name != "flow_zoom"}


def graph_with(path: Path, network: str) -> tuple[bytes, dict[str, Any]] | None:
    """The shipped ONNX graph with the tensors of a file of the same size, and its settings.

    This lets fine-tuned weights run without PyTorch. ONNX Runtime cannot swap tensors before it
    optimises a graph, so they are overwritten in the serialised one.
    """
    config, tensors = read_safetensors(path, network)
    shipped_config, shipped = read_safetensors(SHIPPED / f"{network}.safetensors", network)
    if _sizes(config) != _sizes(shipped_config):
        return None
    graph = bytearray((SHIPPED / f"{network}.onnx").read_bytes())
    for name, old in shipped.items():
        new = tensors.get(name)
        if new is None or new.shape != old.shape:
            raise InktweenError(f"{path} does not fit the {network} network: see its {name}")
        # Protobuf writes a tensor's name (field 8), then its data (field 9).
        start = graph.index(
            old.tobytes(), graph.index(b"\x42%c%s\x4a" % (len(name), name.encode()))
        )
        graph[start : start + old.nbytes] = new.astype(old.dtype).tobytes()
    return bytes(graph), config
