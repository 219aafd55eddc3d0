"""The program that ballast-run starts, and the signals that are meant for it."""

import contextlib
import ctypes
import fcntl
import math
import os
import signal
import subprocess
import sys
import termios
import threading
import time
import tty
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FrameType

_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
_PR_SET_PDEATHSIG = 1
_CHECK_SECONDS = 0.05
_DRAIN_SECONDS = 2.0
_TAIL_BYTES = 64 * 1024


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
    """Each process has a group of its own, so that a signal reaches its children too, and reaches each only once."""

    def __init__(self, command: Sequence[str], grace: float) -> None:
        self.told_to_end = False
        self._command, self._grace = command, grace
        self._processes: list[_Process] = []
        self._held_signals: list[int] | None = None
        for number in (*_ENDING, signal.SIGUSR1, signal.SIGUSR2):
            # Under nohup, the program is to inherit the ignoring.
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._on_signal)

    def run(self, envs: Sequence[Mapping[str, str]], should_stop: Callable[[], bool]) -> Exit | None:
        """Runs one process for each environment. None if they were stopped because `should_stop` said so."""
        held: list[int] = []
        self._held_signals = held
        try:
            for env in envs:
                self._processes.append(_Process(self._command, env))
            self._held_signals = None
            for number in held:
                self._send(number)
            while not (failed := [each for each in self._processes if each.status()]):
                if all(each.status() == 0 for each in self._processes):
                    return Exit(0)
                if not self.told_to_end and should_stop():
                    self._stop()
                    return None
                time.sleep(_CHECK_SECONDS)
            self._stop()
            first = min(failed, key=lambda each: each.ended_at)
            return Exit(first.status() or 0, self._processes.index(first), first.error_output())
        finally:
            for each in self._processes:
                each.drain()
            self._processes, self._held_signals = [], None

    def _stop(self) -> None:
        for each in self._processes:
            if each.status() is None and not self.told_to_end:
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
        self.told_to_end |= number in _ENDING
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
    """Its error output passes through here, so that the end of it is at hand when it fails."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self.ended_at = math.inf
        self._tail = b""
        source, sink = _error_channel()
        try:
            self._popen = subprocess.Popen(
                command, env=env, stderr=sink, start_new_session=True, preexec_fn=_dying_with_parent()
            )
        finally:
            os.close(sink)
        self._copier = threading.Thread(target=self._copy, args=(source,), daemon=True)
        self._copier.start()

    def status(self) -> int | None:
        code = self._popen.poll()
        if code is not None:
            self.ended_at = min(self.ended_at, time.monotonic())
        return code if code is None or code >= 0 else 128 - code

    def wait(self) -> None:
        self._popen.wait()

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, number)

    def drain(self) -> None:
        """Not for long, as a child that it left running keeps the channel open."""
        self._copier.join(_DRAIN_SECONDS)

    def error_output(self) -> str:
        self.drain()
        return self._tail.decode(errors="replace")

    def _copy(self, source: int) -> None:
        # A terminal ends with an error where a pipe ends with nothing.
        with contextlib.suppress(OSError), open(source, "rb", buffering=0) as channel:
            while chunk := channel.read(_TAIL_BYTES):
                self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
                with contextlib.suppress(OSError):
                    while chunk:
                        chunk = chunk[os.write(2, chunk) :]
        self.ended_at = min(self.ended_at, time.monotonic())


def _error_channel() -> tuple[int, int]:
    """A terminal if ours is one, so that the program keeps its colours and progress bars."""
    if not os.isatty(2):
        return os.pipe()
    source, sink = os.openpty()
    tty.setraw(sink)
    fcntl.ioctl(sink, termios.TIOCSWINSZ, fcntl.ioctl(2, termios.TIOCGWINSZ, bytes(8)))
    return source, sink


def _dying_with_parent() -> Callable[[], object] | None:
    """After kill -9 of ballast-run the rank goes to another, so its program must not run on."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
