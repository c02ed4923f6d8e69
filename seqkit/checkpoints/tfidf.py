"""The folder of a TF-IDF classifier. No torch, and no pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from seqkit.checkpoints.arrays import read_arrays
from seqkit.errors import InputError
from seqkit.folder.atomic import replacing
from seqkit.folder.model import WEIGHTS, read_config, write_config
from seqkit.models.tfidf import TfidfClassifier
from seqkit.text.ngram_index import NgramIndex
from seqkit.text.terms import SHORTEST_CHARACTERS, Terms

_WORDS = "words.json"


def save_tfidf(folder: Path, model: TfidfClassifier) -> None:
    indexes = {"word_ngrams": model.terms.phrases, "char_ngrams": model.terms.characters}
    arrays = {f"{name}.{n}": keys for name, index in indexes.items() for n, keys in enumerate(index.levels)}
    arrays |= {"coefficients": model.coefficients, "intercepts": model.intercepts}
    arrays |= {} if model.weights is None else {"weights": model.weights}
    with replacing(folder / _WORDS) as temporary:
        temporary.write_text(json.dumps(model.terms.words, ensure_ascii=False, indent=0), encoding="utf-8")
    with replacing(folder / WEIGHTS) as temporary:
        # safetensors writes an array's memory as it lies, whatever its strides.
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, temporary)
    config = {"head": "tfidf", "labels": model.labels, "pairs": model.pairs}
    write_config(folder, "classifier", config | {name: len(index.levels) for name, index in indexes.items()})


def load_tfidf(folder: Path) -> TfidfClassifier:
    config, arrays = read_config(folder), read_arrays(folder)
    try:
        words = json.loads((folder / _WORDS).read_bytes())
    except (ValueError, RecursionError, OSError) as error:
        raise InputError(f"{folder / _WORDS} is missing, cut short or damaged. Copy it again.") from error

    def index(name: str, shortest: int) -> NgramIndex:
        return NgramIndex([arrays[f"{name}.{n}"] for n in range(config[name])], shortest)

    try:
        terms = Terms(words, index("word_ngrams", 1), index("char_ngrams", SHORTEST_CHARACTERS))
        linear = arrays["coefficients"], arrays["intercepts"]
        model = TfidfClassifier(config["labels"], config["pairs"], terms, arrays.get("weights"), *linear)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder} is damaged: a part is missing ({error}). Copy it again.") from None
    if not _is_whole(model):
        raise InputError(f"{folder}: the labels, the terms and the weights do not fit. Copy the model again.")
    if not all(np.isfinite(array.sum()) for array in arrays.values()):
        raise InputError(f"{folder / WEIGHTS} holds numbers that are not finite. Copy it again.")
    return model


def _is_whole(model: TfidfClassifier) -> bool:
    terms = model.terms
    return (
        _is_names(model.labels)
        and _is_names(terms.words)
        and terms.is_whole()
        and model.coefficients.shape == (2 * len(terms) + 1 if model.pairs else len(terms), len(model.labels))
        and model.intercepts.shape == (len(model.labels),)
        and (model.weights is None or model.weights.shape == (len(terms),))
    )


def _is_names(names: Any) -> bool:
    return isinstance(names, list) and set(map(type, names)) <= {str}
