"""Using a second core for a moment. No thread outlives its call, as Blender requires."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import cv2

Result = TypeVar("Result")
Other = TypeVar("Other")

MOST_THREADS = 4  # More would only wait for Python's lock, and take memory.


def allowed_threads() -> int:
    """The cores that this process may use. Parallel jobs limit theirs with OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(int(limit) if limit.isdigit() and int(limit) else MOST_THREADS, cores or 1)


def in_parallel(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """`map`, with its calls on threads."""
    calls = list(zip(*arguments, strict=True))
    threads = min(allowed_threads(), len(calls))
    if threads < 2:
        return [function(*call) for call in calls]
    with _opencv_on_one_thread(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda call: function(*call), calls))


@contextmanager
def _opencv_on_one_thread() -> Iterator[None]:
    """OpenCV's own threads spin between its calls, on the cores that ours need."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        if before > 1:  # Else another caller has yet to restore it.
            cv2.setNumThreads(before)


def side_by_side(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    results: list[Any] = in_parallel(lambda work: work(), (first, second))
    return results[0], results[1]
