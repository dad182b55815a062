"""What the learner's gate said of a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A number that was fitted from its `nominal` value, with a 95 % interval from `low` to `high`. It is `told` if the
    recording has at least halved the prior's width."""

    name: str
    unit: str
    nominal: float | None
    value: float
    low: float
    high: float
    told: bool

    def __str__(self) -> str:
        return f"{self.name} = {self.value:.4g}{f' {self.unit}' * bool(self.unit)} ({self.low:.4g} to {self.high:.4g})"


@dataclass(frozen=True)
class Verdict:
    """Whether a model has `passed` the gate, and the `reason`. `error` and `previous_error` are on held-out data, of
    the candidate and of the model that it would replace.

    `learned` is the fit, whether or not it passed. `left_out` names the data and the parts that were not used,
    `remarks` what no recording can tell, and `advice` what to record next. A refusal names the `column` that is likely
    to be wrong, if one is, and is `confirming` if the recording only bears out the model in use.
    """

    passed: bool
    reason: str
    error: float | None = None
    previous_error: float | None = None
    learned: tuple[Estimate, ...] = ()
    left_out: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    column: str = ""
    confirming: bool = False

    def __str__(self) -> str:
        told, untold = ([own for own in self.learned if own.told == kind] for kind in (True, False))
        sections = {
            "learned, with 95 % intervals": told,
            "not told by this recording": untold,
            "left out": self.left_out,
            "note": self.remarks,
            "record next": self.advice,
        }
        lines = [f"{'passed' if self.passed else 'REFUSED'}: {self.reason}"]
        for title, entries in sections.items():
            lines += [f"{title}:", *(f"  {entry}" for entry in entries)] if entries else []
        return "\n".join(lines)
