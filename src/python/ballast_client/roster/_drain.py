"""A launcher's part in a drain: it holds its program, offers the next step, and passes the agreed one on."""

import logging
import time
from concurrent.futures import Future

from ballast_client._background import in_background
from ballast_client.progress._reporter import DRAIN_FILE, HOLD
from ballast_client.roster import Member
from ballast_client.roster._monitor import Monitor

log = logging.getLogger("ballast_client")

_NOTICES = ("DRAIN", "SAVE", "STOP")
# Kubernetes gives a pod 30 s by default, and a program that is signalled after this still has most of them.
_AGREEMENT_SECONDS = 10.0
_LONE_SECONDS = 300.0


class Drain:
    """For one run of the program. Calls to Ballast are made in the background, so that an outage delays no signal.

    `alone` says that the program has no other member to agree with.
    """

    def __init__(self, member: Member, monitor: Monitor, generation: int, alone: bool) -> None:
        self._member, self._monitor, self._generation, self._alone = member, monitor, generation, alone
        self._preemption: Future[str] | None = None
        self._began: float | None = None
        self._offer: int | None = None
        self._answered = self._agreed = self._failed = self._finished = False

    def preempt(self) -> None:
        """For a launcher that has been told to go."""
        self._preemption = self._preemption or in_background(self._member.report_preemption)

    def poll(self) -> bool:
        """True once it is clear that the program will not stop at an agreed step, and so has to be signalled."""
        outdated = self._member.outdated(self._generation)
        notice = "NONE" if outdated else self._member.notice
        if self._began is None:
            if notice not in _NOTICES and not self._preemption:
                return False
            self._began = time.monotonic()
            self._offer = self._hold()
        if notice in _NOTICES and not self._answered:
            self._answered = True
            in_background(lambda: self._member.answer_drain(self._generation, step=self._offer))
        if self._agreed and self._alone and notice not in _NOTICES:
            # Ballast sets no deadline for a drain that it has no part in.
            self._failed |= notice in ("HUNG", "STALLED") or time.monotonic() - self._began > _LONE_SECONDS
        if self._agreed or self._failed:
            return self._failed
        step = self._offer if self._alone else self._member.stop_step if notice == "SAVE" else None
        if self._offer is not None and step is not None:
            log.info("the job drains: the program will save and stop at step %d", step)
            self._order(str(step))
            self._agreed = True
        elif (
            self._offer is None
            or notice == "STOP"
            or outdated
            or self._was_refused()
            or time.monotonic() - self._began > _AGREEMENT_SECONDS
        ):
            self._order("")
            self._failed = True
        return self._failed

    def finish(self) -> None:
        """Tells Ballast that it need not wait for this member's program."""
        if not self._finished:
            self._finished = True
            self._member.answer_drain(self._generation, stopped=True)

    def _hold(self) -> int | None:
        """Returns a step that no process here has passed, or None if the program never asks whether to stop."""
        self._order(HOLD)
        self._monitor.read()
        return max((report.step + 1 for report in self._monitor.reports if report.asks), default=None)

    def _was_refused(self) -> bool:
        """Ballast starts no drain for a job that has hung or is failing, or whose other members could not answer."""
        call = self._preemption
        return bool(call and call.done() and (call.exception() or call.result() not in _NOTICES))

    def _order(self, text: str) -> None:
        draft = self._monitor.folder / f"{DRAIN_FILE}.new"
        draft.write_text(text)
        draft.replace(self._monitor.folder / DRAIN_FILE)
