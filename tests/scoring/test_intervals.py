import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from spansweep.corpus.document import Document, Entity
from spansweep.scoring.intervals import paired_gap, score_intervals
from spansweep.scoring.measure import ENTITIES
from spansweep.scoring.scores import score

SPANS = st.lists(st.builds(Entity, st.integers(0, 2), st.just(3), st.sampled_from("AB")), max_size=3)
DOCUMENT = SPANS.map(lambda entities: Document("abc", tuple(entities)))


def counts(random, wanted, recall):
    right = random.binomial(wanted, recall)
    return np.column_stack([right, right + random.poisson(0.3, len(wanted)), wanted])


@settings(max_examples=50)
@given(st.lists(st.tuples(DOCUMENT, DOCUMENT), min_size=1, max_size=6))
def test_intervals_are_around_the_scores(pairs):
    gold, predicted = zip(*pairs, strict=True)
    for name, interval in score_intervals(ENTITIES.count_matches(gold, predicted)).items():
        assert 0 <= interval.low <= interval.value <= interval.high <= 1
        assert interval.value == getattr(score(gold, predicted), name)


def test_the_paired_interval_is_scipys():
    random = np.random.default_rng(1)
    wanted = random.poisson(2, 300)
    first, second = counts(random, wanted, 0.8), counts(random, wanted, 0.6)

    def lead(texts):
        a, b = (2 * each[texts, 0].sum() / each[texts, 1:].sum() for each in (first, second))
        return a - b

    theirs = stats.bootstrap([np.arange(300)], lead, n_resamples=3000, method="percentile", random_state=0)
    gap = paired_gap(first, second)
    assert (gap.low, gap.high) == pytest.approx(theirs.confidence_interval, abs=0.004)
    assert gap.detectable == pytest.approx(2.8 * theirs.standard_error, rel=0.08)
    assert [gap.verdict, paired_gap(second, first).verdict] == ["better", "worse"]
    assert paired_gap(first, first).verdict == "undecided"


def test_equal_models_are_seldom_told_apart():
    random = np.random.default_rng(2)
    samples = (random.poisson(1, 100) for _ in range(100))
    verdicts = [paired_gap(counts(random, each, 0.7), counts(random, each, 0.7)).verdict for each in samples]
    assert verdicts.count("undecided") >= 88
