"""A sweep as MLflow's UI shows it: its run's summary, its datasets, its saved view and its marked winner."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..search.space import Space
from ..selection.results import Selection, read_selection
from ..selection.standing import Standing
from ..tracking.datasets import dataset_inputs
from ..tracking.links import REPORT, artifact_page, link, markdown_text, model_page, run_page
from ..tracking.records import TrialRecord, ranked
from ..tracking.retry import if_possible
from ..tracking.sweeps import SweepRun
from ..tracking.views import mark_selected, save_view, trials_page


def show_sweep(run: SweepRun, space: Space, trials: Sequence[TrialRecord] = ()) -> None:
    """A sweep that is about to train has no `trials` to speak of."""
    # Two sweeps that start at once would both add their dataset to the experiment.
    with if_possible(run.id), run.store.lock("summary"):
        if not run.inputs:
            run.log_inputs(dataset_inputs(run.store, run.dataset_id))
        save_view(run, _columns(space, trials))
        mark_selected(run)
        standing, best = Standing.of(run), ranked(trials)
        lines = (f"- {line}" for line in _facts(trials, read_selection(run), standing))
        run.show(
            tags=standing.tags,
            # So that it sorts beside its best trial.
            metrics={"best_val_f1": best[0].best["best_val_f1"]} if best else {},
            summary="\n".join([_links(run), "", *lines]).strip(),
        )


def _columns(space: Space, trials: Sequence[TrialRecord]) -> list[str]:
    """The axes that vary, or that did before a resume. An unset one only follows another."""

    def differs(axis: str) -> bool:
        return not space.is_unset(axis) and len({trial.point.values.get(axis) for trial in trials}) > 1

    if found := [axis for axis in space.axes if differs(axis)]:
        return found
    return [axis for axis in space.axes if space.varies(axis)] or space.named_axes


def _links(run: SweepRun) -> str:
    pages = {"Report": artifact_page(run.experiment_id, run.id, REPORT)} if run.has_report else {}
    pages |= {"Table of trials": trials_page(run), "Charts": trials_page(run, charts=True)}
    return " · ".join(link(text, page) for text, page in pages.items())


def _facts(trials: Sequence[TrialRecord], selection: Selection | None, standing: Standing) -> Iterator[str]:
    """The UI folds all but the first three lines."""
    winner = selection.run_ids if selection else None
    if selection and not standing.version:
        yield (
            markdown_text(standing.decision.reason) if standing.decision else "The winner is not registered."
        )
    for each in standing.versions:
        whose = "The winner" if each.run_ids == winner else "An earlier winner"
        line = f"{whose} is {link(str(each), model_page(each.name, each.number))}: **{each.status}**."
        if each.champion and not each.is_champion:
            champion = link(f"version {each.champion}", model_page(each.name, each.champion))
            line += f" The champion is {champion}."
        yield line
    if selection:
        test = selection.test_intervals["f1"]
        yield (
            f"The winner's test F1 is {test.value:.4f} (95% interval {test.bounds()}). It is "
            f"{link(selection.name, run_page(selection.run_id))}, with {selection.validation['f1']:.4f} "
            "on validation."
        )
    for best in ranked(trials)[:1]:
        if not selection or (best.f1 or 0) > selection.validation["f1"]:
            yield (
                f"The best single trial is {link(best.name, run_page(best.run_id))}, "
                f"with F1 {best.f1:.4f} on validation."
            )
    if outcomes := Counter(trial.outcome or "unfinished" for trial in trials):
        yield f"Trials: {', '.join(f'{count} {outcome}' for outcome, count in outcomes.items())}."
