"""`seqkit.evaluate`: choosing the measure that suits the model."""

from pathlib import Path
from typing import TYPE_CHECKING

from seqkit import settings
from seqkit.vectors.folder import holds_vectors

if TYPE_CHECKING:
    from seqkit.metrics.translation import TranslationScore
    from seqkit.workflows.evaluate_vectors import VectorScores


def evaluate(job: settings.Evaluate) -> "TranslationScore | VectorScores":
    """Measure a model on a test set. Only a model that needs torch loads it."""
    if holds_vectors(Path(job.model)):
        from seqkit.workflows.evaluate_vectors import evaluate_vectors

        return evaluate_vectors(job)
    from seqkit.workflows.evaluate_translator import evaluate_translator

    return evaluate_translator(job)
