"""The units that a tagger labels: words, but characters in scripts that are written without spaces.

Raw Chinese has no word boundaries, so a segmented corpus is taken apart in the same way.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain

from seqkit.text.entities import Span
from seqkit.text.raw_words import characters_apart


class Units:
    def __init__(self, words: Sequence[str]) -> None:
        parts = [characters_apart(word) or [word] for word in words]
        self.texts = list(chain(*parts))
        self._starts = list(accumulate(map(len, parts), initial=0))

    def from_words(self, spans: Iterable[Span]) -> list[Span]:
        return [Span(self._starts[start], self._starts[stop], label) for start, stop, label in spans]

    def to_words(self, spans: Iterable[Span]) -> list[Span]:
        """Spans grow to whole words. A word that two of them share goes to the first."""
        whole: list[Span] = []
        for start, stop, label in spans:
            first = max(bisect_right(self._starts, start) - 1, whole[-1].stop if whole else 0)
            if first < (end := bisect_left(self._starts, stop)):
                whole.append(Span(first, end, label))
        return whole
