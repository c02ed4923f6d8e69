"""seqkit's own translator folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from seqkit.checkpoints.elmo import load_elmo_encoder, save_elmo
from seqkit.checkpoints.parts import TranslatorParts
from seqkit.checkpoints.weights import Weights, save_weights
from seqkit.folder.model import write_config
from seqkit.layers.stack import StackConfig
from seqkit.models.encoder_decoder import EncoderDecoder, EncoderDecoderConfig
from seqkit.models.source_context import SourceContext
from seqkit.text.subwords import SUBWORDS, Subwords, save_subwords
from seqkit.text.translator_tokenizer import TranslatorTokenizer
from seqkit.text.vocabulary import load_vocabulary

# Subfolders for what a translator took over from its bases.
_SOURCE_VOCABULARY, _ELMO = "source", "elmo"


def save_translator(folder: Path, parts: TranslatorParts) -> None:
    tokenizer = parts.tokenizer
    assert isinstance(tokenizer, TranslatorTokenizer)
    save_subwords(folder, tokenizer.subwords)
    if tokenizer.framed:
        (folder / _SOURCE_VOCABULARY).mkdir(exist_ok=True)
        tokenizer.source.save(folder / _SOURCE_VOCABULARY)
    if parts.context:
        (folder / _ELMO).mkdir(exist_ok=True)
        save_elmo(folder / _ELMO, parts.context.encoder)
    save_weights(folder, parts.model)
    write_config(folder, "translator", {"langs": parts.langs, "model": asdict(parts.model.config)})


def load_native(folder: Path, config: dict[str, Any]) -> TranslatorParts:
    fields = config["model"] | {side: StackConfig(**config["model"][side]) for side in ("encoder", "decoder")}
    shape = EncoderDecoderConfig(**fields | {"banned_ids": tuple(fields["banned_ids"])})
    model = EncoderDecoder(shape)
    Weights(folder).restore(model)
    source = load_vocabulary(folder / _SOURCE_VOCABULARY) if shape.learned_source_positions else None
    tokenizer = TranslatorTokenizer(Subwords.load(folder / SUBWORDS), source)
    context = (
        SourceContext(load_elmo_encoder(folder / _ELMO), tokenizer.source) if shape.feature_layers else None
    )
    return TranslatorParts(model, tokenizer, config["langs"], context=context)
