"""Exceptions and warnings."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).with_name("_")).removesuffix("_")


class Error(Exception):
    """The base class of gistr's errors. `options` has the keywords that the message names."""

    options: tuple[str, ...] = ()


class UsageError(Error, ValueError, TypeError):
    """An option is unknown, or an argument has the wrong type or value."""


class InputError(Error):
    """A source cannot be read."""


class BudgetError(Error):
    """What must be kept does not fit the budget."""


class TooLongError(Error):
    """A source is past a limit, or too long for the method."""


class ModelError(Error):
    """A model or a tokenizer cannot be loaded or run."""


class GistrWarning(UserWarning):
    """A warning about a result, or about an argument that has no effect. `kind` is as for `TypedWarning`."""

    kind: str = "other"


@dataclass(frozen=True, slots=True, kw_only=True)
class TypedWarning:
    """One of a result's warnings, with the keywords that it names.

    `kind` is `reading`, `unused_option`, `unmatched_keep`, `nothing_fits`, `no_match`, `answer_left_out`,
    `unsuited_model`, `truncated` or `other`. Later releases may add kinds.
    """

    kind: str
    message: str
    options: tuple[str, ...] = ()


_KINDS = {
    "usage": UsageError,
    "input": InputError,
    "budget": BudgetError,
    "too_long": TooLongError,
    "model": ModelError,
}


def of_kind(kind: str, message: str, options: Sequence[str]) -> Error:
    """Builds the exception for an error kind. The native module calls this and raises the result."""
    error = _KINDS.get(kind, Error)(message)
    error.options = tuple(options)
    return error


def warn(message: str, kind: str = "other") -> None:
    """Warns at the line that called into the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warning = GistrWarning(message)
    warning.kind = kind
    warnings.warn(warning, stacklevel=level)
