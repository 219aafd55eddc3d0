"""Callbacks that report a framework's steps, allow for its saves and evaluations, and save and stop in a drain."""

import contextlib
import signal

from ballast_client import progress

DRAINED_STATUS = 128 + signal.SIGTERM
"""A drained program exits with this, so that what follows the training in its script does not take it for finished."""


class Pause:
    """An allowance that one call of a callback begins and another ends."""

    def __init__(self) -> None:
        self._allowance = contextlib.ExitStack()

    def begin(self, seconds: float) -> None:
        self.end()
        self._allowance.enter_context(progress.allow(seconds))

    def end(self) -> None:
        self._allowance.close()
