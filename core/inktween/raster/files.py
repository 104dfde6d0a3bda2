"""Reading and writing image files, through Pillow. It has no 16-bit colour: OpenCV does that."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION

from inktween import limits
from inktween.arrays import Array
from inktween.errors import InktweenError
from inktween.files import about
from inktween.raster.pixels import has_alpha, premultiplied

FORMATS = ("PNG", "TGA", "TIFF", "JPEG", "WEBP", "GIF")
SUFFIXES = {
    suffix: name for suffix, name in Image.registered_extensions().items() if name in FORMATS
}
_DEEP_COLOR = "RGB;16", "RGBA;16", "LA;16"  # How Pillow names those ways to pack pixels.
_SETTINGS: Mapping[str, Mapping[str, Any]] = {
    "PNG": {"compress_level": 3},
    "TGA": {"compression": "tga_rle"},
    "TIFF": {"compression": "tiff_adobe_deflate"},
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True, "exact": True, "method": 1},
}


@dataclass(frozen=True)
class Source:
    """One picture: a file, or one frame of an animation or of a file with pages."""

    path: Path
    index: int = 0

    def read(self) -> tuple[Array, dict[str, Any]]:
        """Its pixels (H, W, C), upright, and the colour profile and resolution to write back."""
        with _opened(self.path) as image:
            image.seek(self.index)
            limits.check_image(*image.size)
            kept = ("dpi",) if image.mode in ("CMYK", "LAB") else ("dpi", "icc_profile")
            notes = {name: image.info[name] for name in kept if image.info.get(name)}
            if _is_deep_color(image):
                return _deep_color(image, self.path, self.index), notes
            ImageOps.exif_transpose(image, in_place=True)
            return _pixels(image).reshape(image.height, image.width, -1), notes


def sources_in(path: Path) -> list[Source]:
    with _opened(path) as image:
        # A camera's JPEG may hold a preview as a second picture.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    return [Source(path, index) for index in range(count)]


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with about(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Damage and size are reported below, in one line.
        if not path.stat().st_size:
            raise InktweenError("is empty")
        try:
            with Image.open(path, formats=FORMATS) as image:
                limits.check_image(*image.size)
                yield image
        except UnidentifiedImageError:
            raise InktweenError(f"is damaged, or is none of {', '.join(FORMATS)}") from None
        except Image.DecompressionBombError:
            raise InktweenError(f"is past the limit of {limits.IMAGE_PIXELS:,} pixels") from None
        except Exception as error:  # Decoders raise many kinds for a damaged file.
            if isinstance(error, InktweenError) or getattr(error, "errno", None):
                raise
            raise InktweenError(f"is cut off or damaged ({error})") from None


def _pixels(image: Image.Image) -> Array:
    if image.mode == "F":
        values = np.asarray(image)
        if not ((values >= 0) & (values <= 1)).all():
            raise InktweenError("has floating-point values outside 0 to 1")
        return np.rint(values * 65535).astype(np.uint16)
    if image.mode.startswith("I"):
        return np.clip(np.asarray(image), 0, 65535).astype(np.uint16)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.asarray(image.convert(mode + "A" * image.has_transparency_data))


def _is_deep_color(image: Image.Image) -> bool:
    tags = getattr(image, "tag_v2", {})
    if tags.get(PLANAR_CONFIGURATION) == 2 and tags.get(BITSPERSAMPLE, ())[1:2] == (16,):
        raise InktweenError("has its 16-bit channels one after another; save them interleaved")
    still = isinstance(image, PngImageFile) and not image.is_animated
    tiles = getattr(image, "tile", []) if still or image.format == "TIFF" else []
    return any(packing in str(tile.args) for tile in tiles[:1] for packing in _DEEP_COLOR)


def _deep_color(image: Image.Image, path: Path, index: int) -> Array:
    image.load()  # Pillow says what is wrong with a damaged file.
    data, page = np.fromfile(path, np.uint8), (index, index + 1)
    planes = cv2.split(_swapped(cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, None, page)[1][0]))
    upright = [Image.fromarray(plane) for plane in planes]
    for plane in upright if image.format == "PNG" else ():  # A TIFF is turned as it is decoded.
        plane.getexif().update(image.getexif())
        ImageOps.exif_transpose(plane, in_place=True)
    return np.dstack(list(map(np.asarray, upright)))


def _swapped(pixels: Array) -> Array:
    """Between RGB and OpenCV's order."""
    return pixels.take([2, 1, 0, 3][: pixels.shape[2]], axis=2)


