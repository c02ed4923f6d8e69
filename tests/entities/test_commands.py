"""`tag` and `evaluate`, on a tagger that has learnt a few names."""

import csv
import json
import random
import re
import shutil
import sys

import pytest

import seqkit
from seqkit.text.table_output import write_table

NAMES = {"Ann Lee": "PER", "Bo": "PER", "Oslo": "LOC", "New York": "LOC"}
# The gold labels disagree with training on purpose: once for each kind of mistake, and one is right.
TEST = [
    {"text": "we saw Oslo today", "label": [[7, 11, "LOC"]]},
    {"text": "we saw Ann Lee today", "label": [[7, 10, "PER"]]},
    {"text": "we saw Bo today", "label": [[7, 9, "DOG"]]},
    {"text": "we saw New York today", "label": [[16, 21, "LOC"]]},
]


def save(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, rng, records = tmp_path_factory.mktemp("project"), random.Random(1), []
    for _ in range(200):
        before, name = rng.choice(["", "we saw ", "today ", "and "]), rng.choice(list(NAMES))
        text = before + name + rng.choice(["", " today", " and we"])
        records.append({"text": text, "label": [[len(before), len(before + name), NAMES[name]]]})
    save(folder / "test.jsonl", TEST)
    options = {"steps": 60, "batch_tokens": 64, "threads": 1, "wandb": "names", "wandb_name": "first"}
    train = save(folder / "train.jsonl", records)
    seqkit.train(seqkit.settings.Tagger(train=[train], out=folder / "model", **options))
    return folder


@pytest.fixture
def moved(project, tmp_path):
    return shutil.copytree(project, tmp_path / "moved", symlinks=True)


@pytest.fixture
def evaluate(run_cli):
    def run(folder, *flags):
        return run_cli("evaluate", "--model", folder / "model", "--test", folder / "test.jsonl", *flags)

    return run


def test_tag_gives_one_record_for_each_line_with_exact_offsets(project, run_cli):
    lines = ["we saw  Ann Lee today", "", "and Oslo and Oslo"]
    done = run_cli("tag", "--model", project / "model", stdin="\r\n".join(lines))
    records = list(map(json.loads, done.stdout.splitlines()))
    assert [record["text"] for record in records] == lines
    assert [[list(entity.values())[:4] for entity in record["entities"]] for record in records] == [
        [["Ann Lee", "PER", 8, 15]],
        [],
        [["Oslo", "LOC", 4, 8], ["Oslo", "LOC", 13, 17]],
    ]
    first = records[0]["entities"][0]
    assert list(first) == ["text", "label", "start", "end", "score"] and 0.5 < first["score"] <= 1


def test_tag_keeps_the_other_fields_of_a_table(project, run_cli, tmp_path):
    (table := tmp_path / "in.csv").write_text('id,note\nNA,"today\nwe saw Oslo"\n')
    done = run_cli("tag", "--model", project / "model", "--input", table, "--text-column", "note")
    record = json.loads(done.stdout)
    [entity] = record["entities"]
    assert record["id"] == "NA" and record["note"][entity["start"] : entity["end"]] == "Oslo"


def test_a_terminal_gets_our_colours_and_none_of_the_text_s_escapes(project, run_cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    line = "we saw Oslo today\x1b\x07\x9b"
    shown = run_cli("tag", "--model", project / "model", stdin=line).stdout
    assert "\x1b[1;36m[Oslo]" in shown
    assert re.sub(r"\x1b\[[\d;]+m", "", shown) == "we saw [Oslo]LOC today\\x1b\\x07\\x9b\n"
    written = run_cli("tag", "--model", project / "model", "--json", stdin=line).stdout
    assert json.loads(written)["text"] == line and written.strip().isprintable()


def test_evaluate_breaks_down_its_mistakes(project, evaluate, tmp_path):
    result = json.loads(evaluate(project, "--json", "--errors", tmp_path / "errors.csv").stdout)
    assert [result[name] for name in ("f1", "precision", "recall", "mode")] == [25, 25, 25, "conlleval"]
    assert result["errors"] == {"boundary": 1, "type": 1, "missed": 1, "spurious": 1}
    assert result["per_type"]["LOC"]["f1"] == 50 and result["unknown_labels"] == {"DOG": 1}
    assert (result["seen"]["gold"], result["seen"]["correct"], result["unseen"]["gold"]) == (2, 1, 2)
    rows = list(csv.DictReader((tmp_path / "errors.csv").read_text().splitlines()))
    assert [(row["kind"], row["gold"], row["found"], row["place"][-1]) for row in rows] == [
        ("boundary", "Ann", "Ann Lee", "2"),
        ("type", "Bo", "Bo", "3"),
        ("spurious", "", "New York", "4"),
        ("missed", "today", "", "4"),
    ]
    assert "strict mode" in evaluate(project, "--strict").stdout


def test_seen_entities_need_the_unchanged_training_files(project, moved, evaluate):
    assert "(unseen)" in evaluate(moved).stdout
    save(moved / "train.jsonl", TEST)
    assert "with --train" in evaluate(moved).stdout
    assert "(unseen)" in evaluate(moved, "--train", project / "train.jsonl").stdout


def test_wandb_adds_to_the_training_run(moved, evaluate, read_wandb):
    assert "project 'names'" in evaluate(moved, "--wandb", "other").stderr
    assert evaluate(moved, "--wandb").status == 0
    log = read_wandb(moved / "model")
    assert len(log.runs) > 1 and len({(run.run_id, run.project, run.display_name) for run in log.runs}) == 1
    [scores] = [row for row in log.history if "test/f1" in row]
    assert (scores["step"], scores["test/f1"], scores["test/per_type/LOC/f1"]) == (60, 25, 50)
    assert len(log.tables["test/mistakes"]["data"]) == 4
    assert (log.config["kind"], log.config["steps"]) == ("tagger", 60)


def test_wandb_without_a_run_says_what_to_give(moved, evaluate):
    (moved / "model" / "run" / "wandb-run.json").unlink()
    assert "--wandb PROJECT" in evaluate(moved, "--wandb").stderr
    shutil.rmtree(moved / "model" / "run")
    assert "--out folder" in evaluate(moved, "--wandb", "names").stderr


def test_a_table_of_mistakes_holds_no_formula(tmp_path):
    cells = ["=1+1", "@bob", "a\tb\nc", "\x1b[0m", -1]
    for name in ("a.tsv", "a.jsonl"):
        write_table(tmp_path / name, "abcde", [cells])
    with (tmp_path / "a.tsv").open() as file:
        assert list(csv.reader(file, delimiter="\t"))[1] == ["'=1+1", "'@bob", "a\tb\nc", "\\x1b[0m", "-1"]
    assert list(json.loads((tmp_path / "a.jsonl").read_text()).values()) == cells


def test_evaluate_shows_the_weights_of_elmo_s_layers(project, shared, evaluate, tmp_path):
    test = shutil.copy(project / "test.jsonl", tmp_path)
    base = shared / "formats" / "elmo" / "lm_weights.hdf5"
    seqkit.train(
        seqkit.settings.Tagger(train=[test], valid=[test], base=[base], out=tmp_path / "model", steps=0)
    )
    assert "Layer weights, lowest first: 0.333 0.333 0.333" in evaluate(tmp_path).stdout
