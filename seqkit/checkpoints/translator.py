"""Opening a translator of any family."""

from pathlib import Path

from seqkit.checkpoints.foreign import blaming_config
from seqkit.checkpoints.marian import load_marian
from seqkit.checkpoints.native import load_native
from seqkit.checkpoints.parts import TranslatorParts
from seqkit.checkpoints.t5 import load_t5
from seqkit.errors import InputError
from seqkit.folder.hub import locate
from seqkit.folder.model import read_config


def load_translator(model: str | Path) -> TranslatorParts:
    """From a seqkit folder, or a T5 or Marian folder or hub name."""
    folder = locate(model)
    config = read_config(folder)
    match config.get("kind") or config.get("model_type"):
        case "translator":
            load = load_native
        case "t5":
            load = load_t5
        case "marian":
            load = load_marian
        case other:
            raise InputError(
                f"{model} is a {other!r} model. Translating needs a seqkit, T5 or Marian translator."
            )
    with blaming_config(folder):
        parts = load(folder, config)
    if parts.tokenizer.size > len(parts.model.target_embedding):
        raise InputError(
            f"{model}: the tokenizer has more tokens than the model. They do not belong together."
        )
    return parts
