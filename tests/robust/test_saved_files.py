"""Every command's reader, on files as people save them."""

import gzip
import json

import pytest
import sacrebleu

import seqkit

TRAIN = "--out {out} --threads 1"
STEP = f"{TRAIN} --steps 1 --batch-tokens 2000"
COMMANDS = [
    f"train word2vec --train {{en}} --dim 8 --min-count 1 --subsample 0 {TRAIN}",
    f"train glove --train {{en}} --dim 8 --min-count 1 {TRAIN}",
    f"train ngram --train {{en}} {TRAIN}",
    f"train nnlm --train {{en}} --dim 8 --hidden 15 --min-count 1 {STEP}",
    f"train elmo --train {{en}} --base elmo {STEP}",
    f"train mlm --train {{en}} --base mlm {STEP}",
    f"train gpt --train {{en}} --base gpt {STEP}",
    f"train translator --train {{en}} {{de}} --base translator {STEP}",
    f"train tagger --train {{jsonl}} --base mlm {STEP}",
    f"train classifier --train {{csv}} {TRAIN}",
    "evaluate --model translator --test {en} {de} --beam 1 --max-length 9 --json",
    "evaluate --model tagger --test {jsonl} --json",
    "evaluate --model classifier --test {csv} --json",
    "evaluate --model gpt --test {en} --json",
    "evaluate --model elmo --test {en} --json",
    "evaluate --model {vec} --test {analogies} {pairs} --json",
    "score --hypothesis {de} --reference {clean_de} --json",
    "score --hypothesis {clean_de} --reference {de} --json",
    "classify --model classifier-tfidf --input {csv}",
    "tag --model tagger --input {jsonl}",
]
WAYS = {
    "clean": lambda text: text.encode(),
    "from Windows, é": lambda text: gzip.compress(text.strip().replace("\n", "\r\n").encode("utf-8-sig")),
    "trailing blanks": lambda text: (text.replace("\n", " \n") + "\n  \n").encode(),
}


@pytest.fixture(scope="module")
def saved(old, tmp_path_factory):
    sources = {"en": "train.en", "de": "train.de", "jsonl": "entities.jsonl", "csv": "classes.csv"}
    texts = {key: "".join((old / name).read_text().splitlines(True)[:25]) for key, name in sources.items()}
    texts["vec"] = "a 1 0\nb 1 1\nc 0 1\nd -1 3\ne 2 -1\n"
    texts |= {"analogies": ": some\na b c d\nb a d c\n", "pairs": "a b 7\na c 2\nc e 1\n"}
    root, files = tmp_path_factory.mktemp("saved"), {}
    for way, save in WAYS.items():
        (root / way).mkdir()
        files[way] = {key: root / way / f"data.{key}" for key in texts}
        for key, text in texts.items():
            files[way][key].write_bytes(save(text))
        files[way]["clean_de"] = files["clean"]["de"]
    return files


@pytest.mark.parametrize("line", COMMANDS)
def test_however_the_files_were_saved_the_result_is_the_same(command, saved, tmp_path, line):
    results = []
    for way, files in saved.items():
        result = command("", *(word.format(**files, out=tmp_path / way) for word in line.split()))
        assert result.status == 0, result.stderr
        printed = result.stdout.replace(json.dumps(str(files["en"].parent))[1:-1], "")
        results.append(printed or (tmp_path / way / "model.safetensors").read_bytes())
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("line", COMMANDS)
def test_another_encoding_is_met_with_the_flag_to_use(command, saved, tmp_path, line):
    files = {key: tmp_path / path.name for key, path in saved["clean"].items()} | {
        "vec": saved["clean"]["vec"]
    }
    for key, path in files.items():
        if key != "vec":
            path.write_bytes(saved["clean"][key].read_text().encode("utf-16"))
    result = command("", *(word.format(**files, out=tmp_path / "out") for word in line.split()))
    assert result.status == 2 and "line 1: not valid utf-8" in result.stderr and "--encoding" in result.stderr


ODD = "ﬁne\ufe30 \u0149 u\u0308 ½"


def test_offsets_count_the_characters_that_normalisation_rewrites(old):
    text = f"{ODD} the old dog sees a cat."
    [found] = seqkit.Tagger.load(old / "tagger").tag([text])
    assert any(entity.start > len(ODD) for entity in found)
    assert all(text[entity.start : entity.end] == entity.text for entity in found)


def test_bleu_compares_with_references_that_normalisation_would_rewrite(command, tmp_path):
    [output] = command("translate --model translator", stdin="The old dog sees a cat.").stdout.splitlines()
    reference = f"{output.replace('e', 'ｅ', 1)} {ODD}"
    (tmp_path / "test.tsv").write_text(f"source\ttarget\nThe old dog sees a cat.\t{reference}\n")
    result = json.loads(command("evaluate --model translator --json --test", tmp_path / "test.tsv").stdout)
    assert result["bleu"] == pytest.approx(sacrebleu.corpus_bleu([output], [[reference]]).score, abs=0.01)
    assert result["chrf"] == pytest.approx(sacrebleu.corpus_chrf([output], [[reference]]).score, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "train", "label", "figure"),
    [
        ("tagger", "entities.jsonl", [[0, 5, "NOVEL"]], "f1"),
        ("classifier", "classes.csv", "NOVEL", "accuracy"),
    ],
)
def test_a_label_seen_only_in_validation_is_named_or_missed(command, tmp_path, kind, train, label, figure):
    (valid := tmp_path / "valid.jsonl").write_text(json.dumps({"text": "Zorro sees it.", "label": label}))
    result = command(
        f"train {kind} --train {train} --valid {valid} --base mlm --steps 1 --out {tmp_path / 'm'}"
    )
    if result.status:
        assert result.status == 2 and "NOVEL" in result.stderr
    else:
        last = json.loads((tmp_path / "m/run/metrics.jsonl").read_text().splitlines()[-1])
        assert last[f"valid/{figure}"] == 0


def test_a_long_gold_sentence_is_scored_whole_and_the_report_names_its_mode(command, tmp_path):
    (test := tmp_path / "test.conll").write_text("the O\nold B-ACTOR\ndog I-ACTOR\nsees O\n" * 1300)
    line = f"evaluate --model tagger --test {test}"
    result = json.loads(command(line, "--json").stdout)
    assert result["gold"] == 1300 and result["found"] > 1000
    assert "conlleval" in command(line).stdout


def test_validation_masks_do_not_depend_on_the_seed(command, tmp_path):
    losses = set()
    for seed in "12":
        line = f"train mlm --train train.en --valid lines.txt --base mlm --steps 0 --seed {seed}"
        assert command(line, "--out", tmp_path / seed).status == 0
        losses.add(json.loads((tmp_path / seed / "run/metrics.jsonl").read_text())["valid/loss"])
    assert len(losses) == 1


def test_examples_over_the_token_budget_are_trained_on_one_by_one(command, tmp_path):
    line = "train translator --train {0} {0} --base translator --epochs 1 --batch-tokens 16"
    (text := tmp_path / "text").write_text(f"{'The old dog sees a cat and ' * 3}waits.\n" * 3)
    assert "Trained for 3 steps, 1.0 epochs" in command(line.format(text), "--out", tmp_path / "out").stderr
