"""A sweep to its winner: the best on validation, then scored once on test."""

from collections import Counter
from dataclasses import asdict, replace

from ..encoders.loading import silence_transformers
from ..errors import InputError, RunError
from ..scoring.intervals import score_intervals
from ..selection.criterion import Criterion
from ..selection.ensemble import choose_members, load_members, try_ensemble, verdict
from ..selection.ranking import rank
from ..selection.results import Selection
from ..selection.settings import SelectSettings
from ..selection.stored import read_selection, read_winner_predictions, write_selection
from ..tracking.datasets import load_split
from ..tracking.labeling import log_labelling_score
from ..tracking.store import Store
from ..tracking.sweeps import SweepRun
from .opening import store_config
from .stored import stored_config


def select(sweep_id: str, *, settings: SelectSettings | None = None) -> Selection:
    """`settings` replace the sweep's own for good, so that `promote` takes the same winner."""
    store = Store()
    with store.lock("select"):
        run = SweepRun(store, sweep_id)
        if run.is_running:
            raise InputError(f"sweep {sweep_id} is still running; select when it has ended")
        config = stored_config(sweep_id)
        settings, measure = settings or config.select, config.measure
        validation = load_split(store, run.dataset_id, "validation")
        trials = [record for record in run.trials() if record.phase == "search" or config.finalists.count]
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
                ensemble = try_ensemble(members, validation, settings, measure)
        chosen = members if ensemble and ensemble.won else [winner]
        if earlier and earlier.run_ids == [each.run_id for each in chosen]:
            scores, intervals = earlier.test, earlier.test_intervals
            predictions = read_winner_predictions(run) or []
        else:
            test, predictor = load_split(store, run.dataset_id, "test"), load_members(chosen)
            found, predictions = list(predictor.predict(test)), list(predictor.predict(validation))
            scores, intervals = (
                measure.score(test, found),
                score_intervals(measure.count_matches(test, found)),
            )
        logged = {name: winner.best[f"best_val_{name}"] for name in intervals}
        selection = Selection(
            run_id=winner.run_id,
            name=ranking.name,
            params=asdict(winner.point),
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
        )
        if selection != earlier:
            write_selection(run, selection, predictions)
            log_labelling_score(run, config.registry.name or config.task.name, intervals["f1"])
        if settings != config.select:
            store_config(run, replace(config, select=settings))
    return selection
