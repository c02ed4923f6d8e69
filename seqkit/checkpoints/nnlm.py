"""The folder of an NNLM. `Vectors.load` opens it too."""

from dataclasses import asdict
from pathlib import Path

from seqkit.checkpoints.weights import Weights, save_weights
from seqkit.folder.model import read_config, write_config
from seqkit.models.nnlm import NNLM, NNLMConfig
from seqkit.text.words import Splitter
from seqkit.vectors.folder import load_vocabulary, save_vocabulary


def save_nnlm(folder: Path, model: NNLM, words: list[str], splitter: Splitter) -> None:
    config = save_vocabulary(folder, words, splitter)
    save_weights(folder, model)
    write_config(folder, "nnlm", config | {"model": asdict(model.config)})


def load_nnlm(folder: Path) -> tuple[NNLM, list[str], Splitter]:
    config = read_config(folder)
    model = NNLM(NNLMConfig(**config["model"]))
    Weights(folder).restore(model)
    return model, *load_vocabulary(folder, config)
