"""Verdicts, the wide beam and the sweep on probability tables."""

import json
from functools import cache
from itertools import product
from math import log

import numpy as np
import pytest
from sacrebleu import corpus_bleu

from seqkit import InputError

END = {".": 1.0}


def planted(rows):
    """The same table for every source. Text that it does not list ends."""
    return lambda number, text: rows.get(text, END)


# Greedy search takes "a", and then finds nothing as likely as "b c".
GARDEN_PATH = planted({"": {"a": 0.6, "b": 0.4}, "a": {"a": 0.4, "b": 0.3, "c": 0.3}, "b": {"c": 1.0}})
# "b" starts 3 nats behind, which pruning does not allow, and then wins by its length.
SLOW_START = planted({"": {"a": 0.95, "b": 0.047, "c": 0.003}, "a": {".": 0.5, "a": 0.25, "b": 0.25}} | {
    " ".join("b" * length): {"b": 1.0} for length in range(1, 12)
})  # fmt: skip
TWELVE = " ".join("b" * 12)


@cache
def random_table(number, text):
    weights = np.random.default_rng([number, *text.encode()]).dirichlet([0.8] * 4)
    return dict(zip(".abc", weights.tolist(), strict=True))


def score(number, text, alpha):
    tokens = [*text.split(), "."]
    steps = [log(random_table(number, " ".join(tokens[:n]))[token]) for n, token in enumerate(tokens)]
    return sum(steps) / len(tokens) ** alpha


TEXTS = [" ".join(words) for length in (1, 2, 3) for words in product("abc", repeat=length)]


def ranked(number, alpha):
    return sorted(TEXTS, key=lambda text: -score(number, text, alpha))


def test_planted_errors_get_their_verdicts_scores_and_steps(analyze_table):
    result = analyze_table(GARDEN_PATH, ["a a", "b c", "a b"], beam=1)
    assert [(s.hypothesis, s.verdict, s.lost_at) for s in result.sentences] == [
        ("a a", "correct", None),
        ("a a", "search", 1),
        ("a a", "model", 2),
    ]
    missed = result.sentences[1]
    assert missed.reference_tokens == ["▁b", "▁c", "</s>"]
    assert missed.reference_log_probs == pytest.approx([log(0.4), 0, 0], abs=1e-5)
    assert missed.hypothesis_log_probs == pytest.approx([log(0.6), log(0.4), 0], abs=1e-5)
    expected = [log(0.4) / 3**0.7, log(0.24) / 3**0.7]
    assert [missed.reference_score, missed.hypothesis_score] == pytest.approx(expected, abs=1e-5)
    assert (result.shares, result.losses) == ((1, 1, 1, 0), {"beam": 1})
    assert result.details[2].rivals == [(["▁a"], pytest.approx(log(0.6)))]
    assert result.details[2].attention is None


@pytest.mark.parametrize("alpha", [0, 0.7, 1])
def test_every_verdict_is_right_and_an_exhaustive_beam_leaves_no_search_errors(analyze_table, alpha):
    references = [ranked(number, alpha)[number % 3] for number in range(45)]
    narrow = analyze_table(random_table, references, alpha=alpha, beam=1, max_length=3, wide_beam=64)
    for number, s in enumerate(narrow.sentences):
        scores = score(number, s.reference, alpha), score(number, s.hypothesis, alpha)
        assert (s.reference_score, s.hypothesis_score) == pytest.approx(scores, abs=1e-5)
        wrong = "search" if scores[0] > scores[1] else "model"
        assert s.verdict == ("correct" if s.reference == s.hypothesis else wrong)
        assert s.wide_hypothesis == ranked(number, alpha)[0]
    assert min(narrow.shares[:3]) > 0
    # The wide beam finds every search error, among them some that the references do not show.
    missed = sum(s.hypothesis != ranked(n, alpha)[0] for n, s in enumerate(narrow.sentences))
    assert narrow.wide.higher == narrow.wide.either == missed > narrow.shares.search

    exhaustive = analyze_table(random_table, references, alpha=alpha, beam=64, prune=0, max_length=3)
    assert exhaustive.shares == (15, 0, 30, 0)


@pytest.mark.parametrize(("alpha", "verdict"), [(0, "model"), (1, "search")])
def test_the_verdict_follows_the_objective_of_the_search(analyze_table, alpha, verdict):
    [sentence] = analyze_table(SLOW_START, [TWELVE], beam=1, alpha=alpha).sentences
    assert (sentence.hypothesis, sentence.verdict) == ("a", verdict)


