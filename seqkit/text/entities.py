"""Entities as spans of words, and the tags that spell them in each scheme."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

OUTSIDE = "O"
UNNAMED = "ENTITY"
"""The label in files that mark entities with a bare B and I."""
# BILOU and BMES spell BIOES with other letters.
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}


class Span(NamedTuple):
    """Words `start` up to, but not including, `stop`."""

    start: int
    stop: int
    label: str


@dataclass(frozen=True)
class Sentence:
    """`entities` are in order and do not overlap. `place` names the file and the line."""

    words: list[str]
    entities: list[Span]
    place: str = ""


Document = list[Sentence]


def split_tag(tag: str) -> tuple[str, str]:
    """The role, one of B, I, E, S and O, and the label. A label by itself is inside, as in the IO scheme."""
    if tag == OUTSIDE:
        return OUTSIDE, ""
    if tag in _ROLES:
        return _ROLES[tag], UNNAMED
    return (_ROLES[tag[0]], tag[2:]) if has_role(tag) else ("I", tag)


def has_role(tag: str) -> bool:
    """Whether the tag has a prefix such as B-."""
    return len(tag) > 2 and tag[0] in _ROLES and tag[1] in "-_"


def marks_ends(tags: Iterable[str]) -> bool:
    """Whether the scheme is BIOES or one like it."""
    return any(split_tag(tag)[0] in "ES" for tag in tags)


def spans_of(tags: Sequence[str], strict: bool = False, closed: bool = False) -> list[Span]:
    """Read IOB1, IOB2, BIOES, BILOU or IO tags.

    As in conlleval, an inside tag that cannot continue an entity opens one. With `strict`, an entity must
    open with B or S. It must also close with E or S if these tags use either, or `closed` says that
    their file does.
    """
    parts = [split_tag(tag) for tag in tags]
    spans: list[Span] = []
    is_open = False
    for index, (role, label) in enumerate(parts):
        if is_open and role in "IE" and label == spans[-1].label:
            spans[-1] = Span(spans[-1].start, index + 1, label)
        elif role != OUTSIDE:
            spans.append(Span(index, index + 1, label))
        is_open = role in "BI"
    if not strict:
        return spans
    closers = "ES" if closed or marks_ends(tags) else "BI"
    return [span for span in spans if parts[span.start][0] in "BS" and parts[span.stop - 1][0] in closers]


def tags_of(spans: Iterable[Span], length: int) -> list[str]:
    """IOB2 tags for a sentence of `length` words."""
    tags = [OUTSIDE] * length
    for start, stop, label in spans:
        tags[start:stop] = [f"B-{label}"] + [f"I-{label}"] * (stop - start - 1)
    return tags
