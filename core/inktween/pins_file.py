"""One gap's pins as versioned JSON, and the matches that TPS-Inbetween's code saves."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inktween import limits
from inktween.arrays import Floats
from inktween.errors import InktweenError
from inktween.files import about, replacing
from inktween.pins import Pins

FORMAT = "inktween-pins"
VERSION = 1

Size = tuple[float, float]  # width, height


@dataclass(frozen=True)
class SavedPins:
    """The same pins in the drawing's space, in a picture of it, or in both."""

    space: Pins | None = None  # 3D
    pixels: Pins | None = None  # x right and y down, with pixel centres at whole numbers
    size: Size | None = None  # of that picture; without it, pixels are never rescaled

    def in_pixels(self, size: Size) -> Pins:
        """The pins on a picture of this size."""
        if self.pixels is None:
            raise InktweenError("has pins in 3D space only; export them with a camera in the scene")
        if self.size is None:
            return self.pixels
        zoom = np.divide(size, self.size)
        return self.pixels.mapped(lambda points: (points + 0.5) * zoom - 0.5)


def write_pins(path: Path, saved: SavedPins) -> None:
    document: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    if saved.size is not None:
        document["size"] = list(saved.size)
    for name, pins in (("pixels", saved.pixels), ("space", saved.space)):
        if pins is not None:
            document[name] = _section_of(pins)
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, indent=1) + "\n")


def read_pins(path: Path) -> SavedPins:
    """Read a JSON pins file, or a .npy file of matches."""
    with about(path):
        limits.check(path.stat().st_size, limits.PINS_FILE_BYTES, "bytes in a pins file")
        if path.suffix.lower() == ".npy":
            return _read_matches(path)
        try:
            document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InktweenError(f"not valid JSON: {error}") from None
        return _parse(document)


def _read_matches(path: Path) -> SavedPins:
    """An array (2, N, 2): key, match, and (x, y) in fractions of the width and height."""
    try:
        # Mapped, so that a damaged header cannot ask for more memory than the file has.
        matches = np.array(np.lib.format.open_memmap(path, "r"), float)
    except (ValueError, TypeError, EOFError) as error:
        raise InktweenError(f"not an array of matches: {error}") from None
    if matches.ndim != 3 or matches.shape[::2] != (2, 2):
        raise InktweenError(f"matches must have the shape (2, N, 2), not {matches.shape}")
    if not ((matches >= 0) & (matches <= 1)).all():
        raise InktweenError("matches must be fractions of the width and height, from 0 to 1")
    limits.check(matches.shape[1], limits.GAP_PINS, "pins in a gap")
    return SavedPins(pixels=Pins.of(matches.transpose(1, 0, 2) - 0.5), size=(1, 1))


def _section_of(pins: Pins) -> dict[str, Any]:
    entries = [{"first": first, "last": last} for first, last in pins.ends.tolist()]
    for entry, middle, flipped in zip(entries, pins.middles, pins.flipped, strict=True):
        if np.isfinite(middle).all():
            entry["middle"] = middle.tolist()
        if flipped:
            entry["flipped"] = True
    rejected = [{"first": first, "last": last} for first, last in pins.rejected.tolist()]
    return {"pins": entries, "rejected": rejected}


def _parse(document: Any) -> SavedPins:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InktweenError(f'not a pins file: it lacks "format": "{FORMAT}"')
    version = document.get("version")
    if not isinstance(version, int | float) or not version >= 1:
        raise InktweenError(f'"version" must be a number from 1 up, not {version!r:.40}')
    if version > VERSION:
        raise InktweenError(f"pins format {version} is newer than this Inktween reads ({VERSION})")
    _check_fields(document, "the file", "format", "version", "size", "pixels", "space")
    space, pixels = (
        None if document.get(name) is None else _parse_section(document[name], name, dimensions)
        for name, dimensions in (("space", 3), ("pixels", 2))
    )
    if space is None and pixels is None:
        raise InktweenError('has neither "pixels" nor "space"')
    if document.get("size") is None:
        return SavedPins(space, pixels)
    width, height = _numbers(document["size"], 2, '"size"')
    if min(width, height) <= 0:
        raise InktweenError('"size" must be a positive width and height')
    return SavedPins(space, pixels, (width, height))


def _parse_section(section: Any, name: str, dimensions: int) -> Pins:
    _check_fields(section, f'"{name}"', "pins", "rejected")
    pins, rejected = section.get("pins"), section.get("rejected") or []
    ends = _parse_ends(pins, f"{name}.pins", dimensions, "middle", "flipped")
    middles, flipped = np.full((len(ends), dimensions), np.nan), np.zeros(len(ends), bool)
    for index, entry in enumerate(pins):
        where = f"{name}.pins[{index}]"
        if entry.get("middle") is not None:
            middles[index] = _numbers(entry["middle"], dimensions, f"{where}.middle")
        if entry.get("flipped") not in (None, True, False):
            raise InktweenError(f"{where}.flipped must be true or false")
        flipped[index] = bool(entry.get("flipped"))
    return Pins(ends, middles, flipped, _parse_ends(rejected, f"{name}.rejected", dimensions))


def _parse_ends(entries: Any, where: str, dimensions: int, *optional: str) -> Floats:
    if not isinstance(entries, list):
        raise InktweenError(f"{where} must be a list")
    limits.check(len(entries), limits.GAP_PINS, "pins in a gap")
    ends = np.empty((len(entries), 2, dimensions))
    for index, entry in enumerate(entries):
        _check_fields(entry, f"{where}[{index}]", "first", "last", *optional)
        for side, key in enumerate(("first", "last")):
            ends[index, side] = _numbers(entry.get(key), dimensions, f"{where}[{index}].{key}")
    return ends


def _numbers(value: Any, count: int, where: str) -> list[float]:
    valid = isinstance(value, list) and len(value) == count
    if not valid or not all(type(item) in (int, float) and abs(item) < 1e30 for item in value):
        raise InktweenError(f"{where} must be {count} finite numbers, not {value!r:.60}")
    return value


def _check_fields(value: Any, where: str, *known: str) -> None:
    """A misspelt field would otherwise be a correction that silently has no effect."""
    if not isinstance(value, dict):
        raise InktweenError(f"{where} must be an object with the fields {', '.join(known)}")
    for name in value:
        if name not in known:
            raise InktweenError(f"{where} has the field {name!r:.40}; known: {', '.join(known)}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise InktweenError(f"the field {name!r:.40} is given twice")
        fields[name] = value
    return fields
