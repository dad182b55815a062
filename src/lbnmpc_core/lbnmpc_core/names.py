"""The error for a name that is not among the known ones."""

from collections.abc import Iterable
from difflib import get_close_matches


def closest(name: object, known: Iterable[str], likeness: float = 0.6) -> str:
    """The known name that is most like `name` in any letter case, if one is that alike."""
    folded = {choice.casefold(): choice for choice in known}
    close = get_close_matches(str(name).casefold(), folded, n=1, cutoff=likeness)
    return folded[close[0]] if close else ""


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    choices = list(known)
    close = closest(name, choices)
    hint = f"did you mean '{close}'?" if close else f"choose from {', '.join(choices)}" if choices else "there are none"
    return ValueError(f"unknown {kind} '{name}': {hint}")


def check_names(setting: str, given: Iterable[str], known: Iterable[str]) -> None:
    choices = list(known)
    for name in given:
        if name not in choices:
            raise unknown(f"name in {setting},", name, choices)
