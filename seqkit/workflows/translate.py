"""Translating a file or a stream."""

import json
from collections.abc import Iterable, Iterator

from seqkit import settings
from seqkit.tasks.translator import Translation, Translator
from seqkit.text.lines import read_blocks, write_lines
from seqkit.tracking.console import notice
from seqkit.tracking.progress import Progress

# Enough lines to sort into even batches, and few enough to keep memory flat.
_BLOCK_LINES = 4096


def translate_file(job: settings.Translate) -> None:
    """Write one line for each line that is read."""
    with write_lines(job.output) as write:
        translator = Translator.from_settings(job)
        blocks = read_blocks(job.input, job.encoding, _BLOCK_LINES)
        for translations in translate_blocks(translator, job, blocks):
            write(_json(t) if job.json or job.n_best > 1 else t.text for t in translations)


def translate_blocks(
    translator: Translator, search: settings.Search, blocks: Iterable[list[str]], total: int | None = None
) -> Iterator[list[Translation]]:
    """Translate with a progress bar, and name the lines that were cut short or came out empty."""
    done = 0
    with Progress("Translating") as bar:
        for block in blocks:

            def show(share: float, before: int = done, size: int = len(block)) -> None:
                lines = before + int(share * size)
                bar.update(lines / total if total else None, lines)

            # One line at a time is someone typing, who needs no bar.
            translations = translator.translate_with(
                search, block, show if len(block) > 1 else lambda _: None
            )
            numbered = list(enumerate(zip(block, translations, strict=True), done + 1))
            if cut := [number for number, (_, t) in numbered if t.cut]:
                notice(f"The length limit cut the translation of line {_listed(cut)}. See --max-length.")
            if lost := [number for number, (line, t) in numbered if line.strip() and not t.text.strip()]:
                notice(f"The model gave no text for line {_listed(lost)}. It may lack those characters.")
            done += len(block)
            bar.hide()
            yield translations


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:20])) + (f" and {len(numbers) - 20} more" if len(numbers) > 20 else "")


def _json(translation: Translation) -> str:
    fields = vars(translation) | {"n_best": [candidate._asdict() for candidate in translation.n_best]}
    return json.dumps(fields, ensure_ascii=False)
