"""Matplotlib figures as inline SVG. Only numbers and spansweep's own words are drawn."""

import io
import re
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# It starts with Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#7a4fb5",
    "#6b7785",
    "#8c510a",
    "#a3b500",
)
INK = "#1b232c"


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def panels(count: int, *, height: float = 2.9, share_y: bool = False) -> tuple[Figure, list[Any]]:
    """Panels in a row. Margins are fixed, since fitting them would draw each figure twice."""
    figure = Figure(figsize=(10.4, height))
    margins = {"left": 0.06, "right": 0.99, "top": 0.97, "bottom": 0.62 / height}
    row = figure.subplots(
        1,
        count,
        sharey=share_y,
        squeeze=False,
        gridspec_kw=margins | {"wspace": 0.06 if share_y else count / 12},
    )[0]
    for panel in row:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="y", color="#e6eaef")
        panel.set_axisbelow(True)
        panel.tick_params(labelsize=9)
        panel.locator_params(nbins=5)
    return figure, list(row)


def svg(figure: Figure) -> str:
    out = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "spansweep"}):
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # Inside HTML, an SVG needs neither its prologue nor its namespaces.
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", "<svg" + out.getvalue().partition("<svg")[2])
