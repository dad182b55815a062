"""The page and the terminal's text of a commissioning."""

from pathlib import Path

import pandas as pd

from lbnmpc.commissioning.procedure import Commissioning
from lbnmpc_core.plants import Plant


def summary(result: Commissioning, plant: Plant) -> str:
    pulses = [
        f"{entry.name}: push {own.push:.3g}, damping {own.damping:.3g} /s, delay {1000 * own.delay:.0f} ms, "
        f"breakaway {own.breakaway:.3g} {entry.unit}".rstrip()
        for entry, own in zip(plant.inputs, result.responses, strict=False)
    ]
    lines = [*pulses, *([f"horizon: {result.rehearsals[0].changes['horizon']}"] if result.rehearsals else [])]
    return "\n".join([*lines, f"report: {result.report}", f"{'PASSED' if result.ok else 'FAILED'}: {result.reason}"])


def write_report(folder: Path, result: Commissioning, plant: Plant) -> Path:
    from lbnmpc.reports.page import Section, write_page

    outcome = [f"{'Passed' if result.ok else 'Failed'}: {result.reason}.", f"The rig moved for {result.seconds:.0f} s."]
    sections = [Section("Outcome", outcome), Section("What only you can check", result.checks)]
    if result.responses:
        table = pd.DataFrame(result.responses, columns=["push", "damping, 1/s", "delay, s", "breakaway"])
        table.insert(0, "input", [entry.name for entry in plant.inputs])
        meaning = "The push is the joint's acceleration for one unit of input, and the breakaway is in that unit."
        sections.append(Section("What the pulses measured", [table, meaning]))
    if verdict := result.verdict:
        learned = [pd.DataFrame(verdict.learned)] if verdict.learned else []
        notes = [*(f"Left out: {own}." for own in verdict.left_out), *(f"Note: {own}." for own in verdict.remarks)]
        said = f"{'Passed' if verdict.passed else 'Refused'}: {verdict.reason}."
        sections.append(Section("What was learned", [said, *learned, *notes]))
    if result.rehearsals:
        rows = [
            {
                "horizon": own.changes["horizon"],
                "reserve": own.changes["reserve"],
                "upper bounds": ", ".join(f"{bound:.3g}" for bound in own.changes["state_max"]),
                "arrived": f"{len(own.runs) - own.failures} of {len(own.runs)}",
                "slowest, s": own.seconds,
                "mean cost": own.cost,
                "ticks overruled": sum(run.overruled for run in own.runs),
                "trouble": next((run.trouble for run in own.runs if run.trouble), ""),
            }
            for own in result.rehearsals
        ]
        sections.append(Section("Rehearsals", ["The controller now has the first row's settings.", pd.DataFrame(rows)]))
    return write_page(folder, f"Commissioning of {plant.name}", sections)
