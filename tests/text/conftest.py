import random

import pytest

from seqkit.text.lines import read_lines


@pytest.fixture(scope="session")
def made_up_lines():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghiklmnoprstuü", k=rng.randint(2, 7))) for _ in range(80)]
    return [" ".join(rng.choices(words, k=8)).capitalize() + "." for _ in range(50)]


@pytest.fixture(scope="session")
def real_lines(shared):
    """Captions and news in four languages, with their no-break, zero-width and trailing spaces."""
    patterns = ["multi30k/val.[de]*", "news/wmt22/*.src.en", "news/wmt22/*.ref.A.de", "news/ntrex/*.txt"]
    files = [file for pattern in patterns for file in sorted((shared / "data/translation").glob(pattern))]
    assert len(files) == 8
    lines = [line for file in files for line in read_lines(file)]
    return [line for n, line in enumerate(lines) if n % 10 == 0 or line != " ".join(line.split())]
