"""Calibration and thresholds, on simulated predictions whose true probabilities are known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spansweep.corpus.document import Document, Entity, Relation
from spansweep.errors import InputError
from spansweep.scoring.calibration import FILE, Calibration, read_calibration, write_calibration
from spansweep.scoring.measure import ENTITIES, JointMeasure, PairMeasure
from spansweep.scoring.reliability import assess
from spansweep.scoring.thresholds import count_by_score, fewest_labels, find_thresholds


def overconfident(seed, count, offsets=(("easy", 0.5), ("hard", -1.0))):
    """A text has one prediction, whose logit is far too high, and by more for one type than the other."""
    random, gold, found = np.random.default_rng(seed), [], []
    for number, logit in enumerate(random.normal(4, 2, count).tolist()):
        name, offset = offsets[number % len(offsets)]
        entity = Entity(0, 4, name, round(1 / (1 + np.exp(-logit)), 4))
        right = random.random() < 1 / (1 + np.exp(-(1.2 * logit - 3.5 + offset)))
        gold.append(Document(f"text {number}", (entity,) * int(right)))
        found.append(Document(f"text {number}", (entity,)))
    return gold, found


def outcomes(name, right, wrong=0, score=0.9):
    return [(name, score, True)] * right + [(name, score, False)] * wrong


def thresholds(precision, *groups):
    return find_thresholds(count_by_score(each for group in groups for each in group), precision, "entities")


def test_scores_become_probabilities_on_other_texts():
    calibration = Calibration.fit(*overconfident(0, 2000), ENTITIES)
    gold, found = overconfident(1, 4000)
    calibrated = calibration.apply(found)
    assert calibrated == found
    assert assess(gold, found, ENTITIES).ece > 0.2
    for part in (slice(0, None, 2), slice(1, None, 2)):
        assert assess(gold[part], calibrated[part], ENTITIES).ece < 0.04


def test_the_asked_precision_holds_in_nine_runs_of_ten():
    gold, found = overconfident(100, 1500)
    reviews = []
    for seed in range(30):
        calibration = Calibration.fit(*overconfident(seed, 400), ENTITIES)
        reviews += assess(gold, calibration.apply(found), ENTITIES, calibration, [0.9]).reviews
    assert sum(each.precision is not None and each.precision >= 0.9 for each in reviews) >= 27
    assert np.mean([each.share for each in reviews]) < 0.65


def test_the_error_is_the_mean_gap_between_score_and_precision():
    found = [Document(f"text {n}", (Entity(0, 4, "A", score),)) for n, score in enumerate([1.0] * 3 + [0.25])]
    gold = [*found[:2], Document("text 2"), Document("text 3")]
    reliability = assess(gold, found, ENTITIES)
    assert reliability.ece == pytest.approx(3 / 4 * (1 / 3) + 1 / 4 * 0.25)
    assert [each.labels for each in reliability.bins] == [1, 3]


@pytest.mark.parametrize("precision", [0.5, 0.9, 0.95, 0.99])
def test_too_few_labels_promise_nothing_and_say_how_many_would(precision):
    fewest = fewest_labels(precision)
    enough, short = (thresholds(precision, outcomes("A", count)) for count in (fewest, fewest - 1))
    assert enough.warning is None and not enough.needs_review("A", 0.9)
    assert short.needs_review("A", 1.0)
    assert "too small" in short.warning and f"at least {fewest}" in short.warning


def test_a_model_that_is_not_precise_enough_is_told_from_a_small_sample():
    warning = thresholds(0.95, outcomes("A", 800, 200)).warning
    assert "too small" not in warning and "0.77" in warning


def test_a_common_type_meets_the_precision_by_itself_and_rare_ones_together():
    found = thresholds(
        0.9,
        outcomes("good", 5000),
        outcomes("poor", 400, 100),
        *(outcomes(f"rare {n}", 10) for n in range(5)),
    )
    assert [name for name in ("good", "poor", "rare 0") if found.needs_review(name, 0.9)] == ["poor"]
    assert found.needs_review("good", 0.89)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from("AB"), st.integers(0, 300), st.integers(0, 30), st.integers(0, 5))),
    st.floats(0.05, 0.99),
)
def test_what_is_accepted_had_the_precision_on_validation(rows, precision):
    labels = [each for name, right, wrong, score in rows for each in outcomes(name, right, wrong, score / 5)]
    found = thresholds(precision, labels)
    accepted = [right for name, score, right in labels if not found.needs_review(name, score)]
    assert sum(accepted) >= precision * len(accepted)
    assert (found.warning is None) == bool(accepted)


def test_copies_of_a_text_are_no_further_evidence():
    gold = [Document("Acme left", (Entity(0, 4, "ORG", 0.9),))] * 500
    assert Calibration.fit(gold, gold, ENTITIES).thresholds(0.9)["entities"].warning


def test_with_no_labels_a_score_stays_as_it_is():
    calibration = Calibration.fit([Document("a")], [Document("a")], ENTITIES)
    (found,) = calibration.apply([Document("Acme Ltd", (Entity(0, 8, "ORG", 0.7),))])
    assert found.entities[0].score == 0.7
    assert "too small" in calibration.thresholds(0.9)["entities"].warning


def test_a_relation_is_less_likely_where_its_entities_are():
    gold, found = [], []
    for number in range(400):
        sure = number % 2
        entities = (Entity(0, 1, "A", 0.99), Entity(2, 3, "A", 0.99 if sure else 0.5))
        found.append(Document(f"a b {number}", entities, (Relation(0, 1, "R", 0.9),)))
        gold.append(found[-1] if sure or number % 8 == 0 else Document(f"a b {number}", entities[:1]))
    unsure, sure = Calibration.fit(gold, found, JointMeasure()).apply(found[:2])
    assert unsure.relations[0].score < 0.4 and sure.relations[0].score > 0.9


def test_only_judged_pairs_count_and_given_entities_keep_their_score():
    entities = tuple(Entity(n, n + 1, "A", 1.0) for n in range(3))
    gold = Document("abc", entities, (Relation(1, 0, "R"),), pairs=((1, 0),))
    found = replace(gold, relations=(Relation(0, 1, "R", 0.6), Relation(0, 2, "R", 0.6)))
    measure = PairMeasure(symmetric=("R",))
    assert [(each.labels, each.precision) for each in assess([gold], [found], measure).bins] == [(1, 1.0)]
    (calibrated,) = Calibration.fit([gold], [found], measure).apply([found])
    assert {entity.score for entity in calibrated.entities} == {1.0}


def test_it_is_read_as_it_was_written(tmp_path):
    assert read_calibration(tmp_path) is None
    gold, found = overconfident(0, 600)
    written, read = write_calibration(tmp_path, gold, found, ENTITIES), read_calibration(tmp_path)
    assert [d.to_json() for d in read.apply(found)] == [d.to_json() for d in written.apply(found)]
    assert read.thresholds(0.9) == written.thresholds(0.9)
    for content, message in ((json.dumps({"format": 99}), "upgrade spansweep"), ("[", "damaged")):
        (tmp_path / FILE).write_text(content)
        with pytest.raises(InputError, match=message):
            read_calibration(tmp_path)


def test_labels_that_are_wrong_together_are_less_evidence():
    def threshold(is_wrong):
        found = [Document(f"{n:20}", tuple(Entity(i, i + 1, "A", 0.9) for i in range(20))) for n in range(30)]
        gold = [
            replace(d, entities=tuple(e for e in d.entities if not is_wrong(n, e.start)))
            for n, d in enumerate(found)
        ]
        return Calibration.fit(gold, found, ENTITIES).thresholds(0.86)["entities"]

    assert threshold(lambda _, position: position < 2).warning is None
    assert "too small" in threshold(lambda text, _: text < 3).warning


def test_common_types_that_fall_just_short_alone_share_a_threshold():
    assert thresholds(0.95, outcomes("A", 290, 10)).warning
    together = thresholds(0.95, *(outcomes(name, 290, 10) for name in "ABC"))
    assert (together.by_type, together.shared) == ({}, 0.9)
