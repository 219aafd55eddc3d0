"""Membership of a job's roster: join, wait for a role, stay alive, leave."""

import contextlib
import functools
import itertools
import logging
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Literal

from ballast_client._background import in_background, repeat
from ballast_client.client import BallastError, Client, Refused, job_path
from ballast_client.collectives import Collectives

log = logging.getLogger("ballast_client")

_POLL_SECONDS = 5.0
_REMINDER_SECONDS = 60.0
_LONGEST_BEAT = 5.0
_LONGEST_HOLD = 2.5
_LEAVE_PATIENCE = 10.0
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class WaitTimeout(BallastError):
    """No role came in time. The message says who is missing."""


class Dismissed(BallastError):
    """The member is out of the roster: the run ended without it, it was removed, or another process took its name."""

    def __init__(self, message: str, finished: bool = False) -> None:
        super().__init__(message)
        self.finished = finished


@dataclass(frozen=True)
class Assignment:
    """A member's place in one generation. Heter workers and coordinators have no `rank`."""

    generation: int
    role: str
    index: int
    rank: int | None
    size: int
    worker_endpoints: list[str]
    server_endpoints: list[str]
    env: dict[str, str]
    last_full_restart: int = 0
    """A program that started in an earlier generation than this cannot run on."""


class Member:
    """One process in a roster. As a context manager it joins, and leaves as finished unless the block raises.

    Give `role` and `endpoint`, or a PaddleCloud `env`. `roster` declares the roster, with the fields of its PUT, unless
    somebody has. With `watch`, heartbeats are long polls, so that `outdated` turns true at once, and the member answers
    roll calls. A launcher adds fields of its own to the registration with `launcher`. `check` tests the node when
    Ballast asks for that, and returns what is wrong with it, or None.
    """

    def __init__(
        self,
        client: Client,
        job: str,
        name: str,
        *,
        role: str | None = None,
        endpoint: str | None = None,
        index: int | None = None,
        env: Mapping[str, str] | None = None,
        rack: str | None = None,
        device: str | None = None,
        roster: Mapping[str, object] | None = None,
        watch: bool = False,
        processes: int | None = None,
        launcher: Mapping[str, object] | None = None,
        check: Callable[[], str | None] | None = None,
    ) -> None:
        self.client, self.job, self.name = client, job, name
        self.dismissal: Dismissed | None = None
        self.closed = False
        # A launcher clears it while its program runs. A roll call is then answered a moment later, so that the
        # program's own failure, if it is on its way, is heard first.
        self.program_ended = threading.Event()
        self.program_ended.set()
        self._path = job_path(job, "roster", "members", name)
        self._incarnation = uuid.uuid4().hex
        self._registration = {
            "role": role,
            "endpoint": endpoint,
            "index": index,
            "env": None if env is None else dict(env),
            "rack": rack,
            "device": device,
            "incarnation": self._incarnation,
            "confirms": watch,
            "processes": processes,
            "checks": "AT_START" if check else None,
            **(launcher or {}),
        }
        self._check = check
        self._roster = None if roster is None else dict(roster)
        self._watch = watch
        self._standing: dict[str, Any] = {}
        self._generation = 0
        self._progress: dict[str, Any] = {}
        self._failures = itertools.count(1)
        self._warned: set[str] = set()
        self._stopped = threading.Event()
        self._heart: threading.Thread | None = None

    def __enter__(self) -> "Member":
        self.join()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, Exception) and self._generation and not self.dismissal:
            with contextlib.suppress(BallastError):
                self.fail(self._generation, None, "".join(traceback.format_exception(error)), then="LEAVE")
        self.leave(finished=kind is None)

    @property
    def summary(self) -> str:
        """The roster in words, as of the last heartbeat."""
        return str(self._standing.get("summary", ""))

    @property
    def state(self) -> str:
        """Such as WAITING or ASSIGNED, as of the last heartbeat."""
        return str(self._standing.get("state", ""))

    @property
    def notice(self) -> str:
        """What the last heartbeat's reply asked of this member, such as HUNG."""
        standing = self._standing
        return str(standing.get("notice", "NONE")) if standing.get("generation", 0) >= self._generation else "NONE"

    @property
    def stop_step(self) -> int | None:
        """The step that a drain has agreed on, as of the last heartbeat."""
        return self._standing.get("stopStep")

    def join(self) -> None:
        """Registers, and starts the heartbeats."""
        self._standing = self.client.call("PUT", self._path, {**self._registration, "roster": self._roster})
        self._warn(self._standing)
        self._heart = self._heart or repeat("a heartbeat", self._keep_alive, self._stopped)

    def wait(
        self, after: int = 0, *, timeout: float = 600.0, show: Callable[[str], object] = log.warning
    ) -> Assignment:
        """Waits for a role in a generation later than `after`, and calls `show` with who is missing.

        A spare waits until it is needed or the run ends, and a last call is waited out, whatever the `timeout`.
        """
        deadline = time.monotonic() + timeout
        shown, shown_at, hold = "", 0.0, 1.0
        while True:
            view = self.client.call("GET", self._path, query={"after": after}, wait=hold)
            self._warn(view)
            self._check_dismissal(view)
            if self.dismissal:
                raise self.dismissal
            if view["state"] == "ASSIGNED" and view["generation"] > after:
                return self._take(view)
            if view.get("checkDue"):
                self.check_node()
                deadline = time.monotonic() + timeout
                continue
            now = time.monotonic()
            if view["state"] == "SILENT":
                self.client.call("PUT", self._path, self._registration)
            elif view["state"] == "SPARE":
                deadline = now + timeout
            elif now >= deadline and not self.status()["lastCallEndsAt"]:
                raise WaitTimeout(f"{self.name} got no role within {timeout:g} s: {view['summary']}")
            line = f"{self.name} is {'a spare' if view['state'] == 'SPARE' else 'waiting'}: {view['summary']}"
            if line != shown or now - shown_at > _REMINDER_SECONDS:
                show(line)
                shown, shown_at = line, now
            hold = min(_POLL_SECONDS, max(deadline - now, 1.0))

    def check_node(self) -> None:
        """Runs the check, if there is one, and raises `Dismissed` if the node fails it."""
        fault = self._check() if self._check else None
        self._tell("checks", passed=fault is None, lastLines=fault)
        if fault is not None:
            self.dismissal = Dismissed(f"{self.name} gives up its place, as its node failed the check:\n{fault}")
            raise self.dismissal

    def reassignment(self, after: int) -> Assignment | None:
        """Its role in a later generation, if it is known to have one. It does not wait."""
        if self.state == "ASSIGNED" and self._standing["generation"] > after:
            with contextlib.suppress(BallastError):
                view = self.client.call("GET", self._path, patience=0)
                return self._take(view) if view["state"] == "ASSIGNED" else None
        return None

    def report_progress(
        self,
        step: int,
        busy_seconds: float | None = None,
        *,
        waiting: bool = False,
        allow_seconds: float = 0,
        source: str = "REPORTED",
        starting: bool = False,
    ) -> None:
        """Gives the next heartbeats a step to carry. It never blocks."""
        first = not self._progress
        stepped_at = self._progress["steppedAt"] if self._progress.get("step") == step else time.monotonic()
        self._progress = {
            "generation": self._generation,
            "step": step,
            "busySeconds": busy_seconds,
            "waiting": waiting,
            "allowance": f"{allow_seconds:.3f}s",
            "source": source,
            "starting": starting,
            "steppedAt": stepped_at,
        }
        if first:
            # It ends the start-up, so its time matters.
            in_background(functools.partial(self._send_progress, self._progress))

    def report_preemption(self) -> str:
        """Says that this member has been told to go, which starts a drain if it can. Returns the notice."""
        return str(self._tell("preemption", patience=_LEAVE_PATIENCE)["notice"])

    def answer_drain(self, generation: int, *, step: int | None = None, stopped: bool = False) -> None:
        """Offers the step at which its program can stop, or says that it has stopped."""
        if stopped:
            self._send_progress(self._progress)
        self._tell("drain", generation=generation, step=step, stopped=stopped)

    def send_stacks(self, stacks: str) -> None:
        """Adds its program's stacks to the incident of a hang."""
        self._tell("stacks", patience=0, stacks=stacks)

    def outdated(self, generation: int) -> bool:
        """Whether that generation is known to have ended. It calls nobody, so an outage of Ballast ends nothing."""
        standing = self._standing
        latest = standing.get("generation", 0)
        return bool(self.dismissal or latest > generation or (latest == generation and standing["state"] != "ASSIGNED"))

    def status(self) -> dict[str, Any]:
        """Who has come, who is missing and who went silent."""
        status: dict[str, Any] = self.client.call("GET", job_path(self.job, "roster"))
        return status

    def collectives(self, generation: int) -> Collectives:
        """Barrier, all-gather and all-reduce within that generation."""
        return Collectives(self.client, self.job, self.name, generation, incarnation=self._incarnation)

    def regroup(self, generation: int, reason: str) -> None:
        """Ends that generation for all, unless it has ended already."""
        self.client.call("POST", job_path(self.job, "roster", "regroup"), {"generation": generation, "reason": reason})

    def fail(
        self,
        generation: int,
        exit_status: int | None,
        last_lines: str = "",
        *,
        hung: bool = False,
        then: Literal["RESTART_ALL", "RESTART_WORKERS", "RESTART_SELF", "LEAVE", "FAIL_RUN"] = "RESTART_ALL",
        max_failures: int | None = None,
    ) -> None:
        """Reports that its program failed in that generation, and waits until a roll call has found who is to blame.

        It is dismissed if more than `max_failures` within an hour were its own.
        """
        self._send_progress(self._progress)
        self._progress = {}
        failure: dict[str, Any] = {
            "generation": generation,
            "sequence": next(self._failures),
            "exitStatus": exit_status,
            "hung": hung,
            "lastLines": last_lines[-4000:].replace("\0", ""),
            "next": then,
            "maxFailures": max_failures,
        }
        patience = min(self.client.patience, _LEAVE_PATIENCE) if then == "LEAVE" else None
        standing = self._tell("failures", patience=patience, **failure)
        self.program_ended.set()
        while standing["notice"] in ("CONFIRM", "ROLL_CALL") and standing["state"] not in ("LEFT", "FINISHED"):
            standing = self.client.call("POST", f"{self._path}/heartbeat", self._known(standing), wait=_POLL_SECONDS)
        self._check_dismissal(standing)

    def leave(self, *, finished: bool = False, exit_status: int | None = None, stopped: bool = False) -> None:
        """Stops the heartbeats and leaves. The others regroup, unless this member has `finished` its work.

        An `exit_status` other than 0 is a failure, unless the program was `stopped` from outside.
        """
        if self._stopped.is_set():
            return
        self._stopped.set()
        if self.dismissal:
            return
        self._send_progress(self._progress)
        query = {
            "incarnation": self._incarnation,
            "finished": str(finished).lower(),
            "exitStatus": exit_status,
            "stopped": str(stopped).lower(),
        }
        try:
            self.client.call("DELETE", self._path, query=query, patience=min(self.client.patience, _LEAVE_PATIENCE))
        except BallastError as error:
            # A member that was never admitted has nothing to leave.
            if self._standing:
                log.warning("%s could not leave, and will count as silent: %s", self.name, error)

    def _tell(self, route: str, *, patience: float | None = None, **fields: object) -> Any:
        return self.client.call(
            "POST", f"{self._path}/{route}", {"incarnation": self._incarnation, **fields}, patience=patience
        )

    def _take(self, view: Mapping[str, Any]) -> Assignment:
        self._generation, self._progress = view["generation"], {}
        return _assignment(view)

    def _send_progress(self, progress: Mapping[str, Any]) -> None:
        if progress:
            with contextlib.suppress(BallastError):
                self._tell("heartbeat", patience=0, **_with_age(progress))

    def _known(self, standing: Mapping[str, Any]) -> dict[str, Any]:
        """What a held heartbeat compares with."""
        return {
            "incarnation": self._incarnation,
            "state": standing["state"],
            "generation": standing["generation"],
            "notice": standing.get("notice", "NONE"),
        }

    def _keep_alive(self) -> float | None:
        """One heartbeat. Returns the pause before the next, or None once the member is out."""
        if self.dismissal:
            return None
        terms = (_seconds(self._standing[term]) / 4 for term in ("lease", "hangTimeout"))
        interval = min([_LONGEST_BEAT, *filter(None, terms)])
        started, before = time.monotonic(), self._known(self._standing)
        try:
            self._beat(interval)
        except Refused as refusal:
            if refusal.problem.get("superseded"):
                self.dismissal = Dismissed(str(refusal))
            elif refusal.problem.get("closed"):
                self.closed, self.dismissal = True, Dismissed(str(refusal), finished=True)
            elif "outcome" in refusal.problem:
                self.dismissal = Dismissed(str(refusal), finished=refusal.problem["outcome"] == "SUCCEEDED")
            else:
                raise
        if self._standing.get("notice") == "CONFIRM":
            self.program_ended.wait(min(interval, _LONGEST_HOLD))
        elif before == self._known(self._standing):
            return max(0.0, started + interval - time.monotonic())
        return 0.0

    def _beat(self, interval: float) -> None:
        known, progress = self._known(self._standing), self._progress
        self._standing = self.client.call(
            "POST",
            f"{self._path}/heartbeat",
            known | _with_age(progress) if progress.get("generation") == known["generation"] else known,
            wait=interval if self._watch else None,
            patience=0,
            expect="lease",
        )
        self.closed = self._standing["closed"]
        self._check_dismissal(self._standing)
        if self._standing["state"] == "SILENT":
            self._standing = self.client.call("PUT", self._path, self._registration, patience=0, expect="lease")

    def _check_dismissal(self, standing: Mapping[str, Any]) -> None:
        if standing["state"] == "FINISHED":
            self.dismissal = Dismissed(f"the run of job {self.job} has ended", finished=True)
        elif standing["state"] == "LEFT":
            self.dismissal = Dismissed(f"{self.name} was removed from job {self.job} ({standing['summary']})")

    def _warn(self, view: Mapping[str, Any]) -> None:
        for warning in view["warnings"]:
            if warning not in self._warned:
                self._warned.add(warning)
                log.warning("%s", warning)


def _assignment(view: Mapping[str, Any]) -> Assignment:
    return Assignment(
        generation=view["generation"],
        role=view["role"],
        index=view["index"],
        rank=view["rank"],
        size=view["size"],
        worker_endpoints=view["workerEndpoints"],
        server_endpoints=view["serverEndpoints"],
        env=view["env"],
        last_full_restart=view["lastFullRestart"],
    )


def _with_age(progress: Mapping[str, Any]) -> dict[str, Any]:
    """A heartbeat may come seconds after its step. With the step's age, no clocks have to agree."""
    fields = dict(progress)
    fields["stepAge"] = f"{time.monotonic() - fields.pop('steppedAt'):.3f}s"
    return fields


def _seconds(duration: str) -> float:
    number = duration.rstrip("dhms")
    return float(number) * _UNIT_SECONDS[duration[len(number) :]]
