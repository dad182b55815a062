"""The reference page of the public names, written from their signatures and docstrings."""

import inspect
from collections.abc import Iterator
from functools import reduce
from typing import Any

import lbnmpc

SECTIONS = {
    "Plants": "Plant State Quaternion Input Parameter Signal Task unknown rotation quaternion_rate plants.from_urdf",
    "Models": "Model load Verdict",
    "Control": "Controller Command simulate Run",
    "Recordings and learning": "Episode read learn evaluate selection_score",
    "Robots": "Robot Rig",
    "Tuning": "Tuner SimulatedRig",
}
MEMBERS = {
    "Plant": "__call__ task goal",
    "Parameter": "",
    "Quaternion": "",
    "Task": "reference",
    "Model": "step jacobians deviation unknown with_parameters points physics bare save",
    "Controller": "step anticipate set_model configure reset explorer horizon scales period delay adapted "
    "plant_changes",
    "Tuner": "ask tell",
    "SimulatedRig": "run",
}
"""Of a class that has more public members than users need."""

_INTRODUCTION = """# Python reference

Each name is in `lbnmpc`. nx and nu count a plant's states and inputs, and T a recording's samples. States, inputs and
parameters are in the units that the plant declares, and times in seconds. Defaults stand in the signatures.
"""


def entries() -> Iterator[tuple[str, str, Any]]:
    """The section, the name, and what it names."""
    for section, names in SECTIONS.items():
        for name in names.split():
            yield section, name, (own := reduce(getattr, name.split("."), lbnmpc))
            fields = getattr(own, "__dataclass_fields__", ())
            public = [m for m in vars(own) if inspect.isclass(own) and m[0] != "_" and m not in fields]
            for member in MEMBERS[name].split() if name in MEMBERS else public:
                if inspect.isfunction(found := getattr(own, member)) or isinstance(found, property):
                    yield section, f"{name}.{member}", found


def arguments(own: Any) -> list[inspect.Parameter]:
    given = (
        inspect.signature(own).parameters.values() if callable(own) and own not in (lbnmpc.Rig, lbnmpc.Command) else ()
    )
    return [each.replace(annotation=each.empty) for each in given if each.name != "self"]


def page() -> str:
    lines, last = [_INTRODUCTION], ""
    for section, name, own in entries():
        lines += [f"## {section}\n"] * (section != last)
        member, last = name.partition(".")[0] in lbnmpc.__all__ and name[0].isupper() and "." in name, section
        lines.append(f"{'####' if member else '###'} `{name}`\n")
        if arguments(own) or inspect.isfunction(own):
            lines.append(f"```text\n{name.rpartition('.')[2]}{inspect.Signature(arguments(own))}\n```\n")
        lines.append(f"{inspect.getdoc(own)}\n")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
