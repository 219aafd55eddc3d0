"""The launcher's side of the progress files that its program's processes write."""

import contextlib
import fcntl
import json
import logging
from dataclasses import dataclass
from pathlib import Path

log = logging.getLogger("ballast_client")

_LONGEST_REPORT = 4096
_SOURCES = ("REPORTED", "OPTIMIZER", "COUNTED")


@dataclass(frozen=True)
class Report:
    """One process's progress file."""

    step: int
    source: str
    busy_seconds: float | None
    waiting: bool
    allow_seconds: float
    asks: bool
    """Whether it calls `should_stop`."""
    stopping: bool
    """Whether that has told it to stop."""
    locked: bool
    """Whether its process holds a lock on the file for as long as it lives."""

    @staticmethod
    def parse(text: str) -> "Report":
        """A step, a step and its busy seconds, or the JSON object that `progress` writes."""
        if text.startswith("{"):
            fields = json.loads(text)
        elif len(text.split()) <= 2:
            fields = dict(zip(("step", "busySeconds"), text.split(), strict=False))
        else:
            raise ValueError("too many numbers")
        step, busy = float(fields["step"]), fields.get("busySeconds")
        allowed = float(fields.get("allowSeconds") or 0)
        if not (step.is_integer() and 0 <= step < 2**53 and 0 <= float(busy or 0) <= 1e12 and allowed >= 0):
            raise ValueError("out of range")
        return Report(
            step=int(step),
            source=fields["source"] if fields.get("source") in _SOURCES else "REPORTED",
            busy_seconds=None if busy is None else float(busy),
            waiting=bool(fields.get("waiting")),
            allow_seconds=min(allowed, 1e8),
            asks=bool(fields.get("asks")),
            stopping=bool(fields.get("stopping")),
            locked=bool(fields.get("locked")),
        )


class Reports:
    """The files of one run of the program."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._latest: dict[Path, Report] = {}
        self._unreadable: dict[Path, str] = {}
        self._warned = False

    def read(self) -> tuple[list[Report], list[Report]]:
        """The reports of the processes that live, and the last of those that have ended since the call before."""
        live, ended = self._scan()
        for path in ended:
            path.unlink(missing_ok=True)
        return live, [self._latest.pop(path) for path in ended]

    def peek(self) -> list[Report]:
        """The reports of the processes that live. It changes nothing, so a signal handler may interrupt `read`."""
        live, _ = Reports(self._folder)._scan()
        return live

    def of_process(self, pid: str) -> Report | None:
        return next((report for path, report in self._latest.items() if path.suffix == f".{pid}"), None)

    def _scan(self) -> tuple[list[Report], list[Path]]:
        """The reports of the processes that live, and the files of those that have ended."""
        live, ended = [], []
        for path in {*self._latest, *self._folder.glob("progress*")}:
            held = self._read_file(path)
            if report := self._latest.get(path):
                if report.locked and not held:
                    ended.append(path)
                else:
                    live.append(report)
        return live, ended

    def _read_file(self, path: Path) -> bool:
        """Returns whether a process holds its lock."""
        held = True
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                # A process locks its file before it writes, so an empty one is not worth getting in its way for.
                with contextlib.suppress(OSError):
                    if path.stat().st_size:
                        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                        held = False
                text = file.read(_LONGEST_REPORT).strip()
        except OSError:
            # It was written under another name, and then moved into place.
            self._latest.pop(path, None)
            return False
        try:
            if text:
                self._latest[path] = Report.parse(text)
        except (ValueError, KeyError, TypeError):
            # Seen once, it may have been half written.
            if self._unreadable.get(path) == text and not self._warned:
                self._warned = True
                log.warning("BALLAST_PROGRESS_FILE holds %r; write a step, such as 120, or 120 31.5", text[:80])
            self._unreadable[path] = text
        return held
