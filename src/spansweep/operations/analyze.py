"""A file of predictions to its error analysis, as JSON and as a page."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..corpus.document import Document
from ..corpus.settings import DataSettings
from ..errors import InputError
from ..formats.parts_of_speech import read_parts_of_speech
from ..report.blocks import Part
from ..report.mistakes import analysis_part
from ..report.page import Page, earlier_tables
from ..scoring.analysis import FORMAT, Analysis, analyze, to_json
from ..scoring.measure import ENTITIES, JointMeasure, Measure, PairMeasure
from ..scoring.traits import Tagged
from ..tracking import artifacts
from ..tracking.location import Location, make_private_folder
from ..wording import counted
from .matching import read_compared

_NAME = "analysis.json"
_KIND = {"kind": "spansweep analysis"}


def write_analysis(
    gold: str, predicted: str, data: DataSettings, *, output: Path | None = None, tagger: str | None = None
) -> dict[str, Any]:
    """The counts are of relations if gold holds any, and otherwise of entities."""
    # A path that cannot be used is refused before the work.
    paths = output and analysis_paths(output)
    wanted, found, symmetric = read_compared(gold, predicted, data)
    tagged = _parts_of_speech(gold, wanted, tagger)
    analyses = [analyze(wanted, found, measure, tagged) for measure in _measures(wanted, found, symmetric)]
    source = tagger or gold if tagged else None
    subtitle = f"{predicted} against {gold}, on {counted(len(wanted), 'text')}. " + (
        f"Parts of speech are from {source}." if source else "For errors by part of speech, give --tagger."
    )
    return store_analysis(
        analyses,
        wanted,
        analysis_part(analyses, wanted, found, subtitle=subtitle),
        paths or Location.of_uri(None).folder,
        files={"gold": gold, "predicted": predicted},
        symmetric=symmetric,
        parts_of_speech=source,
    )


def store_analysis(
    analyses: Sequence[Analysis],
    gold: Sequence[Document],
    part: Part,
    place: tuple[Path, Path] | Path,
    *,
    files: Mapping[str, str],
    symmetric: Sequence[str],
    parts_of_speech: str | None = None,
) -> dict[str, Any]:
    """`place` is what `analysis_paths` gave, or else a store's folder. Gives the first analysis's counts."""
    content: dict[str, Any] = {
        **_KIND,
        "format": FORMAT,
        "files": files,
        "texts": len(gold),
        "symmetric": list(symmetric),
        "parts_of_speech": parts_of_speech,
        **{analysis.measure.of: to_json(analysis, gold) for analysis in analyses},
    }
    stored = (
        json.dumps(content, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace") + b"\n"
    )
    page = Page([part])
    if isinstance(place, Path):
        # An analysis quotes the corpus, and may come before the store that shares its folder.
        make_private_folder(place)
        digest = hashlib.sha256(stored + page.html.encode(errors="backslashreplace")).hexdigest()
        target = place / "analyses" / digest[:32]
        with artifacts.writing(target.as_uri()) as folder:
            _write(stored, page, *analysis_paths(folder))
        paths = analysis_paths(target)
    else:
        _write(stored, page, *(paths := place))
    main = analyses[0]
    return {
        "path": str(paths[0]),
        "page": str(paths[1]),
        "of": main.measure.of,
        **{key: getattr(main, key) for key in ("gold", "missed", "spurious", "errors")},
    }


def _measures(
    wanted: Sequence[Document], found: Sequence[Document], symmetric: tuple[str, ...]
) -> list[Measure]:
    """The main one first."""
    given = all(set(one.entities) == set(other.entities) for one, other in zip(wanted, found, strict=True))
    entities, relations = ENTITIES, (PairMeasure if given else JointMeasure)(symmetric=symmetric)
    if relations.types(wanted):
        return [relations, entities]
    return [entities, relations] if relations.types(found) else [entities]


def _parts_of_speech(gold: str, documents: Sequence[Document], tagger: str | None) -> Sequence[Tagged] | None:
    if tagger is None:
        return read_parts_of_speech(gold, documents)
    # Only a tagger is worth the import of torch.
    from ..encoders.tagger import tag_words

    return tag_words(tagger, [document.text for document in documents])


def analysis_paths(output: Path) -> tuple[Path, Path]:
    """The JSON file and the page. Only those of an earlier analysis may be there."""
    suffix = output.suffix.lower()
    named = (output if suffix in {".json", ".html", ".htm"} else output / _NAME).absolute()
    is_page = suffix in {".html", ".htm"}
    path, page = (named.with_suffix(".json"), named) if is_page else (named, named.with_suffix(".html"))
    if path.exists() and not (
        path.is_file() and path.read_bytes().startswith(json.dumps(_KIND)[:-1].encode())
    ):
        raise InputError(f"{path} exists and is not an analysis; name another file")
    if page.exists() and not path.exists():
        raise InputError(f"{page} exists and is not an analysis; name another file")
    earlier_tables(page)
    return path, page


def _write(stored: bytes, page: Page, path: Path, page_path: Path) -> None:
    page.write(page_path)
    path.write_bytes(stored)
