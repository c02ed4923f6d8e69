"""A linear classifier over weighted counts of terms. No torch, and no scikit-learn once it is trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from seqkit.text.terms import SplitTexts, Terms

Text = str | tuple[str, str]
_BLOCK_TEXTS = 8192
# Imagined texts with the usual mix of classes, which keep a term seen once from looking decisive.
_PRIOR_TEXTS = 2
_LEAST_CONTRAST = 0.25


class Term(NamedTuple):
    text: str
    weight: float


def flattened(texts: Sequence[Text]) -> list[str]:
    """The two texts of a pair follow each other."""
    return [part for text in texts for part in ([text] if isinstance(text, str) else text)]


def learn_weights(counts: Sequence[csr_array], classes: np.ndarray, contrast: bool) -> np.ndarray:
    """`(terms,)`: the smoothed inverse document frequency, and 0 for a term that these texts lack.

    `contrast` multiplies it by how far the classes of a term's texts are from those of all texts: the root
    of their Kullback-Leibler divergence, over the entropy of the classes.
    """
    texts, terms = hstack(counts, format="csr"), sum(kind.shape[1] for kind in counts)
    frequencies = np.bincount(texts.indices, minlength=terms)
    weights = (np.log((1 + len(classes)) / (1 + frequencies)) + 1) * (frequencies > 0)
    if contrast:
        priors = np.bincount(classes) / len(classes)
        divergence = np.zeros(terms)
        for number, prior in enumerate(priors):
            in_class = np.bincount(texts[np.flatnonzero(classes == number)].indices, minlength=terms)
            shares = (in_class + _PRIOR_TEXTS * prior) / (frequencies + _PRIOR_TEXTS)
            divergence += shares * np.log(shares / prior)
        weights *= _LEAST_CONTRAST + np.sqrt(divergence.clip(min=0) / -(priors @ np.log(priors)))
    return weights.astype(np.float32)


def weighted(counts: Sequence[csr_array], weights: np.ndarray | None, pairs: bool) -> csr_array:
    """From the word and the character counts of `flattened` texts to `(texts, features)`.

    With `weights`, a count becomes `(1 + log count) * weight`, and each kind of term is scaled to length 1.
    A pair has the features of its first text, those of its second, and the cosine between them.
    """
    kinds = []
    for kind, start in zip(counts, (0, counts[0].shape[1]), strict=True):
        if weights is not None:
            values = (1 + np.log(kind.data)) * weights[start:][kind.indices]
            kind = _unit_rows(csr_array((values, kind.indices, kind.indptr), kind.shape))
        kinds.append(kind)
    vectors = hstack(kinds, format="csr")
    if not pairs:
        return vectors
    first, second = vectors[0::2], vectors[1::2]
    cosines = (_unit_rows(first) * _unit_rows(second)).sum(axis=1)
    return hstack([first, second, csr_array(cosines[:, None])], format="csr")


def _unit_rows(matrix: csr_array) -> csr_array:
    squares = csr_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)
    lengths = np.sqrt(squares @ np.ones(matrix.shape[1], np.float32)).clip(min=1e-12)
    values = matrix.data / lengths.repeat(np.diff(matrix.indptr))
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


@dataclass(frozen=True, eq=False)
class TfidfClassifier:
    labels: list[str]
    pairs: bool
    terms: Terms
    weights: np.ndarray | None
    """`(terms,)`, or None for plain counts."""
    coefficients: np.ndarray
    """`(features, labels)`, scaled so that a softmax gives probabilities."""
    intercepts: np.ndarray
    """`(labels,)`"""

    def vectors(self, texts: Sequence[Text]) -> csr_array:
        """`(texts, features)`"""
        return weighted(self.terms.count(SplitTexts.of(flattened(texts))), self.weights, self.pairs)

    def probabilities(self, texts: Sequence[Text]) -> np.ndarray:
        """`(texts, labels)`"""
        return softmax(self.logits(texts))

    def logits(self, texts: Sequence[Text]) -> np.ndarray:
        blocks = (texts[start : start + _BLOCK_TEXTS] for start in range(0, len(texts), _BLOCK_TEXTS))
        return np.concatenate([self.vectors(block) @ self.coefficients for block in blocks]) + self.intercepts

    @cached_property
    def features(self) -> list[str]:
        """What each column of the vectors stands for."""
        names = self.terms.names()
        if not self.pairs:
            return names
        return [*(f"{side}: {name}" for side in (1, 2) for name in names), "[cosine of the texts]"]

    def term_weights(self, texts: Sequence[Text], top: int | None, keywords: bool) -> list[list[Term]]:
        """The largest entries of each text's vector."""
        vectors = self.vectors(texts)
        rows = (slice(start, stop) for start, stop in pairwise(vectors.indptr))
        return [self._largest(vectors.indices[row], vectors.data[row], top, keywords) for row in rows]

    def strongest_terms(self, top: int, words_only: bool) -> dict[str, list[Term]]:
        columns = np.arange(len(self.coefficients))
        by_class = zip(self.labels, self.coefficients.T, strict=True)
        return {label: self._largest(columns, values, top, words_only) for label, values in by_class}

    def _largest(
        self, columns: np.ndarray, values: np.ndarray, top: int | None, words_only: bool
    ) -> list[Term]:
        shown = np.flatnonzero((values > 0) & (self._is_wording[columns] if words_only else True))
        best = shown[np.lexsort((columns[shown], -values[shown]))[:top]]
        return [Term(self.features[columns[place]], float(values[place])) for place in best]

    @cached_property
    def _is_wording(self) -> np.ndarray:
        """`(features,)`: false for character n-grams, and for terms with punctuation."""
        wording = self.terms.is_wording()
        return np.concatenate([wording, wording, [False]]) if self.pairs else wording


def softmax(logits: np.ndarray) -> np.ndarray:
    # scipy.special has one, but importing it takes longer than classifying thousands of texts.
    shares = np.exp(logits - logits.max(1, keepdims=True), dtype=np.float64)
    return shares / shares.sum(1, keepdims=True)
