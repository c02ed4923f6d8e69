import sacrebleu

from seqkit.metrics.by_length import bleu_by_length
from seqkit.workflows.synthetic import sentence_pairs

SOURCES, REFERENCES = map(list, zip(*sentence_pairs(200, seed=5), strict=True))
OUTPUTS = [" ".join(text.split()[:7]) for text in REFERENCES]


def test_each_bucket_has_the_corpus_bleu_of_its_own_lines():
    buckets = bleu_by_length(SOURCES, OUTPUTS, [REFERENCES])
    assert len(buckets) > 3 and sum(bucket.sentences for bucket in buckets) == 200
    for bucket in buckets:
        lines = [
            n for n, text in enumerate(SOURCES) if bucket.shortest <= len(text.split()) <= bucket.longest
        ]
        expected = sacrebleu.corpus_bleu([OUTPUTS[n] for n in lines], [[REFERENCES[n] for n in lines]])
        assert bucket[2:] == (len(lines), min(expected.score, 100), expected.ratio)


def test_edges_are_upper_bounds_and_chinese_is_counted_in_characters():
    buckets = bleu_by_length(["a b", "a b c", "小猫在睡觉"], ["x"] * 3, [["x"] * 3], edges=[2, 4, 50])
    assert [bucket.label for bucket in buckets] == ["2", "3", "5"]
