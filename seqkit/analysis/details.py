"""A closer look at a few errors: the attention map, and the beam at the step that lost the reference."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from seqkit.analysis.examiner import Examined, Examiner
from seqkit.tasks.batches import in_batches

# A larger map cannot be read.
_MOST_TOKENS = 128


class Detail(NamedTuple):
    source_tokens: list[str]
    attention: np.ndarray | None
    """`(hypothesis tokens, source tokens)`, or None for a model that does not attend."""
    rivals: list[tuple[list[str], float]]
    """The likeliest hypotheses at the step that lost the reference, with their sums of log-probabilities."""


def look_closer(examiner: Examiner, lines: Sequence[Examined], count: int) -> dict[int, Detail]:
    """By line number, for the worst model errors and the clearest search errors in turn."""
    fit = [
        n for n in lines if not n.sentence.left_out and max(len(n.source), len(n.hypothesis)) <= _MOST_TOKENS
    ]
    model = sorted((n for n in fit if n.sentence.verdict == "model"), key=lambda n: n.sentence.chrf)
    search = sorted((n for n in fit if n.sentence.verdict == "search"), key=_lead)
    chosen = list(filter(None, chain.from_iterable(zip_longest(model, search))))[:count]
    translator, tokenizer = examiner.translator, examiner.translator.tokenizer

    def run(batch: np.ndarray) -> Sequence[np.ndarray | None]:
        maps = translator.model.attention(
            [chosen[n].source for n in batch], [chosen[n].hypothesis for n in batch]
        )
        return [None] * len(batch) if maps is None else maps

    maps = in_batches(translator.workers, [len(line.source) for line in chosen], run)
    return {
        line.sentence.line: Detail(
            tokenizer.source_pieces(line.source),
            weights,
            [(tokenizer.target_pieces(ids), total) for ids, total in line.fall.rivals] if line.fall else [],
        )
        for line, weights in zip(chosen, maps, strict=True)
    }


def _lead(line: Examined) -> float:
    """Of the output's score over the reference's."""
    return (line.sentence.hypothesis_score or 0) - (line.sentence.reference_score or 0)
