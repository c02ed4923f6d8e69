"""`seqkit.Classifier`: one face for TF-IDF, neural and Hugging Face classifiers."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np

from seqkit.errors import InputError, LineError
from seqkit.settings.commands import Predicting

Text = str | tuple[str, str]


class Backend(Protocol):
    labels: list[str]
    pairs: bool | None
    """Whether the model takes pairs of texts. None takes either."""

    def probabilities(self, texts: Sequence[Text]) -> np.ndarray:
        """`(texts, labels)`, for texts of any length, empty ones included."""
        ...


class Prediction(NamedTuple):
    label: str
    score: float
    """The probability of the label."""


class Classifier:
    """A model prepared for one device and precision. A lone string counts as a list of one."""

    def __init__(self, backend: Backend) -> None:
        """Use `Classifier.load`."""
        self._backend = backend

    @classmethod
    def load(
        cls,
        model: str | Path,
        *,
        precision: Literal["auto", "fp32", "bf16", "int8"] = "auto",
        device: str = "auto",
        threads: int | None = None,
    ) -> Self:
        """Open a seqkit folder, or the folder or hub name of a Hugging Face sequence classifier."""
        return cls.from_settings(Predicting(model=model, precision=precision, device=device, threads=threads))

    @classmethod
    def from_settings(cls, job: Predicting) -> Self:
        from seqkit.tasks.neural_classifier import NeuralClassifier

        return cls(NeuralClassifier.load(job.model, job.precision, job.device, job.threads))

    @property
    def labels(self) -> list[str]:
        return list(self._backend.labels)

    @property
    def pairs(self) -> bool | None:
        """Whether the model takes pairs of texts. None if it takes either, as a hub model does."""
        return self._backend.pairs

    def classify(self, texts: Iterable[Text]) -> list[Prediction]:
        """The likeliest label of each text, or of each pair of texts."""
        return self.likeliest(self.probabilities(texts))

    def probabilities(self, texts: Iterable[Text]) -> np.ndarray:
        """`(texts, labels)`, with the columns in the order of `labels`."""
        checked = self._checked(texts)
        return (
            self._backend.probabilities(checked) if checked else np.zeros((0, len(self.labels)), np.float32)
        )

    def likeliest(self, probabilities: np.ndarray) -> list[Prediction]:
        """The prediction for each row of `probabilities`."""
        best = zip(probabilities.argmax(1).tolist(), probabilities.max(1).tolist(), strict=True)
        return [Prediction(self._backend.labels[number], score) for number, score in best]

    def _checked(self, texts: Iterable[Text]) -> list[Text]:
        checked: list[Text] = []
        for number, text in enumerate([texts] if isinstance(texts, str) else texts, 1):
            is_pair = isinstance(text, tuple | list | np.ndarray) and len(text) == 2
            for part in text if is_pair else [text]:
                if not isinstance(part, str):
                    raise LineError.not_text(number, part)
            if is_pair and self.pairs is False:
                raise InputError("This model was trained on single texts, and was given pairs.")
            if self.pairs and not is_pair:
                raise InputError("This model was trained on pairs of texts. Give a list of (first, second).")
            checked.append((text[0], text[1]) if is_pair else text)
        return checked
