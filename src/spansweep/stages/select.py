"""A sweep to its winner: the best on validation, calibrated there, then scored once on test."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..config.stored import config_of, store_config
from ..corpus.document import Document
from ..corpus.splits import AUXILIARY, unseen
from ..encoders.loading import silence_transformers
from ..errors import InputError, RunError
from ..scoring.calibration import Calibration
from ..scoring.intervals import score_intervals
from ..scoring.measure import Measure
from ..scoring.reliability import assess
from ..selection.base_models import inherited_texts
from ..selection.ensemble import choose_members, load_members, try_ensemble, verdict
from ..selection.ranking import Criterion, competing, rank
from ..selection.results import (
    Selection,
    read_selection,
    read_winner_calibration,
    read_winner_predictions,
    write_selection,
    write_winner_calibration,
)
from ..selection.settings import SelectSettings
from ..tracking.datasets import load_hashes, load_split, load_validation
from ..tracking.labeling import log_labelling_score
from ..tracking.records import TrialRecord
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun
from ..tracking.trials import INTERRUPTED


def select(store: Store, sweep_id: str, *, settings: SelectSettings | None = None) -> Selection:
    """`settings` replace the sweep's own for good, so that `promote` takes the same winner."""
    with store.lock("select"):
        run = SweepRun(store, sweep_id)
        if run.is_running:
            raise InputError(f"sweep {sweep_id} is still running; select when it has ended")
        config = config_of(run)
        settings, measure = settings or config.select, config.measure
        validation = load_validation(run)
        trials = competing(run.trials(), config.finalists.count > 0)
        criterion = Criterion(settings, store, validation, measure)
        ranking = rank(trials, criterion, config.space)
        if ranking is None:
            outcomes = Counter(record.outcome or "unfinished" for record in trials)
            counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) or "none started"
            raise RunError(f"sweep {run.id} has no completed trial with a checkpoint to select ({counts})")
        silence_transformers()
        winner, earlier = ranking.winner, read_selection(run)
        members, ensemble = choose_members(winner, trials, criterion) if settings.ensemble else [], None
        if len(members) > 1:
            ensemble = earlier.ensemble if earlier and earlier.settings == settings else None
            if not ensemble or ensemble.run_ids != [each.run_id for each in members]:
                ensemble = try_ensemble(
                    store, members, validation, settings, measure, config.inference_device
                )
        chosen = members if ensemble and ensemble.won else [winner]
        trained = inherited_texts(run) | load_hashes(store, run.dataset_id, "train", AUXILIARY)
        test, left_out, overlap = _test_texts(run, trained, measure)
        scored = [each.run_id for each in chosen], left_out
        if earlier and earlier.calibration and (earlier.run_ids, earlier.test_left_out) == scored:
            scores, intervals, reliability = earlier.test, earlier.test_intervals, earlier.calibration
            predictions, calibration = read_winner_predictions(run) or [], read_winner_calibration(run)
        else:
            predictor = load_members(store, chosen, config.inference_device)
            found, predictions = list(predictor.predict(test)), list(predictor.predict(validation))
            scores, intervals = (
                measure.score(test, found),
                score_intervals(measure.count_matches(test, found)),
            )
            # A model is surer and more often right on texts that it has learned.
            calibration = Calibration.fit(unseen(validation, trained), unseen(predictions, trained), measure)
            calibrated = calibration.apply(found)
            reliability = {each.of: assess(test, calibrated, each, calibration) for each in measure.outputs}
        logged = {name: winner.best[f"best_val_{name}"] for name in intervals}
        selection = Selection(
            run_id=winner.run_id,
            name=ranking.name,
            params=winner.point.values,
            seed=winner.seed,
            epoch=int(winner.best["best_epoch"]),
            validation=ensemble.validation if ensemble and ensemble.won else logged,
            test=scores,
            test_intervals=intervals,
            settings=settings,
            finalists=ranking.finalists,
            told_apart=ranking.told_apart,
            seed_noise=ranking.seed_noise,
            reason=f"{ranking.reason} {verdict(ensemble, settings)}" if settings.ensemble else ranking.reason,
            measure=measure,
            ensemble=ensemble,
            test_left_out=left_out,
            caveats=[*_incomplete(run, trials), *overlap],
            calibration=reliability,
        )
        if selection != earlier:
            write_winner_calibration(run, calibration)
            write_selection(run, selection, predictions)
            log_labelling_score(run, config.registry.name or config.task.name, intervals["f1"])
        if settings != config.select:
            store_config(run, replace(config, select=settings))
    return selection


def _test_texts(run: SweepRun, trained: set[str], measure: Measure) -> tuple[list[Document], int, list[str]]:
    """The test texts that the model has not seen, how many others there are, and what to say of them."""
    test = load_split(run.store, run.dataset_id, "test")
    untrained = unseen(test, trained)
    new = unseen(untrained, load_hashes(run.store, run.dataset_id, "validation"))
    caveats = []
    if not measure.types(new):
        learned = "validation" if measure.types(untrained) else "training"
        caveats.append(f"The test score is too high: every labelled test text is a {learned} text too.")
        new = untrained if measure.types(untrained) else test
    if left_out := len(test) - len(new):
        caveats.append(
            f"The test score counts the {len(new):,} of {len(test):,} test texts that are new to the model."
        )
    return new, left_out, caveats


def _incomplete(run: SweepRun, trials: Sequence[TrialRecord]) -> Iterator[str]:
    """A winner among a few of the planned trials must not pass for the best of the space."""
    settled = sum(record.is_settled for record in trials)
    failed = [record for record in trials if record.outcome == "failed" and record.error != INTERRUPTED]
    resume = f"To train the rest: spansweep sweep --resume {run.id}"
    if 2 * len(failed) > settled + len(failed):
        cause = Counter(record.error for record in failed).most_common(1)[0][0]
        yield (
            f"Most of the sweep failed: {len(failed)} of {settled + len(failed)} trials, most often with "
            f"{str(cause)[:300].rstrip('.')}. The winner is the best of the other {settled}. {resume}"
        )
    elif run.status != "FINISHED" or run.ending:
        planned = f" of up to {run.planned_trials}" if run.planned_trials else ""
        yield f"The sweep is unfinished: the winner is the best of {settled} trials{planned}. {resume}"
