"""The time of `seqkit analyze` beside that of `seqkit translate`, and the weight of a large report."""

import json
import shutil
import tempfile
import time
from itertools import chain, islice
from pathlib import Path

from measuring import arguments, header, row, seqkit

from seqkit.text.lines import read_lines, write_lines

QUICK = "--no-sweep", "--wide-beam", 0
MULTI30K = "multi30k/test_2016_flickr.en.gz", "multi30k/test_2016_flickr.de.gz"
WMT22 = "news/wmt22/generaltest2022.en-de.src.en", "news/wmt22/generaltest2022.en-de.ref.A.de"
NTREX = "news/ntrex/newstest2019-src.eng.txt", "news/ntrex/newstest2019-ref.deu.txt"
TEST_SETS = {"multi30k": ([MULTI30K], 1000), "wmt22": ([WMT22], 500), "page": ([WMT22, NTREX], 3000)}


def first_lines(data, name, folder):
    corpora, count = TEST_SETS[name]
    paths = [folder / f"{name}.{language}" for language in ("en", "de")]
    for path, files in zip(paths, zip(*corpora, strict=True), strict=True):
        with write_lines(path) as write:
            write(islice(chain.from_iterable(read_lines(data / "translation" / f) for f in files), count))
    return paths


def time_commands(name, model, test, out):
    """Whole commands, from process start to exit."""
    translating = seqkit("translate", *model, "--input", test[0], "--output", out.with_suffix(".txt")).seconds
    quick = seqkit("analyze", *model, "--test", *test, "--out", out, *QUICK).seconds
    full = seqkit("analyze", *model, "--test", *test, "--out", out, "--json")
    out.with_suffix(".json").write_text(full.stdout, encoding="utf-8")
    found = json.loads(full.stdout)
    verdicts = " / ".join(str(found["shares"][verdict]) for verdict in ("correct", "search", "model"))
    times = translating, quick, quick / translating, full.seconds, full.seconds / translating
    row(name, *times, full.peak_gb, found["bleu"], verdicts, "{higher} of {lines}".format(**found["wide"]))


def time_page(report):
    """From asking a running browser for the file until it has drawn the table."""
    from playwright.sync_api import sync_playwright

    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        start = time.perf_counter()
        page.goto(report.resolve().as_uri())
        page.wait_for_selector("#rows tr")
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - start


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", default="google-t5/t5-small", help="an English-German translator")
    parser.add_argument("--parts", nargs="+", choices=TEST_SETS, default=list(TEST_SETS))
    parser.add_argument("--out", type=Path, help="keep the reports in this folder")
    options = parser.parse_args()
    model = "--model", options.model, "--langs", "en-de", "--threads", options.threads
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.out or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        if names := [name for name in options.parts if name != "page"]:
            times = "translate s", "No sweep or wide beam, s", "Ratio", "Defaults, s", "Ratio"
            header("", *times, "Peak GB", "BLEU", "Correct / search / model", "Wide beam higher")
        for name in names:
            time_commands(name, model, first_lines(options.data, name, folder), folder / name)
        if "page" in options.parts:
            test, report = first_lines(options.data, "page", folder), folder / "page" / "report.html"
            seqkit("analyze", *model, "--test", *test, "--out", report.parent, *QUICK)
            print(f"3,000 lines: {report.stat().st_size / 1e6:.1f} MB, open in {time_page(report):.2f} s")


if __name__ == "__main__":
    main()
