"""Likely causes in the training data. It is read once, and a pair takes 16 bytes of memory."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from seqkit.analysis.sentences import Sentence
from seqkit.analysis.words import words
from seqkit.errors import InputError
from seqkit.tracking.progress import Progress

_EXAMPLES = 10
_WINDOW, _REACH = 50, 10
_UNEVEN_RATIO, _UNEVEN_CHARACTERS = 3, 20


class Shift(NamedTuple):
    """From about pair `first` to `last`, a source's length goes with that of the target `by` pairs later."""

    first: int
    last: int
    by: int


class TrainingFindings(NamedTuple):
    pairs: int
    duplicates: int
    """Pairs that repeat an earlier one, but for case and punctuation."""
    uneven: int
    """Pairs with a blank side, or lengths far from the usual ratio."""
    uneven_examples: list[int]
    shifts: list[Shift]
    leaked: int
    """Test lines whose source is in the training data."""
    leaked_pairs: int
    """Those of them whose reference is there as its target."""
    unseen_lines: int
    unseen_words: list[tuple[str, int]]
    """The commonest words of the test set that their side of the training data lacks."""


class TrainingData:
    def __init__(
        self, pairs: Iterable[tuple[str, str]], sources: Sequence[str], references: Sequence[str]
    ) -> None:
        """`sources` and `references` are those of the test set."""
        self._test = [(tuple(words(s)), tuple(words(r))) for s, r in zip(sources, references, strict=True)]
        test_sources, test_pairs = {source for source, _ in self._test if source}, set(self._test)
        self._source_words: set[str] = set()
        self.target_counts = Counter[str]()
        self._first_pairs: dict[tuple[str, ...], int] = {}
        self._leaked_pairs = set()
        hashes, lengths = array("q"), array("i")
        with Progress("Reading the training data", "pairs") as bar:
            for number, texts in enumerate(pairs, 1):
                source, target = pair = tuple(words(texts[0])), tuple(words(texts[1]))
                self._source_words.update(source)
                self.target_counts.update(target)
                hashes.append(hash(pair if source else texts))
                lengths.extend(map(len, texts))
                if source in test_sources:
                    self._first_pairs.setdefault(source, number)
                    if pair in test_pairs:
                        self._leaked_pairs.add(pair)
                bar.update(None, number)
        if not hashes:
            raise InputError(
                "The files given to --train are empty. Give the pairs that the model learnt from."
            )
        self._duplicates, self._lengths = len(hashes) - len(np.unique(hashes)), np.reshape(lengths, (-1, 2))

    def explain(self, sentences: Sequence[Sentence]) -> TrainingFindings:
        """Note leaks and unseen words in the test set's `sentences`, and sum up."""
        for sentence, (source, reference) in zip(sentences, self._test, strict=True):
            sentence.training_pair = self._first_pairs.get(source)
            unseen = [word for word in source if word not in self._source_words]
            unseen += [word for word in reference if word not in self.target_counts]
            sentence.unseen_words = list(dict.fromkeys(unseen))
            sentence.flags += ["leaked"] * bool(sentence.training_pair) + ["unseen"] * bool(unseen)
        uneven = _uneven(self._lengths)
        return TrainingFindings(
            pairs=len(self._lengths),
            duplicates=self._duplicates,
            uneven=len(uneven),
            uneven_examples=(uneven[:_EXAMPLES] + 1).tolist(),
            shifts=_shifts(self._lengths),
            leaked=sum("leaked" in sentence.flags for sentence in sentences),
            leaked_pairs=sum(pair in self._leaked_pairs for pair in self._test),
            unseen_lines=sum("unseen" in sentence.flags for sentence in sentences),
            unseen_words=Counter(w for s in sentences for w in s.unseen_words).most_common(_EXAMPLES),
        )


def _uneven(lengths: np.ndarray) -> np.ndarray:
    """Rows of `(pairs, 2)` lengths in characters. The usual ratio is the corpus's own."""
    ratios = np.log((lengths[:, 0] + 1) / (lengths[:, 1] + 1))
    odd = np.abs(ratios - np.median(ratios)) > np.log(_UNEVEN_RATIO)
    return np.flatnonzero((odd & (lengths.max(axis=1) >= _UNEVEN_CHARACTERS)) | (lengths.min(axis=1) == 0))


def _shifts(lengths: np.ndarray) -> list[Shift]:
    """Stretches in which the two sides' lengths correlate only once one side is moved."""
    windows = len(lengths) // _WINDOW
    source, target = np.log1p(lengths.T)

    def standard(values: np.ndarray) -> np.ndarray:
        rows = values[: windows * _WINDOW].reshape(windows, _WINDOW)
        return (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-6)

    source = standard(source)
    fits = np.stack(
        [(source * standard(np.roll(target, -by))).mean(axis=1) for by in range(-_REACH, _REACH + 1)]
    )
    shifts: list[Shift] = []
    for window in np.flatnonzero(fits.max(axis=0) > np.maximum(0.65, fits[_REACH] + 0.4)).tolist():
        shift = Shift(window * _WINDOW + 1, (window + 1) * _WINDOW, int(fits[:, window].argmax()) - _REACH)
        # A few windows in a shifted stretch may be too noisy to show it.
        if shifts and shifts[-1].by == shift.by and shift.first - shifts[-1].last <= 5 * _WINDOW:
            shift = shift._replace(first=shifts.pop().first)
        shifts.append(shift)
    return shifts
