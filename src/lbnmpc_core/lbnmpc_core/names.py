"""The error for a name that is not among the known ones."""

from collections.abc import Iterable
from difflib import get_close_matches


def unknown(kind: str, name: object, known: Iterable[str]) -> ValueError:
    choices = list(known)
    close = get_close_matches(str(name), choices, n=1)
    hint = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(choices) or 'none'}"
    return ValueError(f"unknown {kind} '{name}': {hint}")
