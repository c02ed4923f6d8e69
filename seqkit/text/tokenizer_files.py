"""One message for any tokenizer file that cannot be loaded."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seqkit.errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Blame `path` for whatever goes wrong in the body."""
    if not path.is_file():
        raise InputError(f"{path}: this tokenizer file is missing. Copy or download the model again.")
    try:
        yield path
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from error
    except Exception as error:  # The tokenizers library raises plain Exception.
        raise InputError(
            f"{path}: this tokenizer file is damaged. Copy or download the model again."
        ) from error


def tokenizer_config(folder: Path) -> dict[str, Any]:
    """The settings in a hub folder's tokenizer_config.json, which is optional."""
    path = folder / "tokenizer_config.json"
    if not path.exists():
        return {}
    with reading(path):
        return dict(json.loads(path.read_bytes()))
