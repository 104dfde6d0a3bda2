"""Build the extension zips: one for each platform and each Python that Blender uses."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from platform import machine

ROOT = Path(__file__).resolve().parent
ADDON = ROOT / "blender_addon"
MANIFEST = "blender_manifest.toml"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LARGEST = 200_000_000  # bytes: the extensions platform takes no more


@dataclass(frozen=True)
class Blender:
    """The Blender versions that have one Python."""

    label: str
    since: str
    until: str | None  # the first that has another
    numpy: str  # the oldest that any of them comes with; the wheels must accept it


BLENDERS = {
    "3.11": Blender("blender4.5-5.0", "4.5.0", "5.1.0", "1.26.4"),
    "3.13": Blender("blender5.1-5.3", "5.1.0", None, "2.3.4"),
    # Linux distributions build Blender on their own Python.
    "3.14": Blender("python3.14", "5.1.0", None, "2.3.4"),
}
OFFICIAL = ("3.11", "3.13")
# Blender's name for a platform, and the newest wheels that run wherever Blender does.
PLATFORMS = {
    "linux-x64": [
        *(f"manylinux_2_{glibc}_x86_64" for glibc in range(28, 16, -1)),
        "manylinux2014_x86_64",
    ],
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_13_0_arm64"],
}
HERE = {
    "linux-x86_64": "linux-x64",
    "win32-AMD64": "windows-x64",
    "darwin-arm64": "macos-arm64",
}.get(f"{sys.platform}-{machine()}")


def _pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def build_wheel(folder: Path) -> Path:
    """Inktween's own, from a copy, so that no file of an earlier build gets in."""
    source, litter = folder / "source", shutil.ignore_patterns("__pycache__", "*.egg-info")
    for name in ("core", "blender_addon", "weights"):
        shutil.copytree(ROOT / name, source / name, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    _pip("wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("inktween-*.whl"))


def _download_wheels(python: str, platform: str, folder: Path) -> list[Path]:
    tags = [f"--platform={tag}" for tag in PLATFORMS[platform]]
    needs = [*PROJECT["dependencies"], f"numpy=={BLENDERS[python].numpy}"]
    _pip("download", "--only-binary=:all:", "--python-version", python, *tags, "-d", folder, *needs)
    return sorted(wheel for wheel in folder.glob("*.whl") if not wheel.name.startswith("numpy-"))


def _manifest(python: str, platform: str, wheels: list[Path]) -> str:
    added = {
        "version": PROJECT["version"],
        "blender_version_min": BLENDERS[python].since,
        "blender_version_max": BLENDERS[python].until,
        "platforms": [platform],
        "wheels": [f"./wheels/{wheel.name}" for wheel in wheels],
    }
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in added.items() if value]
    return "".join(lines) + (ADDON / MANIFEST).read_text(encoding="utf-8")


def build_zip(python: str, platform: str, own_wheel: Path, folder: Path) -> Path:
    path = folder / f"inktween-{PROJECT['version']}-{BLENDERS[python].label}-{platform}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as downloads:
        wheels = [own_wheel, *_download_wheels(python, platform, Path(downloads))]
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(MANIFEST, _manifest(python, platform, wheels))
            archive.write(ROOT / "LICENSE", "LICENSE")
            for source in sorted(ADDON.rglob("*.py")):
                archive.write(source, source.relative_to(ADDON))
            for wheel in wheels:
                archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    if path.stat().st_size > LARGEST:
        raise SystemExit(f"{path} is larger than the {LARGEST:,} bytes that an extension may be")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", nargs="+", choices=list(PLATFORMS), default=list(PLATFORMS))
    parser.add_argument(
        "--python",
        nargs="+",
        choices=list(BLENDERS),
        help="default: 3.11 and 3.13, and 3.14 for Linux",
    )
    parser.add_argument("-o", "--out", type=Path, default=ROOT / "dist", help="default: dist")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(Path(scratch))
        for platform in sorted(args.platform, key=lambda name: name != HERE):  # yours first
            for python in args.python or (BLENDERS if platform == "linux-x64" else OFFICIAL):
                path = build_zip(python, platform, wheel, args.out)
                print(f"{path}  {path.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
