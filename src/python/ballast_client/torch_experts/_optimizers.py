"""Finds the state that optimisers keep for a weight, and tells whether it can move slot by slot."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch.distributed.optim import ZeroRedundancyOptimizer

from ballast_client.client import BallastError
from ballast_client.torch_experts._shards import local
from ballast_client.torch_experts._slots import differ

_TRIAL_SLOTS, _TRIAL_STEPS = 3, 3
# Large enough that an optimiser which quantises only large tensors does so.
_TRIAL_SIDE = 64
_CURE = (
    "give the experts to an optimiser that treats each value alone, such as AdamW, and pass all optimisers as a list"
)


class Optimizers:
    """An optimiser or a list of them, with all that they wrap."""

    def __init__(self, given: Any) -> None:
        self._all = _with_inner(given)
        self.innermost = [each for each in self._all if not _inner(each)]
        """Those that do the arithmetic."""

    def parameters(self) -> list[torch.Tensor]:
        """ZeRO lists all parameters, though this rank's inner optimiser has only its share of them."""
        sharded = [each for each in self._all if isinstance(each, ZeroRedundancyOptimizer)]
        return [parameter for each in self.innermost + sharded for parameter in parameters_of(each)]

    def state(self, weight: torch.Tensor) -> dict[str, torch.Tensor]:
        """The state that is divided by slot. A scalar, such as Adam's step, is the same for all experts."""
        found: dict[str, torch.Tensor] = {}
        for optimizer in self._all:
            for name, value in _state_by_slot(optimizer, weight).items():
                if all(value is not other for other in found.values()):
                    found[f"{type(optimizer).__name__}'s {name}"] = value
        return found

    def has_trained(self, weight: torch.Tensor) -> bool:
        """Some state is there before the first step, but then all its values are the same."""
        values = [local(value) for value in self.state(weight).values()]
        return any(bool((value != value.flatten()[0]).any()) for value in values if value.numel())

    def check_slots_are_independent(self, weights: Iterable[torch.Tensor]) -> None:
        """Tries each optimiser on a small tensor, as no list of names would cover those that users bring."""
        wanted = {id(weight) for weight in weights}
        for optimizer in self.innermost:
            for group in optimizer.param_groups:
                for weight in {(p.dim(), p.dtype): p for p in group["params"] if id(p) in wanted}.values():
                    _check(optimizer, group, local(weight))


class BeforeUpdate:
    """Calls `prepare` with an optimiser's parameters once in each step, when their gradients are final."""

    def __init__(self, optimizer: Any, prepare: Callable[[list[torch.Tensor]], None]) -> None:
        self._prepare = prepare
        # A subclass's step may call its parent's, which runs the hooks again.
        self._depth = 0
        self._hooks = optimizer.register_step_pre_hook(self._enter), optimizer.register_step_post_hook(self._leave)

    def remove(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def _enter(self, optimizer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._depth += 1
        if self._depth > 1:
            return None
        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        if closure is None:
            self._prepare(parameters_of(optimizer))
            return None

        def closure_and_prepare() -> Any:
            """Lightning runs the backward pass in here."""
            loss = closure()
            self._prepare(parameters_of(optimizer))
            return loss

        return args[:1], {**kwargs, "closure": closure_and_prepare}

    def _leave(self, *_: object) -> None:
        self._depth -= 1


def parameters_of(optimizer: Any) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _is_optimizer(value: object) -> bool:
    return isinstance(value, torch.optim.Optimizer) or hasattr(type(value), "param_groups")


def _members(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    return [each for each in (value if isinstance(value, list | tuple) else [value]) if _is_optimizer(each)]


def _inner(optimizer: Any) -> list[Any]:
    return [each for value in vars(optimizer).values() for each in _members(value) if each is not optimizer]


def _with_inner(given: Any) -> list[Any]:
    found = list(given) if isinstance(given, list | tuple) else [given]
    for optimizer in found:
        found += [each for each in _inner(optimizer) if each not in found]
    for each in found:
        if not _inner(each) and not isinstance(each, torch.optim.Optimizer):
            raise BallastError(f"{type(each).__name__} is not a torch optimiser, and wraps none; {_CURE}")
    return found


def _state_by_slot(optimizer: Any, weight: torch.Tensor) -> dict[str, torch.Tensor]:
    state = {}
    for name, value in sorted(dict(getattr(optimizer, "state", {}).get(weight, {})).items()):
        if value is None or isinstance(value, int | float | str) or (torch.is_tensor(value) and value.numel() == 1):
            continue
        if not torch.is_tensor(value) or len(local(value)) != len(local(weight)):
            raise BallastError(f"{type(optimizer).__name__}'s {name} is not divided by expert; {_CURE}")
        state[name] = value
    return state


def _check(optimizer: Any, group: dict[str, Any], like: torch.Tensor) -> None:
    name = type(optimizer).__name__
    try:
        calm, wild = (_train_middle_slot(optimizer, group, like, neighbours) for neighbours in (1.0, 10.0))
    except BallastError:
        raise
    except Exception as error:
        raise BallastError(f"{name} could not be tried on a small tensor ({error!r}); {_CURE}") from error
    if differ(calm, wild, like.dtype):
        raise BallastError(f"{name}'s update of one expert depends on the others in its tensor; {_CURE}")


def _train_middle_slot(optimizer: Any, group: dict[str, Any], like: torch.Tensor, neighbours: float) -> torch.Tensor:
    """The change that a copy of the optimiser makes to one slot, while the values of the others grow by a factor."""
    dice = torch.Generator().manual_seed(0)

    def draw(scale: float) -> torch.Tensor:
        values = torch.randn(_TRIAL_SLOTS, *[_TRIAL_SIDE] * (like.dim() - 1), generator=dice, device="cpu") / 50
        values[::2] *= scale
        return values.to(like)

    weight = torch.nn.Parameter(draw(neighbours))
    before = weight.detach()[1].float().clone()
    trial = object.__new__(type(optimizer))
    vars(trial).update(vars(optimizer), state=defaultdict(dict), param_groups=[{**group, "params": [weight]}])
    if group.get("lr") is not None:
        # A warm-up starts at zero.
        trial.param_groups[0]["lr"] = 0.01
    for step in range(1, _TRIAL_STEPS + 1):
        weight.grad = draw(neighbours**step)
        with torch.no_grad():
            # Unwrapped, so that the hooks and the scheduler see no step.
            inspect.unwrap(type(optimizer).step)(trial)
    _state_by_slot(trial, weight)
    return weight.detach()[1].float() - before
