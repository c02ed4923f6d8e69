"""Peak memory of word2vec and GloVe on the corpus and on ten copies of it. Needs Linux."""

import re
import sys
import tempfile
import threading
import time
from pathlib import Path

from measuring import arguments, call, header, row

# --min-count grows with the copies, which keeps the vocabulary the same, except in the third case.
CASES = [
    ("word2vec", 1, 5, []),
    ("word2vec", 10, 50, []),
    ("word2vec", 10, 5, []),
    ("glove", 1, 5, ["--memory", 500]),
    ("glove", 10, 50, ["--memory", 500]),
]


def train(words):
    """The peak of memory that is not a mapped file, in GB, sampled every 10 ms."""
    from seqkit.cli.main import main

    sizes = []

    def watch():
        while True:
            sizes.append(int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]))
            time.sleep(0.01)

    threading.Thread(target=watch, daemon=True).start()
    if status := main([str(word) for word in words]):
        sys.exit(status)
    return max(sizes) * 1024 / 1e9


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    files = sorted(options.data.glob("text/enwiki/train-*.txt.gz"))
    header("Kind", "Copies", "Flags", "Seconds", "Peak GB", "Without mapped files")
    for kind, copies, min_count, flags in CASES:
        flags = ["--min-count", min_count, *flags]
        with tempfile.TemporaryDirectory() as out:
            usual = ["--lowercase", "--epochs", 1, "--threads", options.threads, "--out", out]
            unmapped, measured = call(
                train, words=["train", kind, "--train", *files * copies, *flags, *usual]
            )
        row(kind, copies, " ".join(map(str, flags)), measured.seconds, measured.peak_gb, unmapped)
