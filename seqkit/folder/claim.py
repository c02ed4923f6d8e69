"""Taking a folder for one training run, without harm to what is in it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from seqkit.errors import InputError
from seqkit.folder.atomic import TEMPORARY_PREFIX
from seqkit.folder.model import CONFIG, FORMAT_VERSION, RUN, RUN_SETTINGS, read_json, write_json

# Made before anything else, so it also tells our folders from those of other tools with a run/ of their own.
LOCK = "seqkit.lock"


@contextmanager
def claim(
    out: str | Path, kind: str, identity: dict[str, Any], defaults: dict[str, Any] | None = None
) -> Iterator[Path]:
    """Lock `out` for a run and yield its run/ folder.

    `identity` holds whatever decides the result: settings and fingerprints of the data. A folder with a
    checkpoint or a model is resumed if the identity is the same, and refused if not. A run that ended
    before it saved either does not keep others out. One from before a setting existed counts as having
    its value in `defaults`.
    """
    out = Path(out)
    run = out / RUN
    _refuse_other_files(out)
    created = [folder for folder in (run, *run.parents) if not folder.exists()]
    try:
        run.mkdir(parents=True, exist_ok=True)
        lock = FileLock(run / LOCK, blocking=False).acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from None
    # Through JSON, so that it compares equal to what is read back.
    record = json.loads(json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **identity}))
    with lock:
        if _occupied(out):
            _refuse_other_identity(out, record, json.loads(json.dumps(defaults or {})))
        elif not _has_identity(run, record):
            _clear(out)
            write_json(run / RUN_SETTINGS, record)
        for depth in "", "*/", "base-*/*/":
            for leftover in list(out.glob(f"{depth}{TEMPORARY_PREFIX}*")):
                _remove(leftover)
        before = set(out.iterdir())
        try:
            yield run
        except BaseException as error:
            # The tokenizer and the W&B run are worth keeping after an interruption, but not after a mistake.
            prepared = {path.name for path in run.iterdir()} - {LOCK, RUN_SETTINGS, "metrics.jsonl"}
            if not _occupied(out) and (isinstance(error, Exception) or not prepared):
                for path in {*out.iterdir(), run} - (before - {run}):
                    _remove(path)
                for folder in created:
                    with suppress(OSError):
                        folder.rmdir()
            raise


def _occupied(out: Path) -> bool:
    return (out / CONFIG).exists() or any((out / RUN).glob("checkpoint*"))


def _has_identity(run: Path, record: dict[str, Any]) -> bool:
    return (run / RUN_SETTINGS).exists() and read_json(run / RUN_SETTINGS) == record


def _refuse_other_files(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a new or empty folder.")
    run = out / RUN
    if (run / LOCK).exists():
        return
    entries = sorted(
        path.name for path in out.iterdir() if path != run or not run.is_dir() or any(run.iterdir())
    )
    if entries:
        raise InputError(
            f"{out} holds files that are not from a training run, such as {entries[0]}. "
            "Choose a new or empty --out."
        )


def _refuse_other_identity(out: Path, record: dict[str, Any], defaults: dict[str, Any]) -> None:
    path = out / RUN / RUN_SETTINGS
    if not path.exists():
        raise InputError(f"{out} cannot be resumed: {path} is missing. Choose another --out.")
    saved = defaults | read_json(path)
    keys = ["kind"] if saved.get("kind") != record["kind"] else saved | record
    changes = [
        f"{key} was {_brief(saved.get(key))}, now {_brief(record.get(key))}"
        for key in keys
        if saved.get(key) != record.get(key)
    ]
    if changes:
        raise InputError(
            f"{out} holds a run with other data or settings: {'; '.join(changes)}.\n"
            "Repeat its command to resume it, or choose another --out."
        )


def _brief(value: Any) -> str:
    text = "not set" if value is None else str(value)
    return text if len(text) <= 24 else text[:21] + "..."


def _clear(out: Path) -> None:
    """Remove what a killed run of other settings left, which could pass for parts of the next model."""
    parts = [
        path
        for pattern in ("base-[0-9]", "subwords.model", "tokenizer.json", "vocab.txt")
        for path in out.glob(pattern)
    ]
    for path in [*parts, *(out / RUN).iterdir()]:
        if path.name != LOCK:
            _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
