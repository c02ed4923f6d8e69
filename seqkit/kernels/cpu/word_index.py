"""Splitting UTF-8 text into words and numbering them, without making a Python object per word."""

from collections.abc import Iterator

import numpy as np

from seqkit.kernels.cpu.jit import kernel

LINE_END = -1
_BATCH = 1 << 16  # words per kernel call, and so the most new words that one call can add


class WordIndex:
    """Numbers words in order of first appearance. A word is a run of code points marked in `is_letter`."""

    def __init__(self, is_letter: np.ndarray) -> None:
        self._is_letter = is_letter
        self._size = 0
        self._slots = np.full(4 * _BATCH, -1, np.int32)  # open addressing, at most half full
        self._entries = np.zeros((2 * _BATCH + 1, 3), np.int64)  # hash, start in `_spellings`, count
        self._spellings = np.empty(0, np.uint8)

    def encode(self, text: bytes) -> Iterator[np.ndarray]:
        """Count the words of valid UTF-8 that ends between words, and yield their numbers and `LINE_END`s."""
        data, position = np.frombuffer(text, np.uint8), 0
        while position < len(data):
            self._make_room(len(data) - position)
            ids = np.empty(_BATCH, np.int32)
            position, filled, self._size = _encode(
                data, position, self._is_letter, self._slots, self._entries, self._spellings, self._size, ids
            )
            yield ids[:filled]

    @property
    def counts(self) -> np.ndarray:
        return self._entries[: self._size, 2]

    def spell(self, ids: np.ndarray) -> list[str]:
        spellings = self._spellings[: self._entries[self._size, 1]].tobytes()
        starts, stops = self._entries[ids, 1].tolist(), self._entries[ids + 1, 1].tolist()
        return [spellings[start:stop].decode() for start, stop in zip(starts, stops, strict=True)]

    def _make_room(self, new_bytes: int) -> None:
        used = self._entries[self._size, 1]
        if used + new_bytes > len(self._spellings):
            spellings = np.empty(2 * (used + new_bytes), np.uint8)
            spellings[:used] = self._spellings[:used]
            self._spellings = spellings
        if self._size + _BATCH >= len(self._entries):
            self._entries = np.pad(self._entries, ((0, len(self._entries) - 1), (0, 0)))
            self._slots = np.full(2 * len(self._slots), -1, np.int32)
            _refill(self._slots, self._entries, self._size)


@kernel
def _refill(slots: np.ndarray, entries: np.ndarray, size: int) -> None:
    for word in range(size):
        slot = entries[word, 0] & (len(slots) - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = word


@kernel
def _encode(
    data: np.ndarray,
    position: int,
    is_letter: np.ndarray,
    slots: np.ndarray,
    entries: np.ndarray,
    spellings: np.ndarray,
    size: int,
    ids: np.ndarray,
) -> tuple[int, int, int]:
    """Fill `ids` from `data[position:]`. Returns the new position, the ids written and the words known."""
    filled = 0
    while position < len(data) and filled < len(ids) - 1:
        start, digest = position, 0
        while True:
            point, width = int(data[np.uint64(position)]), 1
            if point >= 0x80:
                width = 2 + (point >= 0xE0) + (point >= 0xF0)
                point &= 0x7F >> width
                for follower in range(1, width):
                    point = point << 6 | data[position + follower] & 0x3F
            if not is_letter[np.uint64(point)]:
                break
            digest = (digest + point + 1) * 0x2545F4914F6CDD1D
            position += width

        length = position - start
        position += width
        if length:
            digest ^= digest >> 32
            slot = digest & (len(slots) - 1)
            while slots[slot] >= 0:
                word = slots[slot]
                first = entries[word, 1]
                if entries[word, 0] == digest and entries[word + 1, 1] - first == length:
                    same = 0
                    while (
                        same < length and spellings[np.uint64(first + same)] == data[np.uint64(start + same)]
                    ):
                        same += 1
                    if same == length:
                        break
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot], entries[size, 0], entries[size + 1, 1] = size, digest, entries[size, 1] + length
                for offset in range(length):
                    spellings[entries[size, 1] + offset] = data[start + offset]
                size += 1
            entries[slots[slot], 2] += 1
            ids[filled] = slots[slot]
            filled += 1
        if point == 10:
            ids[filled] = LINE_END
            filled += 1
    return position, filled, size
