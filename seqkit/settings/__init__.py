"""Typed settings: the source of flags, YAML and help."""

from seqkit.settings.commands import Demo, Evaluate, Score, Translate
from seqkit.settings.search import Search
from seqkit.settings.training import NeuralTraining, Training, Translator
from seqkit.settings.vectors import (
    NNLM,
    Analogy,
    Export,
    GloVe,
    Plot,
    Querying,
    Similar,
    StaticTraining,
    Word2Vec,
    WordScoring,
)

__all__ = [
    "NNLM",
    "Analogy",
    "Demo",
    "Evaluate",
    "Export",
    "GloVe",
    "NeuralTraining",
    "Plot",
    "Querying",
    "Score",
    "Search",
    "Similar",
    "StaticTraining",
    "Training",
    "Translate",
    "Translator",
    "Word2Vec",
    "WordScoring",
]
