from seqkit.metrics.significance import significant


def test_holms_method_stops_at_the_first_test_that_fails():
    assert significant([0.04, 0.001, 0.016, 0.03], lines=100) == [False, True, True, False]
    assert significant([0.04, 0.02], lines=100) == [True, True]


def test_nothing_is_significant_on_a_few_lines():
    assert significant([0.001], lines=29) == [False]
