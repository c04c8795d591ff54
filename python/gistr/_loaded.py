"""What `Summarizer` and `Writer` share: options, and a native object that survives pickling and forking."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from gistr import _native
from gistr._callables import Callables, for_native
from gistr._errors import TypedWarning, warn
from gistr._options import Options

Native = TypeVar("Native")

# A child would wait for ever for a table or a model that another thread was loading at the fork.
if sys.platform != "win32":
    os.register_at_fork(
        before=_native.before_fork,
        after_in_parent=_native.after_fork_in_parent,
        after_in_child=_native.after_fork_in_child,
    )


class Loaded(Generic[Native]):
    _load: Callable[[str, bool, Callables | None], Native]

    def __init__(self, options: Options) -> None:
        if isinstance(keep := options.get("keep"), Iterator):
            # It is read again for each call with other options.
            options["keep"] = list(keep)
        self.__setstate__({"options": options})

    def __getstate__(self) -> dict[str, Any]:
        return {"options": self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._options: Options = state["options"]
        self._json, self._callables = for_native(self._options)
        self._by_process = {os.getpid(): self._load_native()}

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:
        # Dropping a parent's model would wake its threads, whose locks may have been held at the fork.
        for process, native in getattr(self, "_by_process", {}).items():
            if process != getpid():
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(native))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._options.items())})"

    def _load_native(self) -> Native:
        return type(self)._load(self._json, bool(self._options.get("quiet")), self._callables)

    def _native(self) -> Native:
        """Returns this process's native object. A model's threads do not survive a fork, so a child loads its own."""
        if (process := os.getpid()) not in self._by_process:
            self._by_process[process] = self._load_native()
        return self._by_process[process]

    def _warn(self, warnings: Iterable[TypedWarning], overrides: Options) -> None:
        if not (self._options | overrides).get("quiet"):
            for warning in warnings:
                warn(warning.message, warning.kind)
