"""Files with labelled entities, whatever their format, as documents of sentences."""

from collections.abc import Sequence
from pathlib import Path

from seqkit.settings.annotations import Annotations
from seqkit.text.conll import read_conll
from seqkit.text.entities import Document
from seqkit.text.lines import input_name, read_lines


def read_documents(paths: Sequence[str | Path], job: Annotations, strict: bool = False) -> list[Document]:
    """No document or sentence is empty. `strict` is that of `spans_of`."""
    return [
        d for path in paths for d in read_conll(read_lines(path, job.encoding), input_name(path), job, strict)
    ]
