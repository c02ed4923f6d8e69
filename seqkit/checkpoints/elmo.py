"""ELMo with its vocabulary, from seqkit's folder or AllenNLP's files."""

from dataclasses import asdict
from pathlib import Path

import safetensors.torch

from seqkit.checkpoints.allennlp import is_allennlp, load_allennlp
from seqkit.checkpoints.weights import Weights
from seqkit.errors import InputError
from seqkit.folder.atomic import replacing
from seqkit.folder.model import CONFIG, WEIGHTS, read_config, write_config
from seqkit.layers.character_cnn import CharacterConfig
from seqkit.layers.lstm import LSTMConfig
from seqkit.models.bilm import BiLM, BiLMConfig
from seqkit.models.elmo import ElmoEncoder
from seqkit.text.word_classes import WordClasses
from seqkit.text.words import Splitter
from seqkit.vectors.folder import load_vocabulary, save_vocabulary


def save_elmo(folder: Path, encoder: ElmoEncoder) -> None:
    config = save_vocabulary(folder, encoder.classes.words, encoder.classes.splitter)
    with replacing(folder / WEIGHTS) as temporary:
        safetensors.torch.save_file(encoder.model.state_dict(), temporary)
    write_config(folder, "elmo", config | {"model": asdict(encoder.model.config)})


def load_elmo_encoder(path: str | Path) -> ElmoEncoder:
    """Open a seqkit folder, AllenNLP's .hdf5 with its options beside it, or a folder of those two."""
    path = Path(path).expanduser()
    if is_allennlp(path):
        return ElmoEncoder(load_allennlp(path), WordClasses([], Splitter("punctuation")))
    config = read_config(path)
    if config.get("kind") != "elmo":
        raise InputError(f"{path} is not an ELMo model. Give the --out folder of `seqkit train elmo`.")
    try:
        shape, classes = config["model"], WordClasses(*load_vocabulary(path, config))
        characters = shape["characters"] and CharacterConfig(**shape["characters"])
        model = BiLM(BiLMConfig(**shape | {"lstm": LSTMConfig(**shape["lstm"]), "characters": characters}))
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path / CONFIG} is damaged ({error!r}). Copy it again.") from None
    weights = Weights(path)
    tensors = {name: weights.take(name) for name in model.state_dict()}
    weights.fill(model, tensors)
    if model.softmax:
        model.softmax.log_prior = tensors["softmax.log_prior"]
        if not len(classes) == len(model.softmax.log_prior) == model.config.classes:
            raise InputError(f"{path}: the list of words does not fit the weights. Copy the model again.")
    return ElmoEncoder(model, classes)
