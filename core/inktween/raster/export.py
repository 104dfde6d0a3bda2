"""Filling a sequence of image files: all of its results are written, or none."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from inktween.arrays import Array
from inktween.errors import InktweenError
from inktween.files import about, replacing, writable_folder
from inktween.options import Options
from inktween.pins import Pins
from inktween.pins_file import read_pins
from inktween.raster import previews
from inktween.raster.checks import checked_pins
from inktween.raster.files import SUFFIXES, Source, write_gif, write_image
from inktween.raster.gap import ImageGap
from inktween.raster.sequence import KeyImages, Numbering, find_keys, gaps_of
from inktween.raster.svg import svg_of
from inktween.threads import MOST_THREADS, in_parallel

GIF_SIDE, GIF_PIXELS = 1080, 200_000_000  # A GIF is shrunk to these; it is made in memory.
DOUBTFUL = 0.4  # A gap with less confidence is pointed out.


@dataclass(frozen=True)
class Request:
    """The arguments of `inktween images`."""

    keys: Sequence[Path]
    folder: Path
    inbetweens: int | None
    suffix: str | None
    pins: Sequence[Path | None]
    gif: Path | None
    fps: float
    sheet: Path | None
    matches: Path | None
    overwrite: bool


def export(request: Request, options: Options) -> list[str]:
    """Write all that is asked for, and give the lines to tell the user."""
    sources = find_keys(request.keys)
    own = None if request.inbetweens else Numbering.of(sources)
    numbering = own or Numbering.even(len(sources), request.inbetweens or 1)
    numbering = replace(numbering, suffix=request.suffix or numbering.suffix)
    paths = {frame: request.folder / numbering.name(frame) for frame in numbering.frames}
    originals = dict(zip(numbering.keys, sources, strict=True)) if own else {}
    for frame, source in originals.items():  # Keys that are filled in place stay untouched.
        if paths[frame].exists() and paths[frame].samefile(source.path):
            del paths[frame]
    extras = [path for path in (request.gif, request.sheet, request.matches) if path]
    _check_targets([*paths.values(), *extras], sources, request)
    keys = KeyImages(sources)
    pins = _pins(request.pins, len(sources) - 1, keys.size)

    for folder in {request.folder, *(path.parent for path in extras)}:
        writable_folder(folder)

    with (
        TemporaryDirectory(prefix=".inktween-", dir=request.folder) as drafts,
        tqdm(total=len(numbering.frames), unit="frame", disable=None, leave=False) as bar,
    ):
        review = _Review(request, numbering, keys.size)

        def write(frame: int, image: Array) -> None:
            if frame in paths:
                with about(paths[frame]):
                    _write(Path(drafts, paths[frame].name), image, keys, originals.get(frame))

        def add(frames: Sequence[int], images: Iterator[Array]) -> None:
            at_once = 1 if numbering.suffix == ".svg" else MOST_THREADS  # Tracing takes memory.
            for start in range(0, len(frames), at_once):
                some, drawn = frames[start : start + at_once], list(islice(images, at_once))
                in_parallel(write, some, drawn)
                for frame, image in zip(some, drawn, strict=True):
                    review.add_frame(frame, image)
                    bar.update()

        add(numbering.keys[:1], iter([keys[0]]))
        for index, span, gap in gaps_of(keys, numbering, pins, options):
            times = [(frame - span[0]) / (len(span) - 1) for frame in span[1:]]
            add(span[1:], gap.frames(times))
            review.add_gap(span, gap, pins[index])
            del gap  # or it would be held while the next is made
        review.write()
        for path in paths.values():
            with about(path):
                Path(drafts, path.name).replace(path)
    first, last = (numbering.name(numbering.keys[end]) for end in (0, -1))
    count = len(numbering.frames) - len(sources)
    lines = [f"{request.folder}: wrote {first} to {last}, {count} of them new", *review.doubts]
    if not own and (stale := request.folder / numbering.name(numbering.frames.stop)).exists():
        lines.append(f"{stale}: is from an earlier run, and was left")
    return lines


def _check_targets(targets: Sequence[Path], sources: Sequence[Source], request: Request) -> None:
    """Refuse to write over a key, or unasked over a drawing that lies among the keys."""
    for path, suffixes in (
        (request.gif, [".gif"]),
        (request.sheet, SUFFIXES),
        (request.matches, SUFFIXES),
    ):
        if path and path.suffix.lower() not in suffixes:
            raise InktweenError(f"{path}: must end in {'.png' if len(suffixes) > 1 else '.gif'}")
    inputs = {source.path.resolve() for source in sources}
    homes = {path.parent for path in inputs}
    places = Counter(path.resolve() for path in targets)
    for path in targets:
        place = path.resolve()
        if place in inputs or (path.exists() and any(map(path.samefile, inputs))):
            raise InktweenError(f"{path}: is a key, and would be replaced; write to another folder")
        if path.is_dir() or places[place] > 1:
            raise InktweenError(f"{path}: is a folder, or the name of two results")
        is_frame = path not in (request.gif, request.sheet, request.matches)
        if is_frame and path.exists() and place.parent in homes and not request.overwrite:
            raise InktweenError(f"{path}: lies among the keys; --overwrite allows replacing it")


def _pins(paths: Sequence[Path | None], gaps: int, size: tuple[int, int]) -> list[Pins | None]:
    if paths and len(paths) != gaps:
        raise InktweenError(
            f"--pins is given {len(paths)} times for {gaps} gaps; use --pins - for a gap without"
        )
    pins: list[Pins | None] = [None] * gaps
    for index, path in enumerate(paths):
        if path:
            saved = read_pins(path)
            with about(path):
                pins[index] = checked_pins(saved.in_pixels(size), size[::-1])
    return pins


def _write(path: Path, image: Array, keys: KeyImages, original: Source | None) -> None:
    if path.suffix == ".svg":
        path.write_text(svg_of(image))
    elif original and original.path.suffix == path.suffix:
        shutil.copyfile(original.path, path)
    else:
        write_image(path, image, keys.notes)


class _Review:
    """Gathers the GIF, the contact sheet, the pictures of matches and the doubtful gaps."""

    def __init__(self, request: Request, numbering: Numbering, size: tuple[int, int]) -> None:
        self._request, self._numbering, self._size = request, numbering, size
        self._gif: list[Array] = []
        self._cells: dict[str, Array] = {}
        self._matches: dict[str, Array] = {}
        self.doubts: list[str] = []

    def add_frame(self, frame: int, image: Array) -> None:
        count = len(self._numbering.frames)
        if self._request.gif:
            self._gif.append(previews.thumbnail(image, min(GIF_SIDE, (GIF_PIXELS / count) ** 0.5)))
        if self._request.sheet:
            label = f"{frame} key" if frame in self._numbering.keys else str(frame)
            self._cells[label] = previews.thumbnail(image, previews.cell_side(count))

    def add_gap(self, span: range, gap: ImageGap, pins: Pins | None) -> None:
        label = f"{span[0]} to {span[-1]}: confidence {gap.confidence:.0%}"
        if gap.confidence < DOUBTFUL and len(span) > 2:
            self.doubts.append(f"frames {label}; pins or a breakdown would help")
        if self._request.matches:
            side = min(previews.cell_side(len(self._numbering.keys) - 1), previews.MATCHES_SIDE)
            self._matches[label] = previews.matches_picture(gap, pins, self._size, side)

    def write(self) -> None:
        request = self._request
        if request.gif:
            with replacing(request.gif) as draft:
                write_gif(draft, self._gif, request.fps)
        for path, cells in ((request.sheet, self._cells), (request.matches, self._matches)):
            if path:
                with replacing(path) as draft:
                    write_image(draft, previews.contact_sheet(cells))
