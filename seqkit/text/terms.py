"""The terms of a text: its word n-grams, and the character n-grams of its words."""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple, Self

import numpy as np
import regex
from scipy.sparse import csr_array

from seqkit.text.ngram_index import NgramIndex, Runs

# Chinese has no spaces. Its characters and their pairs serve as well as the words of a segmenter.
_WORD = regex.compile(r"[^\W\p{Han}]+|(?=\S)\X")
_GAP_IN_HAN = regex.compile(r"(?<=\p{Han}) (?=\p{Han})")
_PUNCTUATION = regex.compile(r"\p{P}")
SHORTEST_CHARACTERS = 3


class SplitTexts(NamedTuple):
    """Texts as the numbers of their words, so that each distinct word is looked at once."""

    words: list[str]
    texts: Runs

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        split = [
            _WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("’", "'")) for text in texts
        ]
        numbers: dict[str, int] = defaultdict(count().__next__)
        symbols = np.fromiter(map(numbers.__getitem__, chain.from_iterable(split)), np.int32)
        return cls(list(numbers), Runs(symbols, np.fromiter(map(len, split), np.int64)))

    def spellings(self) -> Runs:
        """The code points of each distinct word, between two spaces."""
        joined = "".join([f" {word} " for word in self.words]).encode("utf-32-le", "surrogatepass")
        return Runs(np.frombuffer(joined, "<i4"), np.fromiter(map(len, self.words), np.int64) + 2)


class Terms:
    """The columns of the word n-grams come before those of the character n-grams."""

    def __init__(self, words: list[str], phrases: NgramIndex, characters: NgramIndex) -> None:
        self.words = words
        self.phrases = phrases
        self.characters = characters
        self._numbers = dict(zip(words, count(), strict=False))

    @classmethod
    def learn(cls, split: SplitTexts, word_ngrams: int, char_ngrams: int, min_count: int) -> Self:
        repeats = np.bincount(split.texts.symbols, minlength=len(split.words))
        kept = (repeats >= min_count) & (word_ngrams > 0)
        numbers = np.where(kept, np.cumsum(kept) - 1, -1)
        texts = Runs(numbers[split.texts.symbols], split.texts.lengths)
        return cls(
            [word for word, keep in zip(split.words, kept.tolist(), strict=True) if keep],
            NgramIndex.learn(texts, np.ones(len(texts.lengths)), 1, word_ngrams, min_count),
            NgramIndex.learn(split.spellings(), repeats, SHORTEST_CHARACTERS, char_ngrams, min_count),
        )

    def __len__(self) -> int:
        return len(self.phrases) + len(self.characters)

    def is_whole(self) -> bool:
        """Whether every n-gram can be spelt, as in a model that is not damaged."""
        return self.phrases.is_whole(len(self.words)) and self.characters.is_whole(sys.maxunicode + 1)

    def count(self, split: SplitTexts) -> tuple[csr_array, csr_array]:
        """`(texts, word n-grams)` and `(texts, character n-grams)`."""
        symbols, lengths = split.texts
        numbers = np.array([self._numbers.get(word, -1) for word in split.words], np.int32)
        starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
        uses = csr_array((np.ones(len(symbols), np.float32), symbols, starts), (len(lengths), len(numbers)))
        return self.phrases.count(Runs(numbers[symbols], lengths)), uses @ self.characters.count(
            split.spellings()
        )

    def names(self) -> list[str]:
        """Word n-grams as they are written, then character n-grams in brackets. A space is a word's edge."""
        phrases, pieces = (
            [row for level in index.spellings() for row in level.tolist()]
            for index in (self.phrases, self.characters)
        )
        return [
            *(_GAP_IN_HAN.sub("", " ".join([self.words[word] for word in phrase])) for phrase in phrases),
            *(f"[{''.join(map(chr, piece))}]" for piece in pieces),
        ]

    def is_wording(self) -> np.ndarray:
        """`(columns,)`: whether each is a word n-gram without punctuation."""
        is_word = np.array([not _PUNCTUATION.match(word) for word in self.words], bool)
        phrases = (is_word[level].all(1) for level in self.phrases.spellings())
        return np.concatenate([*phrases, np.zeros(len(self.characters), bool)])
