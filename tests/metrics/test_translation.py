import json
import sys

import pytest
import sacrebleu

from seqkit.errors import InputError
from seqkit.metrics.translation import score_translations

HYPOTHESES = ["The cat sat on the mat.", "", "It rains a lot here, they say."]
REFERENCE = ["The cat sat on a mat.", "Nothing came out.", "it rains a lot here, people say."]
CHINESE = (["猫坐在垫子上。"], [["猫坐在垫子上面。"]])


def test_equals_sacrebleu_and_scores_an_empty_hypothesis(capsys):
    score = score_translations(HYPOTHESES, [REFERENCE])
    assert score.bleu == sacrebleu.corpus_bleu(HYPOTHESES, [REFERENCE]).score
    assert score.chrf == sacrebleu.corpus_chrf(HYPOTHESES, [REFERENCE]).score
    assert score.brevity_penalty < 1
    assert score.signature.startswith("nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:")
    assert json.loads(json.dumps(score.as_dict())) == score.as_dict()
    assert str(score).startswith(f"BLEU {score.bleu:.2f}")
    assert capsys.readouterr().err == ""


def test_a_perfect_score_is_100_and_chrf_is_optional():
    score = score_translations(REFERENCE, [REFERENCE], chrf=False)
    assert (score.bleu, score.chrf) == (100, None)
    assert "chrF" not in str(score)


def test_lowercased_and_tokenised_bleu_are_labelled(capsys):
    lowered = score_translations(HYPOTHESES, [REFERENCE], lowercase=True)
    assert lowered.bleu > score_translations(HYPOTHESES, [REFERENCE]).bleu
    assert str(lowered).startswith("BLEU (lower-cased)")
    assert str(score_translations(HYPOTHESES, [REFERENCE], tokenize="none")).startswith("BLEU (tokenised)")
    score_translations(["A dog runs ."] * 20, [["A dog runs."] * 20])
    assert "look tokenised" in capsys.readouterr().err


def test_a_blank_among_several_references_is_missing_not_short():
    alone = score_translations(HYPOTHESES, [REFERENCE])
    both = score_translations(HYPOTHESES, [REFERENCE, [REFERENCE[0], " ", ""]])
    assert (both.bleu, both.chrf) == (alone.bleu, alone.chrf)
    assert both.signature.startswith("nrefs:var")
    assert score_translations(["a b c d", "e"], [["a b c d", ""]] * 2).length_ratio == 5 / 4


@pytest.mark.parametrize("langs", ["en-zh", "en-zh_CN", "en-zh-Hans"])
def test_the_target_language_picks_the_tokenizer(langs, capsys):
    score = score_translations(*CHINESE, langs=langs)
    assert score.bleu == sacrebleu.corpus_bleu(*CHINESE, tokenize="zh").score > 0
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("options", [{}, {"langs": "en-ja", "tokenize": "13a"}])
def test_unsplit_scripts_get_a_warning(options, capsys):
    score_translations(*CHINESE, **options)
    assert "Chinese or Japanese" in capsys.readouterr().err


@pytest.mark.parametrize(("language", "module"), [("ja", "MeCab"), ("ko", "mecab_ko")])
def test_a_missing_extra_gives_the_pip_command(language, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'sacrebleu\[{language}\]'"):
        score_translations(*CHINESE, langs=f"en-{language}")


@pytest.mark.parametrize(
    ("hypotheses", "references", "options", "message"),
    [
        (HYPOTHESES, [REFERENCE, REFERENCE[:2]], {}, "3 hypotheses, but reference 2 has 2"),
        (HYPOTHESES, [[sentence] for sentence in REFERENCE], {}, "reference 1 has 1"),
        (HYPOTHESES, REFERENCE, {}, "list of reference lists"),
        ("abc", [REFERENCE], {}, "list of hypotheses"),
        ([], [[]], {}, "nothing to score"),
        (HYPOTHESES, [], {}, "nothing to score"),
        (["a"], [[""]], {}, "blank"),
        (HYPOTHESES, [REFERENCE], {"tokenize": "moses"}, "--tokenize moses is unknown"),
    ],
)
def test_input_that_would_give_a_wrong_score_is_refused(hypotheses, references, options, message):
    with pytest.raises(InputError, match=message):
        score_translations(hypotheses, references, **options)


def test_counting_a_few_lines_at_a_time_changes_neither_scores_nor_signature(monkeypatch):
    hypotheses, references = ["a b c d e", "f g h i"], [["a b c d", "f g h j"], ["", "f g h i k"]]
    whole = score_translations(hypotheses, references)
    monkeypatch.setattr("seqkit.metrics.translation._LINES_AT_ONCE", 1)
    assert score_translations(hypotheses, references) == whole and "nrefs:var" in whole.signature
