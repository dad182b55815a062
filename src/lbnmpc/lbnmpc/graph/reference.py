"""The reference page of settings, written from their declarations."""

from collections.abc import Collection

from lbnmpc.graph.programs import PROGRAMS
from lbnmpc.tuning.settings import TuningSettings
from lbnmpc_core.mapping import Source
from lbnmpc_core.settings import PlantSettings, Settings, extra

_INTRODUCTION = """# Settings

Each heading but the last two is a section of the YAML file, and a node.
`Controller` takes the controller's settings up to `exploration` as keywords, and `learn` takes the learner's up to
`seed`. On the command line, write `--max-iterations` for `max_iterations`.
One number stands for a whole list. *Live* settings can change while the node runs.
"""
_SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def page() -> str:
    shared = PlantSettings.model_fields
    tables = [_table(name, program.settings, shared) for name, program in PROGRAMS.items()]
    others = [_table("a joint or column", Source), _table("the tuner", TuningSettings)]
    return "\n".join([_INTRODUCTION, _table("model", PlantSettings), *tables, *others])


def _table(title: str, kind: type[Settings], without: Collection[str] = ()) -> str:
    lines = [f"## {title}", "", "| setting | default | range | live | meaning |", "|---|---|---|---|---|"]
    for name, field in kind.model_fields.items():
        if name not in without:
            default = "" if field.default in (None, "", {}) else f"`{field.default}`"
            default += "".join(f"; `{value}` {situation}" for situation, value in extra(field)["when"].items())
            limits = [
                f"{s} {getattr(m, key):g}" for m in field.metadata for key, s in _SIGNS.items() if hasattr(m, key)
            ]
            unit, live = (
                extra(field)["unit"],
                "" if extra(field)["fixed"] or kind in (Source, TuningSettings) else "yes",
            )
            label = f"`{name}`, {unit}" if unit else f"`{name}`"
            lines.append(f"| {label} | {default} | {', '.join(limits)} | {live} | {field.description} |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    print(page(), end="")
