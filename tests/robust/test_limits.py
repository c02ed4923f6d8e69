"""Files that claim or hold too much, and model folders that are damaged."""

import copy
import gzip
import json
import os
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from seqkit import InputError, Vectors

NAMES = sorted(path.stem for path in Path(__file__).with_name("format-1").glob("*.json"))
# Runs in the child: this much more memory and processor time, and no more.
CAP = """
import torch; torch.set_num_threads(1)
os.environ["RAYON_NUM_THREADS"] = "1"  # Each thread reserves addresses, which count too.
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
"""
# Tries each command line, prints what came of it and leaves.
EACH = """
import io, json, contextlib
results = []
for line in {lines!r}:
    with contextlib.redirect_stderr(io.StringIO()) as stderr:
        try:
            status = main([*line.split(), "--output", os.devnull])
        except Exception as error:
            status = repr(error)
    results.append([status, stderr.getvalue()])
sys.exit(print(json.dumps(results), file=sys.stderr))
"""
capped = pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="the cap needs Linux")


def use(old, name):
    return next(iter(json.loads((old / f"{name}.json").read_bytes())["predictions"]))


@capped
@pytest.mark.parametrize(
    ("line", "start", "filler", "message"),
    [
        ("embed --model glove --input {}", b"ok\n", b"a", "line 2: longer than the limit of 10,000,000"),
        ("train gpt --train {} --out {}.out", b"", b"a", "line 1: longer than the limit of 134,217,728"),
        ("train glove --train {} --out {}.out", b"", b"a", "line 1: over 134,217,728 characters"),
        (
            "embed --model glove --text-column text --input {}",
            b'text,n\n"',
            b"a" * 63 + b"\n",
            "line 2: a quoted",
        ),
        ("vectors similar a --model {}", b"2 2\na 1 2\n", b"b", "line 3: longer than the limit"),
        ("vectors similar a --model {}", b"2 2\na \0\0\0\0\0\0\0\0", b"b", "row 2: longer than the limit"),
        ("vectors similar a --model {}", b"2 2\n", b"a 1.0 2\n", "more than the 2 rows"),
        ("vectors similar a --model {}", b"2 4000000000\na ", b"\0", "The limits are"),
        ("vectors similar a --model {}", b"99999999999999 2\n", b"a 1.0 2\n", "The limits are"),
        ("vectors similar a --model {}", b"a ", b"1", "holds no word vectors|longer than the limit"),
        ("translate --model translator --beam 1025 --input {}", b"", b"a\n", "--beam must be .* 1 to 1,024"),
    ],
)
def test_too_much_is_refused_quickly_and_in_little_memory(in_child, tmp_path, line, start, filler, message):
    path = tmp_path / "huge.gz"  # 2 GB, once unpacked.
    path.write_bytes(gzip.compress(start) + gzip.compress(filler * (2**20 // len(filler))) * 2048)
    status, stderr = in_child(line.replace("{}", str(path)), prelude=CAP)
    assert status == 2 and re.search(message, stderr), stderr


@pytest.mark.parametrize("tokenizer", ["words", "pieces"])
def test_a_corpus_of_one_line_over_the_limit_is_trained_on(command, old, tmp_path, monkeypatch, tokenizer):
    for module in "text.lines", "vectors.corpus":
        monkeypatch.setattr(f"seqkit.{module}.LONGEST_LINE", 1000)
    monkeypatch.setattr("seqkit.text.lines._CHUNK_BYTES", 256)
    (text := tmp_path / "line").write_text((old / "train.en").read_text().replace("\n", " ") + "zebra " * 50)
    line = f"train word2vec --train {text} --tokenizer {tokenizer} --dim 8 --epochs 1 --subsample 0"
    assert command(line, "--threads", 1, "--out", tmp_path / "out").status == 0
    assert any(word.endswith("zebra") for word in Vectors.load(tmp_path / "out").words)


def changed_configs(config):
    """Each entry in turn is missing, huge, negative or of another type."""

    def places(node, path):
        for key, value in list(node.items() if isinstance(node, dict) else enumerate(node))[
            : None if isinstance(node, dict) else 1
        ]:
            yield (*path, key), value
            if isinstance(value, dict | list):
                yield from places(value, (*path, key))

    for path, value in places(config, ()):
        for new in ["missing", *([10**12, -1, "many"] if type(value) is int else [[[]]])]:
            node = changed = copy.deepcopy(config)
            for key in path[:-1]:
                node = node[key]
            if new == "missing":
                del node[path[-1]]
            else:
                node[path[-1]] = new
            yield f"{path} {new}", changed


@capped
@pytest.mark.parametrize("name", [name for name in NAMES if name != "translator-on-bases"])
def test_no_config_ends_in_a_traceback_or_takes_all_memory(in_child, old, tmp_path, name):
    lines = {}
    for number, (change, config) in enumerate(
        changed_configs(json.loads((old / name / "config.json").read_text()))
    ):
        folder = shutil.copytree(old / name, tmp_path / str(number), ignore=shutil.ignore_patterns("run"))
        (folder / "config.json").write_text(json.dumps(config))
        lines[change] = f"{use(old, name)} --model {folder}" + " --beam 1 --max-length 2" * (
            name == "translator"
        )
    status, stderr = in_child("", prelude=CAP + EACH.format(lines=list(lines.values())))
    assert status == 0, stderr
    results = dict(zip(lines, json.loads(stderr.splitlines()[-1]), strict=True))
    assert not {change: r for change, r in results.items() if r[0] not in (0, 2) or "Out of memory" in r[1]}


@pytest.mark.parametrize("name", NAMES)
def test_each_file_of_a_model_is_named_when_cut_short_or_missing(command, old, tmp_path, name):
    folder = shutil.copytree(old / name, tmp_path / name, ignore=shutil.ignore_patterns("run"))
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2])
        cut = command(use(old, name), "--model", folder)
        path.unlink()
        missing = command(use(old, name), "--model", folder)
        path.write_bytes(content)
        assert cut.status == missing.status == 2 and path.name in cut.stderr, (path, cut, missing)


@pytest.mark.parametrize("name", NAMES)
def test_a_newer_format_and_a_link_out_of_the_folder_are_refused(command, old, tmp_path, name):
    folder = shutil.copytree(old / name, tmp_path / name)
    (tmp_path / "latest").symlink_to(folder)
    line = f"{use(old, name)} --model {tmp_path / 'latest'}"
    weights = (folder / "model.safetensors").rename(folder / "inside")
    (folder / "model.safetensors").symlink_to("inside")
    assert command(line).status == 0
    weights.rename(tmp_path / "outside")
    weights.symlink_to(tmp_path / "outside")
    assert "leads out of the model's folder" in command(line).stderr
    (tmp_path / "outside").replace(weights)
    (folder / "config.json").write_text(json.dumps({"format_version": 2, "kind": "unheard of"}))
    assert "has format 2; this seqkit reads up to 1. Upgrade seqkit." in command(line).stderr


@pytest.mark.parametrize("name", ["tagger", "translator-on-bases"])
def test_folders_that_tools_make_of_links(command, old, tmp_path, name):
    def linked(model, store):
        stored = shutil.copytree(old / name, tmp_path / store)
        return shutil.copytree(stored, tmp_path / model, copy_function=os.symlink)

    line = f"{use(old, name)} --model"
    assert command(line, linked("models--a--b/snapshots/0f", "models--a--b/blobs")).status == 0
    assert "cp -rL" in command(line, linked("model", ".git/annex/objects")).stderr
    volume = shutil.copytree(old / name, tmp_path / "kubernetes/..2027").parent
    (volume / "..data").symlink_to("..2027")
    for path in (old / name).iterdir():
        (volume / path.name).symlink_to(f"..data/{path.name}")
    assert command(line, volume).status == 0


def test_only_links_that_loading_could_follow_are_refused(command, old, tmp_path):
    folder = shutil.copytree(old / "tagger", tmp_path / "tagger")
    line = f"{use(old, 'tagger')} --model {folder}"
    (folder / "started-from").symlink_to(old / "mlm")
    assert command(line).status == 0
    (folder / "base-1").rename(tmp_path / "outside")
    (folder / "base-1").symlink_to(tmp_path / "outside")
    assert "leads out of the model's folder" in command(line).stderr


@pytest.mark.parametrize(
    ("shards", "message"), [({"a": "part"}, "part is a link"), ({"a": 1}, "damaged"), ([], "damaged")]
)
def test_an_index_of_shards_leads_nowhere_else(command, old, tmp_path, shards, message):
    folder = shutil.copytree(old / "gpt", tmp_path / "gpt")
    (folder / "part").symlink_to((folder / "model.safetensors").rename(tmp_path / "outside"))
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert message in command(use(old, "gpt"), "--model", folder).stderr


def test_an_allennlp_folder_may_not_link_elsewhere_either(command, old, tmp_path):
    (tmp_path / "weights.hdf5").touch()
    (tmp_path / "options.json").symlink_to(old / "elmo/config.json")
    assert "leads out of the model's folder" in command("embed --model", tmp_path).stderr


@pytest.mark.parametrize("ending", ["txt", "bin"])
def test_a_mangled_vector_file_loads_or_is_refused(old, tmp_path, ending):
    path, rng = tmp_path / f"vectors.{ending}", random.Random(0)
    Vectors(["the", "Zoë", "1.5"], np.arange(6).reshape(3, 2) / 7).save(path)
    whole, loaded = path.read_bytes(), 0
    for _ in range(400):
        content, place = bytearray(whole), rng.randrange(len(whole))
        content[place : place + rng.choice([0, 1, 9, 99])] = rng.choice(
            [b"", b" ", b"\n", b"\r", b"\0", b"\xff", b"nan", b"0"]
        )
        path.write_bytes(content)
        with suppress(InputError):
            vectors = Vectors.load(path)
            assert len(vectors) and np.isfinite(vectors.matrix).all()
            loaded += 1
    assert 0 < loaded < 400
