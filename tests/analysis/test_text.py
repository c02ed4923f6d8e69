"""What the analysis reads from the text alone: flags, word accuracy and the training data."""

import numpy as np
import pytest

from seqkit.analysis.flags import flag_symptoms
from seqkit.analysis.sentences import Sentence
from seqkit.analysis.training_data import TrainingData
from seqkit.analysis.words import accuracy_by_frequency, words
from seqkit.workflows.synthetic import sentence_pairs


def sentences_of(rows):
    return [Sentence(line=n, source=s, reference=r, hypothesis=h) for n, (s, r, h) in enumerate(rows, 1)]


@pytest.mark.parametrize(
    ("source", "reference", "hypothesis", "flags"),
    [
        ("The cat sleeps.", "Die Katze schläft.", "Der Kater döst.", []),
        ("A big dog barks.", "Ein großer Hund bellt.", "Ein Hund ein Hund bellt.", ["repeat"]),
        ("Never, never!", "Niemals, niemals!", "Niemals, niemals.", []),
        ("She runs on.", "Sie läuft weiter.", "Sie läuft läuft", ["repeat"]),
        ("Cats that hunt mice.", "Katzen, welche Mäuse jagen.", "Katzen, die die Mäuse jagen.", []),
        ("A snake hisses.", "Eine Schlange zischt.", "Eine Schlalalalalange.", ["repeat"]),
        ("The cat sleeps.", "Die Katze schläft.", "The cat sleeps.", ["copy"]),
        ("Ada Lovelace (London)", "Ada Lovelace, London", "Ada Lovelace (London)", []),
        ("It costs 1,250.50 euros.", "Es kostet 1.250,50 Euro.", "Das kostet 1 250,50 Euro.", []),
        ("It costs 1,250 euros.", "Es kostet 1.250 Euro.", "Es kostet 250 Euro.", ["number"]),
        ("We saw 3 owls.", "Wir sahen drei Eulen.", "Wir sahen drei Käuze.", []),
        ("We saw 12 owls.", "رأينا ١٢ بومة.", "رأينا بومات.", ["number"]),
        ("He left and she stayed.", "Er ging und sie blieb dort.", "Er ging.", ["short"]),
        ("Yes.", "Ja.", "", ["short"]),
        ("He left.", "Er ging.", "Er ging und sie blieb dort.", ["long"]),
    ],
)
def test_flags(source, reference, hypothesis, flags):
    sentences = sentences_of([(source, reference, hypothesis)])
    flag_symptoms(sentences)
    assert sentences[0].flags == flags


def test_shifted_references_and_repeated_sources_are_flagged():
    pairs = sentence_pairs(40, seed=0)
    rows = [(source, pairs[n + (n >= 20)][1], target) for n, (source, target) in enumerate(pairs[:-1])]
    sentences = sentences_of([*rows, (rows[0][0].upper(), *rows[0][1:])])
    flag_symptoms(sentences)
    misaligned = [s.line for s in sentences if "misaligned" in s.flags]
    assert min(misaligned) > 20 and len(misaligned) > 12
    assert [s.line for s in sentences if "duplicate" in s.flags] == [40]


def test_words_ignore_case_punctuation_and_composition_and_split_chinese():
    assert words("Cafe\u0301, CAFÉ! 小猫 नमस्ते") == ["café", "café", "小", "猫", "नमस्ते"]


def test_word_accuracy_by_frequency():
    bands = accuracy_by_frequency(
        ["the the owl", "a"], ["the owl hoots", "the"], {"the": 5000, "owl": 3, "a": 1000}
    )
    assert bands == [
        ("0", 1, 0, 0, 0),
        ("2–4", 1, 100, 100, 100),
        ("1,000+", 2, pytest.approx(100 / 3), 50, 40),
    ]


def explain(training, test):
    sentences = sentences_of([(source, reference, "") for source, reference in test])
    return TrainingData(training, *zip(*test, strict=True)).explain(sentences), sentences


def test_leaks_duplicates_and_unseen_words():
    training = [
        ("A dog.", "Ein Hund."),
        ("A cat.", "Eine Katze."),
        ("a DOG", "ein Hund"),
        ("A long way.", ""),
    ]
    test = [("A cat!", "Eine Katze!"), ("A dog.", "Ein Köter."), ("A yak.", "Ein Hund."), ("", "")]
    found, sentences = explain(training, test)
    assert (found.pairs, found.duplicates, found.leaked, found.leaked_pairs) == (4, 1, 2, 1)
    assert [s.training_pair for s in sentences] == [2, 1, None, None]
    assert [s.unseen_words for s in sentences] == [[], ["köter"], ["yak"], []]
    assert found.uneven_examples == [4]


@pytest.mark.parametrize("by", [0, 1, -3])
def test_a_shifted_stretch_of_training_data_is_found(by):
    sources, targets = map(np.array, zip(*sentence_pairs(1500, seed=2), strict=True))
    targets[500:1000] = np.roll(targets[500:1000], by)
    found, _ = explain(zip(sources.tolist(), targets.tolist(), strict=True), [("x", "y")])
    assert found.shifts == ([(501, 1000, by)] if by else [])
