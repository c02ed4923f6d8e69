"""Scoring vectors on analogy questions and on word pairs with human ratings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.errors import InputError
from seqkit.settings import WordScoring
from seqkit.text.lines import read_lines
from seqkit.tracking.console import notice
from seqkit.vectors.search import analogy_scores, best_rows, unit
from seqkit.vectors.vectors import Vectors


@dataclass(frozen=True)
class Section:
    correct: int
    answered: int
    skipped: int
    """Questions with a word that the vectors lack. They do not count towards the accuracy."""

    @property
    def accuracy(self) -> float | None:
        return 100 * self.correct / self.answered if self.answered else None

    def as_dict(self) -> dict[str, Any]:
        return {"accuracy": self.accuracy, **vars(self)}

    def __str__(self) -> str:
        accuracy = "    -" if self.accuracy is None else f"{self.accuracy:5.1f}"
        return f"{accuracy}  ({self.correct:,} of {self.answered:,}; {self.skipped:,} skipped)"


@dataclass(frozen=True)
class AnalogyScore(Section):
    sections: dict[str, Section]
    method: str
    vocabulary: int
    """How many of the first words took part."""
    match_case: bool

    @property
    def coverage(self) -> float:
        return 100 * self.answered / (self.answered + self.skipped)

    def as_dict(self) -> dict[str, Any]:
        sections = {name: section.as_dict() for name, section in self.sections.items()}
        return super().as_dict() | {"coverage": self.coverage, "sections": sections}

    def __str__(self) -> str:
        width = max(map(len, ["accuracy", *self.sections]))
        rows = [f"{name:{width}} {section}" for name, section in self.sections.items() if name]
        terms = (
            f"3Cos{self.method.title()} over the first {self.vocabulary:,} words, {_case(self.match_case)}"
        )
        return "\n".join(
            [*rows, f"{'accuracy':{width}} {super().__str__()}", f"coverage {self.coverage:.1f}%; {terms}"]
        )


@dataclass(frozen=True)
class PairScore:
    spearman: float
    coverage: float
    scored: int
    skipped: int
    match_case: bool

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return (
            f"spearman {self.spearman:.3f}  ({self.scored:,} pairs; {self.skipped:,} skipped)\n"
            f"coverage {self.coverage:.1f}%; {_case(self.match_case)}"
        )


def _case(match_case: bool) -> str:
    return "matching case" if match_case else "ignoring case"


def kind_of_test(path: str | Path, encoding: str) -> str:
    """What the first rows are: "analogies", "pairs", or else "text"."""
    rows = [fields for _, fields in islice(_rows(path, encoding), 20)]
    if sum(len(fields) == 3 and math.isfinite(_rating(fields[2])) for fields in rows) >= max(
        1, len(rows) / 2
    ):
        return "pairs"
    questions = [fields for fields in rows if not fields[0].startswith(":")]
    has_sections = rows and rows[0][0].startswith(":")
    return "analogies" if has_sections or {len(fields) for fields in questions} == {4} else "text"


def score_analogies(vectors: Vectors, path: str | Path, options: WordScoring) -> AnalogyScore:
    """Each line `a b c d` asks for d. The answer is the best word that is no spelling of a, b or c."""
    sections: dict[str, list[list[str]]] = defaultdict(list)
    name = ""
    for number, fields in _rows(path, options.encoding):
        if fields[0].startswith(":"):
            name = " ".join(fields).removeprefix(":").strip()
        elif len(fields) == 4:
            sections[name].append(fields)
        else:
            raise InputError(
                f"{path}, line {number}: expected four words, or a heading such as `: capitals`."
            )
    lookup = _Lookup(vectors, options.match_case, options.first_words)
    units = unit(np.asarray(vectors.matrix[: options.first_words]))
    rows_of, results = cache(lookup.rows), {}
    for name, questions in sections.items():
        # Only a word of the vocabulary can be an answer, so n-grams play no part here.
        known = [rows for words in questions if all(rows := list(map(rows_of, words)))]
        asked = np.array([(a[0], b[0], c[0]) for a, b, c, _ in known], np.int64)
        correct = sum(
            any(row in d for row in best_rows(scores, a + b + c, 1))
            for (a, b, c, d), scores in zip(
                known, analogy_scores(units, units, asked, options.method), strict=True
            )
        )
        results[name] = Section(correct, len(known), len(questions) - len(known))
    correct, answered, skipped = (
        sum(vars(s)[key] for s in results.values()) for key in Section.__annotations__
    )
    if not answered:
        raise InputError(
            f"The vectors lack a word of each of the {skipped:,} questions in {path}. Use another test."
        )
    return AnalogyScore(correct, answered, skipped, results, options.method, len(units), options.match_case)


def score_pairs(vectors: Vectors, path: str | Path, options: WordScoring) -> PairScore:
    """The rank correlation of cosine similarity with the ratings of lines `word word rating`."""
    from scipy.stats import spearmanr

    lookup, pairs, skipped = _Lookup(vectors, options.match_case, len(vectors)), [], 0
    for place, (number, fields) in enumerate(_rows(path, options.encoding)):
        if len(fields) != 3 or not math.isfinite(rating := _rating(fields[2])):
            if place == 0 and not any(character.isdigit() for character in fields[-1]):
                notice(f"{path}, line {number} has no rating, and is taken for the names of the columns.")
                continue
            raise InputError(f"{path}, line {number}: expected two words and a rating such as 7.5.")
        first, second = (lookup.vector(word) for word in fields[:2])
        if first is None or second is None:
            skipped += 1
        else:
            pairs.append((vectors.similarity(first, second), rating))
    if len(pairs) < 2 or not np.ptp(pairs, axis=0).all():
        raise InputError(
            f"The vectors know {len(pairs)} of the {len(pairs) + skipped:,} pairs in {path}, and a "
            "correlation needs two that differ. Use another test."
        )
    spearman = float(spearmanr(*zip(*pairs, strict=True)).statistic)
    return PairScore(
        spearman, 100 * len(pairs) / (len(pairs) + skipped), len(pairs), skipped, options.match_case
    )


class _Lookup:
    """Finds a test's words among the first `limit`. The most frequent spelling gives the vector."""

    def __init__(self, vectors: Vectors, match_case: bool, limit: int) -> None:
        self._vectors, self._key = vectors, str if match_case else str.casefold
        self._rows: dict[str, list[int]] = defaultdict(list)
        for row, word in enumerate(vectors.words[:limit]):
            self._rows[self._key(word)].append(row)

    def rows(self, word: str) -> list[int]:
        start = "▁" if self._vectors.splitter.subwords else ""
        return self._rows.get(self._key(start + self._vectors.splitter.fold(word)), [])

    def vector(self, word: str) -> np.ndarray | None:
        if rows := self.rows(word):
            return self._vectors.matrix[rows[0]]
        return self._vectors.get(word)


def _rows(path: str | Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and fields, without comments. Fields are separated by tabs, `;`, `,` or spaces."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        separator = next((mark for mark in "\t;," if line.count(mark) >= 2), None)
        fields = [field.strip(' "') for field in line.split(separator)]
        if (fields := [field for field in fields if field]) and not line.startswith("#"):
            yield number, fields


def _rating(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
