"""The output beside that of another system."""

from collections.abc import Sequence
from typing import NamedTuple

from seqkit.analysis.sentences import Sentence
from seqkit.metrics.by_length import LengthBucket, bleu_by_length
from seqkit.metrics.significance import paired_bootstrap, significant
from seqkit.metrics.translation import Scorer


class Contest(NamedTuple):
    """One metric's scores of this model and of the other system."""

    this: float
    other: float
    p_value: float
    significant: bool


class Comparison(NamedTuple):
    name: str
    bleu: Contest
    chrf: Contest
    wins: int
    losses: int
    """Lines on which this model's chrF is higher, and lower."""
    by_length: list[LengthBucket]


def compare(sentences: Sequence[Sentence], scorer: Scorer, name: str, others: Sequence[str]) -> Comparison:
    """Test the difference, and note the other system's text in each sentence."""
    chrfs = scorer.sentence_chrf(others)
    for sentence, other, chrf in zip(sentences, others, chrfs, strict=True):
        sentence.other_hypothesis, sentence.other_chrf = other, chrf
    return Comparison(
        name=name,
        bleu=contest(sentences, scorer, "bleu", others),
        chrf=contest(sentences, scorer, "chrf", others),
        wins=sum(sentence.chrf > chrf for sentence, chrf in zip(sentences, chrfs, strict=True)),
        losses=sum(sentence.chrf < chrf for sentence, chrf in zip(sentences, chrfs, strict=True)),
        by_length=bleu_by_length([sentence.source for sentence in sentences], others, scorer),
    )


def contest(sentences: Sequence[Sentence], scorer: Scorer, metric: str, others: Sequence[str]) -> Contest:
    """`sentences` may be a sample of the test set."""
    outputs, lines = [s.hypothesis for s in sentences], [s.line - 1 for s in sentences]
    [found] = paired_bootstrap(scorer, metric, outputs, [others], lines)
    return Contest(*found, *significant([found.p_value], len(sentences)))
