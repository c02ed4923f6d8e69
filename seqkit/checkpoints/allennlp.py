"""AllenNLP's ELMo: options.json and an HDF5 file of weights. It has no softmax."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch import Tensor

from seqkit.errors import InputError
from seqkit.folder.model import read_json, refuse_outside_links
from seqkit.layers.character_cnn import CharacterConfig
from seqkit.layers.lstm import LSTMConfig
from seqkit.models.bilm import BiLM, BiLMConfig

_ENDINGS = (".hdf5", ".h5")
_CHARACTERS = 261


def load_allennlp(path: Path) -> BiLM:
    """`path` is the weights, with the options beside them, or a folder that holds both."""
    if path.is_dir():
        refuse_outside_links(path)
    weights = _weights_in(path) if path.is_dir() else path
    if not weights.is_file():
        raise InputError(f"Cannot read {weights}: there is no such file. Check the path.")
    options = _options_beside(weights)
    config = _config(options)
    try:
        with h5py.File(weights, "r") as file:
            _refuse_outside_data(file, weights)

            def take(name: str, *shape: int) -> Tensor:
                stored = file.get(name)
                if not isinstance(stored, h5py.Dataset) or stored.shape != shape:
                    fault = (
                        f"is {stored.shape}, not {shape}"
                        if isinstance(stored, h5py.Dataset)
                        else "is missing"
                    )
                    raise InputError(
                        f"{weights} does not fit {options}: {name} {fault}. Use the pair as published."
                    )
                tensor = torch.from_numpy(np.asarray(stored, np.float32))
                if not tensor.isfinite().all():
                    raise InputError(
                        f"{weights}: the weights of {name} are not finite. The model is damaged."
                    )
                return tensor

            assert config.characters
            for spare in _cell(0, config.lstm.layers), f"CNN_high_{config.characters.highways}":
                if spare in file:
                    raise InputError(f"{weights} does not fit {options}: {spare} has no place in the model.")
            tensors = _speller(take, config.characters, config.lstm.dim) | _stacks(take, config.lstm)
    except (OSError, KeyError, RuntimeError, TypeError) as error:
        raise InputError(
            f"{weights} is cut short, damaged or not HDF5. Download or copy it again."
        ) from error
    model = BiLM(config)
    model.load_state_dict(tensors)
    return model


def _refuse_outside_data(file: h5py.File, weights: Path) -> None:
    """HDF5 has three ways to take a tensor's bytes from any other file on the machine."""

    def outside(name: str, link: Any) -> str | None:
        if isinstance(link, h5py.ExternalLink):
            return name
        stored = file[name] if isinstance(link, h5py.HardLink) else None
        return name if isinstance(stored, h5py.Dataset) and (stored.external or stored.is_virtual) else None

    if name := file.visititems_links(outside):
        raise InputError(f"{weights}: {name} refers to another file. Use the weights as published.")


def _weights_in(folder: Path) -> Path:
    files = sorted(file for file in folder.iterdir() if file.suffix in _ENDINGS)
    files = [file for file in files if "weights" in file.name] or files
    if len(files) != 1:
        raise InputError(f"{folder} holds {len(files)} .hdf5 files of weights. Name the one to use.")
    return files[0]


def _options_beside(weights: Path) -> Path:
    # Published pairs are named NAME_weights.hdf5 and NAME_options.json.
    for name in f"{weights.stem.replace('weights', 'options')}.json", "options.json":
        if (options := weights.with_name(name)).is_file():
            return options
    raise InputError(f"{weights} has no options.json beside it. Put the one published with it there.")


def _config(path: Path) -> BiLMConfig:
    options = read_json(path)
    if "char_cnn" not in options:
        raise InputError(f"{path} has no char_cnn. Only ELMo models that read characters can be imported.")
    try:
        lstm, cnn = options["lstm"], options["char_cnn"]
        sizes = lstm["n_layers"], lstm["projection_dim"], lstm["dim"]
        clips = lstm.get("cell_clip"), lstm.get("proj_clip")
        filters = tuple((width, count) for width, count in cnn["filters"])
        characters = CharacterConfig(
            cnn["embedding"]["dim"],
            filters,
            cnn["n_highway"],
            cnn["activation"],
            cnn["max_characters_per_token"],
        )
        counts = [*sizes, characters.dim, characters.length, characters.highways + 1, *sum(filters, ())]
        if not all(type(count) is int and count > 0 for count in counts):
            raise ValueError("a size is not a positive whole number")
        if not all(clip is None or 0 <= clip < math.inf for clip in clips):
            raise ValueError("a clip is negative or infinite")
        if characters.activation not in ("relu", "tanh"):
            raise ValueError(f"the activation {characters.activation!r} is neither relu nor tanh")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is not a valid ELMo options file: {fault}. Download or copy it again."
        ) from None
    return BiLMConfig(LSTMConfig(*sizes, *clips, skip=bool(lstm.get("use_skip_connections"))), characters)


def _speller(take: Callable[..., Tensor], config: CharacterConfig, dim: int) -> dict[str, Any]:
    tensors, size = (
        {"characters": take("char_embed", _CHARACTERS, config.dim)},
        sum(n for _, n in config.filters),
    )
    for number, (width, count) in enumerate(config.filters):
        weight = take(f"CNN/W_cnn_{number}", 1, width, config.dim, count)
        tensors[f"filters.{number}.weight"] = weight.reshape(-1, count).T
        tensors[f"filters.{number}.bias"] = take(f"CNN/b_cnn_{number}", count)
    for number in range(config.highways):
        # Despite its name, "carry" gates the transform.
        names = [f"CNN_high_{number}/{{}}_{part}" for part in ("transform", "carry")]
        tensors[f"blocks.{number}.weight"] = torch.cat(
            [take(name.format("W"), size, size).T for name in names]
        )
        tensors[f"blocks.{number}.bias"] = torch.cat([take(name.format("b"), size) for name in names])
    tensors["projection.weight"] = take("CNN_proj/W_proj", size, dim).T
    tensors["projection.bias"] = take("CNN_proj/b_proj", dim)
    return {f"speller.{name}": tensor for name, tensor in tensors.items()}


def _stacks(take: Callable[..., Tensor], config: LSTMConfig) -> dict[str, Any]:
    tensors, dim, cells = {}, config.dim, config.cells
    for direction, stack in enumerate(("forwards", "backwards")):
        for layer in range(config.layers):
            theirs, ours = _cell(direction, layer), f"{stack}.blocks.{layer}"
            weight, bias = take(f"{theirs}/W_0", 2 * dim, 4 * cells), take(f"{theirs}/B", 4 * cells)
            bias[2 * cells : 3 * cells] += 1  # TensorFlow adds this to the forget gate at every step.
            tensors[f"{ours}.input.weight"], tensors[f"{ours}.input.bias"] = weight[:dim].T, bias
            tensors[f"{ours}.recurrent"] = weight[dim:]
            tensors[f"{ours}.projection"] = take(f"{theirs}/W_P_0", cells, dim)
    return tensors


def _cell(direction: int, layer: int) -> str:
    return f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
