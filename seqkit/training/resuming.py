"""Checkpoints that let the same command carry on after an interruption."""

import pickle
import signal
import threading
import time
from pathlib import Path
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.plugins import CheckpointIO

from seqkit.errors import InputError
from seqkit.folder.atomic import replacing

CHECKPOINT = "checkpoint.pt"

_INTERVAL_SECONDS = 25
# A large model waits this many times the cost of saving, if that is longer.
_WORK_PER_SAVE = 10


class AtomicCheckpoints(CheckpointIO):
    """Lightning's own stages the file on another filesystem, where renaming is not atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        # Through a Python file, so that a full disk is an OSError that says so.
        with replacing(path) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = None
    ) -> dict[str, Any]:
        try:
            return torch.load(path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
            raise InputError(f"{path} is damaged. Delete it to train from the start.") from error

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


class Checkpointing(Callback):
    """Saves now and then, and on Ctrl-C or SIGTERM, which stop the run once its step is whole."""

    def __init__(self, path: Path) -> None:
        self.interruption = 0
        """The signal that stopped the run, if any."""
        self._path = path
        self._received = 0
        self._due = 0.0

    def on_train_start(self, trainer: Any, module: Any) -> None:
        self._due = time.monotonic() + _INTERVAL_SECONDS
        if threading.current_thread() is threading.main_thread():
            # Lightning puts the earlier handlers back when it tears down.
            signal.signal(signal.SIGINT, self._note)
            signal.signal(signal.SIGTERM, self._note)

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if trainer.should_stop:
            return
        began = time.monotonic()
        received, due = self._received, began >= self._due
        if trainer.world_size > 1:
            received, due = module.all_gather(torch.tensor([received, due])).amax(dim=0).tolist()
        if received or due:
            trainer.save_checkpoint(self._path)
            now = time.monotonic()
            self._due = now + max(_INTERVAL_SECONDS, _WORK_PER_SAVE * (now - began))
        self.interruption, trainer.should_stop = received, bool(received)

    def _note(self, number: int, frame: Any) -> None:
        if self._received == number == signal.SIGINT:
            raise KeyboardInterrupt
        self._received = number
