"""Addresses within MLflow's UI, and the Markdown of its descriptions.

An address is a fragment, so that a link in a description holds under any host name and port.
"""

import re
from urllib.parse import quote

# Without it, the UI shows only what concerns language model applications.
_TRAINING = "workflowType=machine_learning"
_BEGIN, _END = "<!-- spansweep rewrites from here -->", "<!-- to here -->"
# Where `spansweep ui` listens.
HOST, PORT = "127.0.0.1", 5000
LOCAL_UI = f"http://{HOST}:{PORT}/"
# Where a run keeps its page.
REPORT = "report/report.html"
# The width of MLflow's columns.
DESCRIPTION_CHARACTERS = 5000


def runs_page(experiment_id: str, query: str) -> str:
    return f"#/experiments/{experiment_id}/runs?{query}&{_TRAINING}"


def run_page(run_id: str) -> str:
    return f"#/runs/{run_id}"


def artifact_page(experiment_id: str, run_id: str, path: str) -> str:
    return f"#/experiments/{experiment_id}/runs/{run_id}/artifacts/{path}?{_TRAINING}"


def model_page(name: str, version: int | None = None) -> str:
    return f"#/models/{quote(name)}{f'/versions/{version}' if version else ''}?{_TRAINING}"


def link(text: str, page: str) -> str:
    return f"[{markdown_text(text)}]({page})"


def markdown_text(text: str) -> str:
    """Type names come from users' files, and must not become links or markup."""
    return re.sub(r"[\\`*\[\]<>|&~#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def with_summary(description: str | None, summary: str) -> str:
    """The description with a new summary in place of the last. What people have written around it stays."""
    before, _, rest = (description or "").rpartition(_BEGIN)
    before, after = before.strip(), rest.rpartition(_END)[2].strip()
    room = DESCRIPTION_CHARACTERS - len(f"{before}{_BEGIN}{_END}{after}") - 8
    if room <= 0:
        return description or ""
    return "\n\n".join(part for part in (before, _BEGIN, summary[:room], _END, after) if part)
