"""What the learner's gate said of a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    """The errors are scores on held-out data, of the candidate and of the model that it would replace."""

    passed: bool
    reason: str
    error: float | None = None
    previous_error: float | None = None
