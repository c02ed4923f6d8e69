"""Saving, opening and exporting neural classifiers."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from seqkit.checkpoints import heads
from seqkit.checkpoints.encoder_stack import describe_stack, empty_stack
from seqkit.checkpoints.foreign import blaming_config
from seqkit.checkpoints.transformer import describe_transformer, empty_transformer, load_body
from seqkit.checkpoints.weights import Weights, save_weights
from seqkit.errors import InputError
from seqkit.folder.hub import locate
from seqkit.folder.model import read_config, write_config
from seqkit.models.transformer_classifier import Pooling, TransformerClassifier
from seqkit.models.word_classifier import Head, WordClassifier

ClassifierModel = TransformerClassifier | WordClassifier


def save_classifier(folder: Path, model: ClassifierModel) -> None:
    config: dict[str, Any] = {"labels": list(model.labels), "pairs": model.pairs}
    if isinstance(model, WordClassifier):
        config |= {"head": model.head, "encoders": describe_stack(folder, model.encoders)}
    else:
        config |= {"head": "linear", "pooling": asdict(model.pooling)} | describe_transformer(
            folder, model.parts
        )
    save_weights(folder, model)
    write_config(folder, "classifier", config)


def load_classifier(name: str | Path) -> ClassifierModel:
    """From a folder or hub name for which `task_of` gives classifier."""
    folder = locate(name)
    config = read_config(folder)
    with blaming_config(folder):
        if "kind" not in config:
            return _imported(folder, config)
        labels = [str(label) for label in config["labels"]]
        model: ClassifierModel
        if "pooling" in config:
            parts = empty_transformer(folder, config)
            model = TransformerClassifier(labels, Pooling(**config["pooling"]), parts, config["pairs"])
        elif config["head"] in get_args(Head):
            model = WordClassifier(labels, config["head"], empty_stack(folder, config["encoders"]))
        else:
            raise InputError(f"{name} is a {config['head']} classifier, which has no neural network.")
        Weights(folder).restore(model)
    return model


def export_classifier(model: ClassifierModel, folder: Path) -> None:
    if not (isinstance(model, TransformerClassifier) and model.parts.foreign):
        raise heads.not_exportable("classifier")
    _, names = heads.classifying(model.parts.foreign)
    heads.export_with_head(folder, model.parts, "ForSequenceClassification", list(model.labels), model, names)


def _imported(folder: Path, foreign: dict[str, Any]) -> TransformerClassifier:
    labels, (pooling, names) = heads.labels_of(foreign), heads.classifying(foreign)
    if len(labels) < 2 or foreign.get("problem_type") in ("regression", "multi_label_classification"):
        raise ValueError("it gives a number or several labels, and seqkit's classifiers choose one label")
    model = TransformerClassifier(labels, pooling, load_body(folder), pairs=None)
    heads.import_head(folder, model, names)
    return model
