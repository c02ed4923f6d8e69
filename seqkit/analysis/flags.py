"""Symptoms that can be seen in the text. None is raised for what the reference does too."""

import re
from collections import Counter
from collections.abc import Sequence

from seqkit.analysis.sentences import Sentence
from seqkit.analysis.words import words

FLAGS = {
    "repeat": "Repeats itself",
    "copy": "Copies the source",
    "number": "Drops a number",
    "short": "Too short",
    "long": "Too long",
    "cut": "Cut by the length limit",
    "unknown": "Reference has unknown tokens",
    "misaligned": "Fits a nearby reference better",
    "duplicate": "Repeats an earlier test source",
    "leaked": "Source is in the training data",
    "unseen": "Has words unseen in training",
    "wider": "The wide beam scores higher",
}

_LENGTH_RATIO, _LENGTH_SLACK = 1.5, 8
_LOOP = re.compile(r"([^\d\s]{1,12}?)\1{4}")
# A space joins only groups of thousands.
_NUMBER = re.compile(r"\d+(?:[.,:'’٫٬]\d+|\s\d{3}(?!\d))*")
_NEARBY = (-2, -1, 1, 2)


def flag_symptoms(sentences: Sequence[Sentence]) -> None:
    references, seen = [words(sentence.reference) for sentence in sentences], set()
    for number, sentence in enumerate(sentences):
        source, output = words(sentence.source), words(sentence.hypothesis)
        if sentence.verdict != "correct":
            nearby = [references[number + step] for step in _NEARBY if 0 <= number + step < len(sentences)]
            written, wanted = (
                len("".join(text.split())) for text in (sentence.hypothesis, sentence.reference)
            )
            found = {
                "repeat": _repeats(output, sentence.hypothesis)
                > _repeats(references[number], sentence.reference),
                "copy": _overlap(output, source) >= 0.8 and _overlap(references[number], source) < 0.5,
                "number": bool(
                    (_numbers(sentence.source) & _numbers(sentence.reference)) - _numbers(sentence.hypothesis)
                ),
                "short": wanted > max(_LENGTH_RATIO * written, written + _LENGTH_SLACK)
                or wanted > written == 0,
                "long": wanted > 0 and written > max(_LENGTH_RATIO * wanted, wanted + _LENGTH_SLACK),
                "misaligned": _fits_another(output, references[number], nearby),
            }
            sentence.flags += [name for name, raised in found.items() if raised]
        if source and tuple(source) in seen:
            sentence.flags.append("duplicate")
        seen.add(tuple(source))


def _repeats(line: list[str], text: str) -> int:
    """Up to three words twice in a row, runs of four that come again, and loops within a word."""
    doubled = sum(line[i : i + n] == line[i + n : i + 2 * n] for n in (2, 3) for i in range(len(line)))
    # Grammar doubles short words, as in German "die die", so those have to come three times.
    doubled += sum(
        a == b and (len(a) > 4 or b == c) for a, b, c in zip(line, line[1:], [*line[2:], ""], strict=False)
    )
    runs = list(zip(line, line[1:], line[2:], line[3:], strict=False))
    return doubled + len(runs) - len(set(runs)) + len(_LOOP.findall(text))


def _overlap(one: list[str], other: list[str]) -> float:
    """From 0 to 1: the words in common, as a share of the different words in both."""
    first, second = set(one), set(other)
    return 2 * len(first & second) / max(1, len(first) + len(second))


def _numbers(text: str) -> Counter[str]:
    """Their digits only, so that 1,000.5 and 1 000,5 are the same, in any script."""
    return Counter("".join(str(int(c)) for c in number if c.isdecimal()) for number in _NUMBER.findall(text))


def _fits_another(output: list[str], reference: list[str], nearby: list[list[str]]) -> bool:
    own = _overlap(output, reference)
    return len(output) >= 4 and own < 0.4 and any(_overlap(output, other) > own + 0.45 for other in nearby)
