import csv
import random

import pytest

import seqkit
from seqkit import settings

TOPICS = {
    "NA": ["rain", "cloud", "storm", "thunder"],
    "food": ["bread", "cheese", "café", "supper"],
    "sport": ["goal", "match", "referee", "tennis"],
}
FILLERS = ["the", "a", "today", "was", "we", "saw", "again", "really", "some", "there"]


@pytest.fixture(scope="session")
def topic_rows():
    """A function that makes `(text, label)` rows. One word gives the class away, but for `noise` of them."""

    def make(count, seed=0, noise=0.0, labels=tuple(TOPICS)):
        draw, rows = random.Random(seed), []
        for number in range(count):
            label = labels[number % len(labels)]
            words = [*draw.choices(FILLERS, k=5), draw.choice(TOPICS[label])]
            draw.shuffle(words)
            rows.append((" ".join(words), draw.choice(labels) if draw.random() < noise else label))
        return rows

    return make


@pytest.fixture(scope="session")
def save_rows():
    def save(path, rows, header=("text", "label")):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return path

    return save


@pytest.fixture
def fit(tmp_path, save_rows):
    """A function that trains on rows, into tmp_path / "model"."""

    def train(rows, header=("text", "label"), out="model", **changes):
        file = save_rows(tmp_path / "train.csv", rows, header)
        return seqkit.train(settings.Classifier(train=[file], out=tmp_path / out, **changes))

    return train


@pytest.fixture(scope="session")
def topics(tmp_path_factory, topic_rows, save_rows):
    """The folder of a TF-IDF classifier with default settings."""
    folder = tmp_path_factory.mktemp("topics")
    file = save_rows(folder / "train.csv", topic_rows(240))
    seqkit.train(settings.Classifier(train=[file], out=folder / "model"))
    return folder / "model"
