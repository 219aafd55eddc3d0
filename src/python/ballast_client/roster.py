"""Membership of a job's roster: join, wait for a role, stay alive, leave."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import TracebackType
from typing import Any

from ballast_client.client import BallastError, Client, Refused, job_path
from ballast_client.collectives import Collectives

log = logging.getLogger("ballast_client")

_POLL_SECONDS = 5.0
_REMINDER_SECONDS = 60.0
_LONGEST_BEAT = 5.0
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


class Member:
    """One process in a roster. As a context manager it joins, and leaves as finished unless the block raises.

    Give `role` and `endpoint`, or a PaddleCloud `env`. `roster` declares the roster, with the fields of its PUT, unless
    somebody has. With `watch`, heartbeats are long polls, so that `outdated` turns true at once.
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
    ) -> None:
        self.client, self.job, self.name = client, job, name
        self.dismissal: Dismissed | None = None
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
        }
        self._roster = None if roster is None else dict(roster)
        self._watch = watch
        self._standing: dict[str, Any] = {}
        self._warned: set[str] = set()
        self._stopped = threading.Event()
        self._heart = threading.Thread(target=self._keep_alive, name="ballast-heartbeat", daemon=True)

    def __enter__(self) -> "Member":
        self.join()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.leave(finished=kind is None)

    @property
    def summary(self) -> str:
        """The roster in words, as of the last heartbeat."""
        return str(self._standing.get("summary", ""))

    def join(self) -> None:
        """Registers, and starts the heartbeats."""
        self._standing = self.client.call("PUT", self._path, {**self._registration, "roster": self._roster})
        self._warn(self._standing)
        if self._heart.ident is None:
            self._heart.start()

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
            self._notice(view["state"])
            if self.dismissal:
                raise self.dismissal
            if view["state"] == "ASSIGNED" and view["generation"] > after:
                return _assignment(view)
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

    def leave(self, *, finished: bool = False) -> None:
        """Stops the heartbeats and leaves. The others regroup, unless this member has `finished` its work."""
        if self._stopped.is_set():
            return
        self._stopped.set()
        if self.dismissal:
            return
        query = {"incarnation": self._incarnation, "finished": str(finished).lower()}
        try:
            self.client.call("DELETE", self._path, query=query, patience=min(self.client.patience, _LEAVE_PATIENCE))
        except BallastError as error:
            # A member that was never admitted has nothing to leave.
            if self._standing:
                log.warning("%s could not leave, and will count as silent: %s", self.name, error)

    def _keep_alive(self) -> None:
        failing = False
        while not self._stopped.is_set() and not self.dismissal:
            interval = min(_seconds(self._standing["lease"]) / 4, _LONGEST_BEAT) or _LONGEST_BEAT
            started, before = time.monotonic(), (self._standing["state"], self._standing["generation"])
            try:
                self._beat(interval)
                failing = False
            except BallastError as error:
                if isinstance(error, Refused) and error.problem.get("superseded"):
                    self.dismissal = Dismissed(str(error))
                elif not failing and not self._stopped.is_set():
                    log.warning("heartbeats are failing; the job goes on, and so do they: %s", error)
                failing = True
            if before == (self._standing["state"], self._standing["generation"]):
                self._stopped.wait(started + interval - time.monotonic())

    def _beat(self, interval: float) -> None:
        known = {key: self._standing[key] for key in ("state", "generation")}
        self._standing = self.client.call(
            "POST",
            f"{self._path}/heartbeat",
            {"incarnation": self._incarnation, **known},
            wait=interval if self._watch else None,
            patience=0,
        )
        self._notice(self._standing["state"])
        if self._standing["state"] == "SILENT":
            self._standing = self.client.call("PUT", self._path, self._registration, patience=0)

    def _notice(self, state: str) -> None:
        if state == "FINISHED":
            self.dismissal = Dismissed(f"the run of job {self.job} has ended", finished=True)
        elif state == "LEFT":
            self.dismissal = Dismissed(f"{self.name} was removed from job {self.job}")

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
    )


def _seconds(duration: str) -> float:
    number = duration.rstrip("dhms")
    return float(number) * _UNIT_SECONDS[duration[len(number) :]]
