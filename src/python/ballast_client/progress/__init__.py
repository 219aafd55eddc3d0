"""Tells Ballast how far a training program has come, and tells the program when to save and stop.

    for step in range(first, last):
        progress.report(step)
        if progress.should_stop():
            save_checkpoint()
            break

The calls only use small files, which ballast-run or the torchrun backend share. Without either they do nothing.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from ballast_client.progress._reporter import reporter


def report(step: int, busy_seconds: float | None = None) -> None:
    """Call it once in each step. `busy_seconds` is this process's own compute so far, if the program measures that."""
    reporter().report(int(step), busy_seconds)


def should_stop() -> bool:
    """Turns true on all ranks at the same step when the job drains. The program should then save and end.

    Call it on every rank, at the same steps. As a drain begins, one call may wait a moment for the ranks to agree.
    """
    return reporter().should_stop()


@contextlib.contextmanager
def waiting() -> Iterator[None]:
    """Marks a wait for other ranks. That tells the rank that hangs or straggles from those that it holds up."""
    reporter().begin_wait()
    yield
    # After an error, such as a timeout, the mark stays until the next report, to show that this rank was waiting.
    reporter().end_wait()


@contextlib.contextmanager
def allow(seconds: float) -> Iterator[None]:
    """Lets the block, such as a checkpoint or an evaluation, take this long before anybody is called hung."""
    with reporter().allowing(seconds):
        yield


def watch(model: Any) -> None:
    """Marks the waits of a torch DDP model: from its last gradient in each step to the optimiser's step."""
    from ballast_client.progress._torch import watch_gradients

    watch_gradients(model)
