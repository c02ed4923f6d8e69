"""What the benchmarks share: running a contender in a process of its own, and printing rows."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Measured(NamedTuple):
    seconds: float
    peak_gb: float
    stdout: str
    cpu_seconds: float


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    default = Path(__file__).resolve().parents[3] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=default, help="folder of the public data sets")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    return parser


def measure(*command):
    """Wall time from process start to exit, and peak resident memory."""
    start = time.perf_counter()
    with subprocess.Popen(
        [str(part) for part in command], stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        stdout = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    return Measured(
        time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, stdout, usage.ru_utime + usage.ru_stime
    )


def seqkit(*words):
    return measure(sys.executable, "-m", "seqkit", *words)


def call(function, **options):
    """Run a benchmark's function in a fresh process. Returns its result and the measurement."""
    script = Path(function.__code__.co_filename).resolve()
    program = (
        f"import json, sys; sys.path.insert(0, {str(script.parent)!r}); import {script.stem} as script;"
        f"print(json.dumps(script.{function.__name__}(**json.loads(sys.argv[1]))))"
    )
    measured = measure(sys.executable, "-c", program, json.dumps(options, default=str))
    return json.loads(measured.stdout.splitlines()[-1]), measured


def row(*cells):
    """A Markdown table row, printed at once because the next may take minutes."""
    print("|", " | ".join(f"{c:,.2f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def header(*names):
    row(*names)
    row(*["---"] * len(names))
