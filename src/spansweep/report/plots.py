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


def panels(count: int, *, height: float = 2.9) -> tuple[list[Figure], list[Any]]:
    """Each panel is a figure of its own, so that a narrow screen can stack them.

    Margins are fixed, since fitting them would draw each figure twice.
    """
    width = {1: 5.8, 3: 3.4}.get(count, 4.6)
    margins = {"left": 0.66 / width, "right": 0.97, "top": 0.97, "bottom": 0.62 / height}
    figures = [Figure(figsize=(width, height)) for _ in range(count)]
    row = [figure.subplots(gridspec_kw=margins) for figure in figures]
    for panel in row:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="y", color="#e6eaef")
        panel.set_axisbelow(True)
        panel.tick_params(labelsize=9)
        panel.locator_params(nbins=5)
    return figures, row


def svg(figures: list[Figure]) -> str:
    return "".join(map(_svg, figures))


def _svg(figure: Figure) -> str:
    out = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "spansweep"}):
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # Inside HTML, an SVG needs neither its prologue nor its namespaces.
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", "<svg" + out.getvalue().partition("<svg")[2])
