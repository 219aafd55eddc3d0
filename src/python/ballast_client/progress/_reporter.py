"""One process's side of the files that it shares with its launcher.

The start-up hook loads this into programs that may lack the package, so it uses only the standard library.
"""

from __future__ import annotations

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
_LOOK_SECONDS = 1.0
_WAITING_CODE = (
    "torch/distributed/distributed_c10d.py",
    "torch/distributed/_functional_collectives.py",
    "torch/distributed/pipelining/schedules.py",
    "torch/nn/parallel/distributed.py",
)


class Reporter:
    def __init__(self) -> None:
        self._fields: dict[str, object] = {"locked": True}
        self._lock = threading.RLock()
        self._step: int | None = None
        self._explicit = False
        self._began = time.monotonic()
        self._idle = 0.0
        self._waiting_since: float | None = None
        self._marks_waits = False
        self._allowance = 0.0
        self._file: int | None = None
        self._drain_file = ""
        if path := os.environ.get("BALLAST_PROGRESS_FILE"):
            try:
                self._open(path)
            except OSError as error:
                log.warning("Progress is not reported: %s", error)

    def _open(self, path: str) -> None:
        folder, pid = os.path.dirname(path), os.getpid()
        stacks = os.open(os.path.join(folder, f"stacks.{pid}"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        # A process ignores this signal by default, so it is safe to send to a pid that has been reused.
        faulthandler.register(signal.SIGURG, stacks)
        file = os.open(f"{path}.{pid}", os.O_WRONLY | os.O_CREAT, 0o600)
        # The lock tells the launcher that this process lives. Children do not inherit it.
        fcntl.lockf(file, fcntl.LOCK_EX)
        self._file, self._drain_file = file, os.path.join(folder, DRAIN_FILE)

    def report(self, step: int, busy_seconds: float | None) -> None:
        self._explicit = True
        self._advance(step, "REPORTED", busy_seconds)

    def infer(self, step: int, source: str) -> None:
        """For a step that was seen from outside. It counts only until the program reports one itself."""
        if not self._explicit:
            self._advance(step, source, None)

    def _advance(self, step: int, source: str, busy_seconds: float | None) -> None:
        self.end_wait()
        if busy_seconds is None and self._marks_waits:
            busy_seconds = max(0.0, time.monotonic() - self._began - self._idle)
        with self._lock:
            first, self._step = self._step is None, step
            busy = None if busy_seconds is None else round(float(busy_seconds), 4)
            self._write(step=step, source=source, busySeconds=busy, blocked=False)
        if first and self._file is not None and "torch.distributed" in sys.modules:
            watched = (threading.get_ident(),)
            threading.Thread(target=self._look_for_collectives, args=watched, name="ballast", daemon=True).start()

    def should_stop(self) -> bool:
        """The step is written before the order is read. The launcher does the reverse, so one sees the other."""
        if "asks" not in self._fields:
            self._write(asks=True)
        if self._file is None or self._step is None:
            return False
        while (order := self._order()) == HOLD:
            time.sleep(_HOLD_SECONDS)
        if order and self._step >= int(order):
            self._write(stopping=True)
        return "stopping" in self._fields

    def _order(self) -> str:
        try:
            with open(self._drain_file) as file:
                return file.read()
        except OSError:
            return ""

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
        outer, began, idle = self._allowance, time.monotonic(), self._idle
        self._allowance = max(outer, float(seconds))
        self._write(allowSeconds=self._allowance)
        try:
            yield
        finally:
            # The rank that writes the checkpoints is no straggler.
            self._idle = idle + time.monotonic() - began
            self._allowance = outer
            self._write(allowSeconds=outer)

    def _look_for_collectives(self, thread: int) -> None:
        """Notes when a step stands still inside a collective, where it is waiting for another rank.

        Wrapping the collectives would cost every call, and hide them from torch.compile.
        """
        step = None
        # Once the program is ending, as after a collective's timeout, what was last seen stands.
        while threading.main_thread().is_alive():
            with self._lock:
                blocked = step == self._step and _innermost_file(thread).endswith(_WAITING_CODE)
                if blocked != self._fields["blocked"]:
                    self._write(blocked=blocked)
            step = self._step
            time.sleep(_LOOK_SECONDS)

    def _write(self, **fields: object) -> None:
        with self._lock:
            self._fields.update(fields)
            if self._file is not None and self._step is not None:
                # A full disk must not end the training.
                with contextlib.suppress(OSError):
                    os.pwrite(self._file, json.dumps(self._fields).ljust(_RECORD_BYTES).encode(), 0)


def _innermost_file(thread: int) -> str:
    frame = sys._current_frames().get(thread)
    return frame.f_code.co_filename if frame else ""


_reporters: dict[int, Reporter] = {}


def reporter() -> Reporter:
    """This process's. A forked child gets its own."""
    pid = os.getpid()
    if pid not in _reporters:
        _reporters[pid] = Reporter()
    return _reporters[pid]
