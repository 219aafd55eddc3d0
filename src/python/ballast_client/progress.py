"""Tells Ballast how far a training program has come, so that it can name a hung member and the stragglers.

    for step in range(first, last):
        progress.report(step)

The calls only write a small file, which ballast-run or the torchrun backend reads. Without either they do nothing.
"""

import contextlib
import faulthandler
import functools
import json
import logging
import os
import signal
import time
from collections.abc import Iterator
from typing import Any

log = logging.getLogger("ballast_client")

# Each report overwrites the last in one write, so all are of one length.
_RECORD_BYTES = 160


def report(step: int, busy_seconds: float | None = None) -> None:
    """Call it once in each step. `busy_seconds` is this process's own compute so far, if the program measures that."""
    _reporter(os.getpid()).report(int(step), busy_seconds)


@contextlib.contextmanager
def waiting() -> Iterator[None]:
    """Marks a wait for other ranks. That tells the rank that hangs or straggles from those that it holds up."""
    reporter = _reporter(os.getpid())
    reporter.begin_wait()
    try:
        yield
    finally:
        reporter.end_wait()


@contextlib.contextmanager
def allow(seconds: float) -> Iterator[None]:
    """Lets the block, such as a checkpoint or an evaluation, take this long before anybody is called hung."""
    with _reporter(os.getpid()).allowing(seconds):
        yield


def watch(model: Any) -> None:
    """Marks the waits of a torch DDP model: from its last gradient in each step to the optimiser's step."""
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    reporter = _reporter(os.getpid())
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    expected, seen = len(weights), 0

    def on_gradient(_: Any) -> None:
        nonlocal seen
        seen += 1
        if seen >= expected:
            reporter.begin_wait()

    def on_optimizer_step(*_: Any) -> None:
        nonlocal expected, seen
        # Unused weights and gradient accumulation change the count, so each step sets it for the next.
        expected, seen = seen or expected, 0
        reporter.end_wait()

    for weight in weights:
        weight.register_post_accumulate_grad_hook(on_gradient)
    register_optimizer_step_pre_hook(on_optimizer_step)


class _Reporter:
    def __init__(self, pid: int) -> None:
        self._fields: dict[str, object] = {}
        self._began = time.monotonic()
        self._idle = 0.0
        self._waiting_since: float | None = None
        self._marks_waits = False
        self._file: int | None = None
        if path := os.environ.get("BALLAST_PROGRESS_FILE"):
            try:
                stacks = os.path.join(os.path.dirname(path), f"stacks.{pid}")
                # A process ignores this signal by default, so it is safe to send to a pid that has been reused.
                faulthandler.register(signal.SIGURG, os.open(stacks, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
                self._file = os.open(f"{path}.{pid}", os.O_WRONLY | os.O_CREAT, 0o600)
            except OSError as error:
                log.warning("Progress is not reported: %s", error)

    def report(self, step: int, busy_seconds: float | None) -> None:
        self.end_wait()
        if busy_seconds is None and self._marks_waits:
            busy_seconds = max(0.0, time.monotonic() - self._began - self._idle)
        self._write(step=step, busySeconds=None if busy_seconds is None else round(float(busy_seconds), 4))

    def begin_wait(self) -> None:
        self._marks_waits, self._waiting_since = True, time.monotonic()
        self._write(waiting=True)

    def end_wait(self) -> None:
        if self._waiting_since is not None:
            self._idle += time.monotonic() - self._waiting_since
            self._waiting_since = None
            self._write(waiting=False)

    @contextlib.contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        outer, began, idle = self._fields.get("allowSeconds"), time.monotonic(), self._idle
        self._write(allowSeconds=float(seconds))
        try:
            yield
        finally:
            # The rank that writes the checkpoints is no straggler.
            self._idle = idle + time.monotonic() - began
            self._write(allowSeconds=outer)

    def _write(self, **fields: object) -> None:
        self._fields.update(fields)
        if self._file is not None and "step" in self._fields:
            # A full disk must not end the training.
            with contextlib.suppress(OSError):
                os.pwrite(self._file, json.dumps(self._fields).ljust(_RECORD_BYTES).encode(), 0)


@functools.cache
def _reporter(pid: int) -> _Reporter:
    """By pid, so that a forked child gets its own."""
    return _Reporter(pid)
