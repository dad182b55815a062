"""Command-line options, made from settings."""

import argparse
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, get_origin

if TYPE_CHECKING:
    from lbnmpc_core.settings import Settings

Report = tuple[dict[str, Any], str]
"""A subcommand's result, for `--json` and for people."""


class Pairs(argparse.Action):
    """NAME=VALUE, as many as are given, in one option or several, with spaces or commas between."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        pairs = dict(getattr(namespace, self.dest, None) or {})
        for value in values:
            for pair in value.split(",") if all("=" in part for part in value.split(",")) else [value]:
                name, equals, text = pair.partition("=")
                if not equals:
                    parser.error(f"{option} takes NAME=VALUE, not {pair!r}")
                pairs[name.strip()] = text
        setattr(namespace, self.dest, pairs)


def add_pairs(parser: Any, option: str, help: str, **more: Any) -> None:
    parser.add_argument(option, nargs="+", action=Pairs, metavar="NAME=VALUE", help=help, **{"default": {}, **more})


def add_settings(
    parser: argparse.ArgumentParser, title: str, kind: type["Settings"], without: Collection[str] = ()
) -> None:
    from lbnmpc_core.settings import extra

    group = parser.add_argument_group(title)
    for name, field in kind.model_fields.items():
        if name in without:
            continue
        option, unit = f"--{name.replace('_', '-')}", extra(field)["unit"]
        about = f"{field.description}{f' In {unit}.' * bool(unit)}".replace("%", "%%").replace("`", "")
        common: dict[str, Any] = {"default": argparse.SUPPRESS, "help": about}
        if field.default not in (None, "", {}):
            common["help"] += f" Default: {field.default}."
        if field.annotation is bool:
            group.add_argument(option, action=argparse.BooleanOptionalAction, **common)
        elif get_origin(field.annotation) is dict:
            add_pairs(group, option, **common)
        elif field.annotation is Any:
            group.add_argument(option, nargs="+", metavar="X", **common)
        else:
            group.add_argument(option, **common)


def given(options: argparse.Namespace, kind: type["Settings"]) -> dict[str, Any]:
    """The settings that were on the command line, as text. A list of one is that one value."""
    values = {name: value for name, value in vars(options).items() if name in kind.model_fields}
    return {name: value[0] if isinstance(value, list) and len(value) == 1 else value for name, value in values.items()}
