"""Attaches a plug-in to an engine, if it was asked for and the engine's code is as the plug-in expects."""

import contextlib
import functools
import importlib
import importlib.abc
import importlib.util
import inspect
import logging
import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from ballast_client._plugin.settings import Settings

_STAYING_OUT = "Ballast's plug-in is off, and %s balances by itself: %s"
_TORCH_NEEDS = {"torch.distributed:ProcessGroup": ["get_group_store"]}

_registered: set[str] = set()


@dataclass(frozen=True)
class Plugin:
    engine: str
    version: str
    # A child of the engine's logger, so that its lines appear among the engine's.
    log: logging.Logger
    # The engine's module that starts its balancing, and ours, whose `attach(settings)` hooks into it.
    engine_module: str
    adapter_module: str
    # All that the adapter uses, by `module` or `module:Class`. A function that it calls or wraps has its parameters.
    needs: Mapping[str, Sequence[str]]

    def register(self) -> None:
        """Imports nothing of the engine, which loads plug-ins in every process and before its device is set up."""
        if self.engine in _registered:
            return
        _registered.add(self.engine)
        try:
            settings = Settings.from_environment()
        except ValueError as error:
            self.log.warning(_STAYING_OUT, self.engine, error)
            return
        if settings is None:
            return
        if self.engine_module in sys.modules:
            self._attach(settings)
        elif module_exists(self.engine_module):
            sys.meta_path.insert(0, _AfterImport(self.engine_module, lambda: self._attach(settings)))
        else:
            self._stay_out(f"there is no {self.engine_module}")

    def report_start(self, job: str, obstacle: str | None) -> None:
        """Says whether the model that has just loaded will be balanced. Only the first rank does."""
        distributed = importlib.import_module("torch.distributed")
        if distributed.is_initialized() and distributed.get_rank():
            return
        if obstacle:
            self.log.warning("Ballast's plug-in will not balance job %s: %s", job, obstacle)
        else:
            self.log.info("Ballast's plug-in will balance %s's experts as job %s", self.engine, job)

    @contextlib.contextmanager
    def staying_out_on_error(self) -> Iterator[None]:
        try:
            yield
        except _Mismatch as mismatch:
            self._stay_out(str(mismatch))
        except Exception as error:
            self._stay_out(f"it met {error!r}", error)

    def _attach(self, settings: Settings) -> None:
        with self.staying_out_on_error():
            require({**_TORCH_NEEDS, **self.needs})
            importlib.import_module(self.adapter_module).attach(settings)

    def _stay_out(self, mismatch: str, error: Exception | None = None) -> None:
        cause = f"it is written for version {self.version}, and here {mismatch}"
        self.log.warning(_STAYING_OUT, self.engine, cause, exc_info=error)


class _Mismatch(Exception):
    """The engine's code is not as the plug-in expects."""


def wrap(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    """Sends the calls of a function or method to `hook`, with the original as the first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs)

    setattr(owner, name, wrapper)


def require(needs: Mapping[str, Sequence[str]]) -> None:
    """Raises unless the engine has all of these, which are written as a `Plugin`'s `needs`."""
    for owner, members in needs.items():
        for member in members:
            _require(owner, member)


def _require(owner_name: str, member: str) -> None:
    owner = pkgutil.resolve_name(owner_name if ":" in owner_name else f"{owner_name}:")
    name, called, parameters = member.rstrip(")").partition("(")
    if not hasattr(owner, name) and name not in _set_by_constructor(owner):
        raise _Mismatch(f"{owner_name} has no {name}")
    if called:
        actual = ", ".join(each for each in inspect.signature(getattr(owner, name)).parameters if each != "self")
        if actual != parameters:
            raise _Mismatch(f"{owner_name} has {name}({actual}) in place of {member}")


def _set_by_constructor(owner: Any) -> Sequence[str]:
    code = getattr(inspect.unwrap(owner.__init__), "__code__", None)
    return code.co_names if code else ()


def module_exists(module: str) -> bool:
    """Unlike `find_spec`, this does not import the module's parents."""
    package, *path = module.split(".")
    spec = importlib.util.find_spec(package)
    folders = spec.submodule_search_locations if spec else None
    return any(Path(folder, *path).with_suffix(".py").is_file() for folder in folders or ())


class _AfterImport(importlib.abc.MetaPathFinder):
    """Runs an action as soon as a module has been imported."""

    def __init__(self, module: str, action: Callable[[], None]) -> None:
        self._module: str | None = module
        self._action = action

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._module:
            return None
        # The other finders do the finding. This one stays in their list, which another thread may be reading.
        self._module = None
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._module = name
        if spec is not None:
            wrap(spec.loader, "exec_module", self._execute)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        execute(module)
        if module.__name__ == self._module:
            self._module = None
            self._action()
