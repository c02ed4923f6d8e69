"""Cutting a line into pieces that a sentence-level model can take, and joining the results."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

import sentencex

from seqkit.settings.languages import base_language

# Best first. A comma or a full stop inside a number or a name has no space after it.
_BREAKS = (re.compile(r"[,;:.!?–—]\s|[，、；：。！？]"), re.compile(r"\s"))
_TWO_LETTERS = re.compile(r"[^\W\d_][\W\d_]*[^\W\d_]")
_ORDINAL = re.compile(r"(?<!\S)\d{1,2}\.$")
_WRITE_ORDINALS_WITH_A_DOT = {"cs", "da", "de", "et", "fi", "hr", "hu", "nb", "no", "sk", "sl", "sr", "tr"}


def split_sentences(line: str, language: str | None) -> list[str]:
    """The sentences of a line, stripped; none for a blank line. English rules serve an unknown language."""
    language = base_language(language or "en")
    # sentencex only suggests where to cut. The text comes from the line itself, so none can be lost.
    cuts = [0]
    position, previous = 0, ""
    for part in filter(None, map(str.strip, sentencex.segment(language, line))):
        if (start := line.find(part, position)) < 0:
            continue
        if _is_boundary(previous, part, language):
            cuts.append(start)
        position, previous = start + len(part), part
    return [sentence for start, end in pairwise([*cuts, len(line)]) if (sentence := line[start:end].strip())]


def join_sentences(parts: Iterable[str], language: str | None) -> str:
    """One line from translated sentences. Chinese and Japanese put no space between them."""
    separator = "" if language and base_language(language) in ("zh", "ja") else " "
    return separator.join(part for part in parts if part)


def split_to_fit(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Halve `text` until each piece fits or is one character. Only the spaces at the cuts are lost."""
    if len(text) < 2 or fits(text):
        return [text]
    cut = _cut(text)
    halves = (text[:cut].strip(), text[cut:].strip())
    return [piece for half in halves if half for piece in split_to_fit(half, fits)]


def _is_boundary(before: str, after: str, language: str) -> bool:
    """Refuse doubtful cuts: a model copes with two sentences far better than with half of one."""
    if not (_TWO_LETTERS.search(before) and _TWO_LETTERS.search(after)):  # "1.", "Q." or stray punctuation.
        return False
    if after[0].islower() and not before.endswith("."):  # "Stop!" she said.
        return False
    return not (language in _WRITE_ORDINALS_WITH_A_DOT and _ORDINAL.search(before))  # Im 19. Jahrhundert


def _cut(text: str) -> int:
    # Looking only in the middle three fifths keeps the depth of the halving logarithmic.
    middle, margin = len(text) // 2, max(1, len(text) // 5)
    for pattern in _BREAKS:
        if cuts := [match.end() for match in pattern.finditer(text, margin, len(text) - margin)]:
            return min(cuts, key=lambda cut: abs(cut - middle))
    return middle
