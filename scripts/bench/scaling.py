"""Time and peak memory of every command that has an input, at one size and at ten times it.

The models are tiny, so that reading, batching and bookkeeping are what shows. Each figure is of a whole
process, imports included. The text is synthetic.
"""

import argparse
import csv
import json
import os
import shlex
import tempfile
from itertools import cycle, islice
from pathlib import Path

from measuring import call, header, row, seqkit

MODELS = Path(__file__).resolve().parents[2] / "tests/robust/format-1"
EPOCH = "--epochs 1 --batch-tokens 4096 --out {out}"
PIPED = "--output {out} --input {data}"
# The command, the smaller size and its unit. {data} is a folder with that many of everything.
COMMANDS = [
    ("train word2vec --train {data}/en --epochs 1 --out {out}", 100_000, "lines"),
    ("train glove --train {data}/en --out {out}", 100_000, "lines"),
    ("train ngram --train {data}/en --order 3 --out {out}", 100_000, "lines"),
    (f"train nnlm --train {{data}}/en --dim 16 --hidden 31 {EPOCH}", 3000, "lines"),
    (f"train elmo --train {{data}}/en --base elmo {EPOCH}", 3000, "lines"),
    (f"train mlm --train {{data}}/en --base mlm {EPOCH}", 3000, "lines"),
    (f"train gpt --train {{data}}/en --base gpt {EPOCH}", 3000, "lines"),
    (f"train translator --train {{data}}/en {{data}}/de --base translator {EPOCH}", 3000, "pairs"),
    (f"train tagger --train {{data}}/entities.jsonl --base mlm {EPOCH}", 3000, "texts"),
    (f"train classifier --train {{data}}/classes.csv --base mlm {EPOCH}", 3000, "texts"),
    ("train classifier --head tfidf --train {data}/classes.csv --out {out}", 3000, "texts"),
    (f"translate --model translator --max-length 20 {PIPED}/en", 3000, "lines"),
    (f"tag --model tagger {PIPED}/en", 3000, "lines"),
    (f"classify --model classifier {PIPED}/classes.csv", 3000, "rows"),
    (f"fill --model mlm {PIPED}/gaps", 3000, "lines"),
    (f"generate --model gpt --max-length 10 {PIPED}/prompts", 3000, "lines"),
    (f"embed --model elmo {PIPED}/en", 3000, "lines"),
    (f"vectors similar --model glove {PIPED}/words", 10_000, "queries"),
    (f"vectors analogy --model glove {PIPED}/analogies", 10_000, "queries"),
    ("vectors plot --model {data}/vectors.bin --top 50 --method pca --out {out}.png", 10_000, "words"),
    ("vectors convert --model {data}/vectors.bin --out {out}.txt", 10_000, "words"),
    ("export --model {data}/vectors.bin --out {out}.bin", 10_000, "words"),
    ("evaluate --model translator --beam 1 --max-length 20 --test {data}/en {data}/de", 3000, "pairs"),
    ("evaluate --model tagger --test {data}/entities.jsonl", 3000, "texts"),
    ("evaluate --model classifier-tfidf --test {data}/classes.csv", 3000, "texts"),
    ("evaluate --model gpt --test {data}/en", 3000, "lines"),
    ("score --hypothesis {data}/de --reference {data}/de", 3000, "lines"),
    (
        "analyze --model translator --no-sweep --wide-beam 0 --test {data}/en {data}/de --out {out}",
        300,
        "pairs",
    ),
]
WARM_UP = 60


def write_data(folder, size):
    import numpy as np

    from seqkit import Vectors
    from seqkit.workflows.synthetic import entities, sentence_pairs

    folder.mkdir()
    english, german = zip(*sentence_pairs(min(size, 30_000), seed=11), strict=True)
    files = {"en": english, "de": german, "words": ["dog", "cat"], "analogies": ["dog cat the"]}
    files["gaps"] = [line.rpartition(" ")[0] + " ___." for line in english]
    files["prompts"] = [" ".join(line.split()[:3]) for line in english]
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in islice(cycle(lines), size)), "utf-8")
    if size <= 30_000:
        spans = {text: entities(text) for text in english}
        records = (json.dumps({"text": text, "label": found}) + "\n" for text, found in spans.items())
        (folder / "entities.jsonl").write_text("".join(records))
        with (folder / "classes.csv").open("w", newline="") as file:
            rows = ((text, "place" if "PLACE" in str(found) else "none") for text, found in spans.items())
            csv.writer(file).writerows([("text", "label"), *rows])
    if size <= 100_000:
        matrix = np.random.default_rng(0).normal(size=(size, 100))
        Vectors([f"word{number}" for number in range(size)], matrix).save(folder / "vectors.bin")


def words(command, folder, size, number):
    places = {"data": Path(folder, str(size)), "out": Path(folder, f"out-{number}-{size}")}
    return [word.format(**places) for word in shlex.split(command)]


def prepare(folder, only):
    """Write the data, and run each command once so that its kernels are compiled."""
    from seqkit.cli.main import main

    chosen = [(number, *entry) for number, entry in enumerate(COMMANDS) if only in entry[0]]
    for size in {WARM_UP, *(size * factor for _, _, size, _ in chosen for factor in (1, 10))}:
        write_data(Path(folder, str(size)), size)
    for number, command, _, _ in chosen:
        if main(words(command, folder, WARM_UP, number)):
            raise SystemExit(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the commands that contain this text")
    options = parser.parse_args()
    os.chdir(MODELS)
    with tempfile.TemporaryDirectory() as folder:
        call(prepare, folder=folder, only=options.only)
        header("Command", "Input", "Seconds", "At ten times", "Peak MB", "At ten times")
        for number, (command, size, unit) in enumerate(COMMANDS):
            if options.only in command:
                small, large = (seqkit(*words(command, folder, n, number)) for n in (size, 10 * size))
                name = " ".join(command.split()[: 3 if command.startswith("evaluate") else 2])
                name = name.removesuffix(" --model").removesuffix(" --hypothesis")
                seconds = (f"{run.seconds:.1f}" for run in (small, large))
                megabytes = (f"{run.peak_gb * 1000:,.0f}" for run in (small, large))
                row(
                    f"`{name}{' --head tfidf' * ('--head' in command)}`",
                    f"{size:,} {unit}",
                    *seconds,
                    *megabytes,
                )


if __name__ == "__main__":
    main()
