"""The program that ballast-run starts, and the signals that are meant for it."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType

_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
_PR_SET_PDEATHSIG = 1
_CHECK_SECONDS = 0.1


class Interrupted(BaseException):
    """An ending signal came while no program ran."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


class Program:
    """Runs in a process group of its own, so that a signal reaches its children too, and reaches each only once."""

    def __init__(self, command: Sequence[str], grace: float) -> None:
        self.told_to_end = False
        self._command, self._grace = command, grace
        self._process: subprocess.Popen[bytes] | None = None
        self._held_signals: list[int] | None = None
        for number in (*_ENDING, signal.SIGUSR1, signal.SIGUSR2):
            # Under nohup, the program is to inherit the ignoring.
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._on_signal)

    def run(self, env: Mapping[str, str], should_stop: Callable[[], bool]) -> int | None:
        """The exit status as a shell gives it, or None if the program was stopped because `should_stop` said so."""
        self._held_signals = []
        try:
            process = self._process = subprocess.Popen(
                self._command, env=env, start_new_session=True, preexec_fn=_dying_with_parent()
            )
            for number in self._held_signals:
                self._send(number)
            while not _has_ended(process, _CHECK_SECONDS):
                if not self.told_to_end and should_stop():
                    self._send(signal.SIGTERM)
                    _has_ended(process, self._grace)
                    self._send(signal.SIGKILL)
                    process.wait()
                    return None
            if process.returncode != 0:
                # What a crashed program leaves behind would hold the next one's port and devices.
                self._send(signal.SIGKILL)
            return process.returncode if process.returncode >= 0 else 128 - process.returncode
        finally:
            self._process, self._held_signals = None, None

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        self.told_to_end |= number in _ENDING
        if self._process:
            self._send(number)
        elif self._held_signals is not None:
            self._held_signals.append(number)
        elif number in _ENDING:
            raise Interrupted(number)

    def _send(self, number: int) -> None:
        if self._process:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)


def _has_ended(process: "subprocess.Popen[bytes]", within: float) -> bool:
    try:
        process.wait(within)
    except subprocess.TimeoutExpired:
        return False
    return True


def _dying_with_parent() -> Callable[[], object] | None:
    """After kill -9 of ballast-run the rank goes to another, so its program must not run on."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
