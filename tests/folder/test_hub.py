"""The real hub client against a mock hub. It reads its address on import, so each call is a process."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from seqkit import InputError
from seqkit.folder import hub

COMMIT = "1" * 40
SMALL = ["config.json", "generation_config.json", "source.spm", "tokenizer_config.json", "vocab.json"]
CLUTTER = ["README.md", "modeling.py", "tf_model.h5", "onnx/model.onnx", "onnx/spiece.model"]
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
INDEX = "model.safetensors.index.json"
REPOSITORIES = {
    "both": ["model.safetensors", "pytorch_model.bin"],
    "sharded": [INDEX, *SHARDS, "pytorch_model.bin"],
    "pickled": ["pytorch_model.bin"],
    "weightless": [],
}


def answer(path):
    parts = path.partition("?")[0].removeprefix("/api/models").strip("/").split("/")
    if parts[0] != "team" or parts[1] not in REPOSITORIES:
        return 404, {"X-Error-Code": "RepoNotFound"}, b""
    files = {name: name.encode() for name in SMALL + CLUTTER + REPOSITORIES[parts[1]]}
    if INDEX in files:
        files[INDEX] = json.dumps({"weight_map": dict(enumerate(SHARDS))}).encode()
    digests = {name: hashlib.sha1(body).hexdigest() for name, body in files.items()}
    if "resolve" in parts:
        return 200, {"X-Repo-Commit": COMMIT, "ETag": digests[parts[-1]]}, files[parts[-1]]
    if "tree" in parts:
        content = [{"type": "file", "path": n, "size": len(files[n]), "oid": digests[n]} for n in files]
    else:
        content = {"id": f"team/{parts[1]}", "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}
    return 200, {}, json.dumps(content).encode()


@pytest.fixture
def server(serve):
    return serve(answer)


@pytest.fixture
def locate(server, tmp_path):
    code = (
        "import sys; from seqkit import InputError; from seqkit.folder.hub import locate\n"
        "try: print(locate(sys.argv[1]), end='')\n"
        "except InputError as error: print(error, end='')"
    )
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "HF_ENDPOINT": server.url}
    environment |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
    return lambda name: subprocess.check_output(
        [sys.executable, "-c", code, name], env=environment, text=True
    )


@pytest.mark.parametrize(
    ("name", "weights"),
    [("both", ["model.safetensors"]), ("sharded", [INDEX, *SHARDS]), ("pickled", ["pytorch_model.bin"])],
)
def test_one_weight_format_is_downloaded_once(locate, server, name, weights):
    folder = Path(locate(f"team/{name}"))
    assert sorted(path.name for path in folder.iterdir()) == sorted(SMALL + weights)
    server.requests.clear()
    assert locate(f"team/{name}") == str(folder)
    assert server.requests == []


@pytest.mark.parametrize("lost", [SHARDS[1:], ["source.spm", "vocab.json"]])
def test_a_partly_cached_model_is_completed(locate, lost):
    folder = Path(locate("team/sharded"))
    for name in lost:
        (folder / name).unlink()
    locate("team/sharded")
    assert all((folder / name).exists() for name in lost)


def test_each_failure_has_its_own_message(locate, server):
    assert "neither a folder nor a model" in locate("team/absent")
    assert "lacks config.json, or weights" in locate("team/weightless")
    server.close()
    message = locate("team/both")
    assert "Check the network" in message
    assert message.count("\n") == 1


@pytest.mark.parametrize(
    "model",
    [
        "./absent",
        "../absent",
        "/absent",
        "~/absent",
        "a/b/c",
        "runs/absent",
        "a/",
        "a b",
        "a--b",
        Path("a/b"),
    ],
)
def test_a_plain_path_never_goes_to_the_hub(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "_download", pytest.fail)
    (tmp_path / "runs").mkdir()
    with pytest.raises(InputError, match="There is no model folder"):
        hub.locate(model)


def test_a_folder_is_itself_and_a_file_is_refused(tmp_path):
    assert hub.locate(str(tmp_path)) == tmp_path
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(InputError, match="is a file"):
        hub.locate(tmp_path / "model.safetensors")