def converted(pixels: Array, *, color: bool, alpha: bool, deep: bool) -> Array:
    """Pixels (H, W, C) in another form. Without alpha, they lie on white. Colour is never lost."""
    full = np.iinfo(pixels.dtype).max
    if has_alpha(pixels) and not alpha:
        floats = premultiplied(pixels)
        pixels = np.rint((floats[..., :-1] + 1 - floats[..., -1:]) * full).astype(pixels.dtype)
    elif alpha and not has_alpha(pixels):
        pixels = np.dstack([pixels, np.full(pixels.shape[:2], full, pixels.dtype)])
    if color and pixels.shape[2] < 3:
        pixels = pixels[..., [0, 0, 0, 1][: pixels.shape[2] + 2]]
    if deep != (pixels.dtype == np.uint16):
        return pixels * np.uint16(257) if deep else (pixels >> 8).astype(np.uint8)
    return pixels


def write_image(path: Path, pixels: Array, notes: Mapping[str, Any] | None = None) -> None:
    """Write (H, W, C) pixels in the format of the path's suffix, as fully as that can hold them."""
    name, notes = SUFFIXES[path.suffix.lower()], notes or {}
    grey = pixels.shape[2] == 1
    # OpenCV gives a TIFF no profile and does not mark its alpha; those matter more than depth.
    plain = not has_alpha(pixels) and "icc_profile" not in notes
    holds_depth = name == "PNG" or (name == "TIFF" and (grey or plain))
    deep = pixels.dtype == np.uint16 and holds_depth
    color = name in ("WEBP", "GIF") or (deep and not grey)
    pixels = converted(pixels, color=color, alpha=has_alpha(pixels) and name != "JPEG", deep=deep)
    if deep and color:
        path.write_bytes((_deep_png if name == "PNG" else _deep_tiff)(_swapped(pixels), notes))
        return
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    try:
        image.save(path, name, **_SETTINGS.get(name, {}), **notes)
    except ValueError as error:
        raise InktweenError(f"cannot be written as {name} ({error})") from None


def _deep_png(pixels: Array, notes: Mapping[str, Any]) -> bytes:
    """OpenCV's file, with the chunks that Pillow makes of the notes put in after its header."""
    Image.new("RGB", (1, 1)).save(model := BytesIO(), "PNG", **notes)
    chunks, header = model.getvalue(), 33
    plain = cv2.imencode(".png", pixels)[1].tobytes()
    return plain[:header] + chunks[header : chunks.rindex(b"IDAT") - 4] + plain[header:]


def _deep_tiff(pixels: Array, notes: Mapping[str, Any]) -> bytes:
    settings: list[int] = []
    for name, dots in zip(
        (cv2.IMWRITE_TIFF_XDPI, cv2.IMWRITE_TIFF_YDPI), notes.get("dpi", ()), strict=False
    ):
        settings += name, round(dots)
    return cv2.imencode(".tif", pixels, settings)[1].tobytes()


def write_gif(path: Path, frames: Sequence[Array], fps: float) -> None:
    """Write (H, W, C) frames as a loop, on white."""
    first, *rest = (
        Image.fromarray(converted(frame, color=True, alpha=False, deep=False)) for frame in frames
    )
    # GIF counts in hundredths of a second; rounding the running time keeps the speed right.
    durations = (10 * np.diff(np.rint(np.arange(len(frames) + 1) * 100 / fps))).astype(int).tolist()
    first.save(
        path, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0
    )
