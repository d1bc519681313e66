"""What an automatic search tried, what each kind of move gained, and what would help next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from ..setting import format_value
from ..tracking.records import TrialRecord, ranked
from ..training.config import TrialConfig
from ..wording import counted

Move = Literal["earlier", "start", "encoder", "longer", "optuna", "labels"]

_MOVES: dict[Move, str] = {
    "earlier": "The earlier sweep's points",
    "start": "Other starting recipes",
    "encoder": "Other encoders",
    "longer": "Training longer",
    "optuna": "Optuna's draws near the best point",
}
# On a few hundred validation texts, a change of seed moves F1 by about this much.
_NOISE = 0.01


def explain(
    results: Sequence[TrialRecord],
    moves: Mapping[TrialConfig, Move],
    usual_epochs: Mapping[str, int],
    most_epochs: int,
) -> list[str]:
    """`results` are in the order that they ended. `usual_epochs` has a first trial's, by encoder."""
    scored = [each for each in results if each.outcome == "completed" and moves.get(each.point) != "labels"]
    if not scored:
        return []
    best = ranked(scored)[0]
    halves = [each for each in results if moves.get(each.point) == "labels" and each.outcome == "completed"]
    return [
        *_gains(scored, results, moves),
        _more_time(scored, best, usual_epochs[best.point.model], most_epochs),
        *(_more_labels(half, results) for half in halves),
    ]


def _gains(
    scored: Sequence[TrialRecord], results: Sequence[TrialRecord], moves: Mapping[TrialConfig, Move]
) -> Iterator[str]:
    # The first that was asked for, which need not be the first to end.
    first = min(scored, key=lambda each: list(moves).index(each.point) if each.point in moves else -1)
    before = [each for each in scored if each.point not in moves]
    level = max(each.f1 or 0 for each in before or [first])
    if before:
        yield f"Before it was resumed, the search had reached validation F1 {level:.4f}."
    else:
        yield f"The first trial scored validation F1 {level:.4f}, with {first.name}."
    gains: dict[Move, float] = defaultdict(float)
    for record in (each for each in scored if each.point in moves):
        gains[moves[record.point]] += max(0, (record.f1 or 0) - level)
        level = max(level, record.f1 or 0)
    counts = Counter(moves[each.point] for each in results if each is not first and each.point in moves)
    for move, name in _MOVES.items():
        if counts[move]:
            gain = f"{gains[move]:.4f}" if gains[move] else "nothing"
            yield f"{name} gained {gain} in {counted(counts[move], 'trial')}."


def _more_time(scored: Sequence[TrialRecord], best: TrialRecord, usual_epochs: int, most_epochs: int) -> str:
    epochs = best.point.epochs * ((best.epochs and best.epochs[-1].shortened_to) or 1)
    if epochs < 0.9 * usual_epochs:
        return (
            f"More time would probably help: the best trial had {epochs:.3g} epochs, "
            f"and {format_value(best.point.model)} usually needs {usual_epochs} on this many texts."
        )
    if best.best["best_epoch"] == most_epochs:
        return (
            f"More epochs may help: the best trial peaked at the last of the {most_epochs} that are allowed."
        )
    if len(scored) < 4:
        return "The best trial had at least its usual length. More time would go to other settings."
    spent, half, early = 0.0, sum(each.seconds for each in scored) / 2, scored[0].f1 or 0
    for record in scored:
        if (spent := spent + record.seconds) <= half:
            early = max(early, record.f1 or 0)
    gain = (best.f1 or 0) - early
    verdict = "More time may help" if gain > _NOISE else "More time is unlikely to help"
    return f"{verdict}: the second half of the search gained {gain:.4f}."


def _more_labels(half: TrialRecord, results: Sequence[TrialRecord]) -> str:
    # The trials that it was made from. They were picked for a high score, so the loss is an upper estimate.
    alike = (each for each in results if each is not half and each.point.epochs <= half.point.epochs)
    same = [each for each in alike if each.point.lr == half.point.lr] or results
    loss = (min(same, key=lambda each: (each.point.epochs, -(each.f1 or 0))).f1 or 0) - (half.f1 or 0)
    if loss <= _NOISE:
        return f"With half of the training texts F1 moved by {-loss:+.4f}, so more of them may gain little."
    return f"With half of the training texts F1 fell by {loss:.4f}, so twice as many may gain up to as much."
