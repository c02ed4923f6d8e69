"""Settings for reading files with entities, and for scoring a tagger on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from seqkit.settings.base import Settings
from seqkit.settings.groups import Reading


@dataclass(frozen=True, kw_only=True)
class Annotations(Reading):
    """For every job that reads labelled entities."""

    word_column: str | None = None
    """Column or JSON field with the words: a name, or a number from 1. Default: found in the file."""
    tag_column: str | None = None
    """Column or JSON field with the tags or spans: a name, or a number from 1. Default: found in the file."""
    tag_names: list[str] | None = None
    """The tag for each number from 0, when a file has numbers for tags, as in O B-PER I-PER."""
    bad_spans: Literal["error", "fix", "skip"] = "error"
    """For character spans that overlap, cut a word or are shifted: list their records and stop, repair
    them, or leave those records out."""


@dataclass(frozen=True, kw_only=True)
class EntityScoring(Settings):
    """For every command that scores entities."""

    strict: bool = False
    """Taggers: count only well-formed entities. Default: conlleval's rules, where I- may open one."""
    train: Sequence[str | Path] = field(default_factory=list)
    """Taggers: the training files, to tell seen from unseen entities. Default: the run's, if unchanged."""
