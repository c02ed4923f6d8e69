import json
import random
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer

from seqkit import Classifier, InputError
from seqkit.text.terms import SplitTexts, Terms

TEXTS = st.lists(st.lists(st.text("abé", min_size=1, max_size=5), max_size=5).map(" ".join), max_size=5)


def plain_terms(text, word_ngrams=2, char_ngrams=5):
    def ngrams(items, lengths):
        return [items[start : start + n] for n in lengths for start in range(len(items) - n + 1)]

    words = text.split()
    pieces = [piece for word in words for piece in ngrams(f" {word} ", range(3, char_ngrams + 1))]
    return [*map(" ".join, ngrams(words, range(1, word_ngrams + 1))), *(f"[{piece}]" for piece in pieces)]


@given(TEXTS, TEXTS, st.integers(0, 3), st.sampled_from([0, 3, 5]), st.integers(1, 2))
def test_counts_equal_a_plain_count(train, test, word_ngrams, char_ngrams, min_count):
    terms = Terms.learn(SplitTexts.of(train), word_ngrams, char_ngrams, min_count)
    seen = Counter(term for text in train for term in plain_terms(text, word_ngrams, char_ngrams))
    names = terms.names()
    assert terms.is_whole()
    assert sorted(names) == sorted(term for term, count in seen.items() if count >= min_count)
    counts = hstack(terms.count(SplitTexts.of(train + test))).toarray()
    for text, row in zip(train + test, counts, strict=True):
        expected = Counter(plain_terms(text, word_ngrams, char_ngrams))
        assert row.tolist() == [expected[name] for name in names]


def test_vectors_equal_scikit_learns(fit, topic_rows):
    rows, texts = topic_rows(30), ["the the rain rain storms unseen", "", "we saw a goal"]
    model = fit(rows, weighting="tfidf")
    found = model.vectors(texts).toarray()
    for pieces in (False, True):
        reference = TfidfVectorizer(
            analyzer=lambda text, pieces=pieces: [t for t in plain_terms(text) if (t[0] == "[") == pieces],
            sublinear_tf=True,
        ).fit([text for text, _ in rows])
        columns = list(map(model.features.index, reference.get_feature_names_out()))
        np.testing.assert_allclose(found[:, columns], reference.transform(texts).toarray(), atol=1e-6)


@pytest.mark.parametrize("labels", [("NA", "food"), ("NA", "food", "sport")])
@pytest.mark.parametrize("estimator", ["svm", "logistic"])
@pytest.mark.parametrize("weighting", ["tfidf", "contrast", "counts"])
def test_every_combination_learns(fit, topic_rows, labels, estimator, weighting):
    model = fit(topic_rows(150, labels=labels), estimator=estimator, weighting=weighting)
    texts, gold = zip(*topic_rows(30, seed=1, labels=labels), strict=True)
    assert model.labels == list(labels)
    assert tuple(prediction.label for prediction in model.classify(texts)) == gold
    np.testing.assert_allclose(model.probabilities(texts).sum(1), 1)


@pytest.mark.parametrize("noise", [0, 0.5])
def test_the_svms_score_follows_its_accuracy(fit, topic_rows, noise):
    model = fit(topic_rows(1500, noise=noise))
    texts, gold = zip(*topic_rows(1000, seed=1, noise=noise), strict=True)
    labels, scores = zip(*model.classify(texts), strict=True)
    assert np.mean(scores) == pytest.approx(np.mean(np.array(labels) == gold), abs=0.1)


def test_a_text_gets_the_same_answer_alone_and_however_it_is_typed(topics):
    model = Classifier.load(topics)
    texts = ["the café again", "THE\xa0CAFE\u0301\n ＡＧＡＩＮ", "", "\ud83d", "a goal"]
    together = model.probabilities(texts)
    np.testing.assert_allclose(together, [model.probabilities(text)[0] for text in texts], atol=1e-6)
    np.testing.assert_allclose(together[0], together[1], atol=1e-6)
    assert model.classify([]) == model.keywords([]) == []
    with pytest.raises(InputError, match="Line 2 is nan"):
        model.classify(["a", float("nan")])


