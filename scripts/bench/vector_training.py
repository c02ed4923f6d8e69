"""word2vec beside gensim and GloVe beside the Stanford tools: the whole command, and the quality.

seqkit starts from the raw, gzipped text. The peers are given the same words already split and lower-cased,
and that work is not counted against them.
"""

import csv
import json
import os
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import arguments, header, measure, row, seqkit

from seqkit import Vectors
from seqkit.text.lines import read_lines, write_lines
from seqkit.text.words import Splitter

# Mode, objective, learning rate and epochs.
WORD2VEC = {
    "skipgram": ("skipgram", "negative", 0.025, 3),
    "cbow": ("cbow", "negative", 0.05, 3),
    "hierarchical": ("skipgram", "hierarchical", 0.025, 2),
}
CASES = [*(f"{name}-{dim}" for name in WORD2VEC for dim in (100, 300)), "glove-100"]
GLOVE_EPOCHS = 8


def word2vec(name, dim, options, corpus, out):
    """seqkit's arguments, and the peer's command."""
    mode, objective, rate, epochs = WORD2VEC[name]
    ours = f"word2vec --mode {mode} --objective {objective} --window 5 --negatives 5 --subsample 1e-4"
    theirs = {"vector_size": dim, "window": 5, "sample": 1e-4, "min_count": 5, "workers": options.threads}
    theirs |= {"seed": options.seed, "sg": int(mode == "skipgram"), "hs": int(objective == "hierarchical")}
    theirs |= {"negative": 5 * (objective == "negative"), "alpha": rate, "epochs": epochs}
    script = Path(__file__).with_name("gensim_word2vec.py")
    peer = [sys.executable, script, corpus, f"{out}.bin", json.dumps(theirs)]
    return f"{ours} --learning-rate {rate} --epochs {epochs}".split(), peer


def glove(name, dim, options, corpus, out):
    tools, work, corpus, out = (
        shlex.quote(str(path)) for path in (options.stanford, corpus.parent, corpus, out)
    )
    steps = [
        f"cd {work}",
        f"{tools}/vocab_count -min-count 5 < {corpus} > vocab",
        f"{tools}/cooccur -vocab-file vocab -window-size 10 -memory 4 < {corpus} > counts",
        f"{tools}/shuffle -memory 4 -seed {options.seed} < counts > shuffled",
        f"{tools}/glove -input-file shuffled -vocab-file vocab -vector-size {dim} -x-max 10 -eta 0.05 "
        f"-iter {GLOVE_EPOCHS} -threads {options.threads} -seed {options.seed} -save-file {out}",
    ]
    ours = f"glove --window 10 --x-max 10 --learning-rate 0.05 --epochs {GLOVE_EPOCHS}"
    return ours.split(), ["sh", "-c", " && ".join(steps)]


def quality(model, options):
    tests = [options.data / "word-eval" / name for name in ("questions-words.txt", "wordsim353.tsv")]
    result = json.loads(
        seqkit("evaluate", "--model", model, "--test", *tests, "--first-words", 30000, "--json").stdout
    )
    return f"{result['accuracy']:.1f}", f"{result['spearman']:.3f}", f"{intents(model, options):.1f}"


def intents(model, options):
    """Banking77 accuracy of the nearest training query by mean word vector. No choice was made on it."""
    vectors, parts = Vectors.load(model), []
    for name in "train.csv", "test.csv":
        with (options.data / "classification/banking77" / name).open(encoding="utf-8", newline="") as file:
            texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
        means = vectors.sentence_vectors([text.lower() for text in texts])
        parts.append((means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-9), np.array(labels)))
    (known, labels), (asked, answers) = parts
    return 100 * (labels[(asked @ known.T).argmax(axis=1)] == answers).mean()


def compare(case, options, work):
    name, dim = case.split("-")
    files, corpus = sorted(options.data.glob("text/enwiki/train-*.txt.gz")), work / "corpus.txt"
    out = (options.peers or work).resolve() / f"{case}-threads-{options.threads}-seed-{options.seed}"
    ours, peer = (glove if name == "glove" else word2vec)(name, int(dim), options, corpus, out)
    if not (record := out.with_suffix(".json")).exists():
        if name == "glove" and not options.stanford:
            return print(f"{case} needs --stanford.", file=sys.stderr)
        if not corpus.exists():
            sentences = (Splitter(lowercase=True).split(line) for file in files for line in read_lines(file))
            with write_lines(corpus) as write:
                write(" ".join(words) for words in sentences if words)
        out.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(measure(*peer)._asdict()))
    theirs = json.loads(record.read_text())
    common = ["train", *ours, "--dim", dim, "--lowercase", "--min-count", 5, "--threads", options.threads]
    if options.cold:
        os.environ["NUMBA_CACHE_DIR"] = str(work / f"{case}-kernels")
    else:
        seqkit(
            *common, "--train", options.data / "text/enwiki/valid.txt.gz", "--out", work / f"{case}-compile"
        )
    measured = seqkit(*common, "--seed", options.seed, "--train", *files, "--out", work / case)
    scores = zip(
        quality(work / case, options),
        quality(out.with_suffix(".txt" if name == "glove" else ".bin"), options),
        strict=True,
    )
    times = measured.seconds, theirs["seconds"], theirs["seconds"] / measured.seconds
    row(case, *times, *map(" / ".join, scores), f"{measured.peak_gb:.2f} / {theirs['peak_gb']:.2f}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument(
        "--stanford", type=lambda path: Path(path).resolve(), help="folder of the GloVe programs"
    )
    parser.add_argument("--peers", type=Path, help="keep the peers' results here, and reuse those it holds")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cold", action="store_true", help="time a first run, which compiles the kernels")
    options = parser.parse_args()
    header(
        "Case", "seqkit, s", "Peer, s", "Ratio", "Analogy, seqkit / peer", "WordSim", "Banking77", "Peak GB"
    )
    with tempfile.TemporaryDirectory() as work:
        for case in options.cases:
            compare(case, options, Path(work))
