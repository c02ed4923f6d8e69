"""What a translator's folder holds, whoever wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass

from seqkit.models.encoder_decoder import EncoderDecoder
from seqkit.models.source_context import SourceContext
from seqkit.text.tokenizer import PairTokenizer


@dataclass(frozen=True)
class TranslatorParts:
    model: EncoderDecoder
    tokenizer: PairTokenizer
    langs: str | None = None
    """The one language pair that it translates, if that is known."""
    prefixes: Mapping[str, str] | None = None
    """Set if the source must say what to do: the text for each pair (`en-de`) or target language (`de`)."""
    context: SourceContext | None = None
    """Gives the model its `features`."""
