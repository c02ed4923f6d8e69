"""Where files that can be rebuilt are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from seqkit.errors import InputError


def cache_dir() -> Path:
    """Return SEQKIT_CACHE or the user's cache folder. It is created private, as it holds corpora."""
    folder = Path(os.environ.get("SEQKIT_CACHE") or user_cache_path("seqkit")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create the cache folder {folder}: {error.strerror}. Set SEQKIT_CACHE to another folder."
        ) from None
    return folder
