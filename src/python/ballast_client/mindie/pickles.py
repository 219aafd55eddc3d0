"""MindIE-SD's messages, read and written without importing it or torch, which would need an NPU's software."""

import enum
import io
import operator
import pickle
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_TASKS = "mindiesd.eplb.task_payload"
_NUMPY_NAMES = frozenset({"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"})


@dataclass(frozen=True)
class _Named:
    """Unpickles as the worker's own function or class of that name."""

    name: str

    def __call__(self, *arguments: object) -> "_Call":
        return _Call(self, arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.name,)


@dataclass(frozen=True)
class _Call:
    """Unpickles as the result of a call in the worker."""

    function: Callable[..., object]
    arguments: tuple[object, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


class TaskType(enum.Enum):
    PROFILE = 1
    UPDATE_LAYOUT = 2

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _Named(f"{_TASKS}:TaskType"), (self.value,)


@dataclass
class Task:
    """The worker's `TaskPayload`."""

    task_type: TaskType
    worker_rank: int | None = None
    moe_layer_idx: int | None = None
    data: dict[str, object] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Named(f"{_TASKS}:TaskPayload"), (self.task_type, self.worker_rank, self.moe_layer_idx, self.data)


def permutation_tensor(sources: list[int]) -> object:
    """Unpickles as the torch matrix whose column j has its 1 in row `sources[j]`."""
    return _Call(operator.getitem, (_Named("torch:eye")(len(sources)), (slice(None), sources)))


class _Foreign(dict[object, object]):
    """Takes the place of any other class or function, so that a strange message is turned down and not run."""

    def __init__(self, *_: object) -> None:
        super().__init__()

    def __setstate__(self, state: object) -> None:
        """Keeps nothing."""

    def extend(self, items: object) -> None:
        """Keeps nothing."""

    def __repr__(self) -> str:
        return "an object of an unknown class"

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (repr(self),)


def _member(owner: object, name: str) -> object:
    """Some versions of Python pickle an enum's member as a `getattr`."""
    return TaskType[name] if owner is TaskType else _Foreign()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _NUMPY_NAMES:
            return super().find_class(module, name)
        known = {(_TASKS, "TaskPayload"): Task, (_TASKS, "TaskType"): TaskType, ("builtins", "getattr"): _member}
        return known.get((module, name), _Foreign)


def loads(message: bytes) -> Any:
    return _Unpickler(io.BytesIO(message)).load()
