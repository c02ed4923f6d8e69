import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqkit.errors import InputError
from seqkit.metrics.entities import find_mistakes, mistake_rows, score_entities, score_tags
from seqkit.text.entities import Sentence, Span, spans_of, tags_of

LENGTH = 24


@st.composite
def spans(draw):
    """Often adjacent, and often of one type."""
    found, start = [], 0
    parts = st.tuples(st.integers(0, 1), st.integers(1, 3), st.sampled_from(["PER", "creative-work"]))
    for gap, size, label in draw(st.lists(parts, max_size=LENGTH // 4)):
        found.append(Span(start + gap, start + gap + size, label))
        start = found[-1].stop
    return found


def closed_tags(found, letters):
    first, inner, last, single = letters
    tags = ["O"] * LENGTH
    for start, stop, label in found:
        roles = single if stop - start == 1 else first + inner * (stop - start - 2) + last
        tags[start:stop] = [f"{role}-{label}" for role in roles]
    return tags


@given(spans())
def test_every_scheme_spells_the_same_spans(found):
    iob2 = tags_of(found, LENGTH)
    iob1 = [
        "I" + tag[1:] if tag[0] == "B" and before[2:] != tag[2:] else tag
        for before, tag in zip(["O", *iob2], iob2, strict=False)
    ]
    assert spans_of(iob1) == found
    for tags in (iob2, *(closed_tags(found, letters) for letters in ("BIES", "BILU", "BMES"))):
        assert spans_of(tags) == spans_of(tags, strict=True) == found


def test_labels_by_themselves_and_prefixes_by_themselves():
    assert spans_of(["PER", "PER", "LOC", "O"]) == [(0, 2, "PER"), (2, 3, "LOC")]
    assert spans_of(["B", "I", "B", "O"]) == [(0, 2, "ENTITY"), (2, 3, "ENTITY")]


def test_an_inside_tag_after_outside_opens_an_entity_unless_strict():
    gold, found = [["O", "B-PER", "I-PER", "B-LOC"]], [["O", "I-PER", "I-PER", "B-LOC"]]
    assert score_tags(gold, found).f1 == 100
    strict = score_tags(gold, found, strict=True)
    assert (strict.precision, strict.recall) == (100, 50)


def test_strict_bioes_needs_the_closing_tag_even_in_a_sentence_that_has_none():
    gold, found = [["S-PER"], ["S-LOC"]], [["B-PER"], ["S-LOC"]]
    assert (score_tags(gold, found).correct, score_tags(gold, found, strict=True).correct) == (2, 1)


def test_tags_must_be_as_many_as_the_gold_ones():
    with pytest.raises(InputError, match="differ in number"):
        score_tags([["O", "O"]], [["O"]])


@pytest.mark.parametrize(
    ("scored", "printed"),
    [("conlleval-input.txt", "conlleval-expected.txt"), ("wnut17-scored.txt", "wnut17-expected.txt")],
)
def test_scores_equal_those_of_conlleval(shared, scored, printed):
    folder = shared / "formats" / "conll"
    blocks = re.split(r"\n\s*\n", (folder / scored).read_text().strip())
    gold, found = ([[row.split()[at] for row in block.split("\n")] for block in blocks] for at in (-2, -1))
    score = score_tags(gold, found)
    totals, overall, *types = (folder / printed).read_text().splitlines()

    def figures(counts):
        return [f"{value:.2f}" for value in (counts.precision, counts.recall, counts.f1)]

    assert [score.gold, score.found, score.correct] == list(map(int, re.findall(r"\d+", totals)[1:]))
    assert figures(score) == re.findall(r"\d+\.\d+", overall)[1:]
    assert {label: [*figures(counts), str(counts.found)] for label, counts in score.per_type.items()} == {
        row.split(":")[0].strip(): re.findall(r"(?<= )[\d.]+", row) for row in types
    }


def test_nothing_to_find_or_nothing_found_scores_zero():
    for gold, found in ([[]], [[]]), ([[Span(0, 1, "A")]], [[]]), ([[]], [[Span(0, 1, "A")]]):
        score = score_entities(gold, found)
        assert (score.f1, score.precision, score.recall) == (0, 0, 0)


def test_each_kind_of_mistake():
    gold = [Span(0, 2, "A"), Span(2, 3, "A"), Span(4, 5, "B"), Span(6, 7, "A")]
    found = [Span(0, 1, "A"), Span(2, 3, "B"), Span(5, 6, "B"), Span(6, 7, "A")]
    rows = list(mistake_rows([Sentence(list("abcdefg"), gold, "here")], [found]))
    assert [row[:5] for row in rows] == [
        ["boundary", "a b", "A", "a", "A"],
        ["type", "c", "A", "c", "B"],
        ["missed", "e", "B", "", ""],
        ["spurious", "", "", "f", "B"],
    ]
    assert rows[0][5:] == ["a b c d e f g", "here"]


@given(spans(), spans())
def test_every_wrong_span_is_in_exactly_one_mistake(gold, found):
    mistakes = find_mistakes(gold, found)
    assert [one.gold for one in mistakes if one.gold] == [span for span in gold if span not in found]
    assert [one.found for one in mistakes if one.found] == [span for span in found if span not in gold]