def test_the_end_of_a_long_text_counts(topics):
    padding = "qq " * 50_000
    found = Classifier.load(topics).classify([padding + word for word in ("thunder", "cheese", "tennis")])
    assert [prediction.label for prediction in found] == ["NA", "food", "sport"]


def test_keywords_and_strongest_terms(topics, fit):
    model = Classifier.load(topics)
    assert {term.text for term in model.strongest_terms(4)["sport"]} == {"goal", "match", "referee", "tennis"}
    assert [term.text for term in model.keywords("tennis unseen the", top=5)[0]] == ["tennis", "the"]
    counting = fit([("b a b!", "x"), ("c", "y")], weighting="counts", char_ngrams=0, word_ngrams=1)
    assert counting.terms("a b b !") == [[("b", 2), ("a", 1), ("!", 1)]]
    assert counting.keywords("a b b !") == [[("b", 2), ("a", 1)]]


def test_chinese_without_spaces(fit):
    # The classes share their characters, so only the order tells them apart.
    words, places = {"drink": "牛奶", "animal": "奶牛"}, ["我喜欢", "这里有", "他们没有", "你看见"]
    model = fit([(f"{place}{word}。", label) for label, word in words.items() for place in places])
    assert [found.label for found in model.classify(["她买牛奶了", "她买奶牛了"])] == list(words)
    assert model.strongest_terms(1)["drink"][0].text == "牛奶"


def test_pairs_are_compared_and_keep_their_order(fit, topics):
    draw, words = random.Random(0), ["".join(random.Random(n).choices("abcdefgh", k=6)) for n in range(40)]

    def rows(count):
        for number in range(count):
            first, other = draw.sample(words, 2)
            yield (first, first, "same") if number % 2 else (first, other, "other")

    model = fit(list(rows(300)), ("text_a", "text_b", "label"))
    test = list(rows(40))
    assert [found.label for found in model.classify(row[:2] for row in test)] == [row[2] for row in test]
    assert {term.text for term in model.keywords([words[:2]])[0]} == {f"1: {words[0]}", f"2: {words[1]}"}
    with pytest.raises(InputError, match="trained on pairs"):
        model.classify(["one text"])
    with pytest.raises(InputError, match="single texts"):
        Classifier.load(topics).classify([("a", "b")])


def test_the_same_seed_gives_the_same_files(fit, topic_rows, tmp_path):
    for out in "ab":
        fit(topic_rows(150, noise=0.3), out=out)
    assert len({(tmp_path / out / "model.safetensors").read_bytes() for out in "ab"}) == 1


def test_data_without_terms_is_refused(fit):
    with pytest.raises(InputError, match="has no term"):
        fit([("", "x"), ("", "y")])


def test_a_moved_folder_predicts_without_torch_or_scikit_learn(topics, tmp_path):
    moved = shutil.copytree(topics, tmp_path / "moved", ignore=shutil.ignore_patterns("run"))
    assert {path.suffix for path in moved.iterdir() if path.name[0] != "."} == {".json", ".safetensors"}
    code = (
        f"import sys, seqkit; print(seqkit.Classifier.load({str(moved)!r}).classify('rain')[0].label,"
        "{'torch', 'sklearn', 'numba', 'wandb'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "NA set()\n"


@pytest.mark.parametrize("damage", ["cut", "words", "labels", "nan", "keys", "missing"])
def test_a_damaged_folder_is_named(topics, tmp_path, damage):
    folder = shutil.copytree(topics, tmp_path / "copy")
    weights, config = folder / "model.safetensors", folder / "config.json"
    arrays = load_file(weights)
    if damage == "cut":
        weights.write_bytes(weights.read_bytes()[:-9])
    elif damage == "words":
        (folder / "words.json").write_text('["a"]')
    elif damage == "labels":
        config.write_text(json.dumps(json.loads(config.read_text()) | {"labels": ["a"]}))
    elif damage == "nan":
        save_file(arrays | {"intercepts": arrays["intercepts"] * np.nan}, weights)
    elif damage == "keys":
        save_file(arrays | {"word_ngrams.1": arrays["word_ngrams.1"] + (1 << 50)}, weights)
    else:
        save_file({"intercepts": arrays["intercepts"]}, weights)
    with pytest.raises(InputError, match=r"copy.*Copy (it|the model) again"):
        Classifier.load(folder)