@pytest.mark.parametrize(
    ("options", "reason", "step"),
    [
        ({"beam": 8}, "pruned", 1),
        ({"beam": 1}, "both", 1),
        ({"beam": 1, "prune": 0}, "beam", 1),
        ({"beam": 8, "prune": 0, "max_length": 11, "no_repeat_ngram": 2}, "forbidden", 3),
    ],
)
def test_a_search_error_names_what_lost_the_reference(analyze_table, options, reason, step):
    result = analyze_table(SLOW_START, [TWELVE], alpha=1, **options)
    [sentence] = result.sentences
    assert (sentence.verdict, sentence.lost_to, sentence.lost_at) == ("search", reason, step)
    assert ("a wider beam alone would not" in result.conclusion.points["Verdicts"]) == (
        reason in ("pruned", "both")
    )
    assert ("no beam could have" in result.conclusion.points["Verdicts"]) == (reason == "forbidden")


def test_a_reference_that_lost_fairly_is_not_blamed_on_the_beam(analyze_table):
    table = planted({"": {"a": 0.6, "b": 0.3, "c": 0.1}, "c": {"c": 1.0}})
    sentences = analyze_table(table, ["b", "c c"], alpha=0, prune=0).sentences
    assert [(s.verdict, s.lost_to) for s in sentences] == [("model", "finished"), ("model", "beaten")]


def test_the_same_text_in_other_subwords_or_spacing_is_correct(analyze_table):
    table = planted({"": {"a b": 0.7, "a": 0.3}, "a": {"b": 1.0}})
    first, second = analyze_table(table, ["a b", "a \u00a0b"]).sentences
    assert first.hypothesis_tokens != first.reference_tokens
    assert first.hypothesis_score > first.reference_score
    assert first.verdict == second.verdict == "correct"


def test_a_reference_with_unknown_tokens_is_flagged(analyze_table):
    result = analyze_table(GARDEN_PATH, ["b ☃", "a b"])
    assert ["unknown" in sentence.flags for sentence in result.sentences] == [True, False]
    assert "cannot write" in result.conclusion.points["Data"]


def test_with_only_model_errors_the_report_says_that_search_errors_are_still_possible(analyze_table):
    result = analyze_table(GARDEN_PATH, ["a b"], beam=1)
    assert result.shares.search == 0
    for text in " ".join(str(result).split()), result.report.read_text(encoding="utf-8"):
        assert "lower bound" in text and "a search error is still possible" in text


def test_long_and_blank_lines_keep_their_place_and_are_left_out_of_the_shares(analyze_table):
    sources, references = (
        ["0", "1 " * 16, "2", "", "4", "5 " * 15],
        ["b c", "a", "a " * 16, "", "", "a " * 15],
    )
    result = analyze_table(GARDEN_PATH, references, sources, sweep=True, wide_beam=8)
    assert result.shares == (1, 0, 1, 4)
    assert result.left_out == {
        "source too long": [2], "reference too long": [3], "blank source": [4], "blank reference": [5]
    }  # fmt: skip
    rows = list(map(json.loads, (result.report.parent / "sentences.jsonl").read_bytes().splitlines()))
    assert [row["verdict"] for row in rows] == ["correct", None, None, "correct", "model", "model"]
    assert rows[1]["hypothesis"] == "b c b c" and rows[1]["reference_score"] is None
    assert "(source too long): line 2" in result.conclusion.points["Verdicts"]
    assert result.wide.lines == 2


def test_a_test_set_with_nothing_to_judge_still_gets_a_report(analyze_table):
    result = analyze_table(GARDEN_PATH, ["a"], ["1 " * 20], sweep=True, wide_beam=8)
    assert (result.conclusion.headline, result.wide, result.sweep) == ("No line could be judged.", None, None)


def test_a_set_without_a_whole_pair_is_refused_by_name(analyze_table, write_pairs):
    with pytest.raises(InputError, match=r"test\.target: every line has a blank"):
        analyze_table(GARDEN_PATH, ["a", ""], ["", "1"])
    with pytest.raises(InputError, match=r"valid\.target: every line has a blank"):
        analyze_table(GARDEN_PATH, ["a"], sweep=True, valid=write_pairs("valid", [0], [" "]))


def test_columns_are_for_the_table_among_plain_files(analyze_table, tmp_path):
    (table := tmp_path / "train.tsv").write_text("id\tfrom\tto\n7\t0\tb c\n")
    result = analyze_table(GARDEN_PATH, ["b c"], train=[table], columns=["from", "to"])
    assert result.training.leaked_pairs == 1
    with pytest.raises(InputError, match="--columns names"):
        analyze_table(GARDEN_PATH, ["b c"], columns=["from", "to"])


def test_a_damaged_model_is_refused(analyze_table):
    with pytest.raises(InputError, match="not numbers"):
        analyze_table(lambda number, text: {".": float("nan")}, ["a"])


def test_the_wide_beam_says_when_it_took_a_sample(analyze_table):
    result = analyze_table(GARDEN_PATH, ["a b"] * 20, beam=1, wide_beam=4, wide_lines=10)
    assert sum(sentence.wide_hypothesis == "b c" for sentence in result.sentences) == 10
    assert result.wide.interval == pytest.approx((72.25, 100), abs=0.01)  # Wilson's, for 10 of 10.
    assert "10 of a random sample of 10 lines" in result.conclusion.points["Wide beam"]


