"""Whether one output really scores differently from another: sacrebleu's paired bootstrap."""

from collections.abc import Sequence
from typing import NamedTuple

from sacrebleu.significance import PairedTest

from seqkit.metrics.translation import Scorer

LEVEL = 0.05
# Resampling fewer lines says little about other text, however small the p-value.
LEAST_LINES = 30


class Difference(NamedTuple):
    baseline: float
    other: float
    p_value: float


def paired_bootstrap(
    scorer: Scorer,
    metric: str,
    baseline: Sequence[str],
    others: Sequence[Sequence[str]],
    lines: Sequence[int] | None = None,
) -> list[Difference]:
    """Test each of `others` against `baseline`. `metric` is "bleu" or "chrf".

    The texts are those of `lines`, which count from 0. Default: all lines.
    """
    references = scorer.references if lines is None else [[s[n] for n in lines] for s in scorer.references]
    distinct = list(dict.fromkeys(map(tuple, others)))
    systems = [(str(number), texts) for number, texts in enumerate([baseline, *distinct])]
    # The least p-value is 1 / resamples, and must be able to pass `significant`.
    resamples = max(1000, 50 * len(others))
    _, table = PairedTest(systems, {metric: scorer.metrics[metric]}, references, "bs", resamples)()
    _, (base, *results) = table.values()
    # sacrebleu counts the resamples that differ by strictly more, which gives equal outputs p = 0.001.
    found = [
        Difference(base.score, result.score, 1.0 if result.score == base.score else result.p_value)  # type: ignore[union-attr, arg-type]
        for result in results
    ]
    return [found[distinct.index(tuple(texts))] for texts in others]


def significant(p_values: Sequence[float], lines: int) -> list[bool]:
    """Holm's method: among all these tests, chance passes for a difference at most `LEVEL` of the time."""
    ranked = sorted(p_values)
    failed = next((p for rank, p in enumerate(ranked) if p > LEVEL / (len(ranked) - rank)), 2.0)
    return [lines >= LEAST_LINES and p < failed for p in p_values]
