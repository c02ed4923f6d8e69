"""From labelled files and `--base` to the objective of a neural classifier."""

from pathlib import Path

import numpy as np
import torch

from seqkit import settings
from seqkit.checkpoints.classifier import ClassifierModel, load_classifier
from seqkit.checkpoints.heads import classifying
from seqkit.checkpoints.kinds import kind_of, task_of
from seqkit.checkpoints.transformer import load_transformer, without_heads
from seqkit.errors import InputError
from seqkit.models.transformer_classifier import Pooling, TransformerClassifier
from seqkit.models.word_classifier import WordClassifier, words_of
from seqkit.text.labelled import Example, classes_of, read_examples
from seqkit.tracking.console import notice
from seqkit.training.classifying import ClassifyingObjective
from seqkit.workflows.bases import ONE_HOT
from seqkit.workflows.task_bases import choose_tuned, encoders_of, recipe_for, stack_of
from seqkit.workflows.validation_examples import held_out_examples, read_validation

_MOST_HELD_OUT = 400


def classifying_objective(job: settings.Classifier) -> ClassifyingObjective:
    train = read_examples(job.train, job)
    labels = classes_of(train)
    train, valid = _with_validation(job, train, labels)
    model = _model(job, train, labels)
    choose_tuned(model, job.tune)
    # Each window of a long text is an example of the text's class.
    windows, numbers = (
        model.rows([example.text for example in train]),
        {label: n for n, label in enumerate(labels)},
    )
    rows = [row for text in windows for row in text]
    classes = np.repeat([numbers[example.label] for example in train], [len(text) for text in windows])
    recipe = recipe_for(model, sum(map(len, rows)), len(rows), len(labels), job)
    return ClassifyingObjective(model, rows, classes, valid, recipe, job)


def _with_validation(
    job: settings.Classifier, train: list[Example], labels: list[str]
) -> tuple[list[Example], list[Example]]:
    if job.valid:
        return train, read_validation(job, train, labels)
    if chosen := held_out_examples(train, _MOST_HELD_OUT, job.seed):
        notice(f"Holding out {len(chosen):,} of the {len(train):,} examples for validation.")
    return [example for n, example in enumerate(train) if n not in chosen], [train[n] for n in sorted(chosen)]


def _model(job: settings.Classifier, train: list[Example], labels: list[str]) -> ClassifierModel:
    generator, pairs = torch.Generator().manual_seed(job.seed), not isinstance(train[0].text, str)
    base = job.base[0] if len(job.base) == 1 and job.base[0] != ONE_HOT else None
    old = load_classifier(base) if base and task_of(base) == "classifier" else None
    model: ClassifierModel
    whole_text = job.head in ("auto", "linear") and job.tune != "head"
    if whole_text and isinstance(old, TransformerClassifier):
        model = TransformerClassifier(labels, old.pooling, old.parts, pairs)
        model.initialise(generator)
    elif whole_text and base and kind_of(base) in ("mlm", "gpt"):
        model = _on_transformer(base, labels, pairs, generator)
    elif pairs:
        raise InputError(
            "Pairs of texts need --head linear on one fine-tuned Transformer --base, or --head tfidf."
        )
    else:
        assert job.head != "tfidf"
        usual = old.head if isinstance(old, WordClassifier) else "cnn"
        encoders = encoders_of(
            job.base, [words_of(str(example.text)) for example in train], job.tune, generator
        )
        model = WordClassifier(
            labels, usual if job.head == "auto" else job.head, stack_of(encoders, job.tune)
        )
        model.initialise(generator)
    if old and type(old) is type(model) and getattr(old, "head", None) == getattr(model, "head", None):
        _take_head(model, old, str(base))
    return model


def _on_transformer(
    base: str | Path, labels: list[str], pairs: bool, generator: torch.Generator
) -> TransformerClassifier:
    parts = load_transformer(base)
    # seqkit's own designs were not taught to sum a text up in one token.
    pooling = classifying(parts.foreign)[0] if parts.foreign else Pooling(token="mean")
    model = TransformerClassifier(labels, pooling, without_heads(parts), pairs)
    model.initialise(generator)
    if model.dense and parts.model.config.next_sentence:
        model.dense.load_state_dict(parts.model.pooler.state_dict())
    notice(f"Took {len(list(model.model.parameters()))} tensors from {base}.")
    return model


@torch.no_grad()
def _take_head(model: ClassifierModel, old: ClassifierModel, name: str) -> None:
    """Keep the old head, with its outputs for the labels that the two have in common."""
    model.load_state_dict(
        {k: v for k, v in old.state_dict().items() if not k.startswith("output.")}, strict=False
    )
    kept = [label for label in model.labels if label in old.labels]
    ours, theirs = ([m.labels.index(label) for label in kept] for m in (model, old))
    for new, previous in zip(model.output.parameters(), old.output.parameters(), strict=True):
        new[ours] = previous[theirs]
    notice(f"Took the classifier {name}, which knows {len(kept):,} of the {len(model.labels):,} labels.")
