"""Fields that say where a table keeps its texts and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from seqkit.errors import InputError
from seqkit.settings.groups import Reading


@dataclass(frozen=True, kw_only=True)
class Tabular(Reading):
    """For every job that reads texts from CSV, TSV or JSON Lines."""

    text_column: str | None = None
    """Name of the column or JSON field with the text, or its number from 1."""


@dataclass(frozen=True, kw_only=True)
class Paired(Tabular):
    """For every job that reads what a classifier takes: texts, or pairs of them."""

    pair_column: str | None = None
    """Classifiers: the column with the second text of each pair."""


@dataclass(frozen=True, kw_only=True)
class Labelled(Paired):
    """For every job that reads texts with their classes."""

    label_column: str | None = None
    """Classifiers: the column with the label. Default: the one with a usual name, such as label."""
    coarse: bool = False
    """Classifiers: cut each label at its first colon, so that NUM:date becomes NUM."""
    label_map: Sequence[str] = field(default_factory=list)
    """Classifiers: rename or merge labels as they are read, as in 0=negative 1=positive."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for entry in self.label_map:
            if not all(entry.rpartition("=")):
                raise InputError(f"--label-map takes OLD=NEW, such as 0=negative, not {entry!r}.")
