"""Sections to one HTML file that needs nothing else, and a CSV file for each table."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from ..errors import InputError
from .blocks import Answer, Part, Table
from .direction import direction

_SIGNATURE = '<meta name="generator" content="spansweep report'
_WARNINGS = re.compile(r'<meta name="spansweep-warnings" content="([^"]*)">')
# Each may use what those before it define.
_SCRIPTS = [
    Path(__file__).with_name("scripts") / f"{name}.js" for name in ("navigation", "tables", "parallel")
]


class Page:
    def __init__(self, parts: Sequence[Part]) -> None:
        self.tables = {
            f"{part.prefix}{block.name}.csv": block.csv()
            for part in parts
            for blocks in part.sections.values()
            for block in blocks
            if isinstance(block, Table)
        }
        script = "\n".join(path.read_text("utf-8") for path in _SCRIPTS)
        self.html = render(
            Path(__file__).with_name("page.html"),
            parts=parts,
            tables={name: base64.b64encode(data).decode() for name, data in self.tables.items()},
            warnings=json.dumps([asdict(each) for part in parts for each in part.warnings]),
            script=script,
            # The page's policy lets this one script run, and no other.
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def write(self, path: Path) -> None:
        """The page goes to `path` and its tables to a folder beside it, in place of an earlier report."""
        folder = tables_folder(path)
        for name in earlier_tables(path):
            (folder / name).unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.html.encode(errors="backslashreplace"))
        for name, data in self.tables.items():
            (folder / name).write_bytes(data)


def render(template: Path, /, **values: Any) -> str:
    """Every value is escaped. A template in another folder can include the report's style sheet."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["direction"] = direction
    return environment.get_template(template.name).render(**values)


def read_warnings(page: Path) -> list[Answer]:
    """Those that the page was written with. Working them out again would mean reading every trial."""
    found = _WARNINGS.search(page.read_text("utf-8", "replace"))
    return [Answer(**each) for each in json.loads(html.unescape(found[1]))] if found else []


def tables_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}-tables")


def earlier_tables(path: Path) -> list[str]:
    """The tables of the report at `path`, if there is one. Anything else there is the user's, and stays."""
    if not path.exists():
        if not (parent := next(each for each in path.absolute().parents if each.exists())).is_dir():
            raise InputError(f"{parent} is not a folder, so it cannot hold {path.name}")
        if tables_folder(path).exists():
            raise InputError(f"the tables of {path} would go in {tables_folder(path)}, which exists")
        return []
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    if _SIGNATURE not in text:
        raise InputError(f"{path} exists and is not a report; name another file")
    return re.findall(r'<a download="([\w-]+\.csv)"', text)