def half_slow(number, text):
    if number % 2:
        return SLOW_START(number, text)
    return END if len(text.split()) == 5 else {"c": 1.0}


HALF_SLOW = ["c c c c c", TWELVE] * 20
SWEEP = {"sweep": True, "sweep_beams": [1, 4], "sweep_alphas": [0, 1], "alpha": 1}


def test_where_pruning_is_at_fault_the_sweep_recommends_turning_it_off(analyze_table):
    result = analyze_table(half_slow, HALF_SLOW, **SWEEP)
    assert result.sweep.recommended.setting == (4, 0, 1)
    assert result.sweep.recommended.bleu == pytest.approx(100)
    assert result.sweep.current.bleu == result.score.bleu
    assert result.conclusion.headline == "Change the search settings."
    advice = result.conclusion.points["Recommendation"]
    assert "Use --beam 4 --alpha 1 --prune 0" in advice and "tuned on the test set" in advice


@pytest.mark.parametrize("carries_over", [True, False])
def test_a_setting_chosen_on_the_validation_set_is_checked_on_the_test_set(
    analyze_table, write_pairs, carries_over
):
    valid = write_pairs("valid", range(40, 80), HALF_SLOW)
    result = analyze_table(
        half_slow, HALF_SLOW if carries_over else ["c c c c c", "a"] * 20, valid=valid, **SWEEP
    )
    advice = result.conclusion.points["Recommendation"]
    assert "40 validation lines" in advice and "tuned on the test set" not in advice
    assert ("does not carry over" not in advice) == carries_over
    assert result.conclusion.headline.startswith("Change") == carries_over
    assert advice.startswith("Use --beam 4 --alpha 1 --prune 0" if carries_over else "Keep --beam 4")
    assert ("<small>advised" in result.report.read_text(encoding="utf-8")) == carries_over


def test_a_gain_that_the_test_set_cannot_confirm_is_said_to_be_in_doubt(analyze_table, write_pairs):
    valid, sources = write_pairs("valid", range(40, 80), HALF_SLOW), [0] * 39 + [1]
    result = analyze_table(half_slow, [HALF_SLOW[n] for n in sources], sources, valid=valid, **SWEEP)
    assert result.advised and result.conclusion.points["Recommendation"].endswith("which may be chance.")


def test_the_test_set_given_as_valid_is_still_labelled_as_tuned_on(analyze_table, write_pairs):
    result = analyze_table(half_slow, HALF_SLOW, valid=write_pairs("copy", range(40), HALF_SLOW), **SWEEP)
    assert "tuned on the test set" in result.conclusion.points["Recommendation"]
    assert result.confirmation is None


@pytest.mark.parametrize(
    ("references", "outcome", "headline"),
    [
        (HALF_SLOW, "a significant gain", "Try a much wider beam."),
        (["c c c c c", "a"] * 19 + ["c", "a"], "a significant loss", "Improve the model"),
        (["c c c c c", "a"] * 5 + ["c"], "no significant difference", "Most errors"),
    ],
)
def test_the_conclusion_heeds_a_wide_beam_that_the_sweep_did_not_reach(
    analyze_table, references, outcome, headline
):
    options = SWEEP | {"beam": 1, "sweep_beams": [1], "wide_beam": 8, "wide_lines": 36}
    result = analyze_table(half_slow, references, **options)
    assert outcome in result.conclusion.points["Wide beam"]
    assert result.conclusion.headline.startswith(headline)
    assert ("--sweep-beams" in result.conclusion.points["Recommendation"]) == (references == HALF_SLOW)
    sample = [s for s in result.sentences if s.wide_hypothesis]
    expected = corpus_bleu([s.wide_hypothesis for s in sample], [[s.reference for s in sample]])
    assert result.wide.bleu == pytest.approx(expected.score)


@pytest.mark.parametrize("sources", [[0] * 39 + [1], [0, 1] * 10])
def test_a_gain_on_one_line_or_on_few_lines_is_not_recommended(analyze_table, sources):
    sweep = analyze_table(half_slow, [HALF_SLOW[n] for n in sources], sources, **SWEEP).sweep
    assert max(trial.bleu for trial in sweep.trials) > sweep.current.bleu
    assert sweep.recommended is None


def test_a_costlier_search_that_gains_one_more_line_is_not_the_one_recommended(analyze_table):
    def table(number, text):
        return GARDEN_PATH(number, text) if number == 2 else half_slow(number, text)

    sources, references = [0, 2] * 40 + [1], ["c c c c c", "b c"] * 40 + [TWELVE]
    sweep = analyze_table(table, references, sources, beam=1, **SWEEP).sweep
    assert max(sweep.trials, key=lambda trial: trial.bleu).setting == (4, 0, 1)
    assert sweep.recommended.setting[:2] == (4, 2.5)
