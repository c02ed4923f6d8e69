import re

import pytest

from seqkit.workflows.synthetic import sentence_pairs

PAIRS = sentence_pairs(5000, seed=1)


def test_pairs_are_distinct_and_follow_the_seed():
    assert len(dict(PAIRS)) == 5000
    assert sentence_pairs(50, seed=1) == PAIRS[:50] != sentence_pairs(50, seed=2)


def test_the_vocabulary_is_small():
    assert len({word for pair in PAIRS for word in re.findall(r"\w+", " ".join(pair).lower())}) < 500


@pytest.mark.parametrize(
    ("english", "german"),
    [
        (r"^An old man ", r"^Ein alter Mann "),
        (r"^A \w+ child ", r"^Ein \w+es Kind "),
        (r" the red hat\b", r" den roten Hut\b"),
        (r"helps the woman\b", r" der Frau\b"),
        (r"behind a school", r"hinter einer Schule"),
        (r"^Today the \w+ sleeps\.", r"^Heute schläft (der|die|das) \w+\.$"),
        (r"^The \w+ must buy \w+ \w+\.", r" muss \w+ \w+ kaufen\.$"),
        (r" because .* can sing", r", weil .* singen kann\.$"),
        (r"^If .*, the \w+ sees", r"^Wenn .*, sieht "),
    ],
)
def test_german_grammar(english, german):
    translations = [target for source, target in PAIRS if re.search(english, source)]
    assert translations
    assert all(re.search(german, target) for target in translations)
