"""Train English to German on Multi30k with default settings for a fixed time, and score test 2016."""

import json
import tempfile

from measuring import arguments, header, row, seqkit


def main():
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--out", help="keep the model in this folder")
    args = parser.parse_args()
    train, valid, test = (
        [args.data / f"translation/multi30k/{part}.{language}.gz" for language in ("en", "de")]
        for part in ("train", "val", "test_2016_flickr")
    )
    with tempfile.TemporaryDirectory() as scratch:
        model, threads = args.out or scratch, ("--threads", args.threads)
        files = "--train", *train, "--valid", *valid, "--out", model
        trained = seqkit("train", "translator", *files, "--minutes", args.minutes, *threads)
        result = json.loads(seqkit("evaluate", "--model", model, "--test", *test, "--json", *threads).stdout)
    header("seconds", "peak GB", "BLEU", "chrF", "signature")
    row(trained.seconds, trained.peak_gb, result["bleu"], result["chrf"], result["signature"])


if __name__ == "__main__":
    main()
