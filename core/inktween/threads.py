"""Using a second core for a moment. No thread outlives its call, as Blender requires."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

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
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda call: function(*call), calls))


def side_by_side(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    results: list[Any] = in_parallel(lambda work: work(), (first, second))
    return results[0], results[1]
