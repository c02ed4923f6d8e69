"""An output file that is written over a long time, and that a later run of the same job can finish."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from seqkit.errors import InputError
from seqkit.folder.atomic import create_beside, writable_target

_STAMP_LENGTH = 12


class PartialFile:
    """The lines so far of the job with one stamp."""

    def __init__(self, path: Path, stream: BinaryIO) -> None:
        self.path, self._stream, self._continuing = path, stream, True

    def skip(self, count: int) -> bool:
        """Pass over `count` lines, if an earlier run wrote them all. If not, writing goes on from here."""
        start = self._stream.tell()
        # After a power cut, a file may end in zeros where its last lines were to be.
        lines = (self._stream.readline() for _ in range(count))
        if self._continuing and not all(line.endswith(b"\n") and b"\0" not in line for line in lines):
            self._continuing = False
            self._stream.seek(start)
            self._stream.truncate()
        return self._continuing

    def write(self, data: bytes) -> None:
        self._stream.write(data)
        self._stream.flush()

    def close(self) -> None:
        self._stream.truncate()
        os.fsync(self._stream.fileno())
        self._stream.close()


@contextmanager
def partial_file(output: Path, stamp: str) -> Iterator[PartialFile]:
    """Yield OUTPUT.STAMP.partial, for the caller to fill and put in place. An interruption leaves it.

    `stamp` is hexadecimal, and must change with anything that the lines depend on.
    """
    target = writable_target(output)
    name = target.name[:50]  # Leaves room for the endings, even at 4 bytes a character.
    path = target.with_name(f"{name}.{stamp[:_STAMP_LENGTH]}.partial")
    if not path.exists():
        create_beside(output, path)
    try:
        lock = FileLock(f"{path}.lock", blocking=False).acquire()
    except Timeout:
        raise InputError(
            f"Another job is writing {output}. Wait for it, or choose another --output."
        ) from None
    try:
        with lock, path.open("rb+") as stream:
            yield PartialFile(path, stream)
    except BaseException as error:
        # Whatever puts a mistake right also changes the stamp.
        if path.exists() and (isinstance(error, InputError) or not path.stat().st_size):
            path.unlink()
        raise
    finally:
        Path(f"{path}.lock").unlink(missing_ok=True)
    path.unlink(missing_ok=True)
    if name == target.name:
        _remove_abandoned(target)


def _remove_abandoned(target: Path) -> None:
    """The work of earlier jobs for the same output, which it has now superseded."""
    for path in target.parent.glob(f"{glob.escape(target.name)}.{'[0-9a-f]' * _STAMP_LENGTH}.partial"):
        try:
            with FileLock(f"{path}.lock", blocking=False):
                path.unlink()
        except Timeout:
            continue
        Path(f"{path}.lock").unlink(missing_ok=True)
