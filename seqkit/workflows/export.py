"""Taking a model out to other tools."""

from pathlib import Path

from seqkit import settings
from seqkit.checkpoints.kinds import kind_of
from seqkit.errors import InputError
from seqkit.workflows import vectors


def export(job: settings.Export) -> None:
    kind, out = kind_of(job.model), Path(job.out)
    if kind == "vectors":
        return vectors.export(job)
    if kind not in ("mlm", "gpt"):
        raise InputError(f"{job.model} cannot be exported. Word vectors, masked LMs and GPT-2 models can.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists. Name a new or empty folder.")
    from seqkit.checkpoints.transformer import export_transformer, load_transformer

    export_transformer(load_transformer(job.model), out)
