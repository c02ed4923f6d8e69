"""Opening a translator of any family."""

from dataclasses import replace
from pathlib import Path

from seqkit.checkpoints.foreign import blaming_config
from seqkit.checkpoints.m2m import load_m2m
from seqkit.checkpoints.marian import load_marian
from seqkit.checkpoints.native import load_native
from seqkit.checkpoints.parts import TranslatorParts
from seqkit.checkpoints.pegasus import load_pegasus
from seqkit.checkpoints.t5 import load_t5
from seqkit.errors import InputError
from seqkit.folder.hub import locate
from seqkit.folder.model import read_config


def load_translator(model: str | Path) -> TranslatorParts:
    """From a seqkit folder, or a Hugging Face folder or name."""
    folder = locate(model)
    config = read_config(folder)
    match config.get("kind") or config.get("model_type"):
        case "translator":
            load = load_native
        case "t5" | "mt5":
            load = load_t5
        case "marian":
            load = load_marian
        case "m2m_100":
            load = load_m2m
        case "pegasus":
            load = load_pegasus
        case other:
            raise InputError(
                f"{model} is a {other!r} model. Translating needs a seqkit, T5, Marian, NLLB or M2M-100 one."
            )
    with blaming_config(folder):
        parts = load(folder, config)
    if parts.tokenizer.size > len(parts.model.target_embedding):
        raise InputError(
            f"{model}: the tokenizer has more tokens than the model. They do not belong together."
        )
    return parts if load is load_native else replace(parts, foreign=config)
