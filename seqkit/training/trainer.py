"""Setting Lightning up and running an objective to the end."""

import logging
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.utilities import rank_zero_only

from seqkit.errors import InputError
from seqkit.folder.model import RUN
from seqkit.kernels.hardware import choose_device
from seqkit.tracking.console import notice
from seqkit.tracking.progress import Progress
from seqkit.tracking.run import Run
from seqkit.training.monitor import Monitor
from seqkit.training.objective import Objective
from seqkit.training.resuming import CHECKPOINT, AtomicCheckpoints, Checkpointing


def is_first_process() -> bool:
    """False in the further processes that Lightning, torchrun or SLURM start for one run."""
    return rank_zero_only.rank == 0  # type: ignore[attr-defined]


def fit(objective: Objective[Any], run: Run, started: float) -> None:
    """Train, or resume, and leave the best model in `--out`. `started` is when `--minutes` began."""
    settings = objective.settings
    if is_first_process() and not objective.valid_tokens:
        notice("Without --valid there is no validation or early stopping, and the last model is kept.")
    # The default epochs count only if nothing else says how long to train.
    run.record_choices(
        {k: v for k, v in vars(objective.recipe).items() if k != "epochs" or objective.schedule.tokens}
    )
    checkpoint = Path(settings.out, RUN, CHECKPOINT)
    with Progress("Training", "tokens", enabled=is_first_process()) as bar:
        monitor, checkpointing = Monitor(objective, run, bar, started), Checkpointing(checkpoint)
        if settings.steps == 0:
            monitor.validate_and_save()
            return
        if checkpoint.exists() and is_first_process():
            notice(f"Resuming from {checkpoint}.")
        with _quiet_lightning(), _leaving_cores_to_workers():
            trainer = _trainer(objective, [monitor, checkpointing])
            try:
                trainer.fit(objective, ckpt_path=checkpoint.resolve() if checkpoint.exists() else None)
            except torch.OutOfMemoryError as error:
                raise InputError("Out of memory. Run again with a smaller --micro-batch-tokens.") from error
            except SystemExit as stop:
                # Lightning answers an early or a second Ctrl-C with exit(1), which ends a Python caller.
                if isinstance(stop.__context__, KeyboardInterrupt):
                    raise KeyboardInterrupt from None
                raise
    if not is_first_process():
        return
    if checkpointing.interruption:
        notice(f"Stopped after step {objective.position.step:,}. Run the same command again to continue.")
        if checkpointing.interruption == signal.SIGINT:
            raise KeyboardInterrupt
        raise SystemExit(128 + checkpointing.interruption)
    epochs = objective.position.tokens / objective.epoch_tokens
    notice(f"Trained for {objective.position.step:,} steps, {epochs:.1f} epochs.{monitor.summary}")


def _trainer(objective: Objective[Any], callbacks: list[Any]) -> Trainer:
    settings = objective.settings
    device = choose_device(settings.device)
    if device.type != "cpu" and settings.devices > torch.accelerator.device_count():
        raise InputError(f"--devices {settings.devices} is more than this machine has.")
    named_one = device.type == "cuda" and device.index is not None and settings.devices == 1
    return Trainer(
        accelerator=device.type,
        devices=[device.index] if named_one else settings.devices,
        callbacks=callbacks,
        plugins=[AtomicCheckpoints()],
        default_root_dir=Path(settings.out, RUN),
        max_epochs=-1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        use_distributed_sampler=False,
    )


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    """Its tips and warnings are about choices that seqkit makes, which a user cannot act on."""
    loggers = {logging.getLogger(name): 0 for name in ("lightning.pytorch", "lightning.fabric")}
    for logger in loggers:
        loggers[logger] = logger.level
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)


@contextmanager
def _leaving_cores_to_workers() -> Iterator[None]:
    """After a parallel operation, this thread's helpers would spin on the cores that the workers need."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
