"""The program that ballast-run starts, and the signals that are meant for it."""

import contextlib
import ctypes
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FrameType

from ballast_client.roster._output import ErrorOutput

_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
# Schedulers warn with these. Programs have uses of their own for them too.
_WARNINGS = (signal.SIGUSR1, signal.SIGUSR2)
_DRAINING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1)
_WARNING_SECONDS = 600
_PR_SET_PDEATHSIG = 1
_CHECK_SECONDS = 0.05


class Interrupted(BaseException):
    """An ending signal came while no program ran."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@dataclass(frozen=True)
class Exit:
    """How a program ended: the first of its processes to fail, if any did. `status` is as a shell gives it."""

    status: int
    process: int = 0
    error_output: str = ""


class Program:
    """Each process has a group of its own, so that a signal reaches its children too, and reaches each only once.

    While `can_drain` says so, a signal that tells the launcher to go is withheld, as the program will stop by itself.
    """

    def __init__(self, command: Sequence[str], grace: float, can_drain: Callable[[], bool]) -> None:
        self.ending_signal = 0
        """The first signal that told the launcher to go, or 0."""
        self.withheld = False
        self._command, self._grace, self._can_drain = command, grace, can_drain
        self._warning, self._warned_at = 0, -math.inf
        self._processes: list[_Process] = []
        self._held_signals: list[int] | None = None
        for number in (*_ENDING, *_WARNINGS):
            # Under nohup, the program is to inherit the ignoring.
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._on_signal)

    @property
    def recent_warning(self) -> int:
        """A warning that the program got within the last minutes, and so may have stopped for; or 0."""
        return self._warning if time.monotonic() - self._warned_at < _WARNING_SECONDS else 0

    def pass_on_signal(self) -> None:
        """Sends the withheld signal after all."""
        if self.withheld:
            self.withheld = False
            self._send(self.ending_signal if self.ending_signal in _ENDING else signal.SIGTERM)

    def run(self, envs: Sequence[Mapping[str, str]], should_stop: Callable[[], bool]) -> Exit | None:
        """Runs one process for each environment. None if they were stopped because `should_stop` said so."""
        held: list[int] = []
        self._held_signals, self._warning = held, 0
        try:
            for env in envs:
                self._processes.append(_Process(self._command, env))
            self._held_signals = None
            for number in held:
                self._send(number)
            while not (failed := [each for each in self._processes if each.status()]):
                if all(each.status() == 0 for each in self._processes):
                    return Exit(0)
                if should_stop():
                    self._stop()
                    return None
                time.sleep(_CHECK_SECONDS)
            self._stop()
            first = min(failed, key=lambda each: each.ended_at)
            return Exit(first.status() or 0, self._processes.index(first), first.errors.tail())
        finally:
            for each in self._processes:
                each.errors.flush()
            self._processes, self._held_signals = [], None

    def _stop(self) -> None:
        for each in self._processes:
            if each.status() is None and (self.withheld or not self.ending_signal):
                each.send(signal.SIGTERM)
                each.send(signal.SIGCONT)
        deadline = time.monotonic() + self._grace
        while time.monotonic() < deadline and any(each.status() is None for each in self._processes):
            time.sleep(_CHECK_SECONDS)
        # What a crashed program leaves behind would hold the next one's port and devices.
        self._send(signal.SIGKILL)
        for each in self._processes:
            each.wait()

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        # A second Ctrl-C does not wait.
        impatient = number == self.ending_signal == signal.SIGINT
        drains = self.withheld or (self._processes and not self.ending_signal and self._can_drain())
        if drains and number in _DRAINING and not impatient:
            self.ending_signal, self.withheld = self.ending_signal or number, True
            return
        if number in _ENDING:
            self.ending_signal, self.withheld = self.ending_signal or number, False
        else:
            self._warning, self._warned_at = number, time.monotonic()
        if self._held_signals is not None:
            self._held_signals.append(number)
        elif self._processes:
            self._send(number)
        elif number in _ENDING:
            raise Interrupted(number)

    def _send(self, number: int) -> None:
        for each in self._processes:
            each.send(number)


class _Process:
    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self.errors = ErrorOutput()
        self._seen_ended_at = math.inf
        try:
            self._popen = subprocess.Popen(
                command, env=env, stderr=self.errors.sink, start_new_session=True, preexec_fn=_dying_with_parent()
            )
        finally:
            os.close(self.errors.sink)

    @property
    def ended_at(self) -> float:
        return min(self._seen_ended_at, self.errors.closed_at)

    def status(self) -> int | None:
        code = self._popen.poll()
        if code is not None:
            self._seen_ended_at = min(self._seen_ended_at, time.monotonic())
        return code if code is None or code >= 0 else 128 - code

    def wait(self) -> None:
        self._popen.wait()

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, number)


def _dying_with_parent() -> Callable[[], object] | None:
    """The guard sees to the rest of the program. This holds even if the guard is killed together with ballast-run."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
