import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from seqkit.metrics.classification import score_classes


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("bcde")), min_size=2, max_size=30))
@pytest.mark.filterwarnings("ignore:A single label")
def test_scores_equal_scikit_learns(pairs):
    gold, found = map(list, zip(*pairs, strict=True))
    score = score_classes(gold, found)
    precision, recall, f1, support = metrics.precision_recall_fscore_support(gold, found, zero_division=0)
    assert score.accuracy == pytest.approx(100 * metrics.accuracy_score(gold, found))
    assert score.macro_f1 == pytest.approx(100 * f1.mean())
    assert score.confusion == metrics.confusion_matrix(gold, found).tolist()
    expected = zip(100 * precision, 100 * recall, 100 * f1, support, strict=True)
    assert [tuple(row) for row in score.per_class.values()] == [pytest.approx(row) for row in expected]


def test_a_label_that_the_model_lacks_is_a_named_miss():
    score = score_classes(["a", "new", "new", "b"], ["a", "a", "b", "b"], known=["a", "b"])
    assert (score.accuracy, score.unknown) == (50, {"new": 2})
    assert "no such label: 'new' (2)" in str(score)


def test_few_classes_get_a_matrix_and_many_their_confusions():
    assert str(score_classes("aab", "abb")).splitlines()[-2].endswith("| 1  1")
    labels = [f"class_{number:02}" for number in range(77)]
    lines = str(score_classes([*labels, "class_00"], [*labels, "class_50"])).splitlines()
    assert lines[3].endswith("| class_50 1")
    assert len(lines) == 80 and max(map(len, lines)) < 80
