"""One HTML file that needs no other, and no network."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from lbnmpc.reports.figures import render
from lbnmpc_core.files import write_atomically

PAGE = "report.html"
FIGURES = "figures"


@dataclass(frozen=True)
class Plot:
    """`name` is the stem of the figure's files. It must come from the code, and never from a user's text."""

    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Scene:
    """Each frame is an SVG path."""

    name: str
    colour: str
    frames: list[str]


@dataclass(frozen=True)
class Animation:
    """Scenes that play together in the SVG view `box`, a frame every `step` seconds, over the still path `guides`."""

    scenes: Sequence[Scene]
    guides: str
    box: str
    step: float
    caption: str


@dataclass(frozen=True)
class Section:
    """A text is a paragraph, and a table's index is not shown. All text is shown as it is."""

    title: str
    parts: Sequence[str | pd.DataFrame | Plot | Animation]


def write_page(folder: Path, title: str, sections: Sequence[Section]) -> Path:
    """Write `report.html`, and each plot as SVG and PNG in `figures/`. Those of an earlier page there are replaced."""
    (folder / FIGURES).mkdir(parents=True, exist_ok=True)

    def embed(plot: Plot) -> str:
        files = render(plot.figure)
        for kind, content in files.items():
            write_atomically(folder / FIGURES / f"{plot.name}.{kind}", content)
        return f"data:image/svg+xml;base64,{b64encode(files['svg']).decode()}"

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"embed": embed, "shown": shown, "kind": lambda part: type(part).__name__}
    html = environment.get_template("page.jinja").render(title=title, sections=sections)
    write_atomically(folder / PAGE, html.encode(errors="replace"))
    return folder / PAGE


def shown(value: Any) -> str:
    """A table's entry."""
    return "–" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)
