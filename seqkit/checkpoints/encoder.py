"""Opening any model as word encoders."""

from pathlib import Path

from seqkit.checkpoints.classifier import load_classifier
from seqkit.checkpoints.elmo import load_elmo_encoder
from seqkit.checkpoints.kinds import kind_of
from seqkit.checkpoints.tagger import load_tagger
from seqkit.checkpoints.transformer import load_body
from seqkit.errors import InputError
from seqkit.models.encoders import StaticEncoder, TransformerEncoder
from seqkit.models.word_classifier import WordClassifier
from seqkit.models.word_encoder import WordEncoder
from seqkit.vectors.vectors import Vectors


def load_encoders(model: str | Path) -> list[WordEncoder]:
    """One encoder, or all those that a tagger or classifier was trained on."""
    match kind_of(model):
        case "vectors":
            return [StaticEncoder(Vectors.load(model))]
        case "elmo":
            return [load_elmo_encoder(Path(model))]
        case "mlm" | "gpt":
            return [TransformerEncoder(load_body(model))]
        case "tagger":
            return [reading.encoder for reading in load_tagger(model).encoders.readings]
        case "classifier":
            classifier = load_classifier(model)
            if isinstance(classifier, WordClassifier):
                return [reading.encoder for reading in classifier.encoders.readings]
            return [TransformerEncoder(classifier.parts)]
    raise InputError(f"{model} gives no word vectors. Use static vectors, ELMo, a masked LM or a GPT model.")
