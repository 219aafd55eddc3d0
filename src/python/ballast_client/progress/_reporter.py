"""One process's side of the files that it shares with its launcher.

The start-up hook loads this into programs that may lack the package, so it uses only the standard library.
"""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import fcntl
import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator

log = logging.getLogger("ballast_client")

DRAIN_FILE = "drain"
"""In a drain the launcher writes HOLD here, and then the step at which to stop."""
HOLD = "hold"

# Each report overwrites the last in one write, so all are of one length.
_RECORD_BYTES = 256
_HOLD_SECONDS = 0.02
_WRITE_SECONDS = 0.25
_WAITING_CODE = (
    "torch/distributed/distributed_c10d.py",
    "torch/distributed/_functional_collectives.py",
    "torch/distributed/pipelining/schedules.py",
    "torch/nn/parallel/distributed.py",
)


class Reporter:
    """A write costs a step far more than anything else here, so waits and inferred steps are written by a thread."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._step: int | None = None
        self._source = ""
        self._busy_seconds: float | None = None
        self._began = time.monotonic()
        self._idle = 0.0
        self._waiting_since: float | None = None
        self._marks_waits = self._blocked = self._asks = self._stopping = False
        self._allowance = 0.0
        self._file: int | None = None
        self._written: dict[str, object] = {}
        self._path = os.environ.get("BALLAST_PROGRESS_FILE", "")
        folder = os.path.dirname(self._path)
        self._drain_file = os.path.join(folder, DRAIN_FILE)
        if (stacks := self._open(os.path.join(folder, "stacks"), os.O_APPEND)) is not None:
            # A process ignores this signal by default, so it is safe to send to a pid that has been reused.
            faulthandler.register(signal.SIGURG, stacks)

    def _open(self, stem: str, flags: int = 0) -> int | None:
        """Locked, which tells the launcher that this process lives. Children do not inherit the lock."""
        if not self._path:
            return None
        try:
            file = os.open(f"{stem}.{os.getpid()}", os.O_WRONLY | os.O_CREAT | flags, 0o600)
            fcntl.lockf(file, fcntl.LOCK_EX)
        except OSError as error:
            log.warning("Progress is not reported: %s", error)
            self._path = ""
            return None
        return file

    def report(self, step: int, busy_seconds: float | None) -> None:
        with self._lock:
            self._advance(step, "REPORTED", busy_seconds)
            self._write()

    def infer(self, step: int, source: str) -> None:
        """For a step that was seen from outside. It counts only until the program reports one itself."""
        if self._source != "REPORTED":
            with self._lock:
                self._advance(step, source, None)

    def _advance(self, step: int, source: str, busy_seconds: float | None) -> None:
        self.end_wait()
        if busy_seconds is None and self._marks_waits:
            busy_seconds = max(0.0, time.monotonic() - self._began - self._idle)
        first = self._step is None
        self._step, self._source, self._busy_seconds, self._blocked = step, source, busy_seconds, False
        if first:
            # Not before, as every data loader's process would leave the launcher a file to read.
            self._file = self._open(self._path)
            if self._file is not None:
                atexit.register(_write_last)
                threading.Thread(
                    target=self._follow, args=(threading.get_ident(),), name="ballast", daemon=True
                ).start()

    def should_stop(self) -> bool:
        """The step is written before the order is read. The launcher does the reverse, so one sees the other."""
        self._asks = True
        if self._file is None or self._step is None:
            return False
        self._write()
        while (order := self._order()) == HOLD:
            time.sleep(_HOLD_SECONDS)
        if order and self._step >= int(order):
            self._stopping = True
            self._write()
        return self._stopping

    def _order(self) -> str:
        try:
            with open(self._drain_file) as file:
                return file.read()
        except OSError:
            return ""

    def begin_wait(self) -> None:
        self._marks_waits, self._waiting_since = True, time.monotonic()

    def end_wait(self) -> None:
        if (since := self._waiting_since) is not None:
            self._waiting_since = None
            self._idle += time.monotonic() - since

    @contextlib.contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        outer, began, idle = self._allowance, time.monotonic(), self._idle
        self._allowance = max(outer, float(seconds))
        self._write()
        try:
            yield
        finally:
            # The rank that writes the checkpoints is no straggler.
            self._idle = idle + time.monotonic() - began
            self._allowance = outer
            self._write()

    def _follow(self, thread: int) -> None:
        """It also notes when a step stands still inside a collective, where it is waiting for another rank.

        Wrapping the collectives would cost every call, and hide them from torch.compile.
        """
        step = None
        while True:
            with self._lock:
                # Once the program is ending, as after a collective's timeout, what was last seen stands.
                if threading.main_thread().is_alive():
                    self._blocked = step == self._step and _innermost_file(thread).endswith(_WAITING_CODE)
                step = self._step
                self._write()
            time.sleep(_WRITE_SECONDS)

    def _write(self) -> None:
        with self._lock:
            fields: dict[str, object] = {
                "step": self._step,
                "source": self._source,
                "busySeconds": None if self._busy_seconds is None else round(float(self._busy_seconds), 4),
                "waiting": self._blocked or self._waiting_since is not None,
                "allowSeconds": self._allowance,
                "asks": self._asks,
                "stopping": self._stopping,
                "locked": True,
            }
            if self._file is not None and fields != self._written:
                # A full disk must not end the training.
                with contextlib.suppress(OSError):
                    os.pwrite(self._file, json.dumps(fields).ljust(_RECORD_BYTES).encode(), 0)
                    self._written = fields


def _innermost_file(thread: int) -> str:
    frame = sys._current_frames().get(thread)
    return frame.f_code.co_filename if frame else ""


_own: list[Reporter] = []
os.register_at_fork(after_in_child=_own.clear)


def reporter() -> Reporter:
    """This process's. A forked child gets its own."""
    if not _own:
        _own.append(Reporter())
    return _own[0]


def _write_last() -> None:
    for each in _own:
        each._write()
