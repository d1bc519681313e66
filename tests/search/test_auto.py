"""The automatic search and the budget, with made-up scores and on a made-up clock."""

import heapq
import math
from itertools import count
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spansweep.config.composing import Composer
from spansweep.corpus.document import Document
from spansweep.errors import InputError
from spansweep.scoring.scores import Scores
from spansweep.search import encoders
from spansweep.search.budget import Budget, Timing, parse_budget
from spansweep.search.scheduler import Scheduler
from spansweep.training.recipe import EncoderSize
from spansweep.training.results import Epoch

# A first trial has 10 epochs, and takes about 100 seconds.
TIMING = Timing(
    size=EncoderSize(layers=12, width=768),
    is_gpu=False,
    threads=1,
    fraction=1,
    tokens=9000,
    sequences=300,
    epoch_seconds={8: 10},
    validation_seconds=2,
)


def peak_at(lr):
    def score(point):
        learned = 1 - math.exp(-point.epochs * (point.fraction or 1) / 8)
        return 0.8 * learned * (point.fraction or 1) ** 0.2 / (1 + 0.1 * math.log(point.lr / lr) ** 2)

    return score


class Search:
    """Trials take `slowness` times what the budget expects, and are shortened at their deadline."""

    def __init__(self, seconds, *overrides, workers=1, score=peak_at(1e-4), slowness=1, earlier=()):  # noqa: B008
        self.now, config = 0.0, Composer().load(["budget=1h", "model=roberta", *overrides])
        timings = dict.fromkeys(config.space.values("model"), TIMING)
        budget = Budget(seconds, timings, workers=workers, clock=lambda: self.now)
        self.method = config.search.new_method(config.space, 0)
        self.method.use_budget(budget, earlier)
        self.scheduler = scheduler = Scheduler(
            method=self.method,
            log=Mock(),
            earlier=[],
            seed=0,
            finalists=lambda _: [],
            keep=None,
            budget=budget,
        )
        running, order = [], count()
        while True:
            while len(running) < workers and (asked := scheduler.next_trial()):
                record = scheduler.start(asked.point, asked.seed)
                whole = slowness * TIMING.trial(record.point)
                taken = min(whole, scheduler.deadline(record.point) + TIMING.validation_seconds - self.now)
                heapq.heappush(running, (self.now + taken, next(order), record, taken, taken / whole))
            if not running:
                break
            self.now, _, record, taken, share = heapq.heappop(running)
            epoch = Epoch(
                number=record.point.epochs,
                train_loss=1,
                val_loss=1,
                scores=Scores(precision=0, recall=0, f1=score(record.point), macro_f1=0, by_type={}),
                tokens=1,
                train_seconds=taken,
                seconds=taken,
                peak_memory_bytes=1,
                shortened_to=share if share < 1 else None,
            )
            scheduler.add_epoch(record, epoch, is_best=True)
            scheduler.end(record, saved=True)
        self.trials = list(scheduler.records.values())
        self.points = [each.point for each in self.trials]
        self.best = max(self.trials, key=lambda each: each.f1).point


@settings(max_examples=12)
@given(st.integers(20, 1000), st.integers(1, 4), st.sampled_from([0.9, 1, 2]))
def test_it_ends_within_the_budget_and_uses_most_of_it(seconds, workers, slowness):
    search = Search(seconds, workers=workers, slowness=slowness)
    assert 0.7 * seconds <= search.now <= seconds
    assert len(set(search.points)) == len(search.points) and search.scheduler.has_checkpoint


def test_a_small_budget_goes_to_one_trial_and_says_that_more_time_would_help():
    search = Search(60)
    assert len(search.trials) == 1 and search.points[0].validations <= 3
    assert "More time would probably help" in search.method.explain()[-1]


def test_it_trains_longer_while_that_gains_and_walks_far_from_where_it_began():
    search = Search(12_000, score=peak_at(2e-3))
    assert search.points[0].lr < 3e-4 and 1e-3 < search.best.lr < 4e-3
    assert search.best.epochs >= 4 * search.points[0].epochs
    said = " ".join(search.method.explain())
    assert "Training longer gained 0." in said and "With half of the training texts F1 fell" in said


