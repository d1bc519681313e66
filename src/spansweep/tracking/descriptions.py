"""What MLflow's UI says of a registered model and of its versions, in Markdown."""

from collections.abc import Sequence

from .links import DESCRIPTION_CHARACTERS, link, markdown_text, model_page, run_page
from .model_versions import Version


def describe_version(version: Version) -> str:
    notes = [] if version.is_champion else [f"The champion is {_named(version.name, version.champion)}."]
    if version.copied_from:
        notes.append(f"It is a copy of {markdown_text(version.copied_from)}.")
    elif version.sweep_id:
        notes.append(f"{link('Its sweep', run_page(version.sweep_id))} leads to the report.")
    # The table of versions shows only the start of the first line.
    lines = [f"{version.status.capitalize()}.{_score(version)}", " ".join(notes), ""]
    lines += [f"- {markdown_text(str(event))}" for event in reversed(version.events)]
    return "\n".join(lines)[:DESCRIPTION_CHARACTERS]


def describe_model(versions: Sequence[Version], page: str | None) -> str:
    champion = next((each for each in versions if each.is_champion), None)
    challenger = next((each for each in versions if each.number == each.challenger), None)
    parts = ["There is no champion."]
    if champion:
        parts = [f"**The champion is {_named(champion.name, champion.number)}.**{_score(champion)}"]
    if challenger:
        parts.append(f"The challenger is {_named(challenger.name, challenger.number)} ({challenger.status}).")
    if page:
        parts.append(f"See {link('every version with its score, data and decision', page)}.")
    return " ".join(parts)


def _named(name: str, number: int | None) -> str:
    return link(f"version {number}", model_page(name, number)) if number else "not yet chosen"


def _score(version: Version) -> str:
    return "" if version.test_f1 is None else f" Test F1 {version.test_f1:.4f}."
