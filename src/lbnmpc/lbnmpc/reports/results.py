"""What the episodes showed: as rows of a table."""

from dataclasses import dataclass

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
