"""Batched beam search for the score `sum(log p) / length**alpha`, where length counts the end token.

Each step keeps a sentence's `beam` best extensions. Those that end leave the beam, which fills up
again at the next step, so a beam of 1 is greedy search.
"""

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
from torch import Tensor

from seqkit.kernels.topk import Best, best_tokens
from seqkit.settings import Search


class Selectable(Protocol):
    def select(self, rows: np.ndarray) -> Self:
        """A state made of these rows, which may repeat. The original stays usable."""


State = TypeVar("State", bound=Selectable)

# From a state and each row's last token to `(rows, vocabulary)` logits and the state after that token.
Step = Callable[[State, np.ndarray], tuple[Tensor, State]]


# Stands in for `best_tokens`, given the logits, the banned tokens, each row's sentence and the length so far.
Pick = Callable[[Tensor, np.ndarray, np.ndarray, int], Best]


class SpecialTokens(NamedTuple):
    start: int | np.ndarray
    """The first token to feed, or one for each sentence."""
    end: int
    banned: tuple[int, ...] = ()


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[int, ...]
    """Without the start and end tokens."""
    score: float
    cut: bool
    """It would have gone on, but the length limit forced the end token."""


def beam_search(
    step: Step[State],
    state: State,
    limits: np.ndarray,
    special: SpecialTokens,
    search: Search,
    pick: Pick | None = None,
) -> list[list[Hypothesis]]:
    """Up to `search.n_best` hypotheses for each row of `state`, best first.

    `limits` is `(sentences,)`: the most tokens before the end token. Banning a token leaves the other
    probabilities as they are, so a score is always the model's own.
    """
    if not search.prune or search.n_best == 1:
        return _search(step, state, limits, special, search, [[] for _ in limits], pick)
    # Pruning discards the runners-up. A second search finds them below the winner, which is
    # therefore the same however many were asked for.
    winners = _search(step, state, limits, special, replace(search, n_best=1), [[] for _ in limits])
    return _search(step, state, limits, special, replace(search, prune=0), winners)


def _search(
    step: Step[State],
    state: State,
    limits: np.ndarray,
    special: SpecialTokens,
    search: Search,
    finished: list[list[Hypothesis]],
    pick: Pick | None = None,
) -> list[list[Hypothesis]]:
    """Fill up each sentence's list in `finished`, after any hypothesis that is in it already."""
    ceilings = [found[0].score if found else np.inf for found in finished]
    to_beat = np.full(len(limits), -np.inf)
    # A row for each live hypothesis, grouped by sentence.
    sentences, sums = np.arange(len(limits)), np.zeros(len(limits))
    history = np.empty((len(limits), 0), np.int64)
    tokens = np.full(len(limits), special.start)
    while len(sentences):
        logits, state = step(state, tokens)
        length = history.shape[1] + 1
        at_limit = limits[sentences] < length
        banned = _banned_tokens(history, special, search)
        best = (
            pick(logits, banned, sentences, length)
            if pick
            else best_tokens(logits, min(search.beam, logits.shape[1]), banned)
        )
        log_probs, choices, cut = _extensions(logits, best, at_limit, special.end)
        totals = sums[:, None] + log_probs
        parents, ranks = _best_per_sentence(totals, sentences, search.beam, search.prune)
        sentences, sums, tokens = sentences[parents], totals[parents, ranks], choices[parents, ranks]

        for row in np.flatnonzero(tokens == special.end):
            sentence, parent = sentences[row], parents[row]
            found, ended = finished[sentence], tuple(history[parent].tolist())
            score = float(sums[row] / length**search.alpha)
            if score <= ceilings[sentence] and all(other.tokens != ended for other in found):
                insort(found, Hypothesis(ended, score, bool(cut[parent])), key=lambda other: -other.score)
                del found[search.n_best :]
                if len(found) == search.n_best:
                    to_beat[sentence] = found[-1].score

        # Sums only fall, so the most a hypothesis can score is its sum over the longest length allowed.
        live = (tokens != special.end) & (
            sums / (limits[sentences] + 1.0) ** search.alpha > to_beat[sentences]
        )
        if search.prune:
            live &= (sums + search.prune) / length**search.alpha > to_beat[sentences]
        parents, sentences, sums, tokens = parents[live], sentences[live], sums[live], tokens[live]
        history = np.column_stack([history[parents], tokens])
        state = state.select(parents)
    return finished


def _banned_tokens(history: np.ndarray, special: SpecialTokens, search: Search) -> np.ndarray:
    always = special.banned + ((special.end,) if history.shape[1] < search.min_length else ())
    banned = np.tile(np.array(always, np.int64), (len(history), 1))
    if 0 < search.no_repeat_ngram <= history.shape[1]:
        return np.hstack([banned, _repeating_tokens(history, search.no_repeat_ngram)])
    return banned


def _extensions(
    logits: Tensor, found: Best, at_limit: np.ndarray, end: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's best log-probabilities and tokens, `(rows, beam)`, and whether the row is being cut."""
    best, choices, normalisers = found
    # A row with every token banned has to end too.
    stuck = best[:, 0] == -np.inf
    forced = at_limit | stuck
    cut = stuck | (at_limit & (choices[:, 0] != end))
    if forced.any():
        best[forced], choices[forced, 0] = -np.inf, end
        best[forced, 0] = logits[:, end].float().cpu().numpy()[forced]
    return best - normalisers[:, None], choices, cut


def _repeating_tokens(history: np.ndarray, size: int) -> np.ndarray:
    """For each row, the tokens that would complete an n-gram it already has, padded with -1."""
    ngrams = np.lib.stride_tricks.sliding_window_view(history, size, axis=1)
    latest = history[:, None, history.shape[1] - size + 1 :]
    return np.where((ngrams[:, :, :-1] == latest).all(axis=2), ngrams[:, :, -1], -1)


def _best_per_sentence(
    totals: np.ndarray, sentences: np.ndarray, beam: int, margin: float
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of each sentence's `beam` highest `totals`, leaving out those `margin` behind."""
    flat, owners = totals.ravel(), sentences.repeat(totals.shape[1])
    order = np.lexsort((-flat, owners))
    ranked, firsts = flat[order], np.searchsorted(owners, owners)
    kept = (np.arange(len(flat)) - firsts < beam) & (ranked > -np.inf)
    if margin:
        kept &= ranked >= ranked[firsts] - margin
    return np.divmod(order[kept], totals.shape[1])
