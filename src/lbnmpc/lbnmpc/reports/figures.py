"""What all figures share: colours, panels, labels, and how they are saved."""

from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK, GREY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#999999",
)
"""Okabe and Ito's set, which colour-blind readers can tell apart, with grey for its faint yellow."""
WIDTH = 10.0
"""Of a figure, in inches."""
_SAVING: Any = {"text.parse_math": False, "svg.hashsalt": "lbnmpc", "text.hinting": "none"}
"""Hinting would make text narrower in the PNG than in the SVG, which shares its layout."""


def panels(rows: int = 1, columns: int = 1, *, height: float = 2.6, **options: Any) -> tuple[Figure, Any]:
    """A figure and its (rows, columns) axes, each `height` inches high. The options are those of `Figure.subplots`."""
    figure = Figure(figsize=(WIDTH, rows * height + 0.6), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    for axis in axes.flat:
        axis.set_prop_cycle(color=COLOURS)
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(color="#e8e8e8")
        axis.set_axisbelow(True)
    return figure, axes


def flowing(count: int, columns: int = 4, **options: Any) -> tuple[Figure, list[Any]]:
    """`count` panels, in rows of at most `columns` that are as even as can be."""
    rows = -(-count // columns)
    figure, axes = panels(rows, -(-count // rows), **options)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count])


def label(name: str, unit: str) -> str:
    return f"{name}, {unit}" if unit else name


def legend(figure: Figure) -> None:
    """One legend above all panels, with each label once."""
    entries = {
        text: handle for axis in figure.axes for handle, text in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    if entries:
        columns = max(120 // (max(map(len, entries)) + 6), 1)
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns, frameon=False, fontsize=9)


def _plain_log_ticks(axis: Axis) -> None:
    """Few enough never to collide, and with no need of mathtext. Minor ticks would double the time to draw."""
    axis.set_minor_locator(NullLocator())
    if isinstance(axis.get_major_locator(), LogLocator):
        decades, most = np.ptp(np.log10(axis.get_view_interval())), 4 if isinstance(axis, XAxis) else 6
        within = LogLocator(subs=(1, 3) if decades > 1 else (1, 2, 5)) if decades > 0.7 else MaxNLocator(3)
        axis.set_major_locator(LogLocator(numticks=most) if decades > 2 else within)
        axis.set_major_formatter(lambda value, _: _short(value))


def _short(value: float) -> str:
    plain = 1e-3 <= value < 1e4 or value <= 0
    return f"{value:.4g}" if plain else np.format_float_scientific(value, 2, trim="-", exp_digits=1).replace("+", "")


def render(figure: Figure) -> dict[str, bytes]:
    """The figure as `png` and `svg`. No text is read as mathtext, so a name with $ in it is shown as it is."""
    for axis in (own for axes in figure.axes for own in (axes.xaxis, axes.yaxis) if own.get_scale() == "log"):
        _plain_log_ticks(axis)
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    png, svg = BytesIO(), BytesIO()
    with matplotlib.rc_context(_SAVING):
        figure.savefig(png, format="png", dpi=130)
        figure.set_layout_engine(None)  # laying out is half the work, and once is enough
        figure.savefig(svg, format="svg", dpi=130, metadata={"Date": None})
    return {"png": png.getvalue(), "svg": svg.getvalue()}
