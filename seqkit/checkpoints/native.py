"""seqkit's own translator folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from seqkit.checkpoints.parts import TranslatorParts
from seqkit.checkpoints.weights import Weights, save_weights
from seqkit.folder.model import write_config
from seqkit.layers.stack import StackConfig
from seqkit.models.encoder_decoder import EncoderDecoder, EncoderDecoderConfig
from seqkit.text.subwords import SUBWORDS, Subwords, save_subwords


def save_translator(folder: Path, model: EncoderDecoder, subwords: Subwords, langs: str | None) -> None:
    save_subwords(folder, subwords)
    save_weights(folder, model)
    write_config(folder, "translator", {"langs": langs, "model": asdict(model.config)})


def load_native(folder: Path, config: dict[str, Any]) -> TranslatorParts:
    shape = config["model"]
    stacks = {side: StackConfig(**shape[side]) for side in ("encoder", "decoder")}
    model = EncoderDecoder(
        EncoderDecoderConfig(**shape | stacks | {"banned_ids": tuple(shape["banned_ids"])})
    )
    weights = Weights(folder)
    weights.fill(model, {name: weights.take(name) for name, _ in model.named_parameters()})
    return TranslatorParts(model, Subwords.load(folder / SUBWORDS), config["langs"])
