"""Write a trained network as safetensors and as ONNX, with sizes that may vary."""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
from inktween.networks.base import Network, read_network
from inktween.networks.weights import header
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, RemoveInitializersFromInputsPass


def export(network: Network, folder: Path) -> None:
    """Writes NAME.safetensors and NAME.onnx."""
    folder.mkdir(parents=True, exist_ok=True)
    network = network.cpu().eval()
    network.save(folder / f"{network.name}.safetensors")
    inputs, varying = zip(*network.example(), strict=True)
    program = torch.onnx.export(
        network,
        inputs,
        dynamic_shapes=[dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in varying],
        opset_version=18,  # PyTorch's own: its conversion to others skips the branches of an If.
        optimize=False,
        verbose=False,
    )
    assert program is not None
    # As inputs, the tensors are not folded away: `weights.graph_with` finds them by name.
    graph = program.model.graph
    graph.inputs.extend(graph.initializers[name] for name in network.state_dict())
    program.optimize()
    RemoveInitializersFromInputsPass()(program.model)
    ClearMetadataAndDocStringPass()(program.model)  # Stack traces, with this machine's paths.
    program.model.metadata_props.update(header(network.name, network.config))
    program.save(folder / f"{network.name}.onnx", external_data=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["matcher", "refine", "sain"])
    parser.add_argument("weights", type=Path, help="a .safetensors file from training")
    parser.add_argument("-o", "--out", type=Path, required=True, help="folder for both files")
    args = parser.parse_args()
    export(read_network(args.network, args.weights), args.out)


if __name__ == "__main__":
    main()
