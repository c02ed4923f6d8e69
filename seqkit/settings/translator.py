"""Settings of `seqkit train translator`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from seqkit.errors import InputError
from seqkit.settings.base import INCIDENTAL, Range
from seqkit.settings.groups import Parallel
from seqkit.settings.languages import split_langs
from seqkit.settings.training import NeuralTraining

_LABELLED = re.compile(r"([\w.-]+)(?::([\w-]+))?=(.+)", re.DOTALL)
_WEIGHTS = Range(0.001, 1000)


class Files(NamedTuple):
    """One corpus or validation set."""

    label: str
    """Its weight or its name."""
    langs: str | None
    """Set if they are not those of the run."""
    paths: Sequence[str | Path]


@dataclass(frozen=True, kw_only=True)
class Translator(Parallel, NeuralTraining):
    """Train a translator, or fine-tune the one that --base names.

    --train and --valid each take SOURCE TARGET, or one TSV, CSV or JSONL file.
    """

    base: Annotated[Sequence[str | Path], INCIDENTAL] = field(default_factory=list)
    """A translator to fine-tune: T5, Marian, NLLB, M2M-100 or seqkit's own. Or, for a new one, any of: word
    vectors for the embeddings, a masked LM for the encoder, and ELMo to read the source."""
    mix: Annotated[Sequence[str | Path], INCIDENTAL] = field(default_factory=list)
    """More corpora, each as WEIGHT=SOURCE TARGET or WEIGHT=TABLE. An epoch passes WEIGHT times over it, and
    once over --train. For other languages write WEIGHT:en-fr=SOURCE TARGET."""
    watch: Annotated[Sequence[str | Path], INCIDENTAL] = field(default_factory=list)
    """More validation sets, each as NAME=SOURCE TARGET, NAME=TABLE or NAME:en-fr=SOURCE TARGET. They are
    scored and logged, so that forgetting shows, but only --valid chooses the model."""
    lora: bool = False
    """Fine-tune only a low-rank change to each matrix, which takes less memory. It is merged on saving."""
    lora_rank: Annotated[int | None, Range(1, 1024)] = None
    """Rank of that change. It turns --lora on. Default: 16."""
    prefix: str | None = None
    """For T5 or a multilingual Marian, the text before each source. Default: what --langs implies."""
    add_characters: bool = True
    """Add the corpus's characters that the base lacks to its vocabulary. Else they train as unknown."""
    preset: Literal["auto", "tiny", "small", "base", "big", "lstm", "lstm-attention"] = "auto"
    """A size of Transformer, or a recurrent model. auto is the Transformer that suits the amount of data."""
    vocabulary_size: Annotated[int | None, Range(1, 1_000_000)] = None
    """Subwords in the vocabulary that both languages share. Default: suits the amount of data."""
    max_length: Annotated[int, Range(2, 16_384)] = 256
    """Most subwords in a sentence. Longer training pairs are dropped and counted."""
    label_smoothing: Annotated[float, Range(0, 0.99)] = 0.1
    """Share of the target probability that is spread over the whole vocabulary."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for corpus in self.corpora:
            if not _is_weight(corpus.label):
                raise InputError(f"A weight in --mix must be a number from {_WEIGHTS}, not {corpus.label!r}.")
        names = ["valid", *(watched.label for watched in self.watched)]
        if len(set(names)) < len(names):
            raise InputError("Each set in --watch needs a name of its own, other than valid.")
        if self.watch and not self.valid:
            raise InputError(
                "--watch adds validation sets to --valid, which chooses the model. Give that too."
            )

    @property
    def corpora(self) -> list[Files]:
        """`train` and then those of `mix`, labelled by weight."""
        return [Files("1", None, self.train), *_grouped(self.mix, "--mix", "0.5")]

    @property
    def watched(self) -> list[Files]:
        return _grouped(self.watch, "--watch", "news")

    @property
    def mixed_files(self) -> list[str | Path]:
        return [path for corpus in self.corpora[1:] for path in corpus.paths]

    def identity(self) -> dict[str, Any]:
        """The files of `mix` count by their content, as those of `train` do."""
        weights = [(float(corpus.label), corpus.langs) for corpus in self.corpora[1:]]
        return super().identity() | ({"mix": weights} if weights else {})


def _grouped(items: Sequence[str | Path], flag: str, example: str) -> list[Files]:
    """Each item with a label begins a group."""
    groups: list[Files] = []
    for item in items:
        if isinstance(item, str) and (match := _LABELLED.fullmatch(item)):
            label, langs, path = match.groups()
            if langs:
                split_langs(langs)
            groups.append(Files(label, langs, [Path(path).expanduser()]))
        elif groups:
            groups[-1] = groups[-1]._replace(paths=[*groups[-1].paths, item])
        else:
            raise InputError(f"{flag} needs a label before each set of files, as in {flag} {example}={item}.")
    return groups


def _is_weight(text: str) -> bool:
    try:
        return _WEIGHTS.low <= float(text) <= _WEIGHTS.high
    except ValueError:
        return False
