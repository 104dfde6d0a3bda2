"""Remembering the last few results, by the content of their inputs."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Callable
from threading import Lock
from typing import Generic, TypeVar

from inktween.options import Options

Result = TypeVar("Result")


class Recent(Generic[Result]):
    """It keeps the last two, and earlier ones while their sizes together are within a budget."""

    def __init__(self, budget: int, size_of: Callable[[Result], int]) -> None:
        self._budget, self._size_of = budget, size_of
        self._results: dict[bytes, Result] = {}
        self._lock = Lock()

    def get(self, inputs: object, options: Options, compute: Callable[[], Result]) -> Result:
        if options.weights:  # A user's file may be trained further in the meantime.
            return compute()
        name = hashlib.blake2b(pickle.dumps((inputs, options))).digest()
        result = self._results.get(name) or compute()
        with self._lock:
            self._results.pop(name, None)
            self._results[name] = result
            total = sum(map(self._size_of, self._results.values()))
            while total > self._budget and len(self._results) > 2:
                total -= self._size_of(self._results.pop(next(iter(self._results))))
        return result

    def clear(self) -> None:
        self._results.clear()
