"""Settings of the commands other than `train`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seqkit.errors import InputError
from seqkit.settings.groups import Bilingual, OnDevice, Parallel, Reading, Threaded
from seqkit.settings.search import Search
from seqkit.settings.vectors import WordScoring


def refuse_overwriting(output: str | Path | None, inputs: Sequence[str | Path | None]) -> None:
    """Raise if `output` is one of `inputs` under any name. None and "-" are the standard streams."""
    if output is None or str(output) == "-" or not Path(output).is_file():
        return
    for given in inputs:
        path = Path("/dev/stdin" if given is None or str(given) == "-" else given)
        if path.exists() and path.samefile(output):
            raise InputError(
                f"--output {output} is also read, and its text would be lost. Name another file."
            )


@dataclass(frozen=True, kw_only=True)
class Predicting(Reading, Threaded, OnDevice):
    """For every command that loads a model."""

    model: str | Path
    """A model folder, or a name on the Hugging Face hub."""
    precision: Literal["auto", "fp32", "bf16", "int8"] = "auto"
    """Number format. auto is the fastest that keeps the quality on this hardware."""


@dataclass(frozen=True, kw_only=True)
class Streaming(Predicting):
    """For every command that gives one result for each line."""

    input: str | Path | None = None
    """File to read. Default: standard input."""
    output: str | Path | None = None
    """File to write. Default: standard output."""

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_overwriting(self.output, [self.input])


@dataclass(frozen=True, kw_only=True)
class Translating(Search, Bilingual, Predicting):
    """For every command that runs a translator."""

    prefix: str | None = None
    """Text to put before each source sentence. Default: what the model needs for --langs."""


@dataclass(frozen=True, kw_only=True)
class Scoring(Bilingual):
    """For every command that reports BLEU."""

    lowercase: bool = False
    """Ignore case. The result is labelled as lowercased."""
    tokenize: str | None = None
    """sacreBLEU tokenizer, such as 13a, intl, zh, char or none. Default: suits the target of --langs."""
    json: bool = False
    """Print the result as JSON."""


@dataclass(frozen=True, kw_only=True)
class Translate(Translating, Streaming):
    """Translate text, one output line for each input line."""

    json: bool = False
    """Write JSON Lines, with scores and the n-best list."""


@dataclass(frozen=True, kw_only=True)
class Evaluate(WordScoring, Scoring, Translating, Parallel):
    """Measure a model on a test set."""

    test: Sequence[str | Path]
    """SOURCE and one or more REFERENCE files, or one TSV, CSV or JSONL file. For vectors: analogy and
    word-pair files, and for a language model: text."""
    output: str | Path | None = None
    """Also save the translations to this file."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.test:
            raise InputError("--test needs at least one file.")
        if self.n_best > 1:
            raise InputError("Only the best translation is scored. For --n-best, use `seqkit translate`.")
        refuse_overwriting(self.output, self.test)


@dataclass(frozen=True, kw_only=True)
class Score(Scoring, Reading):
    """Score translations against references with BLEU and chrF."""

    hypothesis: str | Path
    """File of translations, one on each line."""
    reference: Sequence[str | Path]
    """Files of references, each aligned with the translations line by line."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.reference:
            raise InputError("--reference needs at least one file.")


@dataclass(frozen=True, kw_only=True)
class Demo(Threaded):
    """Train word vectors, ELMo, a masked LM and a translator in a chain, offline, on synthetic text."""

    out: str | Path
    """Folder for the data and the models."""
