"""The commands and their arguments as plain data, from which docs/commands.md is filled in."""

from argparse import SUPPRESS, Action, ArgumentParser
from collections import Counter
from typing import Any, NamedTuple

from kbrisk.cli.arguments import parser

_SHARED_FROM = 3  # an option of so many commands is described once, and not under each


class Argument(NamedTuple):
    """One argument, written as on a command line, such as "--size N"."""

    written: str
    meaning: str
    is_required: bool


def _argument(action: Action) -> Argument:
    value = "|".join(action.choices or ()) or str(action.metavar or action.dest.upper())
    value += "..." * (action.nargs in ("+", "*"))
    written = " ".join([*action.option_strings, *[value] * (action.nargs != 0)])
    meaning = (action.help or "") % vars(action)
    # Whether argparse requires a list that may be empty depends on the version of Python.
    is_required = action.required and action.nargs != "*"
    return Argument(written, meaning[:1].upper() + meaning[1:], is_required)


def _arguments(command: ArgumentParser) -> list[Argument]:
    """The positional arguments, and then the options."""
    shown = [a for a in command._actions if a.dest != "help" and a.help != SUPPRESS]
    return [_argument(a) for a in sorted(shown, key=lambda action: bool(action.option_strings))]


def command_reference() -> dict[str, Any]:
    """The `commands`, each with its `own` and `shared` arguments, and all the `shared` ones."""
    (listing,) = (action for action in parser()._actions if action.dest == "command")
    parsers: Any = listing.choices
    arguments = {name: _arguments(command) for name, command in parsers.items()}
    counts = Counter(argument for listed in arguments.values() for argument in listed)
    shared = [a for a, count in counts.items() if count >= _SHARED_FROM and not a.is_required]
    commands = [
        {
            "name": name,
            "description": parsers[name].description,
            "required": [argument.written for argument in listed if argument.is_required],
            "own": [argument for argument in listed if argument not in shared],
            "shared": [argument.written.split()[0] for argument in listed if argument in shared],
        }
        for name, listed in arguments.items()
    ]
    return {"commands": commands, "shared": shared}
