"""Writing files whole or not at all, and naming the file in what goes wrong with it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from inktween.errors import InktweenError


@contextmanager
def about(path: Path | str) -> Iterator[None]:
    """Turn the bad input and system errors of a block into one line that starts with `path`."""
    try:
        yield
    except (InktweenError, OSError) as error:
        raise InktweenError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def writable_folder(folder: Path) -> None:
    """Make a folder, and find out now rather than after the work whether it takes files."""
    with about(folder):
        if folder.is_file():
            raise InktweenError("is a file, not a folder")
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden draft beside `path`, with its suffix, that takes its place if the block succeeds."""
    draft = path.with_name(f".{path.stem[:50]}.{os.getpid()}.part{path.suffix}")
    with about(path):
        draft.touch()
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
