"""Fields that say where a table keeps its texts and labels."""

from dataclasses import dataclass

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
