"""Opening any model as a word encoder."""

from pathlib import Path

from seqkit.checkpoints.elmo import load_elmo_encoder
from seqkit.checkpoints.kinds import kind_of
from seqkit.checkpoints.transformer import load_transformer, without_heads
from seqkit.errors import InputError
from seqkit.models.encoders import StaticEncoder, TransformerEncoder
from seqkit.models.word_encoder import WordEncoder
from seqkit.vectors.vectors import Vectors


def load_encoder(model: str | Path) -> WordEncoder:
    match kind_of(model):
        case "vectors":
            return StaticEncoder(Vectors.load(model))
        case "elmo":
            return load_elmo_encoder(Path(model))
        case "mlm" | "gpt":
            parts = load_transformer(model)
            return TransformerEncoder(without_heads(parts.model), parts.vocabulary)
    raise InputError(f"{model} gives no word vectors. Use static vectors, ELMo, a masked LM or a GPT model.")
