"""From text files to a vocabulary and a stream of word numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seqkit.errors import InputError
from seqkit.kernels.cpu.word_index import LINE_END, WordIndex
from seqkit.text.lines import LONGEST_LINE, read_text
from seqkit.text.words import Splitter
from seqkit.tracking.progress import Progress
from seqkit.vectors.spool import Spool
from seqkit.vectors.threads import in_threads

_BLOCK = 1 << 20  # Ids handled at a time.
_SPAN = 1024
_DROPPED = -2


@dataclass(frozen=True)
class Corpus:
    words: list[str]
    counts: np.ndarray
    """`(words,)` occurrences in this text."""
    unknown: int
    """Occurrences of all other words."""
    ids: Spool
    """Positions in `words`, with `LINE_END` after each line."""
    spans: np.ndarray
    """`(spans, 2)` starts and stops that cut `ids` into short stretches, at line ends where there are any."""


class Scan:
    """One pass over text files. Its words are numbered provisionally, until the vocabulary is chosen."""

    def __init__(self, files: Sequence[str | Path], encoding: str, splitter: Splitter) -> None:
        self._name = str(files[0]) + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
        self._index, self._ids = WordIndex(splitter.letters()), Spool(np.int32)

        def number(text: bytes) -> None:
            for ids in self._index.encode(text):
                self._ids.append(ids)

        separator = "\t" if splitter.tokenizer == "tabs" else " "
        texts = (
            ("\n".join(splitter.prepare(text.split("\n"))) + separator).encode()
            for file in files
            for text in _without_last_blank_lines(_blocks(file, encoding, separator), separator)
        )
        with Progress("Reading", "words") as bar:
            for _ in in_threads(number, texts, 1):  # This thread reads on meanwhile.
                bar.update(None, self._ids.size)
        if not len(self._index.counts):
            raise InputError(f"There are no words in {self._name}. Give a file of plain text.")

    def with_frequent_words(self, min_count: int, most: int | None, keep_unknown: bool = False) -> Corpus:
        """The most frequent word comes first, and ties go by first appearance."""
        counts = self._index.counts
        chosen = np.flatnonzero(counts >= min_count)
        chosen = chosen[np.argsort(-counts[chosen], kind="stable")][:most]
        if len(chosen) < 2:
            raise InputError(
                f"Fewer than two words of {self._name} are left to learn from. "
                f"Add text, or lower --min-count from {min_count}."
            )
        numbers = np.full(len(counts), len(chosen))
        numbers[chosen] = np.arange(len(chosen))
        return self._renumbered(self._index.spell(chosen), numbers, keep_unknown)

    def with_words(self, words: list[str], keep_unknown: bool = False) -> Corpus:
        known = {word: number for number, word in enumerate(words)}
        spellings = self._index.spell(np.arange(len(self._index.counts)))
        return self._renumbered(
            words, np.array([known.get(word, len(words)) for word in spellings]), keep_unknown
        )

    def _renumbered(self, words: list[str], numbers: np.ndarray, keep_unknown: bool) -> Corpus:
        """Other words have the number `len(words)`, and are dropped unless `keep_unknown`."""
        counts = np.bincount(numbers, self._index.counts, len(words) + 1).astype(np.int64)
        numbers = np.append(numbers, LINE_END).astype(np.int32)  # So that -1 maps to itself.
        if not keep_unknown:
            numbers[numbers == len(words)] = _DROPPED
        spool, cuts = Spool(np.int32), []
        for start in range(0, self._ids.size, _BLOCK):
            ids = numbers.take(self._ids.read(start, start + _BLOCK))
            ids = ids[ids != _DROPPED]
            marks, line_ends = (
                np.arange(0, len(ids), _SPAN),
                np.append(np.flatnonzero(ids < 0), len(ids) + _SPAN),
            )
            later = line_ends[line_ends.searchsorted(marks)]
            cuts.append(spool.append(ids) + np.where(later - marks < _SPAN, later, marks))
        bounds = np.concatenate([*cuts, [spool.size]])
        bounds[0] = 0
        return Corpus(words, counts[:-1], int(counts[-1]), spool, np.stack([bounds[:-1], bounds[1:]], axis=1))


def lines_or_parts(file: str | Path, encoding: str) -> Iterator[str]:
    """A file's lines, and some empty ones. One that is over the limit comes in parts, cut between words."""
    waiting: list[str] = []
    for block in _blocks(file, encoding, " "):
        waiting.append(block)
        if block.endswith("\n") or sum(map(len, waiting)) > LONGEST_LINE:
            yield from "".join(waiting).split("\n")
            waiting = []


def _blocks(file: str | Path, encoding: str, separator: str) -> Iterator[str]:
    """Text that ends with a line or, inside a very long one, with a `separator` between words."""
    waiting, lines = list[str](), 0
    for text, _ in read_text(file, encoding):
        lines += text.count("\n")
        if cut := text.rfind("\n") + 1 or text.rfind(separator) + 1:
            yield "".join([*waiting, text[:cut]])
            waiting = []
        waiting.append(text[cut:])
        if sum(map(len, waiting)) > LONGEST_LINE:
            raise InputError(
                f"{file}, line {lines + 1}: over {LONGEST_LINE:,} characters without {separator!r} or a "
                "line break. Break it up."
            )


def _without_last_blank_lines(blocks: Iterator[str], separator: str) -> Iterator[str]:
    """Each would take a random number, and so change the vectors a little."""
    line_ends, has_text = 0, False
    for block in blocks:
        if text := block.rstrip(f"{separator}\t\r\n"):
            yield "\n" * line_ends + text
            line_ends, has_text = 0, True
        line_ends += block.count("\n", len(text))
    if has_text:
        yield "\n"