def test_what_the_user_fixes_or_limits_stays_so():
    fixed = ("space.lr=2e-4..4e-4", "space.batch_size=[16,32]", "train.epochs=5", "train.mention_swap=0")
    points = Search(1200, *fixed, "space.dropout=0.1..0.3", score=peak_at(1e-2)).points
    assert len(points) > 20 and len({point.dropout for point in points}) > 5
    for point in points:
        assert 2e-4 <= point.lr <= 4e-4 and point.batch_size in (16, 32) and 0.1 <= point.dropout <= 0.3
        assert (point.epochs, point.mention_swap) == (5, 0)


def test_each_encoder_gets_a_trial_and_the_best_gets_the_rest():
    points = Search(2000, "space.model=[a,b]", score=lambda p: 0.5 + 0.2 * (p.model == "b")).points
    assert [point.model for point in points[:2]] == ["a", "b"] and {p.model for p in points[2:]} == {"b"}


def test_it_begins_with_an_earlier_sweeps_best_point():
    first = Search(12_000, score=peak_at(2e-3))
    again = Search(6000, score=peak_at(2e-3), earlier=[first.best])
    assert again.points[0].lr == first.best.lr and len(again.points) > 1


@pytest.mark.parametrize("method", ["grid", "halving", "tpe"])
def test_a_budget_caps_the_other_methods(method):
    search = Search(700, f"search={method}", workers=2)
    assert search.scheduler.is_out_of_time and 500 < search.now <= 700
    assert {(each.outcome, each.point.epochs) for each in search.trials} <= {
        ("completed", 10),
        ("pruned", 10),
    }
    assert len({point.lr for point in search.points}) > 2


def test_a_capped_grid_whose_first_trial_is_too_long_still_gives_a_model():
    (trial,) = Search(30, "search=grid").trials
    assert trial.outcome == "completed" and "shortened" in trial.engine


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("10m", 600), ("10 Min", 600), ("1.5h", 5400), ("1h 30m", 5400)]
)
def test_a_budget_is_read_as_people_type_it(text, seconds):
    assert parse_budget(text) == seconds


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["budget=600"], "write it with units"),
        (["budget=-5m"], "not a time"),
        (["budget=5s"], "too small for anything"),
        (["search=auto", "budget=null"], "needs a time"),
        (["model.name=auto"], "only search=auto picks"),
        (["search=tpe", "search.start_from=champion"], "is for search=auto"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused_with_the_configuration(overrides, message):
    with pytest.raises(InputError, match=message):
        Composer().load(overrides)


def test_a_budget_frees_only_what_neither_the_user_nor_an_experiment_has_set():
    free, named = (
        Composer().load(["budget=5m"]),
        Composer().load(["budget=5m", "model=roberta", "space=study"]),
    )
    assert free.search.method == "auto" and free.space.picks_encoder and free.space.varies("epochs")
    assert named.space.values("model") == ["FacebookAI/roberta-base"] and len(named.space.values("lr")) == 8
    demo = Composer().load(["experiment=demo", "budget=2m"])
    assert demo.budget == "2m" and demo.space.values("epochs") == [3] and not demo.space.picks_encoder
    grid = Composer().load(["budget=5m", "search=grid"])
    assert grid.space.size == 144 and grid.data.max_validation is None
    assert Composer().amend(Composer().load([]), ["budget=5m"]).to_json() == grid.to_json()


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("Floods in Queensland have delayed the steel.", encoders.ENGLISH),
        ("Das Hochwasser in Queensland verzögert den Stahl.", encoders.OTHER),
        ("Наводнение задержало поставки стали.", encoders.OTHER),
        ("昆士兰的洪水推迟了钢材交付。", encoders.CHINESE),
        ("洪水で鋼材の納入が遅れました。", encoders.OTHER),
    ],
)
def test_the_encoders_on_offer_can_read_the_texts(text, candidates):
    assert encoders.candidates_for([Document(text)]) is candidates
