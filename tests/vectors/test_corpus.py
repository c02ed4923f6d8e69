"""Splitting, counting and numbering words, and counting their co-occurrences."""

import random
import sys
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from seqkit import InputError, settings
from seqkit.text import lines as text_lines
from seqkit.text.words import Splitter
from seqkit.vectors.cooccurrence import count_cooccurrences

LINES = st.lists(
    st.text(st.characters(codec="utf-8", exclude_characters="\n\r\ufeff") | st.sampled_from("aB \t"))
)


def lines_of(corpus):
    words = [*corpus.words, "?", "\n"]
    return [
        line.split("\r")[1:-1]
        for line in "\r".join(["", *(words[i] for i in corpus.ids.map())]).split("\n")[:-1]
    ]


@examples(max_examples=30)
@given(LINES, st.sampled_from(["words", "whitespace", "tabs"]), st.booleans())
def test_the_corpus_is_split_exactly_as_queries_are(corpus_of, lines, tokenizer, lowercase):
    splitter = Splitter(tokenizer, lowercase)
    expected = [splitter.split(line) for line in lines]
    counts = Counter(word for words in expected for word in words)
    assume(len(counts) > 1)
    corpus = corpus_of("\n".join(lines) + "\n", splitter)
    assert lines_of(corpus) == expected
    assert list(zip(corpus.words, corpus.counts, strict=True)) == counts.most_common()


@pytest.mark.parametrize(
    ("splitter", "text", "words"),
    [
        (Splitter(), "The cafe\u0301's x_1, 2nd!", "The café s x_1 2nd"),
        (Splitter(lowercase=True), "Москва\u00a0STRAßE", "москва straße"),
        (Splitter(), "हिन्दी भाषा।", "हिन्दी भाषा"),
        (Splitter("whitespace"), "<unk> can't ,", "<unk> can't ,"),
        (Splitter("chinese"), "我们在北京学习café和язык。", "我们 在 北京 学习 café 和 язык"),
    ],
)
def test_splitting_rules(splitter, text, words):
    assert splitter.split(text) == words.split()


def test_chinese_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(InputError, match=r"seqkit\[chinese\]"):
        Splitter("chinese").split("我们")


@pytest.mark.parametrize("tokenizer", ["words", "tabs"])
def test_a_long_line_is_read_in_parts_without_cutting_a_word(corpus_of, monkeypatch, tokenizer):
    monkeypatch.setattr(text_lines, "_CHUNK_BYTES", 7)
    words = ["первое", "a", "Bb", "a", "averyveryverylongword"] * 9
    separator = "\t" if tokenizer == "tabs" else " "
    corpus = corpus_of(f"\ufeff{separator.join(words)}\r\nlast", Splitter(tokenizer))
    assert lines_of(corpus) == [words, ["last"]]


def test_the_index_grows_past_its_first_size(corpus_of):
    words = [f"w{number}" for number in range(150_000)]
    corpus = corpus_of("\n".join(words + words[::-1]))
    assert corpus.words == words
    assert (corpus.counts == 2).all()


def test_rare_words_are_dropped_or_kept_as_unknown(corpus_of):
    text = "a rare b a\nb\n"
    assert lines_of(corpus_of(text, min_count=2)) == [["a", "b", "a"], ["b"]]
    kept = corpus_of(text, min_count=2, keep_unknown=True)
    assert (lines_of(kept), kept.unknown) == ([["a", "?", "b", "a"], ["b"]], 1)


def test_spans_cover_the_corpus_and_do_not_cut_short_lines(corpus_of):
    corpus = corpus_of("a b c d e f g\n" * 1000 + "a " * 5000)
    ids, (starts, stops) = corpus.ids.map(), corpus.spans.T
    assert (starts[0], stops[-1]) == (0, len(ids))
    assert (starts[1:] == stops[:-1]).all()
    assert (ids[stops[stops < 8000]] < 0).all()
    assert (stops - starts).max() <= 2048


def zipf_lines(words, lines):
    rng = random.Random(0)
    names, weights = [f"w{rank}" for rank in range(words)], 1 / np.arange(1, words + 1)
    return [rng.choices(names, weights, k=rng.randrange(60)) for _ in range(lines)]


@pytest.mark.parametrize("budget", [10**9, 20_000], ids=["in memory", "spilled"])
@pytest.mark.parametrize("options", [{}, {"symmetric": False}, {"weighting": "count"}], ids=str)
def test_cooccurrences_equal_a_plain_count(corpus_of, budget, options):
    lines, job = zipf_lines(50, 200), settings.GloVe(train="-", out="-", window=8, **options)
    expected = Counter()
    for line in lines:
        for place, word in enumerate(line):
            for distance in range(1, min(place, job.window) + 1):
                weight = 1 / distance if job.weighting == "distance" else 1
                expected[word, line[place - distance]] += weight
                expected[line[place - distance], word] += weight * job.symmetric
    corpus = corpus_of("\n".join(map(" ".join, lines)))
    counts = count_cooccurrences(corpus, job, budget)
    records = [record for tile in counts.tiles for record in counts.records.read(*tile).tolist()]
    assert len(records) == len(+expected)
    assert {(corpus.words[a], corpus.words[b]): value for a, b, value in records} == pytest.approx(+expected)


def test_counting_stays_inside_its_budget(corpus_of):
    corpus = corpus_of("\n".join(map(" ".join, zipf_lines(1000, 5000))))
    job, budget = settings.GloVe(train="-", out="-", threads=2), 1_000_000
    count_cooccurrences(corpus_of("a b " * 100), job, 1000)  # Loads the kernels.
    tracemalloc.start()
    records = count_cooccurrences(corpus, job, budget).records
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < budget < records.map().nbytes / 3
