import json
import subprocess
import sys

import pytest

from seqkit import InputError
from seqkit.folder.claim import claim
from seqkit.folder.model import write_config

IDENTITY = {"seed": 1, "columns": ("en", "de"), "data": "abc"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fail_in(out, *files):
    with pytest.raises(KeyboardInterrupt), claim(out, "translator", IDENTITY):
        for name in files:
            (out / name).write_text("saved")
        raise KeyboardInterrupt


def test_the_same_identity_resumes(tmp_path):
    fail_in(tmp_path, "run/checkpoint.pt", "run/.partial-1234-checkpoint.pt")
    with claim(tmp_path, "translator", IDENTITY) as run:
        assert (run / "checkpoint.pt").read_text() == "saved"
        assert json.loads((run / "settings.json").read_text())["data"] == "abc"
        assert not list(run.glob(".partial*"))


@pytest.mark.parametrize("kept", ["run/checkpoint.pt", "config.json"])
@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("translator", {"seed": 2, "data": "xyz"}, ": seed was 1, now 2; data was abc, now xyz.\n"),
        ("translator", {"base": "t5"}, ": base was not set, now t5.\n"),
        ("tagger", {"seed": 2}, ": kind was translator, now tagger.\n"),
    ],
)
def test_another_identity_is_refused_and_harms_nothing(tmp_path, kept, kind, changes, message):
    fail_in(tmp_path, kept)
    before = contents(tmp_path)
    with pytest.raises(InputError) as error, claim(tmp_path, kind, IDENTITY | changes):
        pass
    assert message in str(error.value)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "name", ["thesis.txt", "config.json", "run", "run/settings.json", "run/checkpoint.pt"]
)
def test_a_folder_of_other_files_is_left_alone(tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("{}")
    with pytest.raises(InputError, match="new or empty --out"), claim(tmp_path, "translator", IDENTITY):
        pass
    assert contents(tmp_path) == {path: b"{}"}


@pytest.mark.parametrize(("name", "message"), [("file", "is a file"), ("file/model", "Cannot write")])
def test_a_file_in_the_way(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message), claim(tmp_path / name, "translator", IDENTITY):
        pass


@pytest.mark.parametrize("name", [".", "runs/model"])
def test_an_early_failure_leaves_nothing(tmp_path, name):
    fail_in(tmp_path / name, "tokenizer.model", "run/metrics.jsonl")
    assert list(tmp_path.iterdir()) == []


def test_a_live_run_locks_the_folder_and_a_killed_one_frees_it(tmp_path):
    code = (
        "import sys; from seqkit.folder.claim import claim\n"
        "with claim(sys.argv[1], 'tagger', {}) as run:\n"
        "    (run / 'metrics.jsonl').touch(); print(flush=True); input()"
    )
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=pipe, stdout=pipe) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="Another run"), claim(tmp_path, "tagger", {}):
            pass
        assert (tmp_path / "run" / "metrics.jsonl").exists()
        other.kill()
    (tmp_path / "notes.txt").write_text("mine")
    with claim(tmp_path, "translator", IDENTITY) as run:
        assert not (run / "metrics.jsonl").exists()
        write_config(tmp_path, "translator", {})
    assert (tmp_path / "notes.txt").read_text() == "mine"
