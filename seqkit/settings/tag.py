"""Settings of `seqkit tag`."""

from dataclasses import dataclass

from seqkit.settings.commands import Streaming


@dataclass(frozen=True, kw_only=True)
class Tag(Streaming):
    """Find the entities in raw text: coloured in a terminal, and otherwise as JSON Lines."""

    json: bool = False
    """Write JSON Lines in a terminal too."""
