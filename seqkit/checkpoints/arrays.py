"""The tables of a model that needs no torch."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from seqkit.errors import InputError
from seqkit.folder.model import WEIGHTS


def read_arrays(folder: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(folder / WEIGHTS)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{folder / WEIGHTS} is missing, cut short or damaged. Copy it again.") from error
