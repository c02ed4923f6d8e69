"""Saving, opening and exporting taggers."""

from dataclasses import asdict
from pathlib import Path

from seqkit.checkpoints import heads
from seqkit.checkpoints.encoder_stack import describe_stack, empty_stack
from seqkit.checkpoints.foreign import blaming_config
from seqkit.checkpoints.kinds import task_of
from seqkit.checkpoints.transformer import load_body
from seqkit.checkpoints.weights import Weights, save_weights
from seqkit.errors import InputError
from seqkit.folder.hub import locate
from seqkit.folder.model import read_config, write_config
from seqkit.models.encoder_stack import EncoderStack, Reading
from seqkit.models.encoders import TransformerEncoder
from seqkit.models.tagger import TaggerConfig, TaggerModel

# An imported model is given whole paragraphs, as transformers' pipeline gives them.
_IMPORTED_CONTEXT = 256


def save_tagger(folder: Path, model: TaggerModel) -> None:
    encoders = describe_stack(folder, model.encoders)
    save_weights(folder, model)
    write_config(folder, "tagger", {"model": asdict(model.config), "encoders": encoders})


def load_tagger(name: str | Path) -> TaggerModel:
    if task_of(name) != "tagger":
        raise InputError(
            f"{name} is not a tagger. Give the --out folder of `seqkit train tagger`, "
            "or a token classifier such as dslim/bert-base-NER."
        )
    folder = locate(name)
    config = read_config(folder)
    with blaming_config(folder):
        if "kind" in config:
            weights = Weights(folder)
            model = TaggerModel(TaggerConfig(**config["model"]), empty_stack(folder, config["encoders"]))
            weights.restore(model)
        else:
            stack = EncoderStack([Reading(TransformerEncoder(load_body(folder), first_subword=True))])
            shape = TaggerConfig(tags=heads.labels_of(config), context=_IMPORTED_CONTEXT, iob2=False)
            model = TaggerModel(shape, stack)
            heads.import_head(folder, model, heads.TAGGING)
    return model


def export_tagger(model: TaggerModel, folder: Path) -> None:
    reading, *others = model.encoders.readings
    encoder = reading.encoder
    plain = not (others or model.lstm or model.config.crf) and reading.last_layers == 1
    if not (plain and isinstance(encoder, TransformerEncoder) and encoder.first_subword):
        raise heads.not_exportable(
            "tagger", "without a CRF, on one fine-tuned BERT, DistilBERT, RoBERTa or XLM-R"
        )
    tags = list(model.config.tags)
    heads.export_with_head(folder, encoder.parts, "ForTokenClassification", tags, model, heads.TAGGING)
    if (encoder.parts.foreign or {})["model_type"] in ("roberta", "gpt2"):
        heads.mark_first_words(folder)
