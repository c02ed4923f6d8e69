"""Test scores of taggers and classifiers that are trained with default settings. All of them take an hour."""

import json
import tempfile
from pathlib import Path

from measuring import arguments, header, row, seqkit

ROBERTA, MULTILINGUAL = "FacebookAI/roberta-base", "google-bert/bert-base-multilingual-cased"
# The kind, the folder, the files for training, validation and testing, and the flags that read them.
DATA = {
    "wnut": ("tagger", "ner/wnut17", "wnut17train.conll emerging.dev.conll emerging.test.annotated", ""),
    "ewt": ("tagger", "ner/uner-en-ewt", "en_ewt-ud-train.iob2 en_ewt-ud-dev.iob2 en_ewt-ud-test.iob2", ""),
    "chinese": (
        "tagger",
        "ner/uner-zh-gsdsimp",
        "zh_gsdsimp-ud-train.iob2 zh_gsdsimp-ud-dev.iob2 zh_gsdsimp-ud-test.iob2",
        "",
    ),
    "banking": ("classifier", "classification/banking77", "train.csv - test.csv", ""),
    "sst": ("classifier", "classification/sst2", "stsa.binary.train stsa.binary.dev stsa.binary.test", ""),
    "trec": (
        "classifier",
        "classification/trec",
        "train_5500.label - TREC_10.label",
        "--encoding latin-1 --coarse",
    ),
}
RUNS = [
    *DATA,
    "ewt-bilstm",
    *(f"{data}-{head}" for data in ("banking", "sst", "trec") for head in ("cnn", "rnn", "rcnn")),
]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--out", type=Path, help="keep the models here")
    args = parser.parse_args()
    header("Run", "base", "F1 or accuracy", "minutes", "CPU minutes", "peak GB")
    with tempfile.TemporaryDirectory() as scratch:
        out = args.out or Path(scratch)
        for run in args.runs:
            data, _, head = run.partition("-")
            kind, folder, names, flags = DATA[data]
            train, valid, test = (args.data / folder / name for name in names.split())
            base = out / "vectors" if head else MULTILINGUAL if data == "chinese" else ROBERTA
            if head:
                text = sorted(args.data.glob("text/enwiki/train-*"))
                seqkit("train", "word2vec", "--train", *text, "--out", base, "--lowercase")
            common = [*flags.split(), "--threads", args.threads]
            options = [
                *(["--valid", valid] if valid.name != "-" else []),
                *(["--head", head] if head else []),
            ]
            trained = seqkit(
                "train", kind, "--train", train, "--base", base, "--out", out / run, *options, *common
            )
            scores = json.loads(
                seqkit("evaluate", "--model", out / run, "--test", test, "--json", *common).stdout
            )
            score = scores["f1" if kind == "tagger" else "accuracy"]
            row(run, Path(base).name, score, trained.seconds / 60, trained.cpu_seconds / 60, trained.peak_gb)


if __name__ == "__main__":
    main()
