"""What the episodes showed: as rows of a table, and as a plot."""

from dataclasses import dataclass
from pathlib import Path

from lbnmpc_core.episode import Episode
from lbnmpc_core.plants import Plant

RESULTS = "episodes.json"
HEADING = "episode  excited  cost ratio  model version  GP points  solve time"


@dataclass(frozen=True)
class Result:
    """`solve_time` is the median, in seconds."""

    episode: int
    excitation: float
    cost: float
    cost_ratio: float
    model_version: int
    points: int
    solve_time: float

    def __str__(self) -> str:
        return (
            f"{self.episode:7d}  {'yes' if self.excitation else 'no':>7}  {self.cost_ratio:10.3f}  "
            f"{self.model_version:13d}  {self.points:9d}  {self.solve_time * 1e6:7.0f} µs"
        )


def plot(path: Path, plant: Plant, before: Episode, after: Episode, ideal: Episode) -> None:
    from matplotlib.figure import Figure

    variables = plant.variables
    figure = Figure(figsize=(8, 1.6 * len(variables) + 0.6), layout="constrained")
    axes = figure.subplots(len(variables), sharex=True)
    # Colours from Okabe and Ito's set, which colour-blind readers can tell apart.
    curves = [
        ("before learning", before, "#D55E00", "-"),
        ("after learning", after, "#0072B2", "-"),
        ("true model", ideal, "k", ":"),
    ]
    for label, episode, colour, line in curves:
        for axis, values in zip(axes, [*episode.x.T, *episode.u.T], strict=True):
            axis.plot(episode.t[:-1], values[:-1], line, color=colour, label=label)
    for axis, variable in zip(axes, variables, strict=True):
        axis.set_ylabel(f"{variable.name}, {variable.unit}" if variable.unit else variable.name, parse_math=False)
    axes[-1].set_xlabel("time, s")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=120)
