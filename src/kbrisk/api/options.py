"""The options that several commands share, each declared and described once."""

import inspect
from collections.abc import Callable
from functools import wraps
from os import PathLike
from typing import Any, TypedDict, TypeVar, cast, get_args

from kbrisk.audit.model import Model
from kbrisk.io.columns import Columns

StrPath = str | PathLike[str]
Source = Any  # a file, a folder or a list of those; documents; or a DataFrame
Function = TypeVar("Function", bound=Callable[..., Any])


class MentionOptions(TypedDict, total=False):
    """How to read a file of mentions."""

    format: str | None
    columns: Columns
    skip_bad_spans: bool


class LinkOptions(MentionOptions, total=False):
    """How to read a linker's output."""

    scores: str | None


class AuditOptions(LinkOptions, total=False):
    """The same, with the evidence on its links."""

    against: Source
    kb: StrPath | None


class ReviewOptions(AuditOptions, total=False):
    """The same, with the model that judges them."""

    model: StrPath | Model | None


_RETURNS = "\n\nReturns:"
_DESCRIPTIONS = {
    "format": "The name of the links' format, if their shape leaves a doubt.",
    "columns": 'Which of a table\'s columns are ours, as "mention=term,entity=code" or a dict.',
    "skip_bad_spans": "Leave out and count the spans that do not fit their text.",
    "scores": '"lower" or "higher": which scores are the good ones, if the links do not show it.',
    "against": "Another linker's output on the same documents, or a list of such sources.",
    "kb": "The folder of a knowledge base. A fitted model needs it only if its own has moved.",
    "model": "A model that was fitted on the same linker, or its folder; else the built-in one.",
}


def with_options(function: Function) -> Function:
    """Spell out a function's `**options` in its signature and its docstring, for `help`."""
    signature = inspect.signature(function)
    *own, shared = signature.parameters.values()
    kinds = get_args(shared.annotation)[0].__annotations__
    keywords = [
        shared.replace(
            name=name,
            kind=shared.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=kind,
        )
        for name, kind in kinds.items()
    ]
    signature = signature.replace(parameters=[*own, *keywords])
    lines = "".join(f"\n    {name}: {_DESCRIPTIONS[name]}" for name in kinds)

    @wraps(function)
    def checked(*arguments: Any, **named: Any) -> Any:
        signature.bind(*arguments, **named)  # refuses a keyword that it does not have
        return function(*arguments, **named)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    checked.__doc__ = (inspect.getdoc(function) or "").replace(_RETURNS, lines + _RETURNS)
    return cast(Function, checked)
