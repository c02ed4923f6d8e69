"""Arrays that are too large to keep in memory."""

import os
import tempfile
import threading
import weakref

import numpy as np
from numpy.typing import DTypeLike

from seqkit.folder.cache import cache_dir


class Spool:
    """A growing flat array in a nameless file in the cache folder, which even a kill cannot leave behind."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._file = tempfile.TemporaryFile(dir=cache_dir())  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.size = 0

    def append(self, items: np.ndarray) -> int:
        """Add items at the end, and return the index of the first."""
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            self._file.write(items.view(np.uint8).data)
            self.size += len(items)
            return self.size - len(items)

    def read(self, start: int, stop: int) -> np.ndarray:
        items = np.empty(min(stop, self.size) - start, self._dtype)
        self.read_into(items, start)
        return items

    def read_into(self, items: np.ndarray, start: int) -> None:
        with self._lock:
            self._file.seek(start * self._dtype.itemsize)
            self._file.readinto(items.view(np.uint8).data)

    def map(self) -> np.ndarray:
        """All items, memory-mapped."""
        self._file.flush()
        return np.asarray(np.memmap(self._file, self._dtype, "r"))
