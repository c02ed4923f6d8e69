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
        if config["head"] == "tfidf":
            raise InputError(
                f"{name} is a TF-IDF classifier. Only a neural one can be a base, embed text or be exported."
            )
        labels, weights = [str(label) for label in config["labels"]], Weights(folder)
        model: ClassifierModel
        if "pooling" in config:
            parts = empty_transformer(folder, config)
            model = TransformerClassifier(labels, Pooling(**config["pooling"]), parts, config["pairs"])
        elif config["head"] in get_args(Head):
            model = WordClassifier(labels, config["head"], empty_stack(folder, config["encoders"]))
        else:
            raise ValueError(f"there is no head {config['head']!r:.40}")
        weights.restore(model)
    return model


def chooses_one_label(config: dict[str, Any]) -> bool:
    """For a classifier's config.json. A Hugging Face one may give a number or several labels instead."""
    others = "regression", "multi_label_classification"
    return config.get("problem_type") not in others and len(config.get("id2label") or ()) != 1


def export_classifier(model: ClassifierModel, folder: Path) -> None:
    if not (isinstance(model, TransformerClassifier) and model.parts.foreign):
        raise heads.not_exportable("classifier", "on one fine-tuned Hugging Face --base")
    _, names = heads.classifying(model.parts.foreign)
    heads.export_with_head(folder, model.parts, "ForSequenceClassification", list(model.labels), model, names)


def _imported(folder: Path, foreign: dict[str, Any]) -> TransformerClassifier:
    labels, (pooling, names) = heads.labels_of(foreign), heads.classifying(foreign)
    if not chooses_one_label(foreign):
        raise ValueError("it gives a number or several labels, and seqkit's classifiers choose one label")
    model = TransformerClassifier(labels, pooling, load_body(folder), pairs=None)
    heads.import_head(folder, model, names)
    return model
