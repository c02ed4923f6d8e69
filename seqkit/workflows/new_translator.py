"""Building an untrained translator, with whatever `--base` gives it."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch

from seqkit import settings
from seqkit.checkpoints.elmo import load_elmo_encoder
from seqkit.checkpoints.kinds import kind_of
from seqkit.checkpoints.parts import TranslatorParts
from seqkit.checkpoints.transformer import TransformerParts, load_transformer
from seqkit.errors import InputError
from seqkit.layers.linear import initialise
from seqkit.models.elmo import ElmoEncoder
from seqkit.models.encoder_decoder import EncoderDecoder, EncoderDecoderConfig
from seqkit.models.source_context import SourceContext
from seqkit.models.transformer import Transformer
from seqkit.text.subwords import Subwords
from seqkit.text.translator_tokenizer import TranslatorTokenizer
from seqkit.text.vocabulary import PieceVocabulary
from seqkit.tracking.console import notice
from seqkit.vectors.vectors import Vectors
from seqkit.workflows.bases import start_from_vectors
from seqkit.workflows.presets import Preset

# A model may be asked to translate longer sentences than it was trained on.
_FEWEST_POSITIONS = 64


@dataclass(frozen=True)
class TranslatorBases:
    names: dict[str, str | Path]
    vectors: Vectors | None
    masked: TransformerParts | None
    elmo: ElmoEncoder | None

    @staticmethod
    def load(job: settings.Translator) -> "TranslatorBases":
        names: dict[str, str | Path] = {}
        for base in job.base:
            if (kind := kind_of(base)) not in ("vectors", "mlm", "elmo") or kind in names:
                raise InputError(
                    f"{base} cannot be a base here. A translator starts from at most one each of "
                    "word vectors, a masked LM and ELMo."
                )
            names[kind] = base
        return TranslatorBases(
            names,
            Vectors.load(names["vectors"]) if "vectors" in names else None,
            load_transformer(names["mlm"]) if "mlm" in names else None,
            load_elmo_encoder(Path(names["elmo"])) if "elmo" in names else None,
        )


def new_translator(
    job: settings.Translator, preset: Preset, subwords: Subwords, bases: TranslatorBases
) -> TranslatorParts:
    masked, elmo = bases.masked, bases.elmo
    config = EncoderDecoderConfig(
        encoder=preset.stack(preset.encoder_layers),
        decoder=preset.stack(preset.decoder_layers),
        vocabulary_size=subwords.size,
        max_length=max(job.max_length, _FEWEST_POSITIONS),
        start_id=subwords.start_id,
        end_id=subwords.end_id,
        banned_ids=subwords.banned_ids,
        feature_layers=elmo.depth if elmo else 0,
        feature_width=elmo.dim if elmo else 0,
    )
    if masked:
        config = replace(
            config,
            encoder=masked.model.config.stack,
            vocabulary_size=masked.model.config.vocabulary_size,
            target_vocabulary_size=subwords.size,
            max_length=min(config.max_length, masked.model.config.max_length),
            learned_source_positions=True,
        )
    model, tokenizer = (
        EncoderDecoder(config),
        TranslatorTokenizer(subwords, masked.vocabulary if masked else None),
    )
    initialise(model, job.seed)
    if bases.vectors:
        start_from_vectors(
            model.target_embedding, PieceVocabulary(subwords), bases.vectors, bases.names["vectors"]
        )
    if masked:
        _take_encoder(model, masked.model)
        notice(
            f"Took the encoder from {bases.names['mlm']}, with its whole vocabulary: "
            f"{config.encoder.layers} layers of width {config.encoder.width}, "
            f"for a decoder of width {preset.width}."
        )
    if elmo:
        # Silent at first, so that it does not drown the embeddings before it has learnt anything.
        torch.nn.init.zeros_(model.feature_projection.weight)
        notice(
            f"The source is also read by {bases.names['elmo']}: "
            f"a learnt mix of {elmo.depth} layers of width {elmo.dim}."
        )
    return TranslatorParts(
        model, tokenizer, job.langs, context=SourceContext(elmo, tokenizer.source) if elmo else None
    )


@torch.no_grad()
def _take_encoder(model: EncoderDecoder, masked: Transformer) -> None:
    model.encoder.load_state_dict(masked.stack.state_dict())
    model.source_embedding.copy_(masked.token_embedding)
    model.source_positions.copy_(masked.position_embedding[: model.config.max_length])
    if masked.segment_embedding is not None:
        model.source_positions.add_(masked.segment_embedding[0])
