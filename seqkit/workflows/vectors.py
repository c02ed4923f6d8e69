"""The commands that use static vectors: queries, maps and conversion."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from seqkit import settings
from seqkit.errors import InputError
from seqkit.settings.commands import refuse_overwriting
from seqkit.text.lines import input_name, read_blocks, write_lines
from seqkit.vectors.vectors import Neighbour, Vectors

_BLOCK = 256


def similar(job: settings.Similar) -> None:
    vectors = Vectors.load(job.model, job.encoding)
    _answer(job, job.words, lambda lines: vectors.similar_batch(lines, job.top, job.metric))


def analogy(job: settings.Analogy) -> None:
    vectors = Vectors.load(job.model, job.encoding)

    def ask(lines: Sequence[str]) -> list[list[Neighbour]]:
        questions = [line.split("\t" if "\t" in line else None) for line in lines]
        return vectors.analogy_batch(questions, job.top, job.method)

    _answer(job, ["\t".join(job.words)] if job.words else [], ask)


def _answer(
    job: settings.Querying, given: Sequence[str], ask: Callable[[Sequence[str]], list[list[Neighbour]]]
) -> None:
    """One line for each query, be it `given` or a line of the input. A blank line has no answers."""
    refuse_overwriting(job.output, [job.model] if given else [job.model, job.input])
    done = 0
    with write_lines(job.output) as write:
        for block in [given] if given else read_blocks(job.input, job.encoding, _BLOCK):
            queries = [line.strip() for line in block]
            try:
                answers = iter(ask([query for query in queries if query]))
            except InputError:
                for number, query in enumerate([] if given else queries, done + 1):
                    try:
                        ask([query] if query else [])
                    except InputError as error:
                        raise InputError(f"{input_name(job.input)}, line {number}: {error}") from None
                raise
            write(_line(query, next(answers) if query else [], job.json) for query in queries)
            done += len(queries)


def _line(query: str, answers: list[Neighbour], as_json: bool) -> str:
    query = query.replace("\t", " ")
    if as_json:
        return json.dumps(
            {"query": query, "answers": [answer._asdict() for answer in answers]}, ensure_ascii=False
        )
    return query and f"{query}: " + ", ".join(f"{word} {score:.3f}" for word, score in answers)


def plot(job: settings.Plot) -> None:
    from seqkit.vectors import plot

    plot.plot(Vectors.load(job.model, job.encoding), job)


def export(job: settings.Export) -> None:
    if Path(job.out).is_file() and Path(job.out).samefile(job.model):
        raise InputError(f"--out {job.out} is also the --model, which would be lost. Name another file.")
    Vectors.load(job.model, job.encoding).save(job.out)
