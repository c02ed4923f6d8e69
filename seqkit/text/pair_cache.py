"""Sentence pairs as token ids, tokenized once into a memory-mapped file.

The file holds the int32 tokens, then an int64 index row for each pair, then four int64 counts.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np
from filelock import FileLock

from seqkit.errors import InputError
from seqkit.folder.atomic import TEMPORARY_PREFIX, replacing
from seqkit.folder.cache import cache_dir
from seqkit.text.tokenizer import PairTokenizer

_FORMAT_VERSION = 1
_BLOCK_PAIRS = 10_000
_COUNTS_BYTES = 4 * 8


@dataclass(frozen=True, eq=False)
class EncodedPairs:
    tokens: np.ndarray  # Each source, then its target.
    index: np.ndarray  # (pairs, 3): offset in `tokens`, source length, target length.
    dropped_empty: int = 0
    dropped_long: int = 0

    @classmethod
    def from_ids(cls, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> Self:
        """Hold the pairs in memory, dropping none."""
        sides = list(chain.from_iterable(zip(sources, targets, strict=True)))
        lengths = np.fromiter(map(len, sides), np.int64).reshape(-1, 2)
        sizes = lengths.sum(axis=1)
        index = np.column_stack([sizes.cumsum() - sizes, lengths])
        return cls(np.fromiter(chain.from_iterable(sides), np.int32), index)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def source_lengths(self) -> np.ndarray:
        return self.index[:, 1]

    @property
    def target_lengths(self) -> np.ndarray:
        return self.index[:, 2]

    def gather(self, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Source ids, source lengths, target ids and target lengths of these pairs, all flat int64."""
        starts, source_lengths, target_lengths = self.index[indices].T.copy()
        sources = self._spans(starts, source_lengths)
        return sources, source_lengths, self._spans(starts + source_lengths, target_lengths), target_lengths

    def _spans(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        shifts = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
        return self.tokens[shifts + np.arange(len(shifts))].astype(np.int64)


def encode_pairs(
    pairs: Callable[[], Iterable[tuple[str, str]]], tokenizer: PairTokenizer, *, key: str, max_length: int
) -> EncodedPairs:
    """The pairs whose sides both have text and at most `max_length` tokens, the end token included.

    `pairs` is called only for a new `key`, which must therefore change with the corpus, the way it is
    read and the tokenizer.
    """
    folder = cache_dir() / "pairs"
    path = folder / hashlib.sha256(f"{_FORMAT_VERSION} {max_length} {key}".encode()).hexdigest()[:32]
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _is_whole(path):
                for abandoned in folder.glob(f"{TEMPORARY_PREFIX}*{path.name}"):
                    abandoned.unlink()
                with replacing(path) as temporary:
                    _write(temporary, pairs(), tokenizer, max_length)
                path.chmod(0o600)
            return _map(path)
    except OSError as error:
        raise InputError(
            f"Cannot write the token cache in {folder}: {error.strerror}. "
            "Free some space, or set SEQKIT_CACHE to another folder."
        ) from error


def _write(path: Path, pairs: Iterable[tuple[str, str]], tokenizer: PairTokenizer, max_length: int) -> None:
    remaining = iter(pairs)
    tokens = kept = empty = long = 0
    with path.open("wb") as file, tempfile.TemporaryFile(dir=path.parent) as index:
        while block := list(islice(remaining, _BLOCK_PAIRS)):
            filled = [(source, target) for source, target in block if source.strip() and target.strip()]
            sources = tokenizer.encode_source([source for source, _ in filled])
            targets = tokenizer.encode_target([target for _, target in filled])
            # A tokenizer may also reduce text, such as a zero-width space, to the end token alone.
            usable = [(s, t) for s, t in zip(sources, targets, strict=True) if len(s) > 1 and len(t) > 1]
            short = [(s, t) for s, t in usable if len(s) <= max_length and len(t) <= max_length]
            encoded = EncodedPairs.from_ids([s for s, _ in short], [t for _, t in short])
            encoded.index[:, 0] += tokens
            file.write(encoded.tokens.tobytes())
            index.write(encoded.index.tobytes())
            tokens += len(encoded.tokens)
            kept += len(short)
            empty += len(block) - len(usable)
            long += len(usable) - len(short)
        file.write(bytes(-file.tell() % 8))  # Aligns the index.
        token_bytes = file.tell()
        index.seek(0)
        shutil.copyfileobj(index, file)
        file.write(np.array([token_bytes, kept, empty, long], np.int64).tobytes())


def _counts(path: Path) -> list[int]:
    return np.fromfile(path, np.int64, offset=path.stat().st_size - _COUNTS_BYTES).tolist()


def _is_whole(path: Path) -> bool:
    if not path.exists() or (size := path.stat().st_size) < _COUNTS_BYTES:
        return False
    token_bytes, pairs, _, _ = _counts(path)
    return size == token_bytes + pairs * 3 * 8 + _COUNTS_BYTES


def _map(path: Path) -> EncodedPairs:
    token_bytes, _, empty, long = _counts(path)
    content = np.asarray(np.memmap(path, np.uint8, mode="r"))
    index = content[token_bytes:-_COUNTS_BYTES].view(np.int64).reshape(-1, 3)
    return EncodedPairs(content[:token_bytes].view(np.int32), index, empty, long)
