"""The folder that an analysis writes to, and sentences.jsonl."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from seqkit.analysis.sentences import Sentence
from seqkit.errors import InputError
from seqkit.folder.atomic import replacing
from seqkit.folder.model import CONFIG, RUN, RUN_SETTINGS
from seqkit.settings.analysis import Analyze
from seqkit.settings.streams import refuse_overwriting
from seqkit.text.lines import write_lines
from seqkit.text.table_output import json_line

REPORT, SENTENCES = "report.html", "sentences.jsonl"
# How each of our files begins. Only those are replaced.
_OPENINGS = {REPORT: b"<!doctype html><!-- seqkit analyze -->", SENTENCES: b'{"line": 1, "source": '}


def check_folder(job: Analyze) -> None:
    """Refuse an --out in which something would be lost."""
    out = Path(job.out)
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    if job.wandb and ((out / CONFIG).exists() or (out / RUN / RUN_SETTINGS).exists()):
        raise InputError(f"{out} holds a model, with a W&B run of its own. Give --out {out / 'analysis'}.")
    for name, opening in _OPENINGS.items():
        if (path := out / name).exists():
            refuse_overwriting(
                path, [*job.test, *job.valid, *job.train, *filter(None, [job.compare_output])], "The file"
            )
            with path.open("rb") as file:
                if file.read(len(opening)) != opening:
                    raise InputError(
                        f"{path} is not from `seqkit analyze`, and would be lost. Choose another --out."
                    )


def make_folder(out: Path) -> None:
    """Before the long work, so that it does not end at a folder that cannot be written to."""
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=out):
        pass


def write_outputs(out: Path, sentences: Sequence[Sentence], page: str) -> None:
    with replacing(out / REPORT) as temporary, write_lines(out / SENTENCES) as write:
        temporary.write_bytes(page.encode(errors="replace"))  # A file's name need not be valid text.
        write(json_line(sentence.as_dict()) for sentence in sentences)
