"""A first run that needs no data and no network, through the same code as any other."""

from pathlib import Path

from seqkit import settings
from seqkit.errors import InputError
from seqkit.text.lines import read_lines, write_lines
from seqkit.workflows.evaluate_translator import evaluate_translator
from seqkit.workflows.synthetic import sentence_pairs
from seqkit.workflows.train import train

_PAIRS = {"train": 8000, "valid": 200, "test": 200}
_STEPS = 400
_SHOWN = 3


def demo(job: settings.Demo) -> str:
    """Train a translator on synthetic English and German, and report on sentences it has not seen."""
    out = Path(job.out)
    pairs, files = sentence_pairs(sum(_PAIRS.values()), seed=1), {}
    for part, count in _PAIRS.items():
        chosen, pairs = pairs[:count], pairs[count:]
        files[part] = [out / "data" / f"synthetic-{part}.{language}" for language in ("en", "de")]
        for path, lines in zip(files[part], zip(*chosen, strict=True), strict=True):
            _write_once(path, list(lines))

    model = out / "translator"
    translator = train(
        settings.Translator(
            train=files["train"],
            valid=files["valid"],
            out=model,
            langs="en-de",
            vocabulary_size=800,
            batch_tokens=1024,
            steps=_STEPS,
            threads=job.threads,
        )
    )
    sources = list(read_lines(files["test"][0]))[:_SHOWN]
    shown = [f"  {s}\n  -> {t.text}" for s, t in zip(sources, translator.translate(sources), strict=True)]
    result = evaluate_translator(settings.Evaluate(model=model, test=files["test"], threads=job.threads))
    return "\n".join(
        [
            "Synthetic sentences from a small grammar, none of them seen in training:",
            *shown,
            "",
            f"On {_PAIRS['test']} of them (real text is far harder):",
            str(result),
            "",
            f"Try it: seqkit translate --model {model} --input {files['test'][0]}",
        ]
    )


def _write_once(path: Path, lines: list[str]) -> None:
    if path.exists():
        if list(read_lines(path)) != lines:
            raise InputError(f"{path} holds other text than the demo's. Choose another --out.")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_lines(path) as write:
        write(lines)
