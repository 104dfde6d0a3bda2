"""Which device the networks run on. Run as a module, it reports what the interpreter has."""

from __future__ import annotations

import ctypes
import platform
import sys
from functools import cache
from importlib.util import find_spec

from inktween.errors import InktweenError


@cache
def why_no_cuda() -> str:
    """What is missing, or nothing. Importing PyTorch takes seconds, so that is tried last."""
    if find_spec("torch") is None:
        return "PyTorch is not installed"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "there is no NVIDIA driver"
    try:
        import torch
    except (ImportError, OSError) as error:
        return f"PyTorch fails to load ({error})"
    return "" if torch.cuda.is_available() else f"PyTorch {torch.__version__} finds no CUDA GPU"


def chosen_device(device: str) -> str:
    """`cpu` or `cuda`, for the option's value."""
    if device == "cpu":
        return "cpu"
    if device == "cuda" and why_no_cuda():
        raise InktweenError(f"Cannot use device cuda in {sys.executable}: {why_no_cuda()}")
    return "cpu" if why_no_cuda() else "cuda"


def report() -> str:
    """One line on what this interpreter can run the engine on."""
    python = f"Python {platform.python_version()}"
    needed = {
        "numpy": "numpy",
        "scipy": "scipy",
        "cv2": "opencv-python-headless",
        "onnxruntime": "onnxruntime",
        "safetensors": "safetensors",
    }
    if missing := [package for module, package in needed.items() if find_spec(module) is None]:
        return f"{python} cannot run Inktween: install {' '.join(missing)}"
    if why_no_cuda():
        return f"{python}, CPU only: {why_no_cuda()}"
    import torch

    gpu = torch.cuda.get_device_properties(0)
    return f"{python}, PyTorch {torch.__version__}, {gpu.name} ({gpu.total_memory / 2**30:.0f} GB)"


if __name__ == "__main__":
    print(report())
