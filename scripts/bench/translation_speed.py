"""Beam 4 with t5-small, English to German: seqkit, transformers and CTranslate2."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import arguments, call, header, row, seqkit

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "
BEAM, ALPHA, MOST_TOKENS = 4, 0.7, 256
SETS = {
    "multi30k": ("multi30k/test_2016_flickr.en.gz", "multi30k/test_2016_flickr.de.gz"),
    "multi30k-val": ("multi30k/val.en.gz", "multi30k/val.de.gz"),
    "wmt22": ("news/wmt22/generaltest2022.en-de.src.en", "news/wmt22/generaltest2022.en-de.ref.A.de"),
}


def timed(translate, path, one_by_one):
    """Text to text, after a warm-up that leaves loading and compiling out."""
    lines = Path(path).read_text(encoding="utf-8").split("\n")[:-1]
    translate(lines[:4])
    start = time.perf_counter()
    texts = [translate([line])[0] for line in lines] if one_by_one else translate(lines)
    return len(lines) / (time.perf_counter() - start), texts


def with_seqkit(path, one_by_one, threads, precision, **search):
    from seqkit import Translator

    translator = Translator.load(MODEL, langs="en-de", precision=precision, threads=threads)
    return timed(lambda lines: [t.text for t in translator.translate(lines, **search)], path, one_by_one)


def with_transformers(path, one_by_one, threads, dtype, batch, workers):
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    torch.set_num_threads(threads if one_by_one else max(1, threads // workers))
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL, dtype=dtype)
    options = {"num_beams": BEAM, "length_penalty": ALPHA, "early_stopping": True}

    @torch.inference_mode()
    def generate(rows):
        inputs = tokenizer.pad({"input_ids": rows}, return_tensors="pt")
        limit = min(MOST_TOKENS, 3 * inputs.input_ids.shape[1] + 16)
        return model.generate(**inputs, **options, max_new_tokens=limit).tolist()

    def translate(lines):
        ids = tokenizer([PREFIX + line for line in lines]).input_ids
        order = sorted(range(len(ids)), key=lambda i: -len(ids[i]))
        batches = [[ids[i] for i in order[start : start + batch]] for start in range(0, len(ids), batch)]
        found = dict(zip(order, (out for outs in pool.map(generate, batches) for out in outs), strict=True))
        return tokenizer.batch_decode([found[i] for i in range(len(ids))], skip_special_tokens=True)

    with ThreadPoolExecutor(1 if one_by_one else workers) as pool:
        return timed(translate, path, one_by_one)


def convert(folder):
    import ctranslate2

    ctranslate2.converters.TransformersConverter(MODEL).convert(folder)


def with_ctranslate2(path, one_by_one, threads, folder, compute_type, batch):
    import ctranslate2
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_pretrained(MODEL)
    between, within = (1, threads) if one_by_one else (threads, 1)
    model = ctranslate2.Translator(
        folder, compute_type=compute_type, inter_threads=between, intra_threads=within
    )
    options = {"beam_size": BEAM, "length_penalty": ALPHA, "max_decoding_length": MOST_TOKENS}

    def translate(lines):
        sources = [encoded.tokens for encoded in tokenizer.encode_batch([PREFIX + line for line in lines])]
        results = model.translate_batch(sources, max_batch_size=batch, **options)
        return tokenizer.decode_batch([[tokenizer.token_to_id(t) for t in r.hypotheses[0]] for r in results])

    return timed(translate, path, one_by_one)


def contenders(converted, threads):
    """The peers' batch sizes and workers are the fastest of a search on the validation set."""
    peer = {"folder": converted, "batch": 32}
    return {
        "seqkit": (with_seqkit, {"precision": "auto"}),
        "seqkit --prune 0": (with_seqkit, {"precision": "auto", "prune": 0}),
        "seqkit fp32": (with_seqkit, {"precision": "fp32"}),
        "seqkit int8": (with_seqkit, {"precision": "int8"}),
        "transformers bf16": (with_transformers, {"dtype": "bfloat16", "batch": 32, "workers": threads}),
        "transformers fp32": (with_transformers, {"dtype": "float32", "batch": 32, "workers": threads}),
        "CTranslate2 fp32": (with_ctranslate2, {"compute_type": "float32", **peer}),
        "CTranslate2 int8": (with_ctranslate2, {"compute_type": "int8", **peer}),
    }


def main():
    from seqkit.metrics.translation import score_translations
    from seqkit.text.lines import read_lines

    parser = arguments(__doc__)
    parser.add_argument("--set", choices=SETS, default="multi30k")
    parser.add_argument("--lines", type=int, help="use only the first lines")
    parser.add_argument("--one-by-one", action="store_true", help="translate one line at a time")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="run only these rows")
    args = parser.parse_args()
    sources, references = (
        list(read_lines(args.data / "translation" / f))[: args.lines] for f in SETS[args.set]
    )
    with tempfile.TemporaryDirectory() as scratch:
        path, converted = Path(scratch, "source.txt"), Path(scratch, "converted")
        path.write_text("".join(f"{line}\n" for line in sources), encoding="utf-8")
        call(convert, folder=converted)
        header(f"{args.set}, {len(sources)} lines", "lines/s", "BLEU", "peak GB")
        common = {"path": path, "one_by_one": args.one_by_one, "threads": args.threads}
        for name, (function, options) in contenders(converted, args.threads).items():
            if not args.only or name in args.only:
                (speed, texts), measured = call(function, **common, **options)
                row(name, speed, score_translations(texts, [references], chrf=False).bleu, measured.peak_gb)
        command = (
            "translate",
            "--model",
            MODEL,
            "--langs",
            "en-de",
            "--threads",
            args.threads,
            "--input",
            path,
        )
        whole = seqkit(*command, "--output", os.devnull)
        row("seqkit, whole command", len(sources) / whole.seconds, "", whole.peak_gb)
        path.write_text(sources[0], encoding="utf-8")
        print(f"\nFrom process start to exit, one line: {seqkit(*command).seconds:.2f} s")
        print(f"seqkit --help: {seqkit('--help').seconds:.2f} s")


if __name__ == "__main__":
    main()
