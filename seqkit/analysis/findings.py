"""Everything that an analysis found."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from seqkit.analysis.comparison import Comparison, Contest
from seqkit.analysis.details import Detail
from seqkit.analysis.flags import FLAGS
from seqkit.analysis.sentences import Sentence, Shares, count_losses
from seqkit.analysis.sweep import Setting, Sweep, Trial
from seqkit.analysis.training_data import TrainingFindings
from seqkit.analysis.wide_beam import WideBeam
from seqkit.analysis.words import FrequencyBand
from seqkit.metrics.by_length import LengthBucket
from seqkit.metrics.translation import TranslationScore


@dataclass(frozen=True, kw_only=True, repr=False)
class Findings:
    """A part that was not asked for, or had no lines to work on, is None."""

    sentences: list[Sentence]
    setting: Setting
    score: TranslationScore
    by_length: list[LengthBucket]
    by_frequency: list[FrequencyBand]
    details: dict[int, Detail]
    wide: WideBeam | None = None
    sweep: Sweep | None = None
    confirmation: Contest | None = None
    """Test BLEU of the current setting, and of one that the validation set recommends."""
    training: TrainingFindings | None = None
    bleu_without_leaks: float | None = None
    comparison: Comparison | None = None

    @property
    def advised(self) -> Trial | None:
        """What the sweep recommends, unless it then gained nothing on the test set."""
        refuted = self.confirmation and self.confirmation.other <= self.confirmation.this
        return self.sweep.recommended if self.sweep and not refuted else None

    @cached_property
    def shares(self) -> Shares:
        return Shares.of(self.sentences)

    @cached_property
    def losses(self) -> dict[str, int]:
        return count_losses(self.sentences)

    @cached_property
    def flags(self) -> dict[str, int]:
        """The number of lines with each flag."""
        counts = Counter(flag for sentence in self.sentences for flag in sentence.flags)
        return {flag: counts[flag] for flag in FLAGS}

    @cached_property
    def left_out(self) -> dict[str, list[int]]:
        """Line numbers, by reason."""
        lines: dict[str, list[int]] = {}
        for sentence in self.sentences:
            if sentence.left_out:
                lines.setdefault(sentence.left_out, []).append(sentence.line)
        return lines
