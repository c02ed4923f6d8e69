"""Several processes on this machine's loopback address, against one."""

import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from seqkit import InputError, settings
from seqkit.training import processes

# The budget makes batches of one example and of several, and an odd number of them.
OPTIONS = "--steps 5 --batch-tokens 45 --precision fp32 --device cpu --threads 1"
KINDS = {
    "translator": "translator --train train.en train.de --valid {0}/7.en {0}/7.de --base translator",
    "tagger": "tagger --train entities.jsonl --valid {0}/7.jsonl --base mlm",
    "classifier": "classifier --train classes.csv --valid {0}/1.csv --base mlm",
    "elmo": "elmo --train train.en --valid {0}/1.en --base elmo",
    "mlm": "mlm --train train.en --valid {0}/7.en --base mlm",
    "nnlm": "nnlm --train train.en --valid {0}/1.en --dim 8 --hidden 15",
}
NEW_GPT = "gpt --train {0}/7.en --valid {0}/1.en --vocabulary-size 330"


@pytest.fixture
def line_for(old, tmp_path):
    for name, source, count in [
        ("7.en", "train.en", 7),
        ("7.de", "train.de", 7),
        ("1.en", "train.en", 1),
        ("7.jsonl", "entities.jsonl", 7),
        ("1.csv", "classes.csv", 2),
    ]:
        (tmp_path / name).write_text("".join((old / source).read_text().splitlines(keepends=True)[:count]))
    return lambda kind: f"train {kind.format(tmp_path)} {OPTIONS}"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def srun(in_child, port):
    """Starts a command line on each of two nodes with the variables that srun would set."""

    def task(rank, line, prelude):
        variables = {"STEP_NUM_TASKS": 2, "NTASKS": 2, "NTASKS_PER_NODE": 1, "NNODES": 2, "LOCALID": 0}
        variables |= {"PROCID": rank, "NODEID": rank, "NODELIST": "127.0.0.1"}
        names = {f"SLURM_{name}": str(value) for name, value in variables.items()}
        names |= {"MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
        # Lightning read the rank when it was imported, before this process was forked.
        rank_line = f"from lightning.pytorch.utilities import rank_zero_only; rank_zero_only.rank = {rank}"
        return in_child(line, prelude=f"os.environ.update({names!r})\n{rank_line}\n{prelude}")

    def run(first, second=None, prelude=""):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(task, [0, 1], [first, second or first], ["", prelude]))

    return run


def assert_same_run(one, two):
    logs = [[json.loads(row) for row in (out / "run/metrics.jsonl").open()] for out in (one, two)]
    assert any(name.startswith("valid/") for name in logs[0][-1])
    for first, second in zip(*logs, strict=True):
        figures = {name: value for name, value in first.items() if name != "time" and "second" not in name}
        assert {name: second[name] for name in figures} == pytest.approx(figures, rel=1e-3)
    weights = [
        np.concatenate([t.ravel() for _, t in sorted(load_file(out / "model.safetensors").items())])
        for out in (one, two)
    ]
    assert np.abs(weights[0] - weights[1]).mean() < 1e-5


@pytest.mark.parametrize("kind", KINDS)
def test_two_slurm_tasks_train_and_validate_like_one_process(srun, command, line_for, tmp_path, kind):
    line = line_for(KINDS[kind])
    (status, _), (other, notices) = srun(f"{line} --out {tmp_path / 'two'}")
    assert status == other == 0 and not re.search("^(Took|Read|Train|Holding|Greedy)", notices, re.MULTILINE)
    assert command(line, "--out", tmp_path / "one").status == 0
    assert_same_run(tmp_path / "one", tmp_path / "two")


def test_all_tasks_stop_when_one_is_told_to_and_leave_a_finished_run(srun, line_for, tmp_path):
    line = f"{line_for(KINDS['mlm'])} --out {tmp_path / 'out'}"
    terminate = """
from seqkit.training.objective import Objective
working = Objective.set_gradients
Objective.set_gradients = lambda *given: signal.raise_signal(signal.SIGTERM) or working(*given)
"""
    (status, stderr), _ = srun(line, prelude=terminate)
    assert status == 143 and "Stopped after step 1," in stderr
    assert "Resuming" in srun(line)[0][1]
    (status, stderr), (other, _) = srun(line)
    assert status == other == 0 and "already holds the finished model" in stderr
    for status, stderr in srun(line, f"{line} --seed 2"):
        assert status == 2 and "settings or --out differ" in stderr


def test_a_task_that_is_killed_ends_the_other_with_a_message(srun, line_for, tmp_path):
    kill = """
from seqkit.training.objective import Objective
Objective.set_gradients = lambda *given: signal.raise_signal(signal.SIGKILL)
"""
    (status, stderr), _ = srun(f"{line_for(KINDS['mlm'])} --out {tmp_path / 'out'}", prelude=kill)
    assert status == 2 and "Another process of this run has ended" in stderr and "Traceback" not in stderr


def test_two_torchrun_nodes_share_one_tokenizer_and_one_wandb_run(
    command, line_for, tmp_path, port, read_wandb
):
    line = line_for(NEW_GPT)
    launch = "-m torch.distributed.run --nnodes 2 --master-addr 127.0.0.1 --local-addr 127.0.0.1"
    job = f"--master-port {port} -m seqkit {line} --wandb tests --out {tmp_path / 'two'}"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    nodes = [
        subprocess.Popen([sys.executable, *f"{launch} --node-rank {rank} {job}".split()], env=environment)
        for rank in (0, 1)
    ]
    try:
        assert command(line, "--out", tmp_path / "one").status == 0
        assert [node.wait(600) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    assert_same_run(tmp_path / "one", tmp_path / "two")
    assert len(read_wandb(tmp_path / "two").runs) == 1


@pytest.mark.parametrize(
    ("device", "devices", "variables", "expected"),
    [
        ("cuda:1", 2, {}, ([1, 2], 1)),
        ("cuda", 2, {}, ([0, 1], 1)),
        ("cuda:3", 2, {}, "needs 5, and this machine has 4"),
        ("cuda", 4, {"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, ([0, 1, 2, 3], 1)),  # A script without srun.
        ("cuda", 1, {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "6", "LOCAL_WORLD_SIZE": "2"}, ([0, 1], 3)),
        ("cuda", 3, {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "6", "LOCAL_WORLD_SIZE": "2"}, "Leave it out"),
        ("cuda", 1, {"SLURM_STEP_NUM_TASKS": "2"}, "--ntasks-per-node"),
    ],
)
def test_devices_are_counted_from_the_one_named_or_by_the_launcher(
    monkeypatch, device, devices, variables, expected
):
    monkeypatch.setattr(processes, "choose_device", torch.device)
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 4)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    job = settings.GPT(train=["text"], out="out", device=device, devices=devices)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            processes.placement(job)
    else:
        assert (processes.placement(job)["devices"], processes.placement(job)["num_nodes"]) == expected
