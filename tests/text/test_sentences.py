import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqkit.text.lines import read_lines
from seqkit.text.sentences import join_sentences, split_sentences, split_to_fit

PIECES = [*" .!?,。“”\"'()\n\r\u2028\u00a0\u200b", ". ", "Dr", "Hello", "é", "19", "你好", "🙂"]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(st.characters(codec="utf-8")), max_size=30).map("".join)


def visible(text):
    return "".join(text.split())


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        (None, ["Dr. Lee paid $3.50.", "Was it enough?", "Yes!"]),
        ("en_US", ["1. Open the box.", "He is 19.", "She is not."]),
        ("en", ["A shirt that says FROG! hangs there."]),
        ("de", ["Sie stammt aus dem 19. Jahrhundert.", "Das war 1850.", "Sie steht noch."]),
        ("zh-Hans", ["他来了。", "她走了！"]),
        ("xx", ["One thing.", "Another thing."]),
        ("en", []),
    ],
)
def test_splitting_undoes_joining(language, sentences):
    line = join_sentences(sentences, language)
    assert split_sentences(f" {line} ", language) == sentences


def test_chinese_and_japanese_are_joined_without_spaces():
    assert [join_sentences(["a", "", "b"], code) for code in ("zh_CN", "ja", "ko", None)] == [
        "ab", "ab", "a b", "a b",
    ]  # fmt: skip


@given(TEXT, st.sampled_from([None, "de", "zh", "ja", "ru", "el", "ar"]))
def test_splitting_loses_nothing(line, language):
    sentences = split_sentences(line, language)
    assert visible("".join(sentences)) == visible(line)
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("multi30k/train.en.gz", "en"),
        ("news/wmt22/generaltest2022.en-de.src.en", "en"),
        ("news/wmt22/generaltest2022.en-de.ref.A.de", "de"),
    ],
)
def test_single_sentences_are_rarely_split(shared, name, language):
    counts = [len(split_sentences(line, language)) for line in read_lines(shared / "data/translation" / name)]
    assert sum(count > 1 for count in counts) < 0.005 * len(counts)


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("short", ["short"]),
        ("one two, three four", ["one two,", "three four"]),
        ("please 1,000,000", ["please", "1,000,000"]),
        ("一二三四五，六七八九十一二三四", ["一二三四五，", "六七八九十一二三四"]),
        ("a" * 20, ["a" * 10] * 2),
    ],
)
def test_cuts_prefer_clauses_then_spaces(text, pieces):
    assert split_to_fit(text, lambda piece: len(piece) <= 13) == pieces


@given(TEXT, st.integers(0, 20))
def test_every_piece_fits_and_nothing_is_lost(text, limit):
    pieces = split_to_fit(text, lambda piece: len(piece) <= limit)
    assert visible("".join(pieces)) == visible(text)
    assert all(len(piece) <= max(limit, 1) for piece in pieces)


@pytest.mark.parametrize("text", ["word " * 200_000, ", " * 500 + "a" * 1_000_000], ids=["words", "lopsided"])
def test_a_huge_line_is_looked_at_only_a_few_times(text):
    seen = []
    split_to_fit(text, lambda piece: seen.append(len(piece)) or len(piece) <= 1000)
    assert sum(seen) < 20 * len(text)
