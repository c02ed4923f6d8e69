"""Settings for training classifiers, and for the commands that use them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Literal

from seqkit.errors import InputError
from seqkit.settings.base import INCIDENTAL, Range, Settings, options
from seqkit.settings.commands import Streaming
from seqkit.settings.labelled import Labelled, Paired
from seqkit.settings.training import DURATIONS, NeuralTraining, Training


@dataclass(frozen=True, kw_only=True)
class Tfidf(Settings):
    """For the classifier that counts terms."""

    weighting: Literal["auto", "tfidf", "contrast", "counts"] = "auto"
    """tfidf head: weigh each term by its rarity, also by how well it tells the classes apart, or only count
    it. auto is contrast for two classes, and tfidf for more."""
    estimator: Literal["svm", "logistic"] = "svm"
    """tfidf head: a linear SVM, or logistic regression."""
    word_ngrams: Annotated[int, Range(0, 5)] = 2
    """tfidf head: most words in a term. 0 leaves only the character n-grams."""
    char_ngrams: Annotated[int, Range(0, 10)] = 5
    """tfidf head: most characters in a piece of a word, from 3. 0 leaves only the words."""
    min_count: Annotated[int, Range(1, 10**9)] = 1
    """tfidf head: leave out terms that occur less often."""
    cost: Annotated[float | None, Range(1e-6, 1e6)] = None
    """tfidf head: C, the weight of mistakes against large coefficients. Default: suits the data."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.char_ngrams in (1, 2):
            raise InputError("Character n-grams have 3 characters or more. Give --char-ngrams 3 to 10, or 0.")
        if not (self.word_ngrams or self.char_ngrams):
            raise InputError("--word-ngrams 0 and --char-ngrams 0 leave no terms. Raise one of them.")


@dataclass(frozen=True, kw_only=True)
class Classifier(Tfidf, Labelled, NeuralTraining):
    """Train a classifier of texts, or of pairs of texts.

    --train and --valid take CSV, TSV or JSON Lines files, or lines that begin with their label.
    """

    base: Annotated[Sequence[str | Path], INCIDENTAL] = field(default_factory=list)
    """What turns text into vectors: word vectors, ELMo, a masked LM or a GPT. Several are stacked."""
    head: Literal["auto", "linear", "cnn", "rnn", "rcnn", "tfidf"] = "auto"
    """What turns the vectors into a class. auto suits --base, and is tfidf without one."""
    tune: Literal["auto", "all", "head"] = "auto"
    """Fine-tune the base too, or keep it frozen and train only the head. auto suits --base."""

    @property
    def is_tfidf(self) -> bool:
        return self.head == "tfidf" or (self.head == "auto" and not self.base)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.is_tfidf:
            self._refuse((option.name for option in fields(Tfidf)), "is for --head tfidf. Leave it out.")
            if not self.base:
                self._refuse(["tune"], "says what to do with --base. Give one.")
            return
        if self.base:
            raise InputError("--head tfidf counts terms, and takes no --base. Leave out one of the two.")
        neural = [name for name in options(NeuralTraining) if name not in options(Training)]
        if self.device == "cpu":
            neural.remove("device")
        self._refuse(
            [*DURATIONS, "devices", "tune", *neural],
            "has no effect on the tfidf head. Leave it out, or train a neural classifier with --base.",
        )

    def _refuse(self, names: Iterable[str], reason: str) -> None:
        for name in names:
            if getattr(self, name) != getattr(Classifier, name):
                raise InputError(f"{options(Classifier)[name].flag} {reason}")


@dataclass(frozen=True, kw_only=True)
class Classify(Paired, Streaming):
    """Classify each line, or each row of a table, and write JSON Lines."""

    probabilities: bool = False
    """Also give the probability of every class."""
    keywords: Annotated[int, Range(0, 10**6)] = 0
    """TF-IDF models: also give this many of each text's words and phrases, the weightiest first."""
    vector: bool = False
    """TF-IDF models: also give each text's vector, as its terms and their weights."""


@dataclass(frozen=True, kw_only=True)
class Terms(Settings):
    """List the terms that speak most for each class of a TF-IDF classifier."""

    model: str | Path
    """The folder of a classifier with the tfidf head."""
    top: Annotated[int, Range(1, 10**9)] = 10
    """Terms for each class."""
    characters: bool = False
    """List character n-grams too."""
    json: bool = False
    """Write JSON Lines, with the coefficients."""
