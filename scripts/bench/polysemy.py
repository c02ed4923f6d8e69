"""Do a model's vectors tell two senses of a word apart? The sentences in polysemy.tsv are model-labelled.

The score is how often two uses in one sense are nearer by cosine than two in different senses. Chance is 50.
"""

from itertools import groupby
from pathlib import Path

import numpy as np
from measuring import arguments, header, row

from seqkit import Embedder
from seqkit.text.spans import Words


def separation(embedder, rows):
    scores = []
    for word, group in groupby(rows, lambda fields: fields[0]):
        _, senses, sentences = zip(*group, strict=True)
        vectors = np.array(
            [found.vectors[found.words.index(word)] for found in embedder.words(map(Words.split, sentences))]
        )
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        pairs = np.triu_indices(len(senses), 1)
        cosines, same = (vectors @ vectors.T)[pairs].round(5), np.equal.outer(senses, senses)[pairs]
        scores.append((np.sign(cosines[same][:, None] - cosines[~same]).mean() + 1) / 2)
    return 100 * float(np.mean(scores))


def main():
    parser = arguments(__doc__)
    parser.add_argument("models", nargs="+")
    args = parser.parse_args()
    lines = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    header("Model", "last layer")
    for model in args.models:
        row(model, separation(Embedder.load(model, threads=args.threads), rows))


if __name__ == "__main__":
    main()
