"""Loading a large text file of vectors, and the analogy test, beside gensim. Each is a whole process."""

import tempfile
from pathlib import Path

import numpy as np
from measuring import arguments, call, header, row, seqkit

WORDS, DIM, FIRST_WORDS = 400_000, 100, 30_000


def write_sample(path):
    """Random numbers of five digits, as in glove.6B."""
    rng, numbers = np.random.default_rng(0), " ".join(["%.5g"] * DIM)
    with Path(path).open("w") as file:
        file.write(f"{WORDS} {DIM}\n")
        file.writelines(
            f"word{number} {numbers % tuple(rng.normal(0, 0.5, DIM))}\n" for number in range(WORDS)
        )


def with_seqkit(path, questions=None):
    from seqkit import Vectors, evaluate, settings

    if questions:
        return evaluate(settings.Evaluate(model=path, test=questions, first_words=FIRST_WORDS)).as_dict()[
            "accuracy"
        ]
    return float(Vectors.load(path).matrix.sum())


def with_gensim(path, questions=None):
    from gensim.models import KeyedVectors

    vectors = KeyedVectors.load_word2vec_format(path, binary=path.endswith(".bin"))
    if questions:
        return 100 * vectors.evaluate_word_analogies(questions, restrict_vocab=FIRST_WORDS)[0]
    return float(vectors.vectors.sum())


def compare(name, **options):
    (ours, fast), (theirs, slow) = call(with_seqkit, **options), call(with_gensim, **options)
    row(name, fast.seconds, slow.seconds, slow.seconds / fast.seconds, ours, theirs)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    header("Work", "seqkit, s", "gensim, s", "Ratio", "seqkit's result", "gensim's")
    with tempfile.TemporaryDirectory() as folder:
        text, model, binary = (Path(folder, name) for name in ("sample.txt", "model", "model.bin"))
        write_sample(text)
        compare(f"Load {WORDS:,} x {DIM} text (sum)", path=text)
        files = sorted(options.data.glob("text/enwiki/train-*.txt.gz"))
        seqkit("train", "word2vec", "--train", *files, "--lowercase", "--epochs", 1, "--out", model)
        seqkit("export", "--model", model, "--out", binary)
        compare(
            "Analogy test (accuracy)", path=binary, questions=options.data / "word-eval/questions-words.txt"
        )
