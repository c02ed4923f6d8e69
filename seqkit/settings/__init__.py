"""Typed settings: the source of flags, YAML and help."""

from seqkit.settings.commands import Demo, Evaluate, Score, Translate
from seqkit.settings.search import Search
from seqkit.settings.training import NeuralTraining, Training, Translator

__all__ = ["Demo", "Evaluate", "NeuralTraining", "Score", "Search", "Training", "Translate", "Translator"]
