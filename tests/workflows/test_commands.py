"""translate, evaluate, score and demo, through the command."""

import json
import socket
import subprocess
import sys

import pytest
import sacrebleu

from seqkit.text.lines import read_lines


def test_translate_gives_a_line_for_each_line(run_cli, trained):
    plain = run_cli("translate", "--model", trained, stdin="A dog sees a cat.\n\nA\u2028cat.\nThe end.\n")
    assert (plain.status, plain.stdout.count("\n"), plain.stdout.split("\n")[1]) == (0, 4, "")
    saved = run_cli(
        "translate", "--model", trained, stdin="\ufeffA dog sees a cat.\r\n\r\nA\u2028cat.\r\nThe end."
    )
    assert saved.stdout == plain.stdout


def test_n_best_comes_as_json_lines(run_cli, trained):
    result = json.loads(
        run_cli("translate", "--model", trained, "--n-best", 3, stdin="A dog sees a cat.").stdout
    )
    assert len(result["n_best"]) == 3
    assert result["n_best"][0] == {"text": result["text"], "score": result["score"]}


def test_cut_lines_are_named(run_cli, trained):
    result = run_cli("translate", "--model", trained, "--max-length", 2, stdin="\nA dog sees a cat.\n")
    assert "cut the translation of line 2." in result.stderr


def test_bad_input_leaves_the_output_as_it_was(run_cli, trained, tmp_path, monkeypatch):
    monkeypatch.setattr("seqkit.workflows.translate._BLOCK_LINES", 2)
    monkeypatch.setattr("seqkit.text.lines._CHUNK_BYTES", 8)
    (tmp_path / "in").write_bytes(b"A dog.\n" * 5 + b"\xff\n")
    (tmp_path / "out").write_text("earlier")
    result = run_cli(
        "translate", "--model", trained, "--input", tmp_path / "in", "--output", tmp_path / "out"
    )
    assert result.status == 2 and "line 6" in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"in", "out"}
    assert (tmp_path / "out").read_text() == "earlier"


def test_translate_answers_before_the_input_ends(trained):
    command = [sys.executable, "-m", "seqkit", "translate", "--model", trained]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"A dog sees a cat.\n")
        assert process.stdout.readline().strip()
    assert process.returncode == 0


def test_evaluate_and_score_equal_sacrebleu(run_cli, trained, corpus, tmp_path):
    source, reference = corpus["valid"]
    output = tmp_path / "out.de"
    evaluated = run_cli(
        "evaluate", "--model", trained, "--test", source, reference, source, "--output", output, "--json"
    )
    scored = run_cli("score", "--hypothesis", output, "--reference", reference, source, "--json")
    assert evaluated.stdout == scored.stdout
    result, texts = (
        json.loads(scored.stdout),
        (list(read_lines(output)), [list(read_lines(p)) for p in (reference, source)]),
    )
    assert result["bleu"] == pytest.approx(sacrebleu.corpus_bleu(*texts).score)
    assert result["chrf"] == pytest.approx(sacrebleu.corpus_chrf(*texts).score)
    assert result["signature"].startswith("nrefs:2|case:mixed")


def test_score_refuses_unequal_files(run_cli, corpus):
    result = run_cli("score", "--hypothesis", corpus["valid"][1], "--reference", corpus["train"][1])
    assert result.status == 2 and "has 30" in result.stderr and "has 2000" in result.stderr


def test_the_demo_runs_offline_and_again(run_cli, tmp_path, monkeypatch):
    monkeypatch.setattr("seqkit.workflows.demo._STEPS", 5)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the demo used the network"))
    first, second = (run_cli("demo", "--out", tmp_path) for _ in range(2))
    assert first.status == 0 and "Synthetic" in first.stdout and "BLEU" in first.stdout
    assert second.stdout == first.stdout
