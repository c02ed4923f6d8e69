"""BLEU of t5-small on Multi30k test 2016 before and after fine-tuning, and its export in other tools."""

import json
from pathlib import Path

from measuring import arguments, call, header, row, seqkit

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "


def same_greedy_text(model, exported, sources, threads):
    """How many lines transformers and CTranslate2 translate just as seqkit does, and the lines in all."""
    import ctranslate2
    import torch
    import transformers

    from seqkit import Translator
    from seqkit.text.lines import read_lines

    torch.set_num_threads(threads)
    lines = sorted(read_lines(sources), key=len)
    ours = Translator.load(model, precision="fp32", threads=threads).translate(lines, beam=1, split=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(exported)
    reference = transformers.AutoModelForSeq2SeqLM.from_pretrained(exported)
    prompts, generated = [PREFIX + line for line in lines], []
    for start in range(0, len(lines), 64):
        batch = tokenizer(prompts[start : start + 64], padding=True, return_tensors="pt")
        generated += reference.generate(**batch).tolist()
    converted = ctranslate2.converters.TransformersConverter(exported).convert(f"{exported}-ct2")
    results = ctranslate2.Translator(converted, intra_threads=threads).translate_batch(
        [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(prompts).input_ids],
        beam_size=1,
        max_batch_size=64,
    )
    peers = generated, [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results]
    texts = (tokenizer.batch_decode(ids, skip_special_tokens=True) for ids in peers)
    return [sum(a.text == b for a, b in zip(ours, theirs, strict=True)) for theirs in texts], len(lines)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=6)
    parser.add_argument("--out", type=Path, required=True, help="new folder for the model and its exports")
    args = parser.parse_args()
    train, valid, test = (
        [args.data / f"translation/multi30k/{part}.{language}.gz" for language in ("en", "de")]
        for part in ("train", "val", "test_2016_flickr")
    )
    model, exported = args.out / "model", args.out / "exported"
    shared = "--langs", "en-de", "--threads", args.threads
    data = "--train", *train, "--valid", *valid, "--minutes", args.minutes
    run = seqkit("train", "translator", "--base", MODEL, *data, *shared, "--out", model)
    print(f"Fine-tuning took {run.seconds:.0f} s and {run.peak_gb:.2f} GB.\n")
    header("Model", "BLEU", "chrF")
    for name, folder in ("t5-small", MODEL), ("fine-tuned", model):
        score = json.loads(seqkit("evaluate", "--model", folder, "--test", *test, *shared, "--json").stdout)
        row(name, score["bleu"], score["chrf"])
    seqkit("export", "--model", model, "--out", exported)
    (same, lines), _ = call(
        same_greedy_text, model=model, exported=exported, sources=test[0], threads=args.threads
    )
    print(
        f"\nOf {lines:,} greedy translations, transformers repeats {same[0]:,} and CTranslate2 {same[1]:,}."
    )


if __name__ == "__main__":
    main()
