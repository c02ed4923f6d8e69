"""`seqkit.train`: what every kind of run shares, from claiming `--out` to returning the model."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from seqkit import settings
from seqkit.folder.claim import claim
from seqkit.folder.model import CONFIG
from seqkit.text.fingerprint import fingerprint
from seqkit.tracking.console import notice
from seqkit.tracking.run import Run

if TYPE_CHECKING:
    from seqkit.tasks.translator import Translator

_FINISHED = "finished"


def train(job: settings.Translator) -> "Translator":
    """Train a model into `job.out` and return it. The same call again resumes, or returns what is there."""
    started = time.monotonic()
    from seqkit.tasks.translator import Translator
    from seqkit.training.trainer import fit, is_first_process
    from seqkit.workflows.train_translator import translation_objective

    def work(run: Run) -> None:
        fit(translation_objective(job), run, started)

    if not is_first_process():
        work(Run(job.out, job, "translator", active=False))
        raise SystemExit(0)
    _in_folder(job, "translator", work)
    return Translator.load(Path(job.out), device=job.device, threads=job.threads)


def _in_folder(job: settings.Training, kind: str, work: Callable[[Run], None]) -> None:
    data = {"train": fingerprint(job.train), "valid": fingerprint(job.valid)}
    with claim(job.out, kind, job.identity() | data) as folder:
        if (folder / _FINISHED).exists() and Path(job.out, CONFIG).exists():
            notice(f"{job.out} already holds the finished model. To train again, choose another --out.")
            return
        with Run(job.out, job, kind) as run:
            work(run)
            run.save_model()
        (folder / _FINISHED).touch()
        for checkpoint in folder.glob("checkpoint*"):
            checkpoint.unlink()
    notice(f"Saved the model in {job.out}.")
