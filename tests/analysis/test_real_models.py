"""The analysis of trained and of randomly initialised networks, from the command line and from Python."""

import json

import numpy as np
import pytest
import torch
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest

import seqkit
from seqkit import InputError, Translator
from seqkit.checkpoints.translator import load_translator
from seqkit.layers.sequences import Sequences
from seqkit.settings import Analyze
from seqkit.text.lines import read_lines

QUICK = {"sweep": False, "wide_beam": 0}


@pytest.fixture(scope="module")
def pairs(corpus):
    return [list(read_lines(path)) for path in corpus["valid"]]


def test_the_command_writes_the_contracted_files_and_agrees_with_evaluate(
    run_cli, trained, corpus, pairs, tmp_path
):
    given = "--model", trained, "--test", *corpus["valid"], "--json"
    outcome = run_cli("analyze", *given, "--out", tmp_path / "a" / "b", "--langs", "en-de", "--wide-lines", 5)
    summary = json.loads(outcome.stdout)
    assert summary["bleu"] == json.loads(run_cli("evaluate", *given, "--no-split").stdout)["bleu"]
    assert sum(summary["shares"].values()) == 30 and len(summary["sweep"]["trials"]) == 20
    assert sorted(path.name for path in (tmp_path / "a" / "b").iterdir()) == [
        "report.html",
        "sentences.jsonl",
    ]
    rows = list(map(json.loads, read_lines(tmp_path / "a" / "b" / "sentences.jsonl")))
    assert [[row[side] for row in rows] for side in ("source", "reference")] == pairs
    for row in rows:
        wrong = "search" if row["reference_score"] > row["hypothesis_score"] else "model"
        assert row["verdict"] == ("correct" if row["hypothesis"] == row["reference"] else wrong)


def assert_rescoring_returns_the_score(model, test, out, **options):
    result = seqkit.analyze(Analyze(model=model, test=test, out=out, precision="fp32", **QUICK, **options))
    translator = Translator.load(model, precision="fp32", langs=options.pop("langs", None))
    found = translator.translate([s.source for s in result.sentences], split=False, **options)
    assert [s.hypothesis for s in result.sentences] == [translation.text for translation in found]
    assert [s.hypothesis_score for s in result.sentences] == pytest.approx([t.score for t in found], abs=1e-4)
    return result


@pytest.mark.parametrize("options", [{}, {"alpha": 0, "beam": 1}, {"max_length": 4, "no_repeat_ngram": 1}])
def test_rescoring_the_output_returns_the_score_of_the_search(trained, corpus, tmp_path, options):
    result = assert_rescoring_returns_the_score(trained, corpus["valid"], tmp_path, **options)
    assert bool(result.flags["cut"]) == ("max_length" in options)


@pytest.mark.parametrize("preset", ["lstm", "lstm-attention"])
def test_recurrent_models_are_analysed_too(corpus, write_pairs, pairs, tmp_path, preset):
    model = tmp_path / "model"
    seqkit.train(seqkit.settings.Translator(train=corpus["valid"], out=model, preset=preset, steps=0))
    test = write_pairs("test", pairs[0][:3], pairs[1][:3])
    result = assert_rescoring_returns_the_score(model, test, tmp_path / "out", max_length=5)
    assert [detail.attention is None for detail in result.details.values()] == [preset == "lstm"] * 3


def test_t5_scores_and_attention_equal_those_of_transformers(hub_model, write_pairs, tmp_path):
    import transformers

    folder, sources = hub_model("google-t5/t5-small"), ["The boat left before noon.", "It rains."]
    test = write_pairs("test", sources, ["Das Boot legte am Vormittag ab.", "Es schüttet ☔."])
    result = assert_rescoring_returns_the_score(folder, test, tmp_path / "out", langs="en-de")
    assert ["unknown" in sentence.flags for sentence in result.sentences] == [False, True]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.T5ForConditionalGeneration.from_pretrained(folder, attn_implementation="eager")
    for s in result.sentences:
        inputs = tokenizer(f"translate English to German: {s.source}", return_tensors="pt")
        targets = tokenizer(s.reference).input_ids, tokenizer.convert_tokens_to_ids(s.hypothesis_tokens)
        for labels, score in zip(targets, (s.reference_score, s.hypothesis_score), strict=True):
            with torch.no_grad():
                output = model(**inputs, labels=torch.tensor([labels]), output_attentions=True)
            assert score == pytest.approx(-float(output.loss) * len(labels) ** 0.3, abs=1e-4)
        expected = output.cross_attentions[-2][0].mean(dim=0)
        np.testing.assert_allclose(result.details[s.line].attention, expected, atol=1e-4)


