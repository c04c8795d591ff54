"""Exceptions and warnings."""

import sys
import warnings
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).with_name("_")).removesuffix("_")


class Error(Exception):
    """Any of gistr's errors."""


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
    """Something to know about a result, or an argument that has no effect."""


_KINDS = {
    "usage": UsageError,
    "input": InputError,
    "budget": BudgetError,
    "too_long": TooLongError,
    "model": ModelError,
}


def of_kind(kind: str, message: str) -> Error:
    """The native module raises these."""
    return _KINDS.get(kind, Error)(message)


def warn(message: str) -> None:
    """Warns at the line that called into the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, GistrWarning, stacklevel=level)
