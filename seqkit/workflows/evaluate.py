"""`seqkit.evaluate`: choosing the measure that suits the model."""

from typing import TYPE_CHECKING

from seqkit import settings
from seqkit.checkpoints.kinds import kind_of
from seqkit.errors import InputError

if TYPE_CHECKING:
    from seqkit.metrics.perplexity import Perplexity
    from seqkit.metrics.translation import TranslationScore
    from seqkit.workflows.evaluate_vectors import VectorScores


def evaluate(job: settings.Evaluate) -> "TranslationScore | VectorScores | Perplexity":
    """Measure a model on a test set. Only a model that needs torch loads it."""
    kind = kind_of(job.model)
    if kind == "translator":
        from seqkit.workflows.evaluate_translator import evaluate_translator

        return evaluate_translator(job)
    if job.output:
        raise InputError("--output saves translations, and this model makes none. Leave it out.")
    if kind == "vectors":
        from seqkit.workflows.evaluate_vectors import evaluate_vectors

        return evaluate_vectors(job)
    from seqkit.workflows.language import evaluate_language_model

    return evaluate_language_model(job)
