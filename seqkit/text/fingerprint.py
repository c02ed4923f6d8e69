"""Telling whether a corpus has changed."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from seqkit.errors import InputError
from seqkit.folder.model import RUN
from seqkit.text.lines import open_input


def fingerprint(files: Iterable[str | Path]) -> str:
    """A hash of the files' bytes and order. Their names and dates play no part."""
    digest = hashlib.sha256()
    for file in files:
        path = Path(file)
        if str(file) == "-" or path.is_fifo() or path.is_char_device():
            raise InputError(
                f"{file} is a pipe, but training reads its data more than once. Save it to a file."
            )
        with open_input(path) as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def file_states(path: Path) -> list[tuple[str, int, int, int]]:
    """What any write to a file, or to the files of a model folder, changes. Much quicker than a hash."""
    files = [path] if path.is_file() else [*path.glob("*"), *path.glob("*/*")]
    states = ((file.relative_to(path), file.stat()) for file in sorted(files) if file.is_file())
    return [(str(n), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in states if n.parts[:1] != (RUN,)]
