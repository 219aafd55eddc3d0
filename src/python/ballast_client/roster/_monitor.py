"""What ballast-run and the torchrun backend share: they pass a program's progress on, and see to its hangs."""

import contextlib
import json
import logging
import os
import re
import signal
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from ballast_client.roster import Member

log = logging.getLogger("ballast_client")

HUNG_STATUS = 124

_READ_SECONDS = 0.2
_LINGER_SECONDS = 1.5
_STACK_SECONDS = 1.0
_LONGEST_REPORT = 4096
_CHARACTERS_SENT = 4000
_LINES_SENT = 30
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Report:
    """One process's progress file."""

    step: int
    busy_seconds: float | None
    waiting: bool
    allow_seconds: float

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
        return Report(int(step), None if busy is None else float(busy), bool(fields.get("waiting")), min(allowed, 1e8))


class Monitor:
    """Follows one member's program through its runs. Call `poll` often while it runs."""

    def __init__(self, member: Member) -> None:
        self.stacks = ""
        self._member = member
        self._temporary = tempfile.TemporaryDirectory(prefix="ballast-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)
        self.env = {"BALLAST_PROGRESS_FILE": str(self.folder / "progress")}
        self._reports: dict[Path, Report] = {}
        self._unreadable: dict[Path, str] = {}
        self._warned = False
        self._read_at = 0.0
        self._outdated_at: float | None = None
        self._saw_hang = False

    def begin(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        for path in self.folder.iterdir():
            path.unlink(missing_ok=True)
        self._reports, self._outdated_at, self._saw_hang = {}, None, False
        self._member.program_ended.clear()

    def poll(self) -> bool:
        """True when this member is named as hung. Every member saves its stacks when any is."""
        if time.monotonic() - self._read_at >= _READ_SECONDS:
            self.read()
        notice = self._member.notice
        hang = notice in ("HUNG", "PEER_HUNG")
        if hang and not self._saw_hang:
            self.stacks = self._dump_stacks()
            who = self._member.name if notice == "HUNG" else "another member"
            log.warning(
                "%s has hung; the stacks here:\n%s", who, self.stacks or "none, as only Python programs have any"
            )
        self._saw_hang = hang
        return notice == self._member.notice == "HUNG"

    def has_lingered(self) -> bool:
        """For a program whose generation has ended. After a failure it may be the cause, so it gets a moment to end."""
        if self._member.notice not in ("CONFIRM", "ROLL_CALL"):
            return True
        self._outdated_at = self._outdated_at or time.monotonic()
        return time.monotonic() - self._outdated_at >= _LINGER_SECONDS

    def read(self) -> None:
        """A member with several processes is as far as the one that is furthest behind."""
        self._read_at = time.monotonic()
        for path in {*self._reports, *self.folder.glob("progress*")}:
            self._read_file(path)
        if reports := list(self._reports.values()):
            self._member.report_progress(
                min(report.step for report in reports),
                max((report.busy_seconds for report in reports if report.busy_seconds is not None), default=None),
                waiting=all(report.waiting for report in reports),
                allow_seconds=max(report.allow_seconds for report in reports),
            )

    def close(self) -> None:
        self._temporary.cleanup()

    def _read_file(self, path: Path) -> None:
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(_LONGEST_REPORT).strip()
        except OSError:
            # It was written under another name, and then moved into place.
            self._reports.pop(path, None)
            return
        try:
            if text:
                self._reports[path] = Report.parse(text)
        except (ValueError, KeyError, TypeError):
            # Seen once, it may have been half written.
            if self._unreadable.get(path) == text and not self._warned:
                self._warned = True
                log.warning("BALLAST_PROGRESS_FILE holds %r; write a step, such as 120, or 120 31.5", text[:80])
            self._unreadable[path] = text

    def _dump_stacks(self) -> str:
        files = sorted(self.folder.glob("stacks.*"))
        for file in files:
            with contextlib.suppress(OSError, ValueError):
                file.write_bytes(b"")
                os.kill(int(file.suffix[1:]), signal.SIGURG)
        time.sleep(_STACK_SECONDS)
        return "\n".join(f"Process {file.suffix[1:]}:\n{file.read_text(errors='replace')}" for file in files)


def last_lines(output: str) -> str:
    """The end of a program's output as plain text. A progress bar keeps only its last state."""
    lines = [_UNPRINTABLE.sub("", line.rstrip("\r").rpartition("\r")[2]) for line in output.split("\n")]
    return "\n".join([line for line in lines if line.strip()][-_LINES_SENT:])[-_CHARACTERS_SENT:]


def innermost_frames(stacks: str) -> str:
    """Each thread's stack cut to its top, so that the report of a hang has room for all of them."""
    return re.sub(r"((?:  File .*\n){12})(?:  File .*\n)+", r"\1", stacks)[-_CHARACTERS_SENT:]


def recorded_error(record: object) -> str:
    """The traceback in an error file of torch's @record, or nothing."""
    message = record.get("message") if isinstance(record, dict) else None
    if not isinstance(message, dict):
        return ""
    return last_lines(str(message.get("extraInfo", {}).get("py_callstack") or message.get("message", "")))
