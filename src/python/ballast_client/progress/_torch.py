"""Sees a torch program's steps, waits and saves. The start-up hook calls the `after_` functions.

Nothing here may end or slow the training, so a callback does nothing inside torch.compile, and is dropped if it fails.
"""

from __future__ import annotations

import collections
import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from ballast_client.progress._reporter import log, reporter

_SAVE_SECONDS = 1800
_STEPS_TO_LEARN = 3


def after_torch(_: Any) -> None:
    from torch.optim.optimizer import register_optimizer_step_post_hook

    # From now on its stacks can be had, should it hang before its first step.
    reporter()
    register_optimizer_step_post_hook(_harmless(_Steps().after_step))
    torch.save = torch.serialization.save = _allowed(torch.save)
    parallel = torch.nn.parallel.DistributedDataParallel
    construct, watch = parallel.__init__, _harmless(watch_gradients)

    @functools.wraps(construct)
    def construct_and_watch(model: Any, *args: Any, **kwargs: Any) -> None:
        construct(model, *args, **kwargs)
        watch(model)

    parallel.__init__ = construct_and_watch


def after_distributed_checkpoint(saver: Any) -> None:
    saver.save = _allowed(saver.save)


def after_safetensors(module: Any) -> None:
    module.save_file = _allowed(module.save_file)


def _allowed(save: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(save)
    def allowed_save(*args: Any, **kwargs: Any) -> Any:
        if threading.current_thread() is not threading.main_thread():
            # A save in the background holds no step up.
            return save(*args, **kwargs)
        with reporter().allowing(_SAVE_SECONDS):
            return save(*args, **kwargs)

    return allowed_save


def _harmless(callback: Callable[[Any], None]) -> Callable[..., None]:
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False)
    failed = False

    def call(subject: Any, *_: Any) -> None:
        nonlocal failed
        if is_compiling() or failed:
            return
        try:
            callback(subject)
        except Exception:
            failed = True
            log.warning("Ballast no longer follows this program's %s", type(subject).__name__, exc_info=True)

    return call


class _Steps:
    """Counts the steps of one optimiser, however many the program has."""

    def __init__(self) -> None:
        self._step: int | None = None
        self._source = "COUNTED"
        self._counted: int | None = None
        self._others: set[int] = set()

    def after_step(self, optimizer: Any) -> None:
        key = id(optimizer)
        if self._step is None:
            stored = _stored_step(optimizer)
            self._step, self._source = (0, "COUNTED") if stored is None else (stored - 1, "OPTIMIZER")
        elif key != self._counted and key not in self._others:
            # It takes over if it steps again before the counted one does.
            self._others.add(key)
            return
        self._counted = key
        self._others.clear()
        self._step += 1
        reporter().infer(self._step, self._source)


def _stored_step(optimizer: Any) -> int | None:
    """Adam and its kin keep the step in their state, and so in checkpoints. Reading it may wait for the device."""
    holders = [*optimizer.param_groups, *optimizer.state.values()]
    steps = [holder["step"] for holder in holders if isinstance(holder, dict) and "step" in holder]
    return max(1, *map(int, steps)) if steps else None


class _Gradients:
    """Marks the time from a step's last gradient to the optimiser's step, in which DDP waits for the other ranks."""

    def __init__(self, weights: list[Any]) -> None:
        from torch.optim.optimizer import register_optimizer_step_pre_hook

        on_gradient = _harmless(self._on_gradient)
        self._hooks = {id(weight): weight.register_post_accumulate_grad_hook(on_gradient) for weight in weights}
        self._step_hook = register_optimizer_step_pre_hook(_harmless(self._before_step))
        self._expected = len(weights)
        self._count, self._latest = 0, 0
        self._last: collections.deque[int] = collections.deque(maxlen=_STEPS_TO_LEARN)

    def remove(self) -> None:
        for hook in (*self._hooks.values(), self._step_hook):
            hook.remove()

    def _on_gradient(self, weight: Any) -> None:
        self._count, self._latest = self._count + 1, id(weight)
        if self._count >= self._expected:
            reporter().begin_wait()

    def _before_step(self, _: Any) -> None:
        reporter().end_wait()
        if not self._count:
            return
        # Unused weights and gradient accumulation change the count, so each step sets it for the next.
        self._expected, self._count = self._count, 0
        self._last.append(self._latest)
        if len(self._hooks) > 1 and self._last.count(self._latest) == _STEPS_TO_LEARN:
            # The same weight keeps coming last, so the hooks on the others are a needless cost.
            for key in self._hooks.keys() - {self._latest}:
                self._hooks.pop(key).remove()
            self._expected = 1


_watched: _Gradients | None = None


def watch_gradients(model: Any) -> None:
    """One model is watched at a time: the latest."""
    global _watched
    if _watched:
        _watched.remove()
    _watched = _Gradients([weight for weight in model.parameters() if weight.requires_grad])
