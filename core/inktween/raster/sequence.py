"""A run of image keys: finding them, numbering their frames, and drawing every gap in turn."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from inktween import limits
from inktween.arrays import Array
from inktween.errors import InktweenError
from inktween.files import about
from inktween.options import Options
from inktween.pins import Pins
from inktween.raster.files import SUFFIXES, Source, converted, sources_in
from inktween.raster.gap import ImageGap
from inktween.raster.pixels import has_alpha

_NUMBERED = re.compile(r"(.*?)([0-9]+)([^0-9]*)", re.DOTALL)


def pictures_in(path: Path) -> list[Source]:
    """The pictures in a file, or in a folder in the order of their numbers."""
    with about(path):
        files = _images_in(path) if path.is_dir() else [path]
    return [source for file in files for source in sources_in(file)]


def find_keys(paths: Sequence[Path]) -> list[Source]:
    sources = [source for path in paths for source in pictures_in(path)]
    if len(sources) < 2:
        raise InktweenError(f"{paths[0]}: gives only one key, and inbetweens need two")
    return sources


def _images_in(folder: Path) -> list[Path]:
    def natural(path: Path) -> list[Any]:
        parts = re.split("([0-9]+)", path.name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    shown = [path for path in folder.iterdir() if path.is_file() and path.name[0] != "."]
    files = sorted((path for path in shown if path.suffix.lower() in SUFFIXES), key=natural)
    if not files:
        raise InktweenError("has no images")
    # A numbered sequence must be alone: another picture would silently become one of its keys.
    patterns = [_pattern(path) for path in files]
    usual = max(filter(None, patterns), key=patterns.count, default=None)
    if usual and 1 < patterns.count(usual) < len(files):
        stray = next(path for path, own in zip(files, patterns, strict=True) if own != usual)
        raise InktweenError(
            f"{stray.name} is not part of the sequence of {files[patterns.index(usual)].name}; "
            "name the keys instead of the folder"
        )
    return files


def _pattern(path: Path) -> tuple[str, str] | None:
    """What comes before and after the number in a file's name."""
    match = _NUMBERED.fullmatch(path.stem)
    return match and (match[1].casefold(), match[3].casefold())


@dataclass(frozen=True)
class Numbering:
    """The frame number of each key, and how frames are named."""

    keys: Sequence[int]
    prefix: str = ""
    digits: int = 4
    ending: str = ""
    suffix: str = ".png"

    @classmethod
    def even(cls, key_count: int, inbetweens: int) -> Numbering:
        return cls(range(0, key_count * (inbetweens + 1), inbetweens + 1))

    @classmethod
    def of(cls, sources: Sequence[Source]) -> Numbering | None:
        """The keys' own numbers, if they are one sequence with some missing."""
        found = [_NUMBERED.fullmatch(source.path.stem) for source in sources]
        matches = [match for match in found if match]
        if len(matches) < len(found) or len({_pattern(source.path) for source in sources}) > 1:
            return None
        numbers = [int(match[2]) for match in matches]
        steps = [later - earlier for earlier, later in pairwise(numbers)]
        if min(steps) < 1 or max(steps) == 1:
            return None
        suffix = sources[0].path.suffix
        suffix = suffix if suffix.lower() in SUFFIXES else cls.suffix
        return cls(numbers, matches[0][1], len(matches[0][2]), matches[0][3], suffix)

    def __post_init__(self) -> None:
        longest = max(later - earlier for earlier, later in pairwise(self.keys))
        limits.check(longest - 1, limits.GAP_FRAMES, "inbetweens in a gap")

    @property
    def frames(self) -> range:
        return range(self.keys[0], self.keys[-1] + 1)

    def name(self, frame: int) -> str:
        return f"{self.prefix}{frame:0{self.digits}}{self.ending}{self.suffix}"


class KeyImages:
    """Keys of one size, read when needed, in a form that holds all of them."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources, self._form = sources, {"color": False, "alpha": False, "deep": False}
        sizes = []
        notes: dict[bool, dict[str, Any]] = {}  # Of the first grey key and the first coloured one.
        for source in sources:  # Every file is read once now, so that a bad one wastes no work.
            pixels, own_notes = source.read()
            sizes.append((pixels.shape[1], pixels.shape[0]))
            if sizes[-1] != sizes[0]:
                own, first = ("{} x {}".format(*size) for size in (sizes[-1], sizes[0]))
                raise InktweenError(f"{source.path}: is {own}, but {sources[0].path} is {first}")
            notes.setdefault(pixels.shape[2] > 2, own_notes)
            self._form["color"] |= pixels.shape[2] > 2
            self._form["alpha"] |= has_alpha(pixels)
            self._form["deep"] |= pixels.dtype == np.uint16
        self.size, self.notes = sizes[0], notes[self._form["color"]]

    def __getitem__(self, index: int) -> Array:
        return converted(self.sources[index].read()[0], **self._form)


def gaps_of(
    keys: KeyImages, numbering: Numbering, pins: Sequence[Pins | None], options: Options
) -> Iterator[tuple[int, range, ImageGap]]:
    """Each gap's index, frames from key to key, and motion. At most two are held at a time."""
    spans = [range(first, last + 1) for first, last in pairwise(numbering.keys)]

    def gap_at(index: int) -> ImageGap:
        first, last = keys[index], keys[index + 1]
        with about(" to ".join(str(source.path) for source in keys.sources[index : index + 2])):
            return ImageGap(first, last, pins[index], options)

    if options.path != "smooth":
        for index, span in enumerate(spans):
            yield index, span, gap_at(index)
        return
    lengths = np.diff(numbering.keys)
    before, gap = None, gap_at(0)
    for index, span in enumerate(spans):
        following = gap_at(index + 1) if index + 1 < len(spans) else None
        gap.smooth_through(
            (before, lengths[index - 1] / lengths[index]) if before else None,
            (following.pixel_motion, lengths[index + 1] / lengths[index]) if following else None,
        )
        yield index, span, gap
        before, gap = gap.pixel_motion, following or gap
