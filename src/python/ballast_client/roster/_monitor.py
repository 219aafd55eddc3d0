"""What ballast-run and the torchrun backend share: they pass a program's progress on, and see to its hangs."""

import contextlib
import logging
import os
import re
import signal
import tempfile
import time
from pathlib import Path

from ballast_client import progress
from ballast_client._background import in_background
from ballast_client.roster import Member
from ballast_client.roster._guard import Guard
from ballast_client.roster._output import innermost_frames
from ballast_client.roster._reports import Report, Reports

log = logging.getLogger("ballast_client")

HUNG_STATUS = 124

_HOOK_FOLDER = str(Path(progress.__file__).with_name("startup"))
_READ_SECONDS = 0.2
_LINGER_SECONDS = 1.5
_STACK_SECONDS = 1.0


class Monitor:
    """Follows one member's program through its runs. Call `poll` often between `begin` and `end`.

    `on_hang` is "stop", "report", or None to stop a program only if it reports its steps itself.
    """

    def __init__(self, member: Member, on_hang: str | None = None, hook: bool = True) -> None:
        self.stacks = ""
        self.stopping = False
        """Whether a drain has told the program to stop."""
        self.reports: list[Report] = []
        """Those of the processes that are alive."""
        self._member = member
        self._stops_at = {"stop": ("HUNG", "STALLED"), "report": (), None: ("HUNG",)}[on_hang]
        self._temporary = tempfile.TemporaryDirectory(prefix="ballast-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)
        self.env = {"BALLAST_PROGRESS_FILE": str(self.folder / "progress")}
        if hook and os.environ.get("BALLAST_HOOK", "").strip().lower() not in ("0", "off", "false", "no"):
            self.env["PYTHONPATH"] = os.pathsep.join(filter(None, [_HOOK_FOLDER, os.environ.get("PYTHONPATH")]))
        self._guard = Guard(self.folder)
        self._running = False
        self._reset(1)

    def _reset(self, processes: int) -> None:
        self.stopping, self.reports = False, []
        self._processes = processes
        self._files = Reports(self.folder)
        self._last_reports: list[Report] = []
        self._restarting = False
        self._step_at_restart: int | None = None
        self._read_at = 0.0
        self._outdated_at: float | None = None
        self._saw_hang = False

    def begin(self, processes: int = 1) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        for path in self.folder.iterdir():
            path.unlink(missing_ok=True)
        self._reset(processes)
        self._running = True
        self._member.program_ended.clear()

    def end(self) -> None:
        self._running = False
        self.read()

    def asks(self) -> bool:
        """Whether the program calls `progress.should_stop`. It may have begun to since the last `read`."""
        return any(report.asks for report in (*self.reports, *self._files.peek()))

    def poll(self) -> bool:
        """True when the program has hung, and is to be stopped. Every member logs its stacks when any has hung."""
        if time.monotonic() - self._read_at >= _READ_SECONDS:
            self.read()
        notice = self._member.notice
        hang = notice in ("HUNG", "STALLED", "PEER_HUNG")
        if hang and not self._saw_hang:
            self.stacks = self._dump_stacks()
            who = "another member" if notice == "PEER_HUNG" else self._member.name
            stacks = self.stacks or "none, as only Python programs have any"
            log.warning("%s has hung, or is doing other work than steps; the stacks here:\n%s", who, stacks)
            if notice != "PEER_HUNG":
                in_background(lambda: self._member.send_stacks(innermost_frames(self.stacks)))
        self._saw_hang = hang
        return notice == self._member.notice and notice in self._stops_at

    def has_lingered(self) -> bool:
        """For a program whose generation has ended. After a failure it may be the cause, so it gets a moment to end."""
        if self._member.notice not in ("CONFIRM", "ROLL_CALL"):
            return True
        self._outdated_at = self._outdated_at or time.monotonic()
        return time.monotonic() - self._outdated_at >= _LINGER_SECONDS

    def read(self) -> None:
        """A member with several processes is as far as the one that is furthest behind, of those that live."""
        self._read_at = time.monotonic()
        self.reports, ended = self._files.read()
        self.stopping |= any(report.stopping for report in (*self.reports, *ended))
        self._last_reports = self.reports or ended or self._last_reports
        reports = [report for report in self._last_reports if report.source == "REPORTED"] or self._last_reports
        if not reports:
            return
        step = min(report.step for report in reports)
        self._follow_restart(step)
        self._member.report_progress(
            step,
            max((report.busy_seconds for report in reports if report.busy_seconds is not None), default=None),
            # A process that has not reported yet is not waiting.
            waiting=sum(report.waiting for report in self._last_reports) >= max(self._processes, len(reports)),
            allow_seconds=max(report.allow_seconds for report in reports),
            source=reports[0].source,
            starting=self._restarting,
        )

    def _follow_restart(self, step: int) -> None:
        """A script may run one trainer after another, and each gets the time of a start for its first step."""
        if not self._running:
            # A new start would excuse the hang that it may just have been stopped for.
            return
        if not self.reports:
            self._restarting, self._step_at_restart = True, None
        elif self._step_at_restart is None:
            self._step_at_restart = step
        elif step != self._step_at_restart:
            self._restarting = False

    def close(self) -> None:
        self._guard.close(kill=self._running)
        self._temporary.cleanup()

    def _dump_stacks(self) -> str:
        def suspicion(file: Path) -> tuple[int, Path]:
            report = self._files.of_process(file.suffix[1:])
            return 0 if report is None else 1 if report.waiting else 2, file

        # A report keeps only the end, so the processes that wait for nobody come last.
        files = sorted(self.folder.glob("stacks.*"), key=suspicion)
        for file in files:
            with contextlib.suppress(OSError, ValueError):
                file.write_bytes(b"")
                os.kill(int(file.suffix[1:]), signal.SIGURG)
        time.sleep(_STACK_SECONDS)
        dumps = {file.suffix[1:]: file.read_text(errors="replace") for file in files}
        return "\n".join(f"Process {pid}:\n{dump}" for pid, dump in dumps.items() if dump)


def exit_statuses(text: str) -> list[int]:
    """Reads a list of fatal exit statuses. Commas cannot divide them in torchrun's options, so other marks may."""
    words = re.split(r"[\s,;:/]+", text.strip(" ,;"))
    if not all(word.isdecimal() and 1 <= int(word) <= 255 for word in words):
        raise ValueError(f"'{text}' is not a list of exit statuses from 1 to 255, such as 2:42")
    return [int(word) for word in words]
