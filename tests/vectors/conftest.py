"""Small corpora whose structure a model has to find. Tests keep to 16 dimensions, so kernels compile once."""

import random

import pytest

import seqkit
from seqkit import settings
from seqkit.text.words import Splitter
from seqkit.vectors import word2vec
from seqkit.vectors.corpus import Scan

TOPICS = [[f"{topic}{letter}" for letter in "abcdef"] for topic in ("fruit", "metal", "river", "колесо")]


@pytest.fixture(scope="session")
def topics(tmp_path_factory):
    """A file in which each line draws its words from one topic."""
    rng = random.Random(0)
    path = tmp_path_factory.mktemp("topics") / "topics.txt"
    lines = (" ".join(rng.choices(rng.choice(TOPICS), k=10)) + ".\n" for _ in range(1500))
    path.write_text("".join(lines), encoding="utf-8")
    return path


@pytest.fixture
def train(topics, tmp_path):
    def run(kind=settings.Word2Vec, name="model", **options):
        usual = {"train": [topics], "dim": 16, "threads": 1}
        return seqkit.train(kind(**usual | options, out=tmp_path / name))

    return run


@pytest.fixture
def all_threads(monkeypatch):
    """Use as many threads as asked for, however small the corpus."""
    monkeypatch.setattr(word2vec, "_SPANS_PER_THREAD", 0.001)


@pytest.fixture(scope="session")
def knows_topics():
    """Whether each word's three nearest neighbours are of its topic."""

    def check(vectors):
        return all(
            near in topic for topic in TOPICS for word in topic for near, _ in vectors.similar(word, 3)
        )

    return check


@pytest.fixture(scope="session")
def corpus_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "text.txt"

    def read(text, splitter=None, min_count=1, **options):
        path.write_bytes(text.encode())
        return Scan([path], "utf-8", splitter or Splitter()).with_frequent_words(min_count, None, **options)

    return read
