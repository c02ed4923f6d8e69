"""Following each sentence's reference through a search, to the step at which the search loses it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from seqkit.decoding.beam import Round, SpecialTokens, banned_tokens
from seqkit.decoding.forced import padded
from seqkit.settings import Search

Reason = Literal["beam", "pruned", "forbidden", "beaten", "finished"]
"""
beam       `search.beam` other extensions were likelier
pruned     it was among them, and `search.prune` dropped it
forbidden  a length limit or a ban ruled out its next token
beaten     it could no longer score above a finished hypothesis
finished   it was never lost
"""

_RIVALS = 8


class Fall(NamedTuple):
    step: int
    """The number of reference tokens up to and including the one at which it was lost."""
    reason: Reason
    rivals: list[tuple[list[int], float]]
    """The likeliest hypotheses at that step, best first, with their sums of log-probabilities."""


class Follower:
    """A `watch` for `beam_search`, which fills `falls`. Each reference ends with the end token."""

    def __init__(
        self, references: Sequence[Sequence[int]], limits: np.ndarray, special: SpecialTokens, search: Search
    ) -> None:
        self._references, self._limits = padded(references), limits
        self._special, self._search = special, search
        self._followed = np.ones(len(references), bool)
        self.falls: dict[int, Fall] = {}

    def __call__(self, now: Round) -> None:
        if not self._followed.any():
            return
        step = now.prefixes.shape[1]
        matching = np.flatnonzero((now.prefixes == self._references[now.sentences, :step]).all(axis=1))
        rows = np.full(len(self._followed), -1)
        rows[now.sentences[matching]] = matching
        lost = self._followed.copy()
        lost[now.sentences[matching]] &= ~now.live[matching]
        self._followed &= ~lost
        for sentence in np.flatnonzero(lost).tolist():
            kept = np.flatnonzero(now.sentences == sentence)[:_RIVALS]
            rivals = list(zip(now.prefixes[kept].tolist(), now.sums[kept].tolist(), strict=True))
            self.falls[sentence] = Fall(step, self._reason(now, sentence, rows[sentence]), rivals)

    def _reason(self, now: Round, sentence: int, row: int) -> Reason:
        prefix = self._references[sentence, : now.prefixes.shape[1]]
        ends = prefix[-1] == self._special.end
        if row >= 0:
            return "pruned" if now.pruned[row] else "finished" if ends else "beaten"
        banned = prefix[-1] in banned_tokens(prefix[None, :-1], self._special, self._search)
        return "forbidden" if banned or (len(prefix) > self._limits[sentence] and not ends) else "beam"
