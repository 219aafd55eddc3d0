"""Sees a torch program's steps, waits and saves. The start-up hook calls the `after_` functions.

Nothing here may end or slow the training, so a callback does nothing inside torch.compile, and is dropped if it fails.
"""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable
from typing import Any

import torch

from ballast_client.progress._reporter import log, reporter

_SAVE_SECONDS = 1800
# A hook on every weight would be dear, and the first weights of a model get their gradients last.
_WEIGHTS_WATCHED = 2


def after_torch(_: Any) -> None:
    from torch.optim.optimizer import register_optimizer_step_post_hook

    # From now on its stacks can be had, should it hang before its first step.
    reporter()
    register_optimizer_step_post_hook(_harmless(_Steps().after_step))
    torch.save = torch.serialization.save = _allowed(torch.save)
    parallel = torch.nn.parallel.DistributedDataParallel
    construct, watch = parallel.__init__, _harmless(functools.partial(watch_gradients, limit=_WEIGHTS_WATCHED))

    @functools.wraps(construct)
    def construct_and_watch(model: Any, *args: Any, **kwargs: Any) -> None:
        construct(model, *args, **kwargs)
        watch(model)

    parallel.__init__ = construct_and_watch


def after_distributed_checkpoint(saver: Any) -> None:
    saver.save = _allowed(saver.save)


def after_safetensors(module: Any) -> None:
    module.save_file = _allowed(module.save_file)


def after_jit_checkpoint(module: Any) -> None:
    """Trainer's `enable_jit_checkpoint` saves at SIGTERM, which ranks see at different steps. A drain replaces it."""
    on_step_end = module.JITCheckpointCallback.on_step_end

    @functools.wraps(on_step_end)
    def save_if_drained(callback: Any, *args: Any, **kwargs: Any) -> Any:
        if callback.jit_manager and reporter().should_stop():
            callback.jit_manager.is_checkpoint_requested = True
        return on_step_end(callback, *args, **kwargs)

    module.JITCheckpointCallback.on_step_end = save_if_drained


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
        self._hooks = [weight.register_post_accumulate_grad_hook(on_gradient) for weight in weights]
        self._hooks.append(register_optimizer_step_pre_hook(_harmless(self._before_step)))
        self._expected, self._seen = len(weights), 0

    def remove(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def _on_gradient(self, _: Any) -> None:
        self._seen += 1
        if self._seen >= self._expected:
            reporter().begin_wait()

    def _before_step(self, _: Any) -> None:
        # Unused weights and gradient accumulation change the count, so each step sets it for the next.
        self._expected, self._seen = self._seen or self._expected, 0
        reporter().end_wait()


_watched: _Gradients | None = None


def watch_gradients(model: Any, limit: int | None = None) -> None:
    """One model is watched at a time: the latest."""
    global _watched
    if _watched:
        _watched.remove()
    weights = (weight for weight in model.parameters() if weight.requires_grad)
    _watched = _Gradients(list(itertools.islice(weights, limit)))
