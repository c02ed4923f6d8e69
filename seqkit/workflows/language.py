"""The commands that use a language model or an embedder, one output line for each input line."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from seqkit import settings
from seqkit.errors import InputError, LineError
from seqkit.metrics.perplexity import Perplexity
from seqkit.settings.commands import Streaming
from seqkit.tasks.language_model import LanguageModel
from seqkit.text.lines import input_name, read_blocks, read_lines, write_lines
from seqkit.tracking.progress import Progress

_BLOCK_LINES = 256


def fill(job: settings.Fill) -> None:
    model = LanguageModel.from_settings(job)

    def answer(lines: list[str], first_number: int) -> Iterator[str]:
        for line, found in zip(lines, model.fill(lines, job.top, first_number=first_number), strict=True):
            if job.json:
                yield _json(text=line, candidates=[candidate._asdict() for candidate in found])
            else:
                yield "\t".join(f"{' '.join(text.split())} {probability:.3f}" for text, probability in found)

    _stream(job, "Filling", answer)


def generate(job: settings.Generate) -> None:
    model = LanguageModel.from_settings(job)

    def answer(prompts: list[str], first_number: int) -> Iterator[str]:
        for prompt, found in zip(prompts, model.generate_with(job, prompts, first_number), strict=True):
            yield _json(prompt=prompt, **vars(found)) if job.json else " ".join((prompt + found.text).split())

    _stream(job, "Generating", answer)


def embed(job: settings.Embed) -> None:
    from seqkit.tasks.embedder import Embedder

    embedder = Embedder(job)

    def rounded(vectors: np.ndarray) -> Any:
        # Beyond this, the digits of a float32 are noise that would double the file.
        return vectors.astype(np.float64).round(6).tolist()

    def answer(lines: list[str], first_number: int) -> Iterator[str]:
        if job.per == "sentence":
            return (
                _json(text=t, vector=rounded(v))
                for t, v in zip(lines, embedder.sentences(lines), strict=True)
            )
        found = zip(lines, embedder.words(lines), strict=True)
        return (_json(text=line, words=words, vectors=rounded(vectors)) for line, (words, vectors) in found)

    _stream(job, "Embedding", answer)


def evaluate_language_model(job: settings.Evaluate) -> Perplexity:
    model = LanguageModel.from_settings(job)
    with Progress("Measuring") as bar:

        def lines() -> Iterator[str]:
            for number, line in enumerate(
                line for file in job.test for line in read_lines(file, job.encoding)
            ):
                bar.update(None, number)
                yield line

        return model.perplexity(lines())


def _stream(job: Streaming, label: str, answer: Callable[[list[str], int], Iterable[str]]) -> None:
    done = 0
    with write_lines(job.output) as write, Progress(label) as bar:
        for block in read_blocks(job.input, job.encoding, _BLOCK_LINES):
            if len(block) > 1:
                bar.update(None, done)
            try:
                write(answer(block, done + 1))
            except LineError as error:
                raise InputError(f"{input_name(job.input)}: {error}") from None
            done += len(block)


def _json(**fields: Any) -> str:
    return json.dumps(fields, ensure_ascii=False)
