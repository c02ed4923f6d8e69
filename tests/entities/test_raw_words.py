from itertools import chain, pairwise

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from seqkit.text.raw_words import characters_apart, cuts_a_word, split_text

PIECES = [
    *"aZ1_.,'’-@#&:/!( \n\t北京のー。é\u0301\u200b\u200d\xa0😀🏽\0\u0600",
    "n't",
    "Mr",
    "http://",
    ".com",
    "\r\n",
]


def sentences(text):
    return [" ".join(text[start:end] for start, end in sentence) for sentence in split_text(text)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Mr. O'Brien's dog didn't bark.", "Mr. O'Brien 's dog did n't bark ."),
        ("J. K. Rowling left the U.S. for AT&T", "J. K. Rowling left the U.S. for AT&T"),
        ("see https://a.org/x?y=1, or (www.b.de)", "see https://a.org/x?y=1 , or ( www.b.de )"),
        ("ask a.b+c@d.co.uk or Amazon.com", "ask a.b+c@d.co.uk or Amazon.com"),
        ("@bob_1 loves #NewYork!!! :)", "@bob_1 loves #NewYork !!! :)"),
        ("$1,000.50 at 12:30 on 1/2/2020", "$ 1,000.50 at 12:30 on 1/2/2020"),
        ("hi👨\u200d👩\u200d👧🇩🇪🇫🇷👍🏽", "hi 👨\u200d👩\u200d👧 🇩🇪 🇫🇷 👍🏽"),
        ("London-based e\u0301cole, l'Europe, हिन्दी", "London - based e\u0301cole , l' Europe , हिन्दी"),
        ("我在北京买iPhone和コーヒー", "我 在 北 京 买 iPhone 和 コ ー ヒ ー"),
        ("\ufeffAnn\u200b  Lee\xa0", "Ann Lee"),
    ],
)
def test_words_are_those_of_tagged_corpora(text, words):
    assert " ".join(sentences(text)) == words


def test_sentences_and_line_breaks():
    assert sentences("Dr. Lee came. She left! 他来了。她走了。") == [
        "Dr. Lee came .", "She left !", "他 来 了 。", "她 走 了 。",
    ]  # fmt: skip
    assert sentences("Ann Lee\r\nAcme\n\nand more") == ["Ann Lee", "Acme", "and more"]
    wrapped = "This line is long enough to have been wrapped before New\nYork was written out"
    assert sentences(wrapped) == [wrapped.replace("\n", " ")]
    assert sentences("") == sentences(" \n\u200b") == []


def test_a_long_paragraph_is_split_as_a_short_one_is():
    assert sentences("Dr. Lee came to the U.S. today. " * 300) == ["Dr. Lee came to the U.S. today ."] * 300


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=30))
def test_offsets_are_in_order_and_lose_nothing_visible(text):
    split = split_text(text)
    words = list(chain(*split))
    assert all(split) and all(start < end for start, end in words)
    assert not any(regex.search(r"\s", text[start:end]) for start, end in words)
    for (_, end), (start, _) in pairwise([(0, 0), *words, (len(text), 0)]):
        assert end <= start and regex.fullmatch(r"[\s\p{Cc}\p{Cf}]*", text[end:start])


def test_segmented_chinese_matches_raw_text():
    words = ["2004年", "北京", "的", "iPhone手机", "，", "e-mail", "can't"]
    apart = list(chain(*map(characters_apart, words)))
    assert apart[-2:] == words[-2:]
    assert " ".join(apart[:-2]) == sentences("".join(words[:-2]))[0]


def test_what_counts_as_the_inside_of_a_word():
    text = "#ab e\u0301 北京"
    assert [at for at in range(len(text) + 1) if cuts_a_word(text, at)] == [2, 5]
