"""What all figures share: colours, panels, labels, and how they are saved."""

from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter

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
_SAVING: Any = {"text.parse_math": False, "svg.hashsalt": "lbnmpc"}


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


def label(name: str, unit: str) -> str:
    return f"{name}, {unit}" if unit else name


def legend(figure: Figure) -> None:
    """One legend above all panels, with each label once."""
    entries = {
        text: handle for axis in figure.axes for handle, text in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=min(len(entries), 5), frameon=False)


class _PlainLog(LogFormatter):
    """Labels the ticks that matplotlib would, but needs no mathtext."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}".replace("e-0", "e-").replace("e+0", "e") if super().__call__(x, pos) else ""


def render(figure: Figure) -> dict[str, bytes]:
    """The figure as `png` and `svg`. No text is read as mathtext, so a name with $ in it is shown as it is."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    for axis in (own for axes in figure.axes for own in (axes.xaxis, axes.yaxis) if own.get_scale() == "log"):
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter(_PlainLog())
        if isinstance(axis.get_minor_formatter(), LogFormatter):
            axis.set_minor_formatter(_PlainLog())
    png, svg = BytesIO(), BytesIO()
    with matplotlib.rc_context(_SAVING):
        figure.savefig(png, format="png", dpi=130)
        figure.set_layout_engine(None)  # laying out is half the work, and once is enough
        figure.savefig(svg, format="svg", dpi=130, metadata={"Date": None})
    return {"png": png.getvalue(), "svg": svg.getvalue()}