def test_whatever_the_precision_of_the_search_scores_are_float32_without_dropout(trained, corpus, tmp_path):
    result = seqkit.analyze(
        Analyze(model=trained, test=corpus["valid"], out=tmp_path, precision="bf16", **QUICK)
    )
    parts, cpu = load_translator(trained), torch.device("cpu")
    for s in result.sentences:
        source, [labels] = (
            parts.tokenizer.encode_source([s.source]),
            parts.tokenizer.encode_target([s.reference]),
        )
        fed = Sequences.of([[parts.model.config.start_id, *labels[:-1]]], cpu)
        with torch.no_grad():
            logits = parts.model.output(parts.model(Sequences.of(source, cpu), fed, torch.float32))
        expected = logits.log_softmax(1)[range(len(labels)), labels]
        np.testing.assert_allclose(s.reference_log_probs, expected, atol=1e-4)


def test_a_comparison_is_sacrebleus_paired_bootstrap(trained, corpus, pairs, write_pairs, tmp_path):
    job = {"model": trained, "test": corpus["valid"], "out": tmp_path / "out", **QUICK}
    others = [" ".join(reference.split()[1:-1]) for reference in pairs[1]]
    result = seqkit.analyze(Analyze(**job, compare_output=write_pairs("other", [], others)[1]))
    systems = [("this", [s.hypothesis for s in result.sentences]), ("other", others)]
    this, other = PairedTest(systems, {"BLEU": BLEU()}, [pairs[1]], test_type="bs")()[1]["BLEU"]
    assert result.comparison.bleu == (this.score, other.score, other.p_value, other.p_value <= 0.05)
    assert [s.other_hypothesis for s in result.sentences] == others

    same = seqkit.analyze(Analyze(**job, compare_model=trained)).comparison
    assert (same.bleu[2:], same.chrf[2:], same.wins, same.losses) == ((1, False), (1, False), 0, 0)


@pytest.mark.parametrize("flag", ["--test", "--valid", "--train", "--compare-output"])
def test_files_with_different_line_counts_are_refused_with_both(
    run_cli, trained, corpus, pairs, write_pairs, tmp_path, flag
):
    uneven = write_pairs("uneven", pairs[0], pairs[1][:17])
    files = {"--test": corpus["valid"], flag: uneven[1:] if flag == "--compare-output" else uneven}
    flags = [word for name, paths in files.items() for word in (name, *paths)]
    outcome = run_cli("analyze", "--model", trained, "--out", tmp_path / "out", *flags)
    assert outcome.status == 2 and "has 30" in outcome.stderr and "has 17" in outcome.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["report.html", "sentences.jsonl"])
def test_a_file_of_the_users_is_not_replaced(trained, corpus, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        seqkit.analyze(Analyze(model=trained, test=corpus["valid"], out=tmp_path))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "options",
    [
        {"split": True},
        {"n_best": 2},
        {"wide_beam": 4},
        {"valid": ["a", "b"], "sweep": False},
        {"sweep_beams": [0]},
    ],
)
def test_contradictory_settings_are_refused(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        Analyze(model="m", test=["a", "b"], out="o", **options)


def test_wandb_gets_the_table_and_the_charts(analyze_table, read_wandb):
    result = analyze_table(lambda number, text: {".": 0.6, "a": 0.4}, ["a", "b"], sweep=True, wandb="project")
    log = read_wandb(result.report.parent)
    assert [row[1] for row in log.tables["analysis/sentences"]["data"]] == ["correct", "model"]
    assert len(log.tables["analysis/sweep"]["data"]) == 20
    assert log.tables["analysis/verdicts_table"]["data"][:3] == [["correct", 1], ["search", 0], ["model", 1]]
    assert log.history[0]["analysis/bleu"] == result.score.bleu


def test_each_analysis_is_a_wandb_run_of_its_own(analyze_table, read_wandb, tmp_path):
    def run(out):
        analyze_table(lambda number, text: {".": 0.6, "a": 0.4}, ["a"], wandb="project", out=out)

    for _ in range(2):
        run(tmp_path / "out")
    assert len({record.run_id for record in read_wandb(tmp_path / "out").runs}) == 2

    (unfinished := tmp_path / "training" / "run").mkdir(parents=True)
    (unfinished / "settings.json").write_text("{}")
    with pytest.raises(InputError, match="W&B run of its own"):
        run(unfinished.parent)
